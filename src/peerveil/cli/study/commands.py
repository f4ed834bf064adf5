"""`peerveil study`."""

from peerveil.cli.app import command_group

commands = command_group("Rerun the experiments of the papers that Peerveil builds on.")
