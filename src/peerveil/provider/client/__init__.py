"""The operator's clients of the provider's API."""
