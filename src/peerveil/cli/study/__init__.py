"""`peerveil study`. Importing a module adds its commands."""

from peerveil.cli.study import clustering, groups, polling  # noqa: F401
