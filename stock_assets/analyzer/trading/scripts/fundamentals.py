"""The values of figures and formulas on a day, for every security."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np

from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import Node, fields_of
from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.errors import Stop
from stock_assets.analyzer.trading.scripts.figures import SPARSE_LINES, Figure
from stock_assets.analyzer.trading.scripts.reports import Reports
from stock_assets.analyzer.trading.scripts.securities import Securities
from stock_assets.analyzer.trading.time_of_day import require_known_in_session, revalue_at
from stock_assets.datasets import origins
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

# Each takes eight bytes for every bar.
_FORMULAS_CACHED = 12
# A figure that more of the stocks lack than this cannot be chosen by.
_MOST_UNKNOWN = 0.8
_FEW_UNKNOWN = 0.25


@dataclass(frozen=True)
class Period:
    """The reports that a query is about. With no quarter, those are each stock's newest."""

    quarter: int | None = None
    is_annual: bool = False


NEWEST = Period()


class Fundamentals:
    def __init__(self, context: StudyContext, clock: Clock, securities: Securities) -> None:
        self._context = context
        self._clock = clock
        self._securities = securities
        self._market = context.market
        self._stocks = np.arange(len(securities.codes))
        self._user_library = context.library()
        self._column = lru_cache(_FORMULAS_CACHED)(self._evaluated)
        self._so_far = lru_cache(_FORMULAS_CACHED)(self._evaluated_so_far)
        self._node = lru_cache(maxsize=1000)(self._parsed)
        self.reports = Reports(self._market)
        self.values = lru_cache(maxsize=200)(self._values)
        self.nodes: set[Node] = set()
        # This has, for each figure that many stocks lacked, the largest share of them.
        self.unknown_shares: dict[str, float] = {}

    def _parsed(self, formula: str, is_users: bool) -> Node:
        library = self._user_library if is_users else self._user_library.built_in
        try:
            node = library.node(formula)
        except StockAssetsError as error:
            raise Stop(str(error)) from None
        for name in fields_of([node]):
            if field_named(name).origin is origins.POSITION:
                raise Stop(Message("{name} is about a holding, so only a strategy's `exit` can use it.", name=name))
        self.nodes.add(node)
        return node

    def _evaluated(self, node: Node) -> np.ndarray:
        panel = self._market.panel
        return self._market.evaluate([node], panel.select(range(len(panel.days))))[0]

    def of_formula(self, formula: str, day: int, stocks: np.ndarray, is_users: bool = False) -> np.ndarray:
        """Returns the value on each security's last bar up to the day."""
        rows = self._securities.last_rows(day, stocks)
        is_listed = (rows >= 0) & (day < self._securities.gone_on[stocks])
        return np.where(is_listed, self._column(self._node(formula, is_users))[rows], np.nan)

    def of_formula_so_far(self, formula: str, stocks: np.ndarray, minute: int) -> np.ndarray:
        """Returns the value with today's bar as it stands at a time of day."""
        rows = self._securities.last_rows(self._clock.day, stocks)
        return np.where(rows >= 0, self._so_far(self._node(formula, False), self._clock.day, minute)[stocks], np.nan)

    def _evaluated_so_far(self, node: Node, day: int, minute: int) -> np.ndarray:
        require_known_in_session([node], minute)
        column = self._column(node).copy()
        revalue_at(self._market, [node], [column], range(day, day + 1), minute)
        return np.asarray(column[self._securities.last_rows(day, self._stocks)])

    def of_users_formula(self, formula: str, day: int) -> np.ndarray:
        """A security that was halted on the day has no value, as in a screen."""
        values = self.of_formula(formula, day, self._stocks, is_users=True)
        values[self._market.row_at[day] < 0] = np.nan
        node = self._node(formula, True)
        if np.isnan(values).all() and np.isnan(self._column(node)).all():
            selection = self._market.panel.select(range(len(self._market.panel.days)))
            raise Stop(str(self._context.no_value(formula, [node], selection)))
        return values

    def quarters(self, day: int, period: Period) -> np.ndarray:
        if period.quarter is None:
            return self.reports.newest_quarters(self.date_of(day), period.is_annual)
        return np.full(len(self._stocks), period.quarter)

    def date_of(self, day: int) -> date:
        trade_date: date = self._clock.dates(day, 1)[0].item()
        return trade_date

    def _values(self, name: str, figure: Figure, day: int, period: Period, may_lack: bool = False) -> np.ndarray:
        """Returns the figure for every security, as it was known at the day's close."""
        values = self.of_formula(figure.of_bars, day, self._stocks) if figure.of_bars else np.ones(len(self._stocks))
        if figure.of_reports:
            of_period = Period(period.quarter, True) if figure.is_of_annual_reports else period
            quarters = self.quarters(day, of_period)
            reported = self.reports.values(figure.of_reports, self.date_of(day), quarters, of_period.is_annual)
            with np.errstate(divide="ignore", invalid="ignore"):
                values = values / reported if figure.of_bars else reported
        if figure.otherwise and np.isnan(values).any():
            values = np.where(np.isnan(values), self.of_formula(figure.otherwise, day, self._stocks), values)
        values = np.where(np.isfinite(values), values, np.nan)
        if not may_lack and (period.quarter is None or "finance" not in self._market.stored):
            self._require_known(name, figure, day, values)
        return values

    def _require_known(self, name: str, figure: Figure, day: int, values: np.ndarray) -> None:
        is_wanted = self._securities.is_listed_on(min(day, self._clock.last_opened))
        is_wanted &= self._securities.is_stock_of_joinquant
        share = float(np.isnan(values[is_wanted]).mean()) if is_wanted.any() else 1.0
        is_sparse = figure.of_reports in SPARSE_LINES and share < 1
        if share > _MOST_UNKNOWN and not is_sparse and not self._context.allows_unknown:
            formulas = [formula for formula in (figure.of_bars, figure.of_reports) if formula]
            tables = dict.fromkeys(origins.REPORTS.tables if figure.of_reports else ())
            for field in fields_of([self._node(figure.of_bars, False)]) if figure.of_bars else ():
                tables |= dict.fromkeys(field_named(field).tables)
            raise Stop(
                Message(
                    "{name} is unknown for {share:.0%} of the stocks on {day}. It is {formula}, from {tables}. "
                    "`stock-assets setup` fetches those, and `--allow-unknown` goes on without.",
                    name=name,
                    share=share,
                    day=self.date_of(day),
                    formula=" / ".join(formulas),
                    tables=joined(", ", tables),
                )
            )
        if share > _FEW_UNKNOWN and not is_sparse:
            self.unknown_shares[name] = max(share, self.unknown_shares.get(name, 0))
