"""ig50's paths, and how each is read. Of the files of one stock, only the path says which stock."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import (
    days_at_every_level,
    days_in_both_channels,
    field,
    filed,
    labelled,
    moments_of,
    numbered,
    parse_json,
    stacked,
    text_table,
    typed_table,
)
from stock_assets.collector.snapshots import idle_rows_are_believable, is_nothing, sort_out, stamped
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchRequest, NotThere
from stock_assets.collector.sources.ig50 import layouts
from stock_assets.collector.sources.ig50.client import Ig50Client
from stock_assets.collector.sources.ig50.tree import HISTORY
from stock_assets.datasets.batches.columns import days_of, symbols_of
from stock_assets.datasets.batches.layouts import Field
from stock_assets.datasets.minute_kline import LEVELS
from stock_assets.market.symbols import kind_of
from stock_assets.text.messages import Message


def _types(text: str, numbers: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(text.split(), pa.string()) | dict.fromkeys(numbers.split(), pa.float64())


def _dated_records(date_field: str, types: dict[str, pa.DataType], body: bytes) -> pa.Table:
    """Parses records and checks that they have a date.

    The check is made while the file is being read, so that its error names the file.
    """
    table = typed_table(body, types)
    field(table, date_field)
    return table


_bar_records = partial(_dated_records, "d", _types("d ud", "o h l c v e zf hs zd zde zs"))
_tick_records = partial(_dated_records, "d", _types("d t", "v p ts n"))
_minute_flow_records = partial(_dated_records, "t", _types("t", "zdf lrzj lczj jlr jlrl lrl shlrl"))
_daily_flow_records = partial(_dated_records, "t", _types("t", "zdf hsl jlr jlrl zljlr zljlrl hyjlr hyjlrl"))


def _records(body: bytes) -> pa.Table:
    return text_table(parse_json(body))


def _record(body: bytes) -> pa.Table:
    return text_table([parse_json(body)])


def _with_unit(source: Ig50Client, request: FetchRequest, table: pa.Table) -> pa.Table:
    unit = source.settings.index_volume_unit if kind_of(request.symbol) == "index" else source.settings.volume_unit
    return (
        table
        if unit == 1
        else table.append_column("_volume_unit", pa.repeat(pa.scalar(unit, pa.float64()), table.num_rows))
    )


def _stock_list(source: Ig50Client, request: FetchRequest) -> pa.Table:
    table = source.read("base/gplist", _records)
    return filed(table, symbols_of(field(table, "dm")), request.last)


def _bars(source: Ig50Client, request: FetchRequest, level: object = "Day") -> pa.Table:
    table = _with_unit(source, request, source.read(f"{HISTORY}/{{}}/{level}", _bar_records, request.symbol))
    return filed(table, request.symbol, days_of(field(table, "d")))


def _minute_bars(source: Ig50Client, request: FetchRequest) -> pa.Table:
    return days_at_every_level([labelled(_bars(source, request, level), "_level", str(level)) for level in LEVELS])


def _quote(source: Ig50Client, request: FetchRequest) -> pa.Table:
    table = _with_unit(source, request, source.read("time/real/{}", _record, request.symbol))
    return stamped(table, request.symbol, moments_of(field(table, "t")), is_nothing(table["v"]), request.calendar)


def _l2_sign(source: Ig50Client, request: FetchRequest) -> pa.Table:
    table = source.read("time/real/trace/l2sign/{}", _record, request.symbol)
    return stamped(table, request.symbol, moments_of(field(table, "t")), False, request.calendar)


def _ticks(source: Ig50Client, request: FetchRequest) -> pa.Table:
    """Reads a stock's ticks. Their `d` is when the file was written, which can be on the Saturday after."""
    table = _with_unit(source, request, source.read("time/real/trace/onebyone/{}", _tick_records, request.symbol))
    written = pc.max(moments_of(field(table, "d"))).as_py()
    return stamped(numbered(table), request.symbol, written, False, request.calendar)


def _minute_flow(source: Ig50Client, request: FetchRequest) -> pa.Table:
    table = source.read("time/zijin/zlzjzs/{}", _minute_flow_records, request.symbol)
    return filed(table, request.symbol, days_of(field(table, "t")))


