"""Reading the store from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from stock_assets.errors import StockAssetsError
from stock_assets.home import Home

if TYPE_CHECKING:
    import pandas as pd

_BAR_TABLES = {"stock": "kline", "index": "index_kline", "fund": "fund_kline"}


class Connection:
    """Holds no lock and no open file, so a notebook never gets in the pipeline's way."""

    def __init__(self, home: str | os.PathLike[str] | None = None, as_of: int | None = None) -> None:
        from stock_assets.storage.store import Store

        self._store, self._as_of = Store(Home.locate(home)), as_of
        self._store.catalog.checked_version(as_of)

    @property
    def version(self) -> int:
        """The version that the next read will see."""
        return self._store.catalog.checked_version(self._as_of)

    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """Runs one read-only DuckDB statement over every table. `params` fills `?` or `$name`."""
        from stock_assets.storage.snapshot import Snapshot, user_errors

        with self._store.connect() as duck, user_errors():
            snapshot = Snapshot(self._store, duck, self._as_of)
            frame = snapshot.query(query, params).df()
        frame.attrs.update(version=snapshot.version, synthetic=self._store.home.is_synthetic)
        return frame

    def bars(
        self,
        symbols: str | Iterable[str] | None = None,
        start: str | date | None = None,
        end: str | date | None = None,
    ) -> "pd.DataFrame":
        """Unadjusted daily bars from `start` through `end`, by symbol and day. No symbols means all stocks."""
        values: dict[str, Any] = {"start": _day(start) or date.min, "end": _day(end) or date.max}
        condition, tables = "trade_date BETWEEN $start AND $end", {"kline"}
        if symbols is not None:
            table_of = dict(map(_symbol_and_table, [symbols] if isinstance(symbols, str | int) else symbols))
            condition += " AND symbol IN (SELECT unnest($symbols::VARCHAR[]))"
            values["symbols"], tables = list(table_of), set(table_of.values()) or tables
        rows = " UNION ALL ".join(f"SELECT * FROM {table} WHERE {condition}" for table in sorted(tables))
        return self.sql(f"{rows} ORDER BY symbol, trade_date", values)


def connect(home: str | os.PathLike[str] | None = None, as_of: int | None = None) -> Connection:
    """Opens a home for reading: at version `as_of` if that is given, and otherwise at the newest on each read."""
    return Connection(home, as_of)


def _symbol_and_table(text: object) -> tuple[str, str]:
    from stock_assets.market.symbols import kind_of, parse_symbol

    symbol = parse_symbol(str(text))
    if symbol is None or kind_of(symbol) not in _BAR_TABLES:
        raise StockAssetsError(
            f"{text!r} is not the symbol of an A share, an index or a fund. Write it like 600519.SH."
        )
    return symbol, _BAR_TABLES[str(kind_of(symbol))]


def _day(value: str | date | None) -> date | None:
    from stock_assets.market.dates import parse_day

    if value is None:
        return None
    day = date(value.year, value.month, value.day) if isinstance(value, date) else parse_day(str(value))
    if day is None:
        raise StockAssetsError(f"{value!r} is not a date. Write it like 2026-08-21.")
    return day
