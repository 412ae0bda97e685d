"""Reading the store from Python."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from stock_assets.api.research import Research
from stock_assets.config.home import Home
from stock_assets.datasets.bars import FACTORS_OF, adjusted_query
from stock_assets.datasets.reference_prices import UNADJUSTED_BASES
from stock_assets.market.dates import day_of
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError, warn
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    import pandas as pd

_BAR_TABLES = {"stock": "kline", "index": "index_kline", "fund": "fund_kline", "convertible": "bond_kline"}
_ONLY_SURVIVORS = Message(
    "The lists are much newer than this day and have no delisted stock, so those are missing from it."
)


class Connection(Research):
    """Reads the store. It holds no lock and no open file, so a notebook never gets in the pipeline's way."""

    def __init__(self, home: str | os.PathLike[str] | None = None, as_of: int | str | None = None) -> None:
        from stock_assets.storage.store import Store

        self._store = Store(Home.locate(home))
        self._as_of = as_of
        self._store.catalog.checked_version(as_of)

    @property
    def version(self) -> int:
        """Returns the version that the next read will see."""
        return self._store.catalog.checked_version(self._as_of)

    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """Runs one read-only DuckDB statement over every table. `params` fills `?` or `$name`."""
        from stock_assets.storage.reading.cautions import cautions

        frame = self._read(query, params, self._as_of)
        warn(cautions(self._store.catalog, frame.attrs["version"], query))
        return frame

    def _read(self, query: str, params: Any, version: int | str | None) -> "pd.DataFrame":
        from stock_assets.storage.reading.snapshot import Snapshot, user_errors

        with self._store.connect() as duck, user_errors(self._store):
            snapshot = Snapshot(self._store, duck, version)
            frame = snapshot.query(query, params).df()
        frame.attrs.update(version=snapshot.version, synthetic=self._store.home.is_synthetic)
        return frame

    def diff(self, before: int | str, after: int | str, dataset: str | None = None) -> "pd.DataFrame":
        """Returns the rows added and removed, and the cells changed, between two versions.

        Without `dataset`, it compares the cleaned tables.
        """
        from stock_assets.storage.reading.differences import differences_between
        from stock_assets.storage.reading.snapshot import user_errors

        with self._store.connect() as duck, user_errors(self._store):
            frame = duck.sql(differences_between(self._store, duck, before, after, [dataset] if dataset else [])).df()
        frame.attrs.update(version=self._store.catalog.checked_version(after), synthetic=self._store.home.is_synthetic)
        return frame

    def bars(
        self,
        symbols: str | Iterable[str] | None = None,
        start: str | date | None = None,
        end: str | date | None = None,
        adjust: str | None = None,
        anchor: str | date | None = None,
    ) -> "pd.DataFrame":
        """Returns the daily bars from `start` through `end`, sorted by symbol and day. The default is all stocks.

        `adjust="hfq"` gives prices at the level of each stock's first bar, and `"qfq"` at that of the day `anchor`.
        The anchor is by default the newest stored bar, whatever `end` is.
        """
        from stock_assets.storage.reading.cautions import stale_factors, unseen_ex_dates, unsure_fund_factors

        if adjust not in (None, "", "qfq", "hfq") or (anchor is not None and adjust != "qfq"):
            raise StockAssetsError(Message('`adjust` is None, "qfq" or "hfq", and only "qfq" takes an `anchor`.'))
        condition, values, tables = _of_symbols(symbols)
        condition += " AND trade_date BETWEEN $start AND $end"
        values |= {"start": day_of(start) or date.min, "end": day_of(end) or date.max}
        if values["start"] > values["end"]:
            raise StockAssetsError(
                Message("`start`, {start}, is after `end`, {end}.", start=values["start"], end=values["end"])
            )
        version = self.version
        rows = {table: table for table in sorted(tables)}
        is_adjusted = bool(adjust) and "kline" in tables
        if adjust:
            for table in FACTORS_OF.keys() & tables:
                values["anchor"] = date.min if adjust == "hfq" else day_of(anchor) or date.max
                rows[table] = f"({adjusted_query(table, '$anchor')})"
        query = " UNION ALL ".join(f"SELECT * FROM {row} WHERE {condition}" for row in rows.values())
        frame = self._read(f"{query} ORDER BY symbol, trade_date", values, version)
        if adjust and "fund_kline" in tables:
            bases = f"SELECT basis, count(*) AS bars FROM fund_adj_factor WHERE {condition} GROUP BY basis"
            counts = self._read(bases, {k: v for k, v in values.items() if k != "anchor"}, version)
            warn(unsure_fund_factors(dict(zip(counts.basis, counts.bars, strict=True))))
        if is_adjusted:
            if frame["close"].isna().any():
                raise StockAssetsError(
                    Message("Some of these bars have no adjustment factor yet. Run `stock-assets refresh`.")
                )
            query = sql_text("views/unseen_ex_dates").format(condition=condition, bases=UNADJUSTED_BASES)
            unseen = self._read(query, values, version).bars[0]
            warn(
                stale_factors(self._store.catalog, version)
                + ([unseen_ex_dates(unseen, Message("that bear on these"))] if unseen else [])
            )
        if "anchor" in values:
            frame.attrs.update(
                adjust=adjust, method="ratio", anchor=day_of(anchor) or ("first" if adjust == "hfq" else "newest")
            )
        return frame

    def universe(self, day: str | date, index: str | None = None) -> "pd.DataFrame":
        """Returns the stocks listed on a day, with what was known of them. `index` keeps only its members that day."""
        values: dict[str, Any] = {"day": day_of(day)}
        if index is None:
            if not self._read(sql_text("views/only_survivors"), values, self._as_of).empty:
                warn([_ONLY_SURVIVORS])
            return self._read("SELECT * FROM universe WHERE day = $day ORDER BY symbol", values, self._as_of)
        # Without its suffix, an index code such as 000300 would be read as a Shenzhen stock.
        symbol = _symbol_and_table(f"{index}.SH" if re.fullmatch(r"000\d{3}", str(index)) else index)[0]
        span = self._read(sql_text("views/index_span"), {"index": symbol}, self._as_of).dropna()
        if span.empty:
            raise StockAssetsError(
                Message(
                    "No members of {symbol} are stored. Run `stock-assets setup`, or import its changes.", symbol=symbol
                )
            )
        first, last = span.iloc[0]
        if not first <= str(values["day"]) <= last:
            raise StockAssetsError(
                Message(
                    "The members of {symbol} are known only from {first} to {last}.",
                    symbol=symbol,
                    first=first,
                    last=last,
                )
            )
        members = self._read(sql_text("views/index_universe"), values | {"index": symbol}, self._as_of)
        if members.empty:
            raise StockAssetsError(
                Message(
                    "The members of {symbol} on {day} are not known: no list is near that day.",
                    symbol=symbol,
                    day=values["day"],
                )
            )
        return members

    def financials(self, day: str | date, symbols: str | Iterable[str] | None = None) -> "pd.DataFrame":
        """Returns each stock's newest report, as it was known on a day."""
        condition, values, _ = _of_symbols(symbols)
        if not self._store.catalog.is_written("finance", self.version):
            warn(
                [
                    Message(
                        "The store has no financial reports. Import some, or run `stock-assets run --dataset finance`."
                    )
                ]
            )
        query = sql_text("views/newest_reports").format(condition=condition)
        return self._read(query, values | {"day": day_of(day)}, self._as_of)


def connect(home: str | os.PathLike[str] | None = None, as_of: int | str | None = None) -> Connection:
    """Opens a home for reading: at version `as_of` if that is given, and otherwise at the newest on each read."""
    return Connection(home, as_of)


def _of_symbols(symbols: str | Iterable[str] | None) -> tuple[str, dict[str, Any], set[str]]:
    """Returns an SQL condition that selects the symbols, its bound values, and the tables that hold their bars."""
    if symbols is None:
        return "true", {}, {"kline"}
    table_of = dict(map(_symbol_and_table, [symbols] if isinstance(symbols, str | int) else symbols))
    return (
        "symbol IN (SELECT unnest($symbols::VARCHAR[]))",
        {"symbols": list(table_of)},
        set(table_of.values()) or {"kline"},
    )


def _symbol_and_table(text: object) -> tuple[str, str]:
    from stock_assets.market.symbols import kind_of, parse_symbol

    symbol = parse_symbol(str(text))
    if symbol is None or kind_of(symbol) not in _BAR_TABLES:
        raise StockAssetsError(
            Message("{text!r} is not the symbol of an A share, an index or a fund. Write it like 600519.SH.", text=text)
        )
    return symbol, _BAR_TABLES[str(kind_of(symbol))]
