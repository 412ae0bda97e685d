"""What a dataset declares. Schemas, checks, column docs and the data dictionary all derive from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from operator import attrgetter
from typing import Literal

from stock_assets.market.stock_connect import is_northbound_closed

# Rows with no day are filed under this date. They are a reference table's rows, or quarantined rows with a bad date.
UNDATED = date.min

# This lookback takes in every earlier day.
ALL_HISTORY = 100_000

# A number that has been through single precision is off by up to this share of it.
SINGLE_PRECISION = 2e-7

ColumnType = Literal["VARCHAR", "DATE", "TIME", "TIMESTAMP", "DOUBLE", "BIGINT", "BOOLEAN"]


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    description: str
    unit: str = ""
    # A provenance column says where a row came from. A difference in it alone is no change of content.
    provenance: bool = False
    # Two sources agree if they are within this relative difference. They round volumes and amounts differently.
    tolerance: float = 0.0
    # Any two rows agree if they are within this relative difference, even if they come from one file.
    noise: float = 0.0
    # This SQL, over the rows `old` and `new`, is true where the new value is only a coarser form of the stored one.
    coarser_when: str = ""
    # This SQL, over the same rows, is true where the stored value still fits a corrected row that lacks it.
    kept_when: str = ""
    # These are expressions in the rules' language. `derive` computes the column's value, and `null_when` says where it
    # is null whatever the source sent.
    derive: str = ""
    null_when: str = ""
    # Where rows of one key disagree in this text, the agreed row has all their texts, joined by " / ".
    keeps_alternatives: bool = False
    # This is the column's name in the four-agent article whose field mapping this project follows.
    article_name: str = ""
    # This defines the column in the formula language. Other formulas can then use the column by its name.
    formula: str = ""
    # An analysis stores the column rounded to so many decimals.
    decimals: int | None = None


@dataclass(frozen=True)
class Rule:
    """A rule fires on the rows where `when` is true. Rules run, and are listed, from the highest priority down."""

    name: str
    when: str
    action: Literal["reject", "warn"]
    priority: int
    description: str
    # This is False if the rejected rows are placeholders or repeats rather than bad data. The first rule that rejects a
    # row decides whether it counts.
    counts_against_day: bool = True


@dataclass(frozen=True)
class Facts:
    """What an analysis takes from tables that are not filed by day. A day is stale when its facts change."""

    # It returns `first_day, last_day, fact`: each fact, with the days that it affects.
    query: str
    tables: tuple[str, ...]
    # The query takes the user's changes to the rulebook, as `$amendments`.
    has_amendments: bool = False
    # The query reads `first_bars`, whose least `first_bar` for a `symbol` is the day of its first in `kline`.
    reads_first_bars: bool = False


@dataclass(frozen=True)
class Dataset:
    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    # Pages show this beside the name.
    title: str = ""
    layer: Literal["raw", "clean", "analysis", "view", "ledger"] = "clean"
    engine: Literal["duckdb", "sqlite"] = "duckdb"
    # With "daily", sources keep past days. With "snapshot", they have only the latest, so a missed day is lost.
    # With "records", rows are not about the day on which they are collected, so the assets have no partitions.
    history: Literal["daily", "snapshot", "records"] = "daily"
    # Rows are filed by the date in this column. None keeps them all together.
    day_column: str | None = "trade_date"
    # The days of one span share a file.
    span: Literal["year", "month", "day"] = "year"
    # Where rows have no key that sources agree on, new rows replace all stored ones that match in these columns.
    replace_by: tuple[str, ...] = ()
    # Rows that agree in these columns are one and the same, though their keys differ.
    same_when: tuple[str, ...] = ()
    # When rows of one key disagree, they go to quarantine, and what they agree on is stored.
    keeps_agreed: bool = False
    # Live quotes are laid over the stored rows.
    is_live: bool = False
    # This is the kind of security in the `symbol` column. It is empty if there is no such column.
    instrument: str = "stock"
    # It also takes rows of these kinds, though no collection expects them.
    other_instruments: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    # Every listed stock is expected on each day, so absent ones count against it.
    whole_market: bool = False
    # This says when a day truly has no rows: when a source says so, never, or when northbound Stock Connect is closed.
    empty_when: Literal["reported", "never", "northbound_closed"] = "reported"
    # The analyses are built on these bars. They go first, and a day is usable only when they are there.
    is_primary: bool = False
    # This table names the securities that other datasets expect. A security that a collected list lacks is no longer
    # listed.
    is_security_list: bool = False
    # Its rows are financial reports, each of which is dated by the day on which it became known.
    has_reports: bool = False
    # A day's rows come out on the morning of the next trading day, so a formula sees them a day later.
    is_published_next_day: bool = False
    # A row on a provisional day proves that the market was open.
    proves_trading: bool = False
    # A sample of each collection is compared with a second source's rows.
    is_cross_checked: bool = False
    # Its bars are checked against the boards' price limits.
    has_price_limits: bool = False
    # Its rows are also written whenever the dataset of this name is collected.
    written_with: str = ""
    # The UI links to this page from each of the dataset's days.
    page: Literal["", "overview", "chart"] = ""
    # The `inputs` must be stored first. An analysis also reads `lookback` earlier trading days of them.
    inputs: tuple[str, ...] = ()
    lookback: int = 0
    # An analysis also reads these tables, but they may have nothing for a day.
    consults: tuple[str, ...] = ()
    facts: tuple[Facts, ...] = ()
    # This says whether its floats repeat, as prices do, which decides how they are packed. No packing changes a value.
    numbers: Literal["repeating", "all_different"] = "repeating"
    # No source delivers it, so it has no job and its assets cannot be materialized.
    is_imported: bool = False
    # Few sources deliver it. In a home that has none of them, it is treated as a table that only an import fills.
    is_optional: bool = False
    # It holds a signal of the user's, which was imported or predicted. It has no raw layer.
    is_signal: bool = False
    # It is about the user's real accounts. No language model sees it unless allowed, and no rollback undoes it.
    is_of_accounts: bool = False
    # An asset of an extension computes it.
    is_users_asset: bool = False
    # Its rows may have further columns, which the settings name.
    is_open_ended: bool = False
    # An analysis's rows depend on these keys of config.json.
    settings: tuple[str, ...] = ()
    # Raise this when an analysis's formula changes, so that its stored results become stale.
    revision: int = 1
    # A view is defined by this SQL over its inputs.
    query: str = ""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def formulas(self) -> dict[str, str]:
        return {column.name: column.formula for column in self.columns if column.formula}

    @property
    def decimals(self) -> dict[str, int]:
        return {column.name: column.decimals for column in self.columns if column.decimals is not None}

    @property
    def instruments(self) -> tuple[str, ...]:
        return (self.instrument, *self.other_instruments)

    @property
    def upstream(self) -> tuple[str, ...]:
        return (*self.inputs, *self.consults)

    @property
    def is_by_day(self) -> bool:
        return self.history != "records"

    @property
    def is_correctable(self) -> bool:
        """Tells whether a security and a day pick out rows that the user can correct by hand."""
        is_dated = self.is_by_day or (self.day_column is not None and not (self.has_reports or self.is_imported))
        return self.layer == "clean" and is_dated and "symbol" in self.key

    @property
    def is_dense(self) -> bool:
        """Tells whether a collection should bring a row for each security that it asks for."""
        return self.whole_market or (self.instrument in ("index", "fund") and "close" in self.names)

    @property
    def trusts_an_empty_reply(self) -> bool:
        return self.empty_when == "reported" and not self.is_dense

    def is_closed_on(self, day: date) -> bool:
        """Tells whether the calendar shows that the dataset has no rows on a trading day."""
        return self.empty_when == "northbound_closed" and is_northbound_closed(day)

    @property
    def compared(self) -> list[Column]:
        return [column for column in self.columns if not column.provenance]

    @property
    def raw(self) -> "Dataset":
        """Returns the raw layer of this dataset. Each source adds its own fields to the two columns that all share."""
        return Dataset(
            name=f"raw/{self.name}",
            description=f"`{self.name}` as the source sent it, in the source's own fields and units.",
            columns=(
                Column("_symbol", "VARCHAR", "The security that the row is about"),
                Column("_day", "DATE", "The day that the row is filed under"),
            ),
            key=("_symbol", "_day"),
            layer="raw",
            day_column="_day",
            history=self.history,
            is_imported=self.is_imported,
            is_optional=self.is_optional,
            is_of_accounts=self.is_of_accounts,
            is_open_ended=True,
            span=self.span if self.is_by_day else "day",
        )

    def span_of(self, day: date) -> str:
        return day.isoformat()[: {"year": 4, "month": 7, "day": 10}[self.span]]

    def by_span(self, days: Iterable[date]) -> list[list[date]]:
        span = attrgetter(*("year", "month", "day")[: ("year", "month", "day").index(self.span) + 1])
        return [list(group) for _, group in groupby(sorted(days), span)]
