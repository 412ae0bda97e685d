"""The fields that follow from a bar's date, its code or its name."""

import unicodedata

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.formula.fields import text_of
from stock_assets.analyzer.panel.dated import Dated
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets.batches.columns import map_distinct
from stock_assets.market.symbols import kind_of


def dates(market: Market, names: list[str]) -> dict[str, np.ndarray]:
    days = market.panel.days
    months = days.astype("M8[M]")
    number = days.astype(np.int64)
    by_day = {
        "YEAR": months.astype(np.int64) // 12 + 1970,
        "MONTH": months.astype(np.int64) % 12 + 1,
        "DAY": (days - months).astype(np.int64) + 1,
        # Day 0 was a Thursday.
        "WEEKDAY": (number + 3) % 7 + 1,
        "DAY_NUMBER": number,
    }
    return {name: by_day[name].astype(float)[market.panel.day] for name in names}


def _of_code(name: str, symbol: str) -> float:
    if name == "LOT":
        return 10 if kind_of(symbol) == "convertible" else 100
    digits = text_of(name)[1]
    return symbol.startswith(digits) if digits else symbol.endswith("SH" if name == "IS_SHANGHAI" else "SZ")


def codes(market: Market, names: list[str]) -> dict[str, np.ndarray]:
    panel = market.panel
    return {name: np.array([_of_code(name, symbol) for symbol in panel.symbols], float)[panel.stock] for name in names}


def _matches(field: str, names: pa.ChunkedArray) -> pa.Array:
    function, text = text_of(field)

    def matches(name: str) -> bool:
        # Old names have full-width letters, and spaces that pad them.
        plain = "".join(unicodedata.normalize("NFKC", name).upper().split())
        return plain.startswith(str(text)) if function == "NAMELIKE" else str(text) in plain

    return map_distinct(names, matches, pa.bool_())


def stock_names(market: Market, fields: list[str]) -> dict[str, np.ndarray]:
    table = market.rows_of("SELECT symbol, first_day AS since, name FROM stock_names", ("stock_names",))
    columns = {field: _matches(field, table["name"]) for field in fields}
    dated = Dated.of(market, pa.table({"symbol": table["symbol"], "since": table["since"], **columns}))
    return dated.on_bars(market, *fields)
