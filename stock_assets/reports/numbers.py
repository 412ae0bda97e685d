"""Numbers as people read them: with a unit, and the same decimals down a column."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.text.language import CHINESE

_UNITS = {CHINESE: ((1e12, "万亿"), (1e8, "亿"), (1e4, "万")), "en": ((1e9, " bn"), (1e6, " m"), (1e3, " k"))}
_LARGE = re.compile(
    r"(.*_)?(amount|volume|net|capacity|revenue|net_profit|assets|liabilities)(_ttm)?|(total|float)_(value|shares)"
    r"|final_equity|fees|slippage",
    re.I,
)
_MONEY = (
    "cash",
    "equity",
    "holdings",
    "benchmark",
    "value",
    "profit",
    "cost",
    "commission",
    "tax",
    "paper",
    "backtest",
)
_SIGNED = re.compile(
    r".*(return|excess|spread|contribution|change|growth).*_pct|.*ic_mean|profit|(.*_)?net(_amount)?|benchmark_pct"
)
_BARE = ("year", "version", "first_version")


def unit_of(size: float, language: str) -> tuple[float, str]:
    return next(((unit, name) for unit, name in _UNITS[language] if abs(size) >= unit), (1, ""))


def _decimals(name: str, values: np.ndarray) -> int:
    sizes = np.abs(values[np.isfinite(values)])
    if name.endswith("_pct") or name in _MONEY:
        return 2
    if (sizes % 1 == 0).all() and not name.endswith(("price", "close", "limit", "open", "high", "low")):
        return 0
    exact = next((places for places in (2, 3) if np.allclose(sizes, sizes.round(places), rtol=0, atol=1e-9)), None)
    return exact or (2 if sizes.max() >= 1 and "price" not in name else 3 if sizes.max() >= 1 else 4)


def formatter(name: str, column: pa.Array | pa.ChunkedArray, language: str) -> Callable[[Any], str]:
    """Returns the function that writes each value of a column."""
    if not is_number(column.type) or name in _BARE:
        return lambda value: f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)
    values = np.asarray(column.cast(pa.float64(), safe=False))
    places = _decimals(name, values)
    is_large = bool(_LARGE.fullmatch(name))
    sign = "+" if _SIGNED.fullmatch(name) and "drawdown" not in name else ""
    percent = "%" if name.endswith("_pct") else ""

    def write(value: float) -> str:
        unit, suffix = unit_of(value, language) if is_large else (1, "")
        digits = 2 if suffix else places
        rounded = round(value / unit, digits) + 0.0
        return f"{rounded:{sign if rounded else ''},.{digits}f}{suffix}{percent}"

    return write


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def tone(name: str, value: Any) -> str:
    """Red is up."""
    if name in ("advancers", "limit_up", "decliners", "limit_down"):
        return "up" if name in ("advancers", "limit_up") else "down"
    if name in ("side", "action"):
        return {"buy": "up", "sell": "down"}.get(value, "")
    if type(value) in (int, float) and value and _SIGNED.fullmatch(name) and "drawdown" not in name:
        return "up" if value > 0 else "down"
    return ""
