"""What a file format is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa

from stock_assets.datasets.batches.layouts import Layout, LayoutFor
from stock_assets.market.calendar import Calendar
from stock_assets.text.messages import Message

# This limits the size of a file, and of what a workbook or a Parquet file unpacks to.
MAX_BYTES = 2**30
# The kind `bars` goes to a dataset by its symbol. A row whose symbol is unreadable goes to the first, for quarantine.
BAR_DATASETS = {
    None: "kline",
    "stock": "kline",
    "index": "index_kline",
    "fund": "fund_kline",
    "convertible": "bond_kline",
}
# These kinds of reading go to a dataset by their symbols too.
DATASETS_BY_SYMBOL = {
    "bars": BAR_DATASETS,
    "factors": {None: "published_factors", "stock": "published_factors", "fund": "published_fund_factors"},
}


class NotUnderstood(Exception):
    """The file is not of a kind that can be imported."""


class Refused(Exception):
    """The file is of a known kind, but reading it would lose or misstate something."""


def require_within_limit(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise Refused(
            Message("{what} larger than the limit of {max_bytes} GB. Split it", what=what, max_bytes=MAX_BYTES // 2**30)
        )


@dataclass(frozen=True)
class ImportOptions:
    """What the user's flags say about a file that does not say it itself."""

    calendar: Calendar
    today: date
    symbol: str | None = None
    day: date | None = None
    dataset: str | None = None
    # TDX's bars before this day are left out.
    since: date | None = None
    # The user says that the prices are as they were traded.
    is_unadjusted: bool = False
    # The user says that the files are right where they disagree with stored bars.
    replaces: bool = False


@dataclass(frozen=True)
class Sheet:
    """A sheet is a table of text. Its title is whatever stood above the header, and `above` has that as cells."""

    table: pa.Table
    title: str = ""
    above: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Reading:
    """A reading holds a file's raw rows. `kind` is `bars`, `factors` or a dataset's name."""

    kind: str
    layout: str
    table: pa.Table
    # `settled` says what was worked out about the file, for a dry run. `cautions` are shown to the user in any case.
    settled: Sequence[str] = ()
    cautions: Sequence[str] = ()
    # These are the number of the file's sheet that it comes from, and that sheet's columns which go into no table.
    sheet: int = 0
    unread: tuple[str, ...] = ()


@dataclass(frozen=True)
class Packed:
    """One security's binary records.

    Thousands of files are unpacked together, which is far faster than one by one.
    """

    kind: str
    layout: str
    symbol: str
    records: np.ndarray
    # This holds the day of each record, or NaT for a record that has none.
    days: np.ndarray


@dataclass(frozen=True)
class FileFormat:
    # An ending is a suffix, or the whole name of a file that has no suffix.
    endings: tuple[str, ...]
    read: Callable[[Path, ImportOptions], Sequence[Reading | Packed]]
    # The keys are a dataset's name and a layout's name.
    layouts: Mapping[tuple[str, str], Layout | LayoutFor] = field(default_factory=dict)
