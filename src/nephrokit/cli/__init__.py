"""The command line: a thin caller of the Python API."""

from nephrokit.cli.commands import main

__all__ = ["main"]
