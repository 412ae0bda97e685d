"""What a file format is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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


@dataclass(frozen=True)
class Packed:
    """One security's binary records. Thousands of files are unpacked together, far faster than one by one."""

    kind: str
    layout: str
    symbol: str
    records: np.ndarray
    # The day of each record, and NaT where it has none.
    days: np.ndarray


@dataclass(frozen=True)
class FileFormat:
    suffixes: tuple[str, ...]
    read: Callable[[Path], Reading | Packed]
    # By dataset and layout name.
    layouts: Mapping[tuple[str, str], Layout]
