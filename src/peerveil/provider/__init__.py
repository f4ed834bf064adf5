"""The service that the operator runs: members, groups, periods and releases."""
