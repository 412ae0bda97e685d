"""A reader for each kind of table."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files import index_tables
from stock_assets.collector.files.bars import read_bars
from stock_assets.collector.files.days import moments
from stock_assets.collector.files.format import Reading, Refused
from stock_assets.collector.files.headers import VENDORS
from stock_assets.collector.files.lists import read_history, read_stock_list
from stock_assets.collector.files.matched_sheet import MatchedSheet, with_columns
from stock_assets.collector.files.matching import Match
from stock_assets.collector.files.quarters import require_year_to_date
from stock_assets.collector.files.units import Trades, describe, stock_units, unit_cautions, with_units
from stock_assets.collector.records import clock_times, filed
from stock_assets.datasets.batches.columns import codes_of, day_numbers
from stock_assets.market.calendar import describe_days
from stock_assets.text.messages import Message

_VALUES_WITH_BARS = ("tushare", "baostock", "netease")


def _by_day(sheet: MatchedSheet) -> list[Reading]:
    table = filed(sheet.table, sheet.stocks, sheet.days)
    if sheet.match.kind == "l2_sign" and sheet.times is not None:
        table = with_columns(table, moment=moments(sheet.days, sheet.times))
    return [sheet.reading(sheet.match.kind, table)]


def _records(sheet: MatchedSheet, **columns: object) -> list[Reading]:
    return [
        sheet.reading(sheet.match.kind, with_columns(filed(sheet.table, sheet.stocks, sheet.given.today), **columns))
    ]


def _finance(sheet: MatchedSheet) -> list[Reading]:
    unit = re.search(r"单位[:：]? ?(千|万|百万|亿)元?", sheet.title)
    if unit:
        raise Refused(
            Message(
                "its title gives its unit. Put it in each header that it applies to, like 营业收入({unit}元)",
                unit=unit[1],
            )
        )
    require_year_to_date(sheet)
    table = filed(sheet.table, sheet.stocks, sheet.given.today)
    cautions = tuple[str, ...]()
    if "report_type" in table.column_names:
        # Tushare's other types are single quarters, or the parent company alone.
        is_other = pc.match_substring_regex(table["report_type"], r"^\s*([236-9]|1[012])(\.0)?\s*$").fill_null(False)
        if pc.all(is_other).as_py() and table.num_rows:
            raise Refused(Message("its `report_type` is not that of consolidated statements for the year to date"))
        left_out = pc.sum(is_other).as_py()
        if left_out:
            table = table.filter(pc.invert(is_other))
            cautions = (Message("{left_out:,} rows of another `report_type` are left out", left_out=left_out),)
    if "title" in table.column_names and "_is_filing" in sheet.match.origins:
        is_early = pc.match_substring_regex(table["title"], "预告|快报").fill_null(False)
        early = pc.sum(is_early).as_py()
        if early:
            table = table.filter(pc.invert(is_early))
            cautions += (
                Message(
                    "{early:,} forecasts and preliminary results are left out, as they do not date the report",
                    early=early,
                ),
            )
    if "update_flag" not in table.column_names:
        return [sheet.reading("finance", table, cautions=cautions)]
    is_update = pc.starts_with(table["update_flag"], "1").fill_null(False)
    parts = table.filter(pc.invert(is_update)), with_columns(table.filter(is_update), is_update=True)
    return [sheet.reading("finance", part, cautions=cautions) for part in parts]


def _valuation(sheet: MatchedSheet) -> list[Reading]:
    """Beside bars, they are read only from the vendors whose units and dates are known."""
    is_beside_bars = not Match("bars", sheet.table).lacking
    if is_beside_bars and not (sheet.is_dated and sheet.vendor in _VALUES_WITH_BARS):
        return []
    return _by_day(sheet)


def _limit_details(sheet: MatchedSheet) -> list[Reading]:
    times = {name: clock_times(text) for name in ("first_time", "last_time") if (text := sheet.match.text(name))}
    return [sheet.reading("limit_details", with_columns(filed(sheet.table, sheet.stocks, sheet.days), **times))]


def _industry_names(sheet: MatchedSheet) -> list[Reading]:
    return [sheet.reading("industry_names", filed(sheet.table, "", sheet.given.today))]


def _trades(sheet: MatchedSheet) -> list[Reading]:
    """Reads ticks or quotes."""
    if sheet.times is None:
        raise Refused(Message("its rows have no time of day"))
    units = stock_units(Trades(sheet.match), VENDORS[sheet.vendor].units)
    table = with_columns(
        with_units(filed(sheet.table, sheet.stocks, sheet.days), units), moment=moments(sheet.days, sheet.times)
    )
    if sheet.match.kind == "onebyone":
        table = with_columns(table, time=sheet.times, row=_places_in_day(table))
    settled = describe(units, sheet.match)
    cautions = unit_cautions(units, sheet.match)
    return [sheet.reading(sheet.match.kind, table, *settled, cautions=cautions)]


def _places_in_day(ticks: pa.Table) -> pa.Array:
    """Numbers each stock's ticks of a day, oldest first.

    If a file has the newest tick first, the ticks within one second are taken to be reversed too.
    """
    times = ticks["_moment"].cast(pa.int64()).fill_null(0).to_numpy()
    rows = np.arange(ticks.num_rows)
    is_reversed = np.sign(np.diff(times)).sum() < 0
    groups = codes_of(ticks["_symbol"]).astype(np.int64) * 2**32 + day_numbers(ticks["_day"])
    order = np.lexsort((-rows if is_reversed else rows, times, groups))
    places = np.empty_like(rows)
    places[order] = rows - np.searchsorted(groups[order], groups[order])
    return pa.array(places)


def _northbound(sheet: MatchedSheet) -> list[Reading]:
    rows = filed(sheet.table, "", sheet.days)
    error = sheet.match.numbers("shanghai") + sheet.match.numbers("shenzhen") - sheet.match.numbers("both")
    wrong = sheet.days.filter(np.abs(error) > 1).to_pylist()
    cautions = (
        (Message("the channels do not add up to its own total on {days}", days=describe_days(wrong)),) if wrong else ()
    )
    by_channel = pa.concat_tables(with_columns(rows, channel=channel) for channel in ("shanghai", "shenzhen"))
    return [sheet.reading("bshgt", by_channel, cautions=cautions)]


def _bars_and_history(sheet: MatchedSheet) -> list[Reading]:
    """Reads bars, and the ST status, names and industries beside them.

    Users join today's names on to old bars, so a name or an industry counts only from a snapshot or from NetEase.
    """
    readings = read_bars(sheet)
    has_true_names = not sheet.is_dated or sheet.vendor == "netease"
    for reading in [reading for reading in readings if reading.kind == "bars"]:
        table = (
            reading.table if sheet.is_dated else reading.table.filter(Match("bars", reading.table).numbers("close") > 0)
        )
        readings += read_history(sheet, table, "is_st", *(["name", "industry"] if has_true_names else []))
    return readings


READERS: dict[str, Callable[[MatchedSheet], list[Reading]]] = {
    "bars": _bars_and_history,
    **dict.fromkeys(("onebyone", "realtime"), _trades),
    **dict.fromkeys(("l2_sign", "published_limits", "zjlrqs", "longhubang", "st_list", "margin", "factors"), _by_day),
    "published_valuation": _valuation,
    "limit_details": _limit_details,
    "finance": _finance,
    **dict.fromkeys(("name_changes", "share_changes", "industry_changes"), _records),
    **dict.fromkeys(("bond_terms", "conversion_prices", "bond_calls"), _records),
    **dict.fromkeys(("corporate_actions", "fund_actions"), lambda sheet: _records(sheet, kind="dividend")),
    "industry_names": _industry_names,
    "index_changes": index_tables.read_changes,
    "index_stays": index_tables.read_stays,
    "index_lists": index_tables.read_lists,
    "index_weights": index_tables.read_weights,
    "bshgt": _northbound,
    "stock_list": read_stock_list,
}
