"""What an extension can declare. These classes are public, and docs/reference/extensions.md shows them in use."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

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
                Message(
                    "The column {name} has the type {type!r}. The types are: {column_types}.",
                    name=self.name,
                    type=self.type,
                    column_types=", ".join(COLUMN_TYPES),
                )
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
        where = Message("The table {name}", name=self.name)
        for option, kind in (("columns", Column), ("key", str), ("inputs", str)):
            _require_list(Message("{where}: `{option}`", where=where, option=option), getattr(self, option), kind)
        names = [column.name for column in self.columns]
        implied = set(names) & set(IMPLIED_COLUMNS)
        if implied:
            raise StockAssetsError(
                Message(
                    "{where} lists the column `{implied}`, which is added by itself. Leave it out.",
                    where=where,
                    implied=min(implied),
                )
            )
        require_distinct(Message("{where} has the column", where=where), names)
        require_distinct(Message("{where} has in its key", where=where), self.key)
        if "trade_date" not in self.key:
            raise StockAssetsError(
                Message("{where} needs `trade_date` in its key, because tables are stored by trading day.", where=where)
            )
        unknown = set(self.key) - {"symbol", "trade_date", *names}
        if unknown:
            raise StockAssetsError(
                Message("{where} has `{unknown}` in its key, and no such column.", where=where, unknown=min(unknown))
            )
        if not isinstance(self.lookback, int) or not 0 <= self.lookback <= 10_000:
            raise StockAssetsError(
                Message(
                    "{where} has the lookback {lookback!r}. Give 0 to 10,000 trading days.",
                    where=where,
                    lookback=self.lookback,
                )
            )
        if self.engine not in ("duckdb", "sqlite"):
            raise StockAssetsError(
                Message(
                    '{where} has the engine {engine!r}. Choose "duckdb" or "sqlite".', where=where, engine=self.engine
                )
            )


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
            raise StockAssetsError(
                Message(
                    'The rule {name} has the action {action!r}. Choose "warn" or "reject".',
                    name=self.name,
                    action=self.action,
                )
            )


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
        _require_list(Message("The source {name}: `settings`", name=self.name), self.settings, str)
        if not isinstance(self.feeds, Mapping) or not all(map(callable, self.feeds.values())):
            raise StockAssetsError(
                Message("The source {name}: `feeds` must map each table's name to a function.", name=self.name)
            )
        if not isinstance(self.ready_after, int) or not 30 <= self.ready_after <= 1440:
            raise StockAssetsError(
                Message("The source {name}: `ready_after` must be 30 to 1440 minutes.", name=self.name)
            )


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
            raise StockAssetsError(
                Message("`assets` must be a function that takes the trading days and returns the assets.")
            )


def require_distinct(what: str, names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise StockAssetsError(Message("{what} `{repeated}` twice.", what=what, repeated=repeated[0]))


def _require_list(what: str, values: Any, kind: type) -> None:
    if not isinstance(values, list | tuple) or not all(isinstance(value, kind) for value in values):
        raise StockAssetsError(
            Message("{what} must be a list, with a {name} for each item.", what=what, name=kind.__name__)
        )


def _require_name(what: str, name: Any) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise StockAssetsError(
            Message(
                "{name!r} cannot be the name of a {what}. Use up to 60 small letters, digits and _.",
                name=name,
                what=what,
            )
        )


def _require_own_name(what: str, name: Any) -> None:
    _require_name(what, name)
    if not name.startswith(OWN_PREFIXES):
        raise StockAssetsError(
            Message(
                "The name of the {what} {name} must start with my_ or ext_, so that no later release can take it.",
                what=what,
                name=name,
            )
        )
