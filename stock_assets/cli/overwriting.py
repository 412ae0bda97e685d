"""Keeping a command from writing over a file that it reads, or over one of the home's own."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from stock_assets.cli.options import chosen_home
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_WRITTEN = ("basket", "watchlist", "output")


def require_separate_files() -> None:
    context = click.get_current_context()
    parameters = dict(context.params)
    written = [context.meta.get("output"), *(parameters.pop(name, None) for name in _WRITTEN)]
    targets = [Path(path).expanduser().resolve() for path in written if path]
    for target in targets:
        chosen_home().require_not_own(target)
        if targets.count(target) > 1:
            raise StockAssetsError(
                Message("{target} is named for two outputs. Give each a file of its own.", target=target)
            )
        if target.is_file() and any(_holds(source, target) for source in _paths_in(tuple(parameters.values()))):
            raise StockAssetsError(
                Message("This command reads {target}, so it does not overwrite it. Choose another name.", target=target)
            )


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, str) and value.strip().lower().endswith((".txt", ".tsv")):
        # The name of a formula's file can follow a dialect's marker.
        text = value.strip()
        yield Path(text.partition(" ")[2].strip() if text.startswith("@") else text)
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _paths_in(item)


def _holds(source: Path, target: Path) -> bool:
    if os.path.isdir(source):  # noqa: PTH112
        return target.is_relative_to(source.resolve())
    return os.path.exists(source) and source.samefile(target)  # noqa: PTH110
