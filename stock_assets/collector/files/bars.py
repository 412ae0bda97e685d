"""Reading a table of daily or minute bars."""

import re
from dataclasses import dataclass
from datetime import time, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.coverage import BENCHMARK_INDICES
from stock_assets.collector.files import plausibility
from stock_assets.collector.files.days import moments, saved_at
from stock_assets.collector.files.format import BAR_DATASETS, Reading, Refused
from stock_assets.collector.files.headers import VENDORS
from stock_assets.collector.files.identity import symbols_of_bars
from stock_assets.collector.files.matched_sheet import MatchedSheet, with_columns
from stock_assets.collector.files.matching import Match
from stock_assets.collector.files.units import (
    Trades,
    Units,
    change_units,
    describe,
    index_units,
    stock_units,
    unit_cautions,
    with_units,
)
from stock_assets.collector.records import filed
from stock_assets.datasets.batches.columns import codes_of, day_numbers, encoded, kinds_of, one_array, where
from stock_assets.text.messages import Message

# For one day of the whole market, a sample of this many rows shows the units as well as all rows would.
_SAMPLE_ROWS = 400
_MINUTE_LEVELS = (1, 5, 15, 30, 60)
_LUNCH_MINUTES = 90
NO_AMOUNT = Message("no amount shows that the prices are unadjusted. They yield to any bar that has one")


def read_bars(sheet: MatchedSheet) -> list[Reading]:
    plausibility.require_decimal_points(sheet.match.text("close"))
    symbols = symbols_of_bars(sheet)
    if not sheet.is_dated and len(symbols) > 2 * len(symbols.dictionary):
        raise Refused(Message("it has several bars of each security, and no column of dates"))
    table = filed(sheet.table, symbols, sheet.days)
    is_intraday = sheet.times is not None and sheet.is_dated and _is_intraday(sheet, table, sheet.times)
    if is_intraday:
        table = with_columns(table, moment=_bar_ends(table, moments(sheet.days, sheet.times)))
    kinds = kinds_of(table["_symbol"])
    # Vendors have other units for indices than for stocks.
    readings = []
    for kind in ("index", "fund", "convertible", "stock"):
        # A row whose code is unreadable goes with the stocks, for the quarantine.
        rows = where(table, pc.is_in(kinds, pa.array([kind, ""] if kind == "stock" else [kind])))
        if rows.num_rows or (kind == "stock" and not table.num_rows):
            readings.append(_settled(sheet, rows, kind))
    is_covered = pc.is_in(kinds, pa.array(["", *filter(None, BAR_DATASETS)]))
    if is_covered.false_count:
        # No table takes these, so they say nothing about the file. They are only counted.
        readings.append(sheet.reading("bars", table.filter(pc.invert(is_covered))))
    return readings


def _bar_ends(table: pa.Table, stamps: pa.Array) -> pa.Array:
    """Moves a bar from 13:00, when none can end, to 11:30 if its day has none then. TDX's servers stamp it so."""
    minutes = np.asarray(pc.add(pc.multiply(pc.hour(stamps), 60), pc.minute(stamps)).fill_null(0))
    is_early = minutes == 13 * 60
    if not is_early.any():
        return stamps
    stock_days = codes_of(table["_symbol"]).astype(np.int64) * 2**32 + day_numbers(table["_day"])
    is_early &= ~np.isin(stock_days, stock_days[minutes == 13 * 60 - _LUNCH_MINUTES])
    return pc.if_else(is_early, pc.subtract(stamps, pa.scalar(timedelta(minutes=_LUNCH_MINUTES))), stamps)


