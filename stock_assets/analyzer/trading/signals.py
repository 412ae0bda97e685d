"""Evaluating a strategy's formulas, and planning from their values."""

from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.panel.listing import listings
from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.analyzer.studies.unknown_inputs import require_known
from stock_assets.analyzer.trading.exits import PositionExit, reads_position
from stock_assets.analyzer.trading.plans import Chosen, ExitRule, Plan, no_days
from stock_assets.analyzer.trading.portfolio import Candidates, by_rank
from stock_assets.analyzer.trading.selection import Filters, best_rows, eligible, have_values
from stock_assets.analyzer.trading.tape import must_leave
from stock_assets.analyzer.trading.time_of_day import require_known_in_session, revalue_at
from stock_assets.config.studies import Strategy
from stock_assets.market.calendar import nth_day
from stock_assets.market.sessions import minute_of
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_SPARE_ENTRIES = 100
_CONDITIONS = ("where", "entry", "exit")


class Signals:
    """Evaluates a strategy's formulas on every bar of the days."""

    def __init__(self, context: StudyContext, study: Strategy, library: Library, days: range) -> None:
        self._context = context
        self._market = context.market
        market = context.market
        texts = {"rank": "AMOUNT"} | study.roles
        selection = market.panel.select(days)
        self.nodes = {
            role: library.condition(text).result.node if role in _CONDITIONS else library.node(text)
            for role, text in texts.items()
        }
        if study.reads_industries:
            texts["industry"] = "INDUSTRY"
            self.nodes["industry"] = library.graph.field("INDUSTRY")
        evaluated = dict(zip(self.nodes, market.evaluate(list(self.nodes.values()), selection), strict=True))
        # An exit that asks about a holding is unknown for most bars until there is one.
        has_position = "exit" in self.nodes and reads_position(self.nodes["exit"])
        self._exit_rule = PositionExit(market, self.nodes["exit"], selection) if has_position else None
        self._texts = texts
        self._required = [role for role in evaluated if not (role == "exit" and has_position)]
        self.cautions: list[str] = []
        for role in self._required:
            if np.isnan(evaluated[role]).all():
                raise context.no_value(texts[role], [self.nodes[role]], selection)
        self._columns = {role: selection.column(values) for role, values in evaluated.items()}
        del evaluated
        if study.at:
            minute = minute_of(study.at) or 0
            require_known_in_session(list(self.nodes.values()), minute)
            revalue_at(market, list(self.nodes.values()), list(self._columns.values()), days, minute)
        self._pool = np.arange(len(market.panel.symbols))
        if study.symbols:
            stocks = market.stocks_of(pa.array(study.symbols))
            absent = [symbol for symbol, stock in zip(study.symbols, stocks, strict=True) if stock < 0]
            if absent:
                self.cautions.append(
                    Message(
                        "The store has no bars of {absent}, so it chose among the others.",
                        absent=", ".join(absent[:10]),
                    )
                )
            self._pool = np.sort(stocks[stocks >= 0])
        if "invested" in self._columns:
            self._columns["invested"] = self._same_for_all(self._columns["invested"], days)
        is_barred = listings(market).is_unlisted
        if study.rules:
            is_barred = is_barred | (must_leave(market, study) != 0)
        if "price" in self._columns and not study.rules:
            self._columns["price"] = self._columns["price"] * market.factor
        gates = {role: self._columns.get(role, np.zeros(0)) for role in Filters._fields}
        self._filters = Filters(**gates | {"is_barred": is_barred})
        first_days = {texts[role]: self._first_day(role, days) for role in self._required}
        # This is the formula whose values start last.
        self.slowest = max(first_days, key=first_days.__getitem__)
        self.first_day = first_days[self.slowest]

    def require_known(self, days: range) -> list[str]:
        """Raises if a formula lacks its data on these days, and returns any cautions. `where` narrows the others."""
        is_whole = len(self._pool) == len(self._market.panel.symbols)
        pool = self._market.panel.select(days, None if is_whole else self._pool)
        cautions = []
        is_wanted = pool.take(self._columns["where"]) == 1 if "where" in self._columns else None
        for role in sorted(self._required, key=lambda role: role != "where"):
            values = pool.take(self._columns[role])
            wanted = None if role == "where" else is_wanted
            cautions += require_known(self._context, self._texts[role], self.nodes[role], values, pool, wanted)
        return cautions

    def _same_for_all(self, column: np.ndarray, days: range) -> np.ndarray:
        """Gives each bar its day's value, though the formula may have one only for some of the stocks."""
        panel = self._market.panel
        rows = np.flatnonzero(~np.isnan(column) & (days.start <= panel.day) & (panel.day < days.stop))
        by_day = np.full(len(panel.days), np.nan)
        by_day[panel.day[rows]] = column[rows]
        if (np.abs(by_day[panel.day[rows]] - column[rows]) > 1e-9).any():
            raise StockAssetsError(
                Message(
                    "`invested` must be the same for all stocks on a day, as in IF(INDEXC > MA(INDEXC, 20), 1, 0.5)."
                )
            )
        return np.asarray(by_day[panel.day])

    def wants_nothing(self, day: int) -> bool:
        return bool(self._invested(range(day, day + 1))[0] == 0)

    def _have_values(self, role: str, days: np.ndarray) -> np.ndarray:
        return np.asarray(have_values(self._columns[role], self._market.row_at, self._pool, days))

    def _first_day(self, role: str, days: range) -> int:
        has_values = self._have_values(role, np.arange(days.start, days.stop))
        if not has_values.any():
            raise StockAssetsError(
                Message("{texts!r} has no value for any of the symbols on these days.", texts=self._texts[role])
            )
        return days[has_values.argmax()]

    def unknown_on(self, day: int) -> list[str]:
        """Returns the formulas that have no value for any stock on a day."""
        return [self._texts[role] for role in self._required if not self._have_values(role, np.array([day]))[0]]

    def has_exited(self, stocks: np.ndarray, since: np.ndarray, day: int) -> np.ndarray:
        """Tells for each stock whether its exit signal came on a day from its own `since` up to this one."""
        if "exit" not in self._columns:
            return np.zeros(len(stocks), bool)
        rows = self._market.row_at[: day + 1, stocks]
        days = np.arange(day + 1)[:, None]
        return np.asarray(((self._columns["exit"][rows] == 1) & (rows >= 0) & (days >= since)).any(axis=0))

    def _invested(self, days: range) -> np.ndarray:
        """Returns the share to invest on each of the days."""
        if "invested" not in self._columns:
            return np.ones(len(days))
        shares = self._columns["invested"][self._market.row_at[days.start : days.stop].max(axis=1)]
        wrong = np.flatnonzero((shares < 0) | (shares > 1 + 1e-9))
        if len(wrong):
            day = self._context.date_of(days[wrong[0]])
            raise StockAssetsError(
                Message(
                    "`invested` is {shares:g} on {day}. It must be a share from 0 to 1.",
                    shares=shares[wrong[0]],
                    day=day,
                )
            )
        return np.asarray(shares.round(9))

    def rebalance_days(self, days: range, study: Strategy, delay: int = 0) -> np.ndarray:
        """Returns the first day, the days that `every` names, and those on which the share to invest changes."""
        if isinstance(study.every, int):
            is_due = np.arange(len(days)) % study.every == 0
        else:
            is_due = self._is_due_in_period(days, study)
        if delay:
            is_due = np.isin(np.arange(len(days)), [0, *(np.flatnonzero(is_due) + delay)])
        invested = self._invested(days)
        known = np.flatnonzero(~np.isnan(invested))
        is_due[known[1:]] |= np.diff(invested[known]) != 0
        return days.start + np.flatnonzero(is_due)

    def _is_due_in_period(self, days: range, study: Strategy) -> np.ndarray:
        """Marks the decisions that trade on the chosen day of each period, or on the first stored day after it."""
        trade_dates = self._market.panel.days if study.at else self._market.next_days
        calendar = self._context.calendar
        is_due = np.zeros(len(days), bool)
        period: list[date] = []
        due: date | None = None
        for place, trade_date in enumerate(trade_dates[days.start : days.stop].tolist()):
            if not period or trade_date > period[-1]:
                period = calendar.period_of(trade_date, str(study.every)) or [trade_date]
                due = nth_day(period, study.on_day)
            if due and trade_date >= due:
                is_due[place] = True
                due = None
        is_due[:1] = True
        return is_due

    def _candidates(self, rows: np.ndarray, invested: float) -> Candidates:
        values = {role: column.take(rows) for role, column in self._columns.items()}
        is_eligible = eligible(self._columns["rank"], self._filters, rows)
        return Candidates(self._market.panel.stock.take(rows).astype(np.int64), values, is_eligible, invested)

    def _best(self, days: np.ndarray, count: int) -> np.ndarray:
        return best_rows(self._market.panel, self._columns["rank"], self._filters, self._pool, days, count)

    def kept_on(self, days: np.ndarray, study: Strategy) -> np.ndarray:
        """Returns, for each day, the stocks that a rebalance would keep, padded with -1."""
        rows = self._best(days, study.top + study.buffer)
        return np.where(rows >= 0, self._market.panel.stock[rows], -1)

    def _lines(self, days: np.ndarray, rows: np.ndarray, weights: np.ndarray, invested: np.ndarray) -> Plan:
        """Returns a plan that has each day's padded rows, with that day's weight and share invested."""
        counts = np.count_nonzero(rows >= 0, axis=1)
        rows = rows[rows >= 0]
        prices = self._columns["price"].take(rows) if "price" in self._columns else np.full(len(rows), np.nan)
        stocks = self._market.panel.stock.take(rows)
        return Plan(days.repeat(counts), stocks, weights.repeat(counts), prices, invested.repeat(counts))

    def plan(self, days: range, study: Strategy, due: np.ndarray | None = None) -> Plan:
        """Plans the days. `due` takes the place of the strategy's own rebalance days."""
        if "entry" in self.nodes:
            plan = self._by_entry(days, study.top)
        else:
            due = self.rebalance_days(days, study) if due is None else due
            is_known = np.all([self._have_values(role, due) for role in self._required], axis=0)
            invested = self._invested(days)[due[is_known] - days.start]
            plan = replace(
                self._by_rank(due[is_known], invested, study), rebalances=due[is_known], skipped=due[~is_known]
            )
        exit_rules: dict[int, ExitRule] = dict.fromkeys(days, self._exit_rule) if self._exit_rule else {}
        return replace(plan, exit_rows=self._exit_rows(days), exit_rules=exit_rules, variants={days.start: study})

    def _by_entry(self, days: range, top: int) -> Plan:
        every_day = np.arange(days.start, days.stop)
        invested = self._invested(days)
        buying = every_day[invested > 0]
        # Entries pass over the stocks already held, of which there are at most `top`, and those that cost too much.
        plan = self._lines(
            buying, self._best(buying, 2 * top + _SPARE_ENTRIES), np.full(len(buying), 1 / top), invested[invested > 0]
        )
        # Where nothing is to be invested, all is sold, as at a rebalance that chooses nothing.
        return replace(plan, rebalances=every_day[invested == 0])

    def _by_rank(self, days: np.ndarray, invested: np.ndarray, study: Strategy) -> Plan:
        nothing = Plan.empty()
        top = study.top
        if study.enhance:
            return replace(
                nothing,
                choosers={
                    day: partial(self._enhanced, study, day, share)
                    for day, share in zip(days.tolist(), invested, strict=True)
                },
            )
        rows = self._best(days, top + study.buffer + 1)
        tied = no_days()
        if rows.shape[1] > top:
            scores = self._columns["rank"][rows[:, [top // 2, top]]]
            tied = days[(rows[:, top] >= 0) & (scores[:, 0] == scores[:, 1])]
        rows = np.where(invested[:, None] > 0, rows[:, : top + study.buffer], np.int32(-1))
        if not study.uses("buffer", "weighting", "max_weight_pct", "max_industry_pct"):
            return replace(self._lines(days, rows, 1 / top * invested, invested), tied=tied)
        best = {
            day: self._candidates(day_rows[day_rows >= 0], share)
            for day, day_rows, share in zip(days.tolist(), rows, invested, strict=True)
        }
        if study.buffer:
            return replace(
                nothing,
                choosers={day: partial(by_rank, candidates, study) for day, candidates in best.items()},
                tied=tied,
            )
        weights = np.concatenate([[], *(by_rank(candidates, study, None).weights for candidates in best.values())])
        return replace(self._lines(days, rows, invested, invested), weight=weights, tied=tied)

    def _enhanced(self, study: Strategy, day: int, invested: float, held: np.ndarray) -> Chosen:
        from stock_assets.analyzer.trading.enhancement import enhanced

        rows = self._market.row_at[day]
        return enhanced(self._candidates(rows[rows >= 0], invested), study, self._context.date_of(day), held)

    def _exit_rows(self, days: range) -> np.ndarray:
        if "exit" not in self._columns:
            return no_days()
        rows = np.flatnonzero(self._columns["exit"] == 1)
        day = self._market.panel.day[rows]
        return np.asarray(rows[(days.start <= day) & (day < days.stop)])
