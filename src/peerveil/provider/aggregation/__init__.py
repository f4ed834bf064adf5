"""The provider's side of the `members` protocol."""
