"""Workbooks: a module for each format, all of which give the same sheets."""
