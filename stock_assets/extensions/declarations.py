"""What an extension can declare. These classes are public, and docs/reference/extensions.md shows them in use."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from stock_assets.text.errors import StockAssetsError

if TYPE_CHECKING:
    import pandas as pd

COLUMN_TYPES = ("DOUBLE", "BIGINT", "BOOLEAN", "VARCHAR", "DATE", "TIME", "TIMESTAMP")
# No built-in name will ever start like this, so an upgrade cannot take an extension's name away.
OWN_PREFIXES = ("my_", "ext_")
IMPLIED_COLUMNS = ("symbol", "trade_date", "source")


@dataclass(frozen=True)
class Column:
    """A column of a table. Its type is one of `COLUMN_TYPES`, by DuckDB's name."""

    name: str
    type: str
    description: str = ""
    unit: str = ""

    def __post_init__(self) -> None:
        _require_name("column", self.name)
        if self.type not in COLUMN_TYPES:
            raise StockAssetsError(
                f"The column {self.name} has the type {self.type!r}. The types are: {', '.join(COLUMN_TYPES)}."
            )


@dataclass(frozen=True)
class Dataset:
    """A table with rows for each trading day. With `inputs` an asset computes it, and without, a source delivers it."""

    name: str
    description: str
    # `symbol` and `trade_date` follow from the key, and are not listed.
    columns: Sequence[Column]
    _: KW_ONLY
    key: Sequence[str] = ("symbol", "trade_date")
    # These are the tables that the asset reads. A day is computed again when its rows in them change.
    inputs: Sequence[str] = ()
    # The asset reads so many earlier trading days of its inputs.
    lookback: int = 0
    engine: str = "duckdb"
    # Raise it when code in another file changes the values. An edit to the extension's own file is noticed by itself.
    revision: int = 1

    def __post_init__(self) -> None:
        _require_own_name("table", self.name)
        where = f"The table {self.name}"
        for option, kind in (("columns", Column), ("key", str), ("inputs", str)):
            _require_list(f"{where}: `{option}`", getattr(self, option), kind)
        names = [column.name for column in self.columns]
        implied = set(names) & set(IMPLIED_COLUMNS)
        if implied:
            raise StockAssetsError(
                f"{where} lists the column `{min(implied)}`, which is added by itself. Leave it out."
            )
        require_distinct(f"{where} has the column", names)
        require_distinct(f"{where} has in its key", self.key)
        if "trade_date" not in self.key:
            raise StockAssetsError(f"{where} needs `trade_date` in its key, because tables are stored by trading day.")
        unknown = set(self.key) - {"symbol", "trade_date", *names}
        if unknown:
            raise StockAssetsError(f"{where} has `{min(unknown)}` in its key, and no such column.")
        if not isinstance(self.lookback, int) or not 0 <= self.lookback <= 10_000:
            raise StockAssetsError(f"{where} has the lookback {self.lookback!r}. Give 0 to 10,000 trading days.")
        if self.engine not in ("duckdb", "sqlite"):
            raise StockAssetsError(f'{where} has the engine {self.engine!r}. Choose "duckdb" or "sqlite".')


@dataclass(frozen=True)
class Rule:
    """A cleaning rule for a collected table. It warns about, or rejects, the rows for which `when` is true."""

    table: str
    name: str
    when: str
    _: KW_ONLY
    action: str = "warn"
    description: str = ""

    def __post_init__(self) -> None:
        _require_name("rule", self.name)
        if self.action not in ("warn", "reject"):
            raise StockAssetsError(f'The rule {self.name} has the action {self.action!r}. Choose "warn" or "reject".')


@dataclass(frozen=True)
class Source:
    """A vendor. Each feed is called with the first day, the last day and the source's entry in config.json."""

    name: str
    feeds: "Mapping[str, Callable[[date, date, dict[str, Any]], pd.DataFrame]]"
    _: KW_ONLY
    # Its entry in config.json must have these keys. Their values are kept out of logs.
    settings: Sequence[str] = ()
    # A day is complete so many minutes after the 15:00 close.
    ready_after: int = 60
    # A day for which a feed returns no rows truly has none. Otherwise such a day is missing, and is asked for again.
    has_empty_days: bool = False

    def __post_init__(self) -> None:
        _require_own_name("source", self.name)
        _require_list(f"The source {self.name}: `settings`", self.settings, str)
        if not isinstance(self.feeds, Mapping) or not all(map(callable, self.feeds.values())):
            raise StockAssetsError(f"The source {self.name}: `feeds` must map each table's name to a function.")
        if not isinstance(self.ready_after, int) or not 30 <= self.ready_after <= 1440:
            raise StockAssetsError(f"The source {self.name}: `ready_after` must be 30 to 1440 minutes.")


@dataclass(frozen=True)
class Field:
    """A name by which formulas read a column. The table has one row for each stock and day, or one for each day."""

    name: str
    table: str
    column: str
    _: KW_ONLY
    description: str = ""
    # It is in CNY for each share, at its own day's price level. Formulas then adjust it as they adjust CLOSE.
    is_price: bool = False

    def __post_init__(self) -> None:
        _require_own_name("field", str(self.name).lower())


@dataclass(frozen=True, kw_only=True)
class Extension:
    """All that one extension adds. Its module gives this under the name `EXTENSION`."""

    datasets: Sequence[Dataset] = ()
    # It is called with the home's trading-day partitions, and returns Dagster assets and asset checks.
    assets: Callable[[Any], Iterable[Any]] | None = None
    sources: Sequence[Source] = ()
    rules: Sequence[Rule] = ()
    fields: Sequence[Field] = ()

    def __post_init__(self) -> None:
        for option, kind in (("datasets", Dataset), ("sources", Source), ("rules", Rule), ("fields", Field)):
            _require_list(f"`{option}`", getattr(self, option), kind)
        if self.assets is not None and not callable(self.assets):
            raise StockAssetsError("`assets` must be a function that takes the trading days and returns the assets.")


def require_distinct(what: str, names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise StockAssetsError(f"{what} `{repeated[0]}` twice.")


def _require_list(what: str, values: Any, kind: type) -> None:
    if not isinstance(values, list | tuple) or not all(isinstance(value, kind) for value in values):
        raise StockAssetsError(f"{what} must be a list, with a {kind.__name__} for each item.")


def _require_name(what: str, name: Any) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise StockAssetsError(f"{name!r} cannot be the name of a {what}. Use up to 60 small letters, digits and _.")


def _require_own_name(what: str, name: Any) -> None:
    _require_name(what, name)
    if not name.startswith(OWN_PREFIXES):
        raise StockAssetsError(
            f"The name of the {what} {name} must start with my_ or ext_, so that no later release can take it."
        )
