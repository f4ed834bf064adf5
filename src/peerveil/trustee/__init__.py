"""A worker that computes with the provider, connects outwards only and keeps a ledger."""
