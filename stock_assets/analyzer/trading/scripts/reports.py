"""Formulas over each company's reports, as they were known on a day."""

from datetime import date
from functools import cache, cached_property, lru_cache

import numpy as np

from stock_assets.analyzer.engine.evaluator import Evaluator
from stock_assets.analyzer.engine.panel import Panel
from stock_assets.analyzer.engine.program import bars_needed
from stock_assets.analyzer.formula.graph import Node
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.terms import FACTOR
from stock_assets.analyzer.panel.fundamentals import REPORT_DAYS
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets.batches.columns import floats
from stock_assets.datasets.origins import REPORTS

_ROWS = "SELECT {columns} FROM finance_pit ORDER BY visible_date, symbol, report_date"
_FIRST_YEAR = 1990
NO_PERIOD = -1


def quarter_of(day: date) -> int:
    """Quarters are numbered from the first of 1990."""
    return 4 * (day.year - _FIRST_YEAR) + (day.month - 1) // 3


def end_of(quarters: np.ndarray) -> np.ndarray:
    return (np.datetime64(f"{_FIRST_YEAR}-01") + 3 * (quarters + 1)).astype("M8[D]") - 1


class Reports:
    def __init__(self, market: Market) -> None:
        self._market = market
        self._count = len(market.panel.symbols)
        self._libraries = {is_annual: Library({"A_YEAR": 1 if is_annual else 4}) for is_annual in (False, True)}
        self._node = cache(self._parsed)
        self._column = cache(self._read_column)
        self._places = lru_cache(maxsize=4)(self._places_among)
        self.newest_quarters = lru_cache(maxsize=50)(self._newest_quarters)
        self._values = lru_cache(maxsize=200)(self._evaluated)

    @cached_property
    def _keys(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the stock, the quarter and the first day of each row of `finance_pit`."""
        quarter = f"4 * (year(report_date) - {_FIRST_YEAR}) + quarter(report_date) - 1 AS quarter"
        table = self._market.query(_ROWS.format(columns=f"symbol, {quarter}, visible_date"), {}, REPORTS.tables)
        return self._market.stocks_of(table["symbol"]), table["quarter"].to_numpy(), table["visible_date"].to_numpy()

    def _read_column(self, name: str) -> np.ndarray:
        """The last value is for a report that is not known."""
        if name == "REPORT_QUARTER":
            return np.append(self._keys[1] % 4 + 1.0, np.nan)
        return np.append(floats(self._market.query(_ROWS.format(columns=name), {}, REPORTS.tables)[0]), np.nan)

    def _parsed(self, formula: str, is_annual: bool) -> Node:
        return self._libraries[is_annual].node(formula)

    def _known_on(self, day: date) -> int:
        return int(self._keys[2].searchsorted(np.datetime64(day), "right"))

    def _places_among(self, known: int) -> np.ndarray:
        """Returns the newest of the first rows for each stock and quarter, or -1."""
        stocks, quarters = (column[:known] for column in self._keys[:2])
        is_ours = (stocks >= 0) & (quarters >= 0)
        places = np.full((self._count, quarters.max(initial=0) + 1), -1, np.int32)
        places[stocks[is_ours], quarters[is_ours]] = np.flatnonzero(is_ours)
        return places

    def _newest_quarters(self, day: date, is_annual: bool) -> np.ndarray:
        """Returns the quarter of each stock's newest report, unless that is too old to go by."""
        places = self._places(self._known_on(day))
        quarters = np.arange(max(0, quarter_of(day) - REPORT_DAYS // 90), places.shape[1])
        quarters = quarters[(np.datetime64(day) - end_of(quarters)).astype(int) <= REPORT_DAYS]
        if is_annual:
            quarters = quarters[quarters % 4 == 3]
        return np.asarray(np.where(places[:, quarters] >= 0, quarters, NO_PERIOD).max(axis=1, initial=NO_PERIOD))

    def rows_of(self, day: date, quarters: np.ndarray) -> np.ndarray:
        """Returns the row of each stock's report of its own quarter, or -1 if that was not known on the day."""
        places = self._places(self._known_on(day))
        is_stored = (quarters >= 0) & (quarters < places.shape[1])
        return np.where(is_stored, places[np.arange(self._count), quarters * is_stored], -1)

    @cached_property
    def first_days(self) -> np.ndarray:
        """Returns, for each row, the day on which its report was first known."""
        stocks, quarters, days = self._keys
        _, firsts, report = np.unique(stocks * 1000 + quarters, return_index=True, return_inverse=True)
        return np.append(days[firsts][report], np.datetime64("NaT"))

    def values(self, formula: str, day: date, quarters: np.ndarray, is_annual: bool) -> np.ndarray:
        """Returns the formula's value for each stock, in the report of its own quarter."""
        has_report = self.rows_of(day, quarters) >= 0
        if not has_report.any():
            return np.full(self._count, np.nan)
        last = int(quarters[has_report].max())
        step = 4 if is_annual else 1
        periods_back = np.where(has_report, (last - quarters) // step, 0)
        values = self._values(formula, self._known_on(day), last, int(periods_back.max()) + 1, is_annual)
        return np.where(has_report, values[np.arange(self._count), -1 - periods_back], np.nan)

    def _evaluated(self, formula: str, known: int, last: int, periods: int, is_annual: bool) -> np.ndarray:
        node = self._node(formula, is_annual)
        width = periods + bars_needed(node) - 1
        quarters = last - (4 if is_annual else 1) * np.arange(width)[::-1]
        rows = np.where(quarters >= 0, self._places(known)[:, quarters.clip(0)], -1).ravel()
        stock = np.repeat(np.arange(self._count, dtype=np.int32), width)
        period = np.tile(np.arange(width, dtype=np.int32), self._count)
        edges = np.arange(self._count + 1) * width
        panel = Panel(self._market.panel.symbols, end_of(quarters), stock, period, edges)

        def field(name: str) -> np.ndarray:
            if name == FACTOR:
                return np.ones(len(rows))
            return self._column(name.removesuffix("_Q") if is_annual else name)[rows]

        values = Evaluator(panel, field)([node], panel.select(range(width - periods, width)))[0]
        return values.reshape(self._count, periods)
