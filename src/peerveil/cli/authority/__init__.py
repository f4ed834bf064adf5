"""`peerveil authority`. Importing a module adds its commands."""

from peerveil.cli.authority import backups, commands, status  # noqa: F401
