"""Reading lists of stocks, and the names and ST status that a table shows by day."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.days import days_in, named_day, saved_at
from stock_assets.collector.files.format import Reading
from stock_assets.collector.files.matched_sheet import MatchedSheet, with_columns
from stock_assets.collector.files.matching import Match
from stock_assets.collector.records import filed
from stock_assets.datasets.batches.columns import codes_of, day_numbers, kinds_of, map_distinct
from stock_assets.market.renumbering import CURRENT_SYMBOL
from stock_assets.text.messages import Message

# A list this long is of the whole market, so it is no older than its newest listing.
_WHOLE_LIST = 1000
# If a stock's rows stop for longer than this, its name and status in between are taken as unknown.
_LONGEST_GAP_DAYS = 20
_FORMER_CODES = {symbol[:6] for symbol in CURRENT_SYMBOL}


def read_stock_list(sheet: MatchedSheet) -> list[Reading]:
    """Reads a stock list and works out its day, which decides which of two lists is the newer.

    The names go into the stocks' history only if the day is stated, and not merely inferred.
    """
    match = sheet.match
    today = sheet.given.today

    def newest(column: str) -> date | None:
        text = match.text(column)
        if text is None:
            return None
        days = days_in(text)
        return pc.max(days.filter(pc.less_equal(days, today))).as_py()

    stated = sheet.given.day or newest("_day") or named_day(sheet.path)
    implied = (
        max(filter(None, map(newest, ("list_date", "delist_date"))), default=None)
        if sheet.table.num_rows >= _WHOLE_LIST
        else None
    )
    day = min(max(filter(None, (stated, implied)), default=saved_at(sheet.path).date()), today)
    table = filed(sheet.table, _without_former_codes(sheet), day)
    if not stated:
        return [
            sheet.reading(
                "stock_list",
                table,
                cautions=(Message("a list with no date says nothing of ST status on any day. Give --date"),),
            )
        ]
    gone = match.text("delist_date")
    if gone is not None:
        is_current = pc.fill_null(pc.greater(days_in(gone), day), True)
    else:
        is_current = pa.repeat(True, table.num_rows)
    return [
        sheet.reading("stock_list", table, Message("as of {day}", day=day)),
        *read_history(sheet, table.filter(is_current), "name", "industry"),
    ]


def _without_former_codes(sheet: MatchedSheet) -> pa.Array:
    """Returns the symbols of a list, which may also have a stock under its former code, as delisted.

    That row gets an invalid symbol, so that a rule rejects it.
    """
    symbols = sheet.stocks.cast(pa.string())
    written = sheet.match.text("_symbol")
    former = map_distinct(
        written, lambda text: next(iter(_FORMER_CODES.intersection(re.findall(r"\d{6}", text))), None), pa.string()
    ).cast(pa.string())
    is_doubled = pc.is_in(symbols, symbols.filter(former.is_null()))
    label = pc.binary_join_element_wise(former, Message("(former code)"), " ")
    return pc.if_else(pc.and_(former.is_valid(), is_doubled), label, symbols).dictionary_encode()


def read_history(sheet: MatchedSheet, table: pa.Table, *columns: str) -> list[Reading]:
    """Makes one row for each run of days on which a stock had the same values in `columns`."""
    headers = list(filter(None, map(Match("stock_history", table).header, columns)))
    if not headers:
        return []
    rows = (
        table.select([*headers, "_symbol", "_day"])
        .filter(pc.equal(kinds_of(table["_symbol"]), "stock"))
        .filter(pc.field("_day").is_valid())
    )
    rows = rows.take(np.lexsort((day_numbers(rows["_day"]), codes_of(rows["_symbol"]))))
    starts = np.diff(day_numbers(rows["_day"]), prepend=-(2**30)) > _LONGEST_GAP_DAYS
    for name in ("_symbol", *headers):
        starts[1:] |= np.diff(codes_of(rows[name])) != 0
    runs = rows.filter(starts)
    runs = with_columns(
        runs.drop_columns("_day"),
        first=runs["_day"],
        last=rows["_day"].filter(np.roll(starts, -1)),
        day=sheet.given.today,
    )
    return [sheet.reading("stock_history", runs)] if runs.num_rows else []
