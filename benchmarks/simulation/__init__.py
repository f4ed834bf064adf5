"""The parts of disclosure.py."""
