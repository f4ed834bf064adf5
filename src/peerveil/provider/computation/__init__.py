"""The provider's side of the `trustee` protocol."""