def _daily_flow(source: Ig50Client, request: FetchRequest) -> pa.Table:
    table = source.read("time/zijin/zjlrqs/{}", _daily_flow_records, request.symbol)
    return filed(table, request.symbol, days_of(field(table, "t")))


def _finance(source: Ig50Client, request: FetchRequest) -> pa.Table:
    return filed(source.read("time/f10/fi/{}", _records, request.symbol), request.symbol, request.last)


def _actions(source: Ig50Client, request: FetchRequest) -> pa.Table:
    parts = [labelled(source.read("time/f10/share/{}", _records, request.symbol), "_kind", "dividend")]
    with suppress(NotThere):  # Most companies have never made a rights issue.
        parts.append(labelled(source.read("time/f10/pgmx/{}", _records, request.symbol), "_kind", "rights"))
    return filed(stacked(parts), request.symbol, request.last)


def _dragon_tiger(source: Ig50Client, request: FetchRequest) -> pa.Table:
    """Reads the dragon-tiger list. The vendor documents an array but shows one object, so both are accepted."""
    reply = source.read("all/ld", parse_json)
    days = {day["t"]: day for day in (reply if isinstance(reply, list) else [reply])}
    records = [
        {**row, "t": day, "_reason": reason}
        for day, reasons in days.items()
        for reason, rows in reasons.items()
        if isinstance(rows, list)
        for row in rows
    ]
    table = text_table(records)
    return filed(table, symbols_of(field(table, "dm")), days_of(field(table, "t")))


def _northbound(source: Ig50Client, request: FetchRequest) -> pa.Table:
    files = {"shanghai": "hgtlssj", "shenzhen": "sgtlssj"}
    parts = [
        labelled(source.read(f"all/nxbx/{name}", _records), "_channel", channel) for channel, name in files.items()
    ]
    return days_in_both_channels([filed(rows, "", days_of(field(rows, "t"))) for rows in parts])


def _suspended(source: Ig50Client, request: FetchRequest) -> pa.Table:
    """Returns the stocks whose closing quote has no volume, because no file lists suspensions."""
    quotes = []
    for symbol in request.symbols:
        with suppress(NotThere):
            quotes.append(_quote(source, replace(request, symbols=(symbol,))))
    if not quotes:
        raise NotThere(Message("there are no quotes in time/real"))
    sorted_quotes = sort_out(stacked(quotes), [request.last])
    if not sorted_quotes.closing.num_rows or not idle_rows_are_believable(
        sorted_quotes.closing.num_rows, len(sorted_quotes.stale), sorted_quotes.idle.num_rows
    ):
        raise NotThere(Message("its quotes are not those of the close of {last}", last=request.last))
    return sorted_quotes.idle


# The flows and reports start in the evening and take until about 04:00, so they are ready in the next morning.
FEEDS = (
    Feed("stock_list", _stock_list, {"name": Field("mc")}, batch=WHOLE_MARKET, ready_after=75),
    Feed("kline", _bars, layouts.BAR, ready_after=30),
    Feed("index_kline", _bars, layouts.INDEX_BAR, ready_after=60),
    Feed("fund_kline", _bars, layouts.BAR, ready_after=60),
    Feed("minute_kline", _minute_bars, layouts.MINUTE_BAR),
    Feed("realtime", _quote, layouts.QUOTE, depth=2),
    Feed("suspensions", _suspended, {}, batch=WHOLE_MARKET, depth=1, is_exhaustive=True),
    Feed("l2_sign", _l2_sign, layouts.L2, depth=2),
    Feed("onebyone", _ticks, layouts.TICK, depth=2),
    Feed("longhubang", _dragon_tiger, layouts.DRAGON_TIGER, batch=WHOLE_MARKET, depth=2, ready_after=310),
    Feed("bshgt", _northbound, layouts.NORTHBOUND, batch=WHOLE_MARKET, ready_after=315),
    Feed("finance", _finance, layouts.FINANCE, ready_after=765),
    Feed("corporate_actions", _actions, layouts.ACTIONS, ready_after=765),
    Feed("zlzjzs", _minute_flow, layouts.MINUTE_FLOW, depth=2, ready_after=795),
    Feed("zjlrqs", _daily_flow, layouts.DAILY_FLOW, ready_after=795),
)


class Ig50(Ig50Client):
    feeds = FEEDS


SOURCE = Ig50
