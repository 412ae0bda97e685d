"""Doubts that follow from which vendor gave the rows, or from a second vendor's rows."""

from datetime import date

from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.sqltext import of_symbols
from stock_assets.text.messages import Message

_NAMED = 3
# East Money's rows are as first published if they were collected then, which the table does not show.
_ONLY_RESTATED = "source IN ('tdx', 'tdx_live') AND date_basis != 'restated'"


def _among(symbols: list[str] | None) -> str:
    return "true" if symbols is None else of_symbols(symbols)


def factor_differences(reader: Reader, first: date, last: date, symbols: list[str] | None = None) -> list[str]:
    if not reader.store.catalog.rows_by_day("published_factors", first, last):
        return []
    cache = CachedReader(reader, reader.store.catalog.version(), last, first)
    query = "SELECT symbol, trade_date FROM factor_differences ORDER BY trade_date DESC, symbol"
    rows = cache.query(query, {}, ("factor_differences",)).to_pylist()
    wanted = None if symbols is None else set(symbols)
    bars = [f"{row['symbol']} on {row['trade_date']}" for row in rows if wanted is None or row["symbol"] in wanted]
    if not bars:
        return []
    return [
        Message(
            "On {count:,} bars the adjustment differs from a vendor's factor, as for {bars}. See the table "
            "`factor_differences`.",
            count=len(bars),
            bars=", ".join(bars[:_NAMED]),
        )
    ]


def restated_reports(reader: Reader, first: date, last: date, symbols: list[str] | None) -> list[str]:
    query = f"""SELECT count(*) FROM finance
        WHERE {_ONLY_RESTATED} AND visible_date BETWEEN $first::DATE - 366 AND $last AND {_among(symbols)}"""
    reports = reader.query(query, {"first": first, "last": last})[0][0].as_py()
    if not reports:
        return []
    return [
        Message(
            "{reports:,} reports are TDX's, which has them only as last restated. A few were not so at the time.",
            reports=reports,
        )
    ]
