"""Tushare tables saved as CSV: daily bars of stocks, indices or funds, and the stock list."""

from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.delimited import read_delimited
from stock_assets.collector.files.format import FileFormat, Reading, Refused
from stock_assets.collector.records import filed
from stock_assets.datasets.batches import Field
from stock_assets.datasets.batches.columns import days_of, symbols_of
from stock_assets.market.clock import TIMEZONE
from stock_assets.market.dates import day_in_name

_BARS = {"ts_code", "trade_date", "open", "high", "low", "close", "vol"}
_LIST = {"ts_code", "name", "list_date"}
_BAR_LAYOUT = {
    **{name: Field(name) for name in ("open", "high", "low", "close", "pre_close")},
    "volume": Field("vol", scale=100),
    "amount": Field("amount", scale=1000, decimals=2),
    "_change": Field("change"),
    "_change_pct": Field("pct_chg"),
}
_LIST_LAYOUT = {name: Field(name) for name in ("name", "industry", "list_date", "delist_date")}


def read(path: Path) -> Reading:
    table = read_delimited(path.read_bytes(), lambda names: _BARS.issubset(names) or _LIST.issubset(names))
    symbols = symbols_of(table["ts_code"])
    if not _BARS.issubset(table.column_names):
        return Reading("stock_list", "tushare", filed(table, symbols, _day_of_list(path)))
    days = days_of(table["trade_date"])
    if table.num_rows and 2 * days.null_count > len(days):
        example = table["trade_date"].filter(days.is_null())[0].as_py()
        raise Refused(f"its dates, such as {example!r}, must have the year first, like 20260821 or 2026-08-21")
    _require_decimal_points(table)
    return Reading("bars", "tushare", filed(table, symbols, days))


def _require_decimal_points(table: pa.Table) -> None:
    commas = table["close"].filter(pc.ends_with(pc.utf8_rtrim(table["close"], "0123456789"), ","))
    if len(commas) and not pc.any(pc.match_substring(table["close"], ".")).as_py():
        raise Refused(f"its prices, such as {commas[0].as_py()!r}, must have a decimal point, not a comma")


def _day_of_list(path: Path) -> date:
    """A list has no date of its own. It only decides which of two lists is the newer."""
    named = day_in_name(path.stem) or day_in_name(path.parent.name)
    return min(named or date.max, datetime.fromtimestamp(path.stat().st_mtime, ZoneInfo(TIMEZONE)).date())


FORMAT = FileFormat(
    (".csv", ".tsv", ".txt"),
    read,
    {
        **{(dataset, "tushare"): _BAR_LAYOUT for dataset in ("kline", "index_kline", "fund_kline")},
        ("stock_list", "tushare"): _LIST_LAYOUT,
    },
)
