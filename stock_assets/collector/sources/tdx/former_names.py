"""TDX's `profile.dat`: the names that stocks had before, each with the day on which the next one began."""

from datetime import date

import numpy as np
import pyarrow as pa

from stock_assets.collector.files.format import Refused
from stock_assets.collector.records import filed
from stock_assets.collector.sources.tdx.bars import days_of_numbers
from stock_assets.datasets.batches.columns import symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.calendar import FIRST_TRADING_DAY
from stock_assets.text.messages import Message

_RECORD = np.dtype(
    {"names": ["code", "name", "ended"], "formats": ["S6", "S8", "<u4"], "offsets": [1, 8, 17], "itemsize": 64}
)


def names_in(data: bytes, today: date) -> pa.Table:
    if len(data) % _RECORD.itemsize:
        raise Refused(
            Message("its {count:,} bytes are not whole records of 64, so it is cut short or damaged", count=len(data))
        )
    records = np.sort(np.frombuffer(data, _RECORD), order=["code", "ended"])
    ended = days_of_numbers(records["ended"])
    if 2 * np.count_nonzero(np.isnat(ended) | ~np.char.isdigit(records["code"])) > len(records):
        raise Refused(Message("its records are not codes, names and dates"))
    names = np.char.decode(records["name"], "gbk", "ignore")
    # No stock is listed under a risk warning. If the first name has one, earlier names are lacking.
    earliest = np.where(np.char.find(names, "ST") >= 0, ended - 1, np.datetime64(FIRST_TRADING_DAY))
    is_first = np.append(True, records["code"][1:] != records["code"][:-1])
    started = np.where(is_first, earliest, np.roll(ended, 1))
    codes = np.char.decode(records["code"], "ascii", "replace")
    table = pa.table({"code": codes, "name": names, "ended": ended, "_started": started, "_last": ended - 1})
    # Of two names that ended on one day, the second was never in use.
    return filed(table, symbols_of(table["code"]), today).filter(~(started == ended))


LAYOUT: Layout = {"name": Field("name"), "start_date": Field("_started"), "end_date": Field("_last")}
