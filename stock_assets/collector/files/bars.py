"""Reading a table of daily or minute bars."""

from datetime import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.coverage import BENCHMARK_INDICES
from stock_assets.collector.files import plausibility
from stock_assets.collector.files.days import moments, saved_at
from stock_assets.collector.files.format import BAR_DATASETS, Reading, Refused
from stock_assets.collector.files.found import Found, with_columns
from stock_assets.collector.files.headers import VENDORS, Vendor
from stock_assets.collector.files.matching import Match
from stock_assets.collector.files.symbols import UNDECIDED, decided, has_undecided, nicknamed_index
from stock_assets.collector.files.units import Trades, Units, describe, index_units, stock_units
from stock_assets.collector.records import filed
from stock_assets.datasets.batches.columns import day_numbers, kinds_of, map_distinct

# No Shenzhen stock with a 000 code has come near this price.
_INDEX_LEVEL = 700
# Of a day of the whole market, so many rows settle as much as all would.
_SAMPLE_ROWS = 400
_MINUTE_LEVELS = (1, 5, 15, 30, 60)
NO_AMOUNT = "no amount shows that the prices are unadjusted. They yield to any bar that has one"
NO_UNIT = (
    "the unit of volume or amount cannot be known, so it is left null. Put it in the header: volume(手), amount(元)"
)


def read_bars(found: Found) -> list[Reading]:
    plausibility.require_decimal_points(found.match.text("close"))
    symbols = _symbols(found)
    if not found.is_dated and len(symbols) > 2 * len(symbols.dictionary):
        raise Refused("it has several bars of each security, and no column of dates")
    table = filed(found.table, symbols, found.days)
    is_intraday = found.times is not None and found.is_dated and _has_several_times(table, found.times)
    if is_intraday:
        table = with_columns(table, moment=moments(found.days, found.times))
    kinds = kinds_of(table["_symbol"])
    # Vendors have other units for indices than for stocks.
    present = [kind for kind in kinds.unique().to_pylist() if kind in ("index", "fund")]
    groups = {kind: pc.equal(kinds, kind) for kind in present} | {
        "stock": pc.invert(pc.is_in(kinds, pa.array(present, pa.string())))
    }
    parts = {kind: table.filter(rows) if present else table for kind, rows in groups.items()}
    return [_settled(found, part, kind, is_intraday) for kind, part in parts.items() if part.num_rows or not present]


def _has_several_times(table: pa.Table, times: pa.Array) -> bool:
    """Daily bars may be stamped with the close, and a snapshot with each stock's last trade."""
    if len(times.unique().drop_null()) < 2:
        return bool(time(9, 30) < pc.max(times).as_py() < time(15))
    return bool(table.group_by(["_symbol", "_day"], use_threads=False).aggregate([]).num_rows < table.num_rows)


def _symbols(found: Found) -> pa.Array:
    match, dataset = found.match, found.given.dataset
    fallback = None
    if not match.header("_symbol") and np.any(match.numbers("close") > _INDEX_LEVEL):
        fallback = nicknamed_index(found.path.stem, found.title)
    symbols = found.spelt_symbols(fallback)
    if not has_undecided(symbols):
        return symbols
    if dataset in ("kline", "minute_kline", "index_kline"):
        return decided(symbols, "SH" if dataset == "index_kline" else "SZ")
    is_bare = np.asarray(pc.ends_with(symbols.cast(pa.string()), UNDECIDED).fill_null(False))
    trades, others = Trades(Match("bars", found.table.filter(is_bare))), set(kinds_of(symbols).unique().to_pylist())
    is_high = trades.prices[1][trades.prices[1] > 0] > _INDEX_LEVEL
    volume, amount = stock_units(trades, None)
    trades_as_stock = volume and amount and 2 * trades.fits((volume, amount)) > trades.is_testable.sum()
    names_stocks = (
        found.vendor == "csmar"
        or "stock" in others
        or len(symbols.dictionary) > 1
        or "换手率" in found.table.column_names
    )
    if not is_high.any() and (trades_as_stock or (names_stocks and "index" not in others)):
        return decided(symbols, "SZ")
    names = Match("stock_history", found.table).text("name")
    named = nicknamed_index(found.title, str(names[0]) if names else "")
    if is_high.any() and "stock" not in others and ("index" in others or (named and named[:6] == str(symbols[0])[:6])):
        return decided(symbols, "SH")
    code = symbols.filter(is_bare)[0].as_py()[:6]
    raise Refused(
        f"{code} may be an index or a stock. Give --symbol {code}.SH for the index or {code}.SZ for the stock, or "
        "--dataset index_kline or kline"
    )


