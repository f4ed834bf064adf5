"""`peerveil cluster`. Importing a module adds its commands."""

from peerveil.cli.cluster import commands, jobs  # noqa: F401
