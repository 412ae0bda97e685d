"""Field and unit mapping: from a source's layout to a dataset's columns."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.values import read_as, rounded
from stock_assets.datasets.batches.cells import Percent
from stock_assets.datasets.batches.columns import ARROW_TYPES, constant_text, map_distinct, one_array, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout, LayoutFor, Piece, Total
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.symbols import board_of

# A layout may supply these beyond the dataset's columns. Rules and derived columns read them, but they are not stored.
HINTS = {
    "_change": "DOUBLE",
    "_change_pct": "DOUBLE",
    "_written_at": "TIMESTAMP",
    "_doubt": "VARCHAR",
    "_volume_unknown": "BOOLEAN",
}


def map_piece(dataset: Dataset, piece: Piece, layout: Layout | LayoutFor, source: str) -> pa.Table:
    """Maps raw rows to the dataset's columns and the hints, and adds `_day`, `_layout` and `_unreadable`.

    A column that the layout lacks is null.
    """
    raw = piece.table
    rows = piece.table.num_rows
    layout = layout(raw.column_names) if callable(layout) else layout
    symbols = symbols_of(raw["_symbol"])
    implied = {
        "symbol": lambda: symbols,
        "trade_date": lambda: one_array(raw["_day"]),
        "board": lambda: map_distinct(symbols, board_of, pa.string()),
        "source": lambda: constant_text(source, rows),
    }
    columns = {"_day": one_array(raw["_day"]), "_layout": constant_text(piece.layout, rows)}
    unreadable = pa.array(np.zeros(rows, bool))
    units = {column.name: column.unit for column in dataset.columns} | {"_change_pct": "%"}
    for name, type_name in {**{column.name: column.type for column in dataset.columns}, **HINTS}.items():
        origin = layout.get(name)
        if isinstance(origin, Field):
            values, lost = _read_field(raw, origin, type_name, _percent_in(units.get(name), origin))
        elif isinstance(origin, Total):
            values, lost = _read_total(raw, origin, type_name)
        elif origin:
            values, lost = read_as(origin(raw), type_name, percent=_percent_in(units.get(name)))
        else:
            values = implied[name]() if name in implied else _nulls(rows, type_name)
            lost = None
        columns[name] = values
        if lost is not None and name not in HINTS:
            unreadable = pc.or_(unreadable, lost)
    if "_damaged" in raw.column_names:
        unreadable = pc.or_(unreadable, one_array(raw["_damaged"]).is_valid())
    return pa.table({**columns, "_unreadable": unreadable})


def _percent_in(unit: str | None, field: Field | None = None) -> Percent:
    """Says what a percent sign means in a column of this unit. A ratio has no unit."""
    if unit and "%" in unit:
        is_sent_as_fraction = field is not None and field.scale == 100
        return "fraction" if is_sent_as_fraction else "points"
    return "fraction" if unit == "" else "refused"


def _read_field(
    raw: pa.Table, field: Field, type_name: str, percent: Percent = "refused"
) -> tuple[pa.Array, pa.Array | None]:
    names = [name for name in field.choices if name in raw.column_names]
    if not names:
        return _nulls(raw.num_rows, type_name), None
    codes = field.codes
    if codes:
        return map_distinct(
            raw[names[0]], lambda code: codes.get(str(code).strip().lower().removesuffix(".0")), pa.string()
        ), None
    scale = field.scale(raw) if callable(field.scale) else field.scale
    read = [read_as(raw[name], type_name, scale, field.decimals, percent, field.header_power) for name in names]
    values = read[0][0] if len(read) == 1 else pc.coalesce(*(values for values, _ in read))
    return values, _any(lost for _, lost in read)


def _read_total(raw: pa.Table, total: Total, type_name: str) -> tuple[pa.Array, pa.Array | None]:
    parts, lost = zip(*(_read_field(raw, part, "DOUBLE") for part in total.parts), strict=True)
    summed = rounded(reduce(pc.add, (pc.fill_null(part, 0.0) for part in parts)), total.decimals)
    return pc.if_else(pc.coalesce(*parts).is_valid(), summed, None).cast(ARROW_TYPES[type_name]), _any(lost)


def _any(masks: Iterable[pa.Array | None]) -> pa.Array | None:
    present = [mask for mask in masks if mask is not None]
    return reduce(pc.or_, present) if present else None


def _nulls(rows: int, type_name: str) -> pa.Array:
    return pa.nulls(rows, pa.dictionary(pa.int32(), pa.string()) if type_name == "VARCHAR" else ARROW_TYPES[type_name])
