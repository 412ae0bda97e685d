"""The manual's list of commands, written from their declarations: `python -m stock_assets.cli.reference FILE`."""

import inspect
import sys
from pathlib import Path

import click

from stock_assets.cli import commands

_INTRODUCTION = """# Every command

`make docs` writes this page from the commands themselves, so it says what `--help` says.
Each also takes `--home DIR`. Those that print rows take `--format` and `--output`, which
[the command line](command-line.md) explains."""
_COMMON = ("--home", "--help", "--format")


def _section(name: str, command: click.Command) -> str:
    # A command remembers its help flags, which come from the group.
    context = click.Context(command, info_name=name, **commands.context_settings)
    records = [
        record
        for parameter in command.get_params(context)
        if isinstance(parameter, click.Option)
        and parameter.opts[0] not in _COMMON
        and (record := parameter.get_help_record(context))
        if parameter.expose_value
    ]
    usage = " ".join(("stock-assets", name, *command.collect_usage_pieces(context)))
    rows = [f"| `{flags.replace('|', ' or ')}` | {text} |" for flags, text in records]
    table = "\n".join(("| Option | Means |", "|---|---|", *rows)) if rows else ""
    return "\n\n".join(filter(None, (f"## {name}", f"`{usage}`", inspect.cleandoc(command.help or ""), table)))


def reference() -> str:
    return "\n\n".join((_INTRODUCTION, *(_section(*named) for named in sorted(commands.commands.items())))) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8", newline="\n")
