"""The layouts of users' tables: the aliases that a table's headers match, with what was settled when it was read."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.matching import origins
from stock_assets.datasets.batches.cells import read_numbers
from stock_assets.datasets.batches.layouts import Field, Layout, Total

# Until this day the northbound columns held the net purchase, and since then the turnover.
_LAST_NET_FLOW = "2024-08-16"
_SETTLED = {
    "bar_time": "_moment",
    "quote_time": "_moment",
    "tick_time": "_time",
    "sequence": "_row",
    "level": "_level",
    "kind": "_kind",
    "channel": "_channel",
    "index_symbol": "_index",
    "first_day": "_first",
    "last_day": "_last",
    "first_time": "_first_time",
    "last_time": "_last_time",
    "action": "_action",
    "_doubt": "_doubt",
    "_written_at": "_saved_at",
}
_UNITS = {"volume": "_volume_unit", "amount": "_amount_unit", "_change": "_change_unit", "_change_pct": "_percent_unit"}


def layout(kind: str, names: list[str]) -> Layout:
    fields = origins(kind, tuple(name for name in names if not name.startswith("_")))
    if kind == "bshgt":
        return _northbound(fields)
    settled = {column: Field(name) for column, name in _SETTLED.items() if name in names}
    settled |= {name[1:]: Field(name) for name in names if name.startswith("_") and name.endswith("_date")}
    scaled = {
        column: _in_unit(fields[column], unit) for column, unit in _UNITS.items() if column in fields and unit in names
    }
    if "_volume_unit" not in names:
        return {**fields, **settled, **scaled}
    has_volume = "volume" in fields
    return {
        **fields,
        **settled,
        **scaled,
        "_volume_unknown": lambda raw: pc.or_(raw["_volume_unit"].is_null(), not has_volume),
    }


def _in_unit(origin: Field | Total, unit: str) -> Field | Total:
    if isinstance(origin, Total):
        return replace(origin, parts=tuple(replace(part, scale=lambda raw: raw[unit]) for part in origin.parts))

    def scale(raw: pa.Table) -> pa.Array:
        if not raw[unit].null_count:
            return raw[unit]
        # Zero is zero in any unit, and a volume of zero marks a day without trades.
        is_zero = pc.equal(read_numbers(raw[origin.choices[0]]).values, 0)
        return pc.if_else(pc.and_(is_zero, unit == "_volume_unit"), 1.0, raw[unit])

    return replace(origin, scale=scale, decimals=2 if unit == "_amount_unit" else None)


def _northbound(fields: dict[str, Field | Total]) -> Layout:
    def part(channel: str, is_net: bool) -> Field:
        origin = fields[channel]
        assert isinstance(origin, Field)

        def scale(raw: pa.Table) -> pa.Array:
            is_early = pc.less_equal(raw["_day"], pa.scalar(_LAST_NET_FLOW).cast(pa.date32()))
            return pc.if_else(
                pc.and_(pc.equal(raw["_channel"], channel), pc.equal(is_early, is_net)), origin.scale, None
            )

        return replace(origin, scale=scale)

    totals = {
        name: Total((part("shanghai", name == "net_buy"), part("shenzhen", name == "net_buy")), 0)
        for name in ("net_buy", "amount")
    }
    return {**totals, "channel": Field("_channel")}