def _is_intraday(sheet: MatchedSheet, table: pa.Table, times: pa.Array) -> bool:
    """Tells whether the rows are minute bars.

    Having times is not enough: daily bars may be stamped with the close, and a snapshot with each stock's last trade.
    """
    if sheet.given.dataset in (*BAR_DATASETS.values(), "minute_kline"):
        return sheet.given.dataset == "minute_kline"
    is_of_one = len(encoded(table["_symbol"]).dictionary) == 1
    if sheet.match.header("_time") == "trade_time" or (
        is_of_one and any(time(9, 30) < moment < time(15) for moment in times.unique().drop_null().to_pylist())
    ):
        return True
    return bool(table.group_by(["_symbol", "_day"], use_threads=False).aggregate([]).num_rows < table.num_rows)


@dataclass(frozen=True)
class _Series:
    """The rows from which a table's meaning is worked out, in order of symbol and time."""

    trades: Trades
    symbols: pa.Array
    days: np.ndarray
    # This marks each row that is of the same security as the row before.
    continues: np.ndarray

    @classmethod
    def of(cls, table: pa.Table) -> "_Series":
        days = day_numbers(table["_day"])
        if "_moment" in table.column_names:
            order = np.lexsort((table["_moment"].to_numpy(), codes_of(table["_symbol"])))
        elif len(days) and days.min() == days.max():
            order = np.arange(0, len(days), len(days) // _SAMPLE_ROWS + 1)
        else:
            order = np.lexsort((days, codes_of(table["_symbol"])))
        ordered = table.take(order)
        symbols = one_array(ordered["_symbol"].cast(pa.string())).dictionary_encode()
        return cls(Trades(Match("bars", ordered)), symbols, days[order], np.diff(codes_of(symbols), prepend=-2) == 0)


def _settled(sheet: MatchedSheet, table: pa.Table, kind: str) -> Reading:
    series = _Series.of(table)
    units = _index_units(sheet, series) if kind == "index" else _unadjusted_units(sheet, series, kind)
    table = with_units(table, units)
    settled = describe(units, sheet.match)
    cautions = unit_cautions(units, sheet.match)
    if "_moment" in table.column_names:
        level = _level(series.trades.match.table["_moment"].to_numpy(), series.continues, sheet)
        table = with_columns(table, level=level)
        return sheet.reading(
            "minute_kline", table, Message("{level}-minute bars", level=level), *settled, cautions=cautions
        )
    if sheet.given.dataset not in BAR_DATASETS.values():
        plausibility.require_daily(series.trades, series.days, series.continues, sheet.path, sheet.title)
    change, percent = change_units(series.trades.match, series.continues, VENDORS[sheet.vendor])
    if (change, percent) != (1, 1):
        table = with_columns(
            table, change_unit=pa.scalar(change, pa.float64()), percent_unit=pa.scalar(percent, pa.float64())
        )
    if not change and {"_change", "_change_pct"} & set(sheet.match.origins) and "pre_close" not in sheet.match.origins:
        settled.append(Message("its change ignores ex-dates, and gives no pre_close"))
    may_be_adjusted = (
        kind != "index"
        and sheet.vendor not in ("csmar", "netease", "tushare")
        and "不复权" not in sheet.title
        and "adjustflag" not in table.column_names
        and not sheet.given.is_unadjusted
    )
    if may_be_adjusted and sheet.is_dated and not series.trades.is_testable.any():
        return sheet.reading("bars", with_columns(table, doubt="no_amount"), *settled, cautions=(*cautions, NO_AMOUNT))
    ratio = units[1] / units[0] if kind != "index" and units[0] and units[1] else None
    is_odd = (
        Trades(Match("bars", table)).side(ratio) != 0
        if ratio and table.num_rows <= len(series.days) and series.trades.side(ratio).any()
        else None
    )
    return sheet.reading("bars", _with_doubts(sheet, table, is_odd), *settled, cautions=cautions)


def _index_units(sheet: MatchedSheet, series: _Series) -> Units:
    usual = None if "_moment" in series.trades.match.table.column_names else VENDORS[sheet.vendor].index_units
    return index_units(series.trades, usual, np.isin(np.asarray(series.symbols.cast(pa.string())), BENCHMARK_INDICES))


def _unadjusted_units(sheet: MatchedSheet, series: _Series, kind: str) -> Units:
    trades = series.trades
    table = series.trades.match.table
    # Tushare's minute bars are in shares and yuan.
    is_plain = "_moment" in table.column_names and sheet.vendor == "tushare"
    usual = (1, 1) if is_plain else VENDORS[sheet.vendor].units
    lot = 100
    if kind == "convertible":
        # A lot is ten bonds. Tushare's amount is then in 10,000 yuan, which nothing in the bars could show.
        usual = (10, 10_000) if sheet.vendor == "tushare" and not is_plain else None
        lot = 10
    units = stock_units(trades, usual, lot)
    is_vouched_for = sheet.given.is_unadjusted or bool(sheet.given.dataset)
    plausibility.require_no_word_of_adjustment(sheet.table, sheet.path, sheet.title, not is_vouched_for)
    # Block trades in Beijing, and the records of the early years, put real averages out of range.
    in_beijing = np.asarray(pc.ends_with(series.symbols.cast(pa.string()), "BJ").fill_null(True))
    is_orderly = ~in_beijing & (series.days >= np.datetime64("1997-01-01").astype(int))
    plausibility.require_unadjusted(
        trades, (units[1] or 1) / (units[0] or 1), is_orderly, 2 if kind == "stock" else 3, bool(series.continues.any())
    )
    if VENDORS[sheet.vendor].adjusts_volume and kind != "convertible" and not is_vouched_for:
        names = f"{sheet.title} {sheet.path.stem} {sheet.path.absolute().parent.name}"
        plausibility.require_sign_of_true_prices(trades, series.days, series.continues & ~in_beijing, names)
    return units


def _with_doubts(sheet: MatchedSheet, table: pa.Table, is_out_of_range: np.ndarray | None) -> pa.Table:
    """Marks the doubtful rows. A snapshot, or the last day of a history, may have been saved during trading."""
    saved = saved_at(sheet.path)
    days = day_numbers(table["_day"])
    if not sheet.is_dated:
        return with_columns(table, doubt="last_row" if sheet.given.day else "no_date", saved_at=saved)
    is_last = pa.array((days == days.max(initial=0)) & (days.min(initial=2**30) < days))
    if not is_last.true_count and is_out_of_range is None:
        return table
    doubt = pc.if_else(is_last, "last_row", None)
    doubt = doubt if is_out_of_range is None else pc.if_else(is_out_of_range, "out_of_range", doubt)
    return with_columns(table, doubt=doubt, saved_at=pc.if_else(is_last, saved, None))


def _level(ends: np.ndarray, continues: np.ndarray, sheet: MatchedSheet) -> int:
    """Returns the bars' length in minutes: the usual gap between them, or else what the file's path or title says."""
    minutes = ends.astype("datetime64[m]").astype(np.int64)
    gaps = np.diff(minutes - _LUNCH_MINUTES * (minutes % 1440 > 12 * 60))[continues[1:]]
    gaps, counts = np.unique(gaps[(gaps > 0) & (gaps <= 60)], return_counts=True)
    named = re.search(
        r"(?<!\d)(1|5|15|30|60) ?(min|m(?![a-z])|分)", f"{sheet.title} {sheet.path.stem} {sheet.path.parent.name}", re.I
    )
    if len(gaps):
        level = int(gaps[counts.argmax()])
    elif named:
        level = int(named[1])
    else:
        level = 0
    if level not in _MINUTE_LEVELS:
        raise Refused(
            Message(
                "its rows have times, which do not show bars of 1, 5, 15, 30 or 60 minutes. Put the length in its "
                "name, like 5min, or for daily bars give --dataset kline"
            )
        )
    times = set(sheet.times.unique().to_pylist()) if sheet.times else set()
    if {time(9, 30), time(13)} <= times and not {time(11, 30), time(15)} & times:
        raise Refused(
            Message("its bars are timed by their start, and stored ones by their end. Add their length to each time")
        )
    return level
