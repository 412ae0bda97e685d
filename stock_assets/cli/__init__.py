"""The command line. A command imports what it needs when it runs, so that reading stays quick."""

from stock_assets.cli.program import commands, main

__all__ = ["commands", "main"]
