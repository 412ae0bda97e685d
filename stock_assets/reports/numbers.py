"""Numbers as people read them: with a unit, and the same decimals down a column."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.datasets import built_in_datasets
from stock_assets.reports import units
from stock_assets.reports.labels import LABELS
from stock_assets.reports.units import Unit
from stock_assets.text.language import CHINESE

_UNITS = {CHINESE: ((1e12, "万亿"), (1e8, "亿"), (1e4, "万")), "en": ((1e9, " bn"), (1e6, " m"), (1e3, " k"))}
# A column of CNY or of shares is abbreviated if it reaches this. No price does.
_LEAST_ABBREVIATED = 1e5


def unit_of(size: float, language: str) -> tuple[float, str]:
    return next(((unit, name) for unit, name in _UNITS[language] if abs(size) >= unit), (1, ""))


@cache
def _stored_units() -> dict[str, str | None]:
    return {column.name: column.unit for dataset in built_in_datasets().values() for column in dataset.columns}


def _declared_unit(name: str, largest: float = 0) -> Unit:
    """A column that has no label may be a stored one. Any other is a formula, whose name says nothing of its unit."""
    label = LABELS.get(name) or LABELS.get(name.lower())
    if label:
        return label.unit
    stored = _stored_units().get(name.lower())
    if stored == "%":
        return units.PERCENT
    return units.LARGE if stored in ("CNY", "shares") and largest >= _LEAST_ABBREVIATED else units.NUMBER


def _decimals(unit: Unit, sizes: np.ndarray) -> int:
    if unit.decimals is not None:
        return unit.decimals
    if not unit.is_price and (sizes % 1 == 0).all():
        return 0
    for places in (2, 3):
        if np.allclose(sizes, sizes.round(places), rtol=0, atol=1e-9):
            return places
    if sizes.max() < 1:
        return 4
    return 3 if unit.is_price else 2


def _as_text(value: object) -> str:
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)


def formatter(name: str, column: pa.Array | pa.ChunkedArray, language: str) -> Callable[[Any], str]:
    """Returns the function that writes each value of a column."""
    if not is_number(column.type):
        return _as_text
    values = np.asarray(column.cast(pa.float64(), safe=False))
    sizes = np.abs(values[np.isfinite(values)])
    unit = _declared_unit(name, sizes.max(initial=0))
    if unit.is_bare:
        return _as_text
    places = _decimals(unit, sizes)

    def write(value: float) -> str:
        multiple, word = unit_of(value, language) if unit.is_abbreviated else (1, "")
        digits = 2 if word else places
        rounded = round(value / multiple, digits) + 0.0
        sign = "+" if unit.is_signed and rounded else ""
        return f"{rounded:{sign},.{digits}f}{word}{unit.suffix}"

    return write


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def tone(name: str, value: Any) -> str:
    """Red is up."""
    if name in ("side", "action"):
        return {"buy": "up", "sell": "down"}.get(value, "")
    unit = _declared_unit(name)
    if unit.is_signed and type(value) in (int, float) and value:
        return "up" if value > 0 else "down"
    return unit.tone