def _settled(found: Found, table: pa.Table, kind: str, is_intraday: bool) -> Reading:
    vendor, days = VENDORS[found.vendor], day_numbers(table["_day"])
    is_one_day = not is_intraday and len(days) > 0 and days.min() == days.max()
    order = (
        np.arange(0, len(days), len(days) // _SAMPLE_ROWS + 1)
        if is_one_day
        else np.lexsort(
            (
                table["_moment"].to_numpy() if is_intraday else days,
                table["_symbol"].combine_chunks().indices.fill_null(-1).to_numpy(),
            )
        )
    )
    ordered = table.take(order)
    trades, symbols = Trades(Match("bars", ordered)), ordered["_symbol"].combine_chunks()
    stocks = symbols.indices.fill_null(-1).to_numpy()
    continues = (stocks == np.roll(stocks, 1)) & (np.arange(len(stocks)) > 0)
    if kind == "index":
        is_broad = np.isin(np.asarray(symbols.cast(pa.string())), BENCHMARK_INDICES)
        units = index_units(trades, None if is_intraday else vendor.index_units, is_broad)
    else:
        # Tushare's minute bars are in shares and yuan.
        units = stock_units(trades, (1, 1) if is_intraday and found.vendor == "tushare" else vendor.units)
        plausibility.require_no_word_of_adjustment(table, found.path, found.title, bool(trades.is_testable.any()))
        # Block trades in Beijing, and the records of the early years, put real averages out of range.
        is_orderly = np.asarray(
            map_distinct(symbols, lambda symbol: not symbol.endswith("BJ"), pa.bool_()).fill_null(False)
        )
        is_orderly = is_orderly & (days[order] >= np.datetime64("1997-01-01").astype(int))
        plausibility.require_unadjusted(
            trades,
            (units[1] or 1) / (units[0] or 1),
            is_orderly,
            2 if kind == "stock" and not _has_other_kinds(symbols) else 3,
        )
    table, settled = with_units(table, units), describe(units, found.match)
    cautions = (NO_UNIT,) * any("unknown" in each for each in settled)
    if is_intraday:
        level = _level(ordered["_moment"].to_numpy(), continues, found)
        return found.reading(
            "minute_kline", with_columns(table, level=level), f"{level}-minute bars", *settled, cautions=cautions
        )
    if found.given.dataset not in BAR_DATASETS.values():
        plausibility.require_daily(days[order], continues, found.path, found.title)
    change, percent = _change_units(trades.match, continues, vendor)
    if not change and {"_change", "_change_pct"} & set(found.match.origins) and "pre_close" not in found.match.origins:
        settled.append("its change ignores ex-dates, and gives no pre_close")
    table = (
        with_columns(table, change_unit=pa.scalar(change, pa.float64()), percent_unit=pa.scalar(percent, pa.float64()))
        if (change, percent) != (1, 1)
        else table
    )
    is_unproven = (
        kind != "index"
        and "amount" not in found.match.origins
        and "不复权" not in found.title
        and found.vendor in ("file", "tdx", "akshare")
    )
    if not found.is_dated:
        table = with_columns(table, doubt="last_row" if found.given.day else "no_date", saved_at=saved_at(found.path))
    elif is_unproven:
        table = with_columns(table, doubt="no_amount")
    elif not is_one_day and len(days):
        is_last = pa.array(days == days.max())
        table = with_columns(
            table, doubt=pc.if_else(is_last, "last_row", None), saved_at=pc.if_else(is_last, saved_at(found.path), None)
        )
    return found.reading("bars", table, *settled, cautions=cautions + (NO_AMOUNT,) * is_unproven)


def _has_other_kinds(symbols: pa.Array) -> bool:
    return bool({"bond", "B share", "other"} & set(kinds_of(symbols).unique().to_pylist()))


def with_units(table: pa.Table, units: Units) -> pa.Table:
    return with_columns(
        table, volume_unit=pa.scalar(units[0], pa.float64()), amount_unit=pa.scalar(units[1], pa.float64())
    )


def _level(ends: np.ndarray, continues: np.ndarray, found: Found) -> int:
    gaps = (np.diff(ends) / np.timedelta64(1, "m"))[continues[1:]]
    gaps, counts = np.unique(gaps[(gaps > 0) & (gaps <= 60)], return_counts=True)
    if not len(gaps) or gaps[counts.argmax()] not in _MINUTE_LEVELS:
        raise Refused("its times are not those of bars of 1, 5, 15, 30 or 60 minutes")
    level, times = int(gaps[counts.argmax()]), set(found.times.unique().to_pylist()) if found.times else set()
    if {time(9, 30), time(13)} <= times and not {time(11, 30), time(15)} & times:
        raise Refused("its bars are timed by their start, and stored ones by their end. Add their length to each time")
    return level


def _change_units(match: Match, continues: np.ndarray, vendor: Vendor) -> tuple[float | None, float | None]:
    """What to multiply the change and the percentage by. None if they ignore ex-dates, and so would hide them."""
    if "pre_close" in match.origins and vendor.change_knows_ex_dates:
        return 1, 1
    close, change, percent = (match.numbers(name) for name in ("close", "_change", "_change_pct"))
    with np.errstate(all="ignore"):
        seen = np.where(continues, (close / np.roll(close, 1) - 1) * 100, np.nan)
        stated = np.where(np.isnan(change), seen, change / (close - change) * 100)
        ratios = (stated / percent)[np.isfinite(stated / percent) & (stated != 0)]
        # A spreadsheet keeps a percentage as a fraction.
        is_fraction = (
            np.median(ratios) > 30
            if len(ratios)
            else np.isfinite(percent).sum() >= 50 and 0 < np.nanpercentile(np.abs(percent), 95) < 0.25
        )
        unit = 100 if is_fraction else 1
        error = np.abs(np.where(np.isnan(change), percent * unit, stated) - seen)
    has_ex_date, has_split = np.any(error > 0.02), np.any((seen < -31) & (error <= 0.02))
    is_blind = vendor.change_knows_ex_dates is None and (has_split or np.isfinite(error).sum() > 500)
    return (None, None) if not has_ex_date and (is_blind or vendor.change_knows_ex_dates is False) else (1, unit)
