"""Reading tables about an index: its changes, its members' periods, its lists and its weights."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.days import days_in
from stock_assets.collector.files.format import Reading, Refused
from stock_assets.collector.files.matched_sheet import MatchedSheet, with_columns
from stock_assets.collector.files.symbols import nicknamed_index, symbol_of_file
from stock_assets.collector.records import filed
from stock_assets.datasets.batches.cells import present
from stock_assets.datasets.batches.columns import map_distinct, one_array
from stock_assets.market.indices import first_day_after_review, index_named
from stock_assets.market.symbols import is_of_another_market, kind_of, parse_symbol
from stock_assets.text.messages import Message, name_some

# CSI publishes some indices again in a currency or with dividends, under codes like 000683CNY01.
_CURRENCY_VERSION = re.compile(r"\d{6}(CNY|USD|HKD)\d*")


def _rows(sheet: MatchedSheet, index: object) -> pa.Table:
    stocks = replace(sheet, given=replace(sheet.given, symbol=None)).stocks
    return with_columns(filed(sheet.table, stocks, sheet.given.today), index=index)


def _index_of_file(sheet: MatchedSheet) -> str:
    index = (
        sheet.given.symbol
        or nicknamed_index(sheet.path.stem, sheet.title)
        or symbol_of_file(sheet.path, sheet.title, sheet.given)
    )
    if not index or kind_of(index) != "index":
        raise Refused(Message("its name does not say which index it is about. Give --symbol, such as 000300.SH"))
    return index_named(index) or index


def read_changes(sheet: MatchedSheet) -> list[Reading]:
    return [sheet.reading("index_changes", _rows(sheet, _index_of_file(sheet)))]


def read_stays(sheet: MatchedSheet) -> list[Reading]:
    """Turns each period in the index into the change that began it, and the one that ended it."""
    rows = _rows(sheet, _index_of_file(sheet))
    calendar = sheet.given.calendar
    changes = []
    for column, action in (("entered", "in"), ("left", "out")):
        text = present(sheet.match.text(column))
        days = map_distinct(days_in(text), lambda day: first_day_after_review(day, calendar), pa.date32())
        dated = with_columns(rows, action=action, change_date=pc.coalesce(days.cast(pa.string()), text))
        changes.append(dated.filter(text.is_valid()))
    return [sheet.reading("index_changes", pa.concat_tables(changes))]


def _is_code(code: str) -> bool:
    return bool(parse_symbol(code) or is_of_another_market(code) or _CURRENCY_VERSION.match(code))


def _members(sheet: MatchedSheet, kind: str, day_column: str) -> Reading:
    """Reads the members of any number of indices. Those of an index that the exchanges do not quote are left out."""
    codes = one_array(sheet.table[sheet.match.header("_index_code")])
    indices = map_distinct(codes, index_named, pa.string())
    rows = with_columns(_rows(sheet, indices), **{day_column: sheet.days})
    is_code = map_distinct(codes, _is_code, pa.bool_())
    is_left_out = pc.and_(indices.is_null(), is_code.fill_null(False))
    if not is_left_out.true_count:
        return sheet.reading(kind, rows)
    named = name_some(sorted(codes.filter(is_left_out).unique().to_pylist()))
    caution = Message("the members of indices that have no code at the exchanges are left out: {named}", named=named)
    return sheet.reading(kind, rows.filter(pc.invert(is_left_out)), cautions=(caution,))


def read_lists(sheet: MatchedSheet) -> list[Reading]:
    return [_members(sheet, "index_lists", "member_date")]


def read_weights(sheet: MatchedSheet) -> list[Reading]:
    weights = np.nan_to_num(sheet.match.numbers("weight_pct"))
    days = pa.table({"index": sheet.match.text("_index_code"), "day": sheet.days, "weight": weights})
    totals = days.group_by(["index", "day"]).aggregate([("weight", "sum")])["weight_sum"].to_numpy()
    if len(totals) and 0.9 < np.median(totals) < 1.1:
        raise Refused(Message("its weights add up to 1, and they must be in percent"))
    return [_members(sheet, "index_weights", "weight_date")]
