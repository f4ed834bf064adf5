"""Reading and changing the provider's records, under either protocol."""
