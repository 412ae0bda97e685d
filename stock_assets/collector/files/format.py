"""What a file format is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from stock_assets.datasets.batches import Layout


class NotUnderstood(Exception):
    """The file is not of a kind that can be imported."""


class Refused(Exception):
    """The file is of a known kind, but reading it would lose or misstate something."""


@dataclass(frozen=True)
class Reading:
    """A file's raw rows. `kind` is `bars`, which go to a dataset by their symbol, or a dataset's name."""

    kind: str
    layout: str
    table: pa.Table
    # Set when every row is about one security.
    symbol: str | None = None


@dataclass(frozen=True)
class FileFormat:
    suffixes: tuple[str, ...]
    read: Callable[[Path], Reading]
    # By dataset and layout name.
    layouts: Mapping[tuple[str, str], Layout]
