"""Valuations, financial reports, and the values of our own formulas."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.scripts.errors import Stop
from stock_assets.analyzer.trading.scripts.figures import TABLES
from stock_assets.analyzer.trading.scripts.fundamentals import NEWEST, Period
from stock_assets.analyzer.trading.scripts.habits.panel import Panel
from stock_assets.analyzer.trading.scripts.joinquant.prices import Codes, listed
from stock_assets.analyzer.trading.scripts.query import Expression, Query, Read, Table, query
from stock_assets.analyzer.trading.scripts.reports import NO_PERIOD, end_of, quarter_of
from stock_assets.analyzer.trading.scripts.securities import ABSENT
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.text.messages import Message

valuation = Table("valuation", ["code", "day", *TABLES["valuation"]])
indicator = Table("indicator", ["code", "pubDate", "statDate", *TABLES["indicator"]])
income = Table("income", ["code", "pubDate", "statDate", *TABLES["income"]])
balance = Table("balance", ["code", "pubDate", "statDate", *TABLES["balance"]])
cash_flow = Table("cash_flow", ["code", "pubDate", "statDate", *TABLES["cash_flow"]])

_PERIOD = re.compile(r"(\d{4})(?:[qQ]([1-4]))?")


def _period_of(name: Any) -> Period:
    match = _PERIOD.fullmatch(str(name))
    if not match:
        raise ValueError(Message("{name!r} is no period. Write it like 2025q1, or 2025 for the year.", name=name))
    return Period(quarter_of(date(int(match[1]), 3 * int(match[2] or 4), 1)), is_annual=not match[2])


def _as_text(dates: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(dates), None, dates.astype(str).astype(object))  # type: ignore[call-overload]


def _reader(day: int, period: Period, optional: frozenset[str] = frozenset()) -> Read:
    session = current()
    fundamentals = session.fundamentals

    def read(table: str, column: str) -> np.ndarray:
        if column == "code":
            return session.securities.codes
        if column == "day":
            return np.full(len(session.securities.codes), str(fundamentals.date_of(day)), object)
        if column in ("pubDate", "statDate"):
            quarters = fundamentals.quarters(day, period)
            rows = fundamentals.reports.rows_of(fundamentals.date_of(day), quarters)
            if column == "pubDate":
                return _as_text(fundamentals.reports.first_days[rows])
            return _as_text(np.where(rows >= 0, end_of(quarters), np.datetime64("NaT")))
        name = f"{table}.{column}"
        if table == "valuation":
            return fundamentals.values(name, TABLES[table][column], _valued_on(day, period), NEWEST, name in optional)
        return fundamentals.values(name, TABLES[table][column], day, period, name in optional)

    return read


def _valued_on(day: int, period: Period) -> int:
    """A query about a period has the valuation of that period's last day."""
    clock = current().clock
    if period.quarter is None:
        return clock.closed_day_of(clock.dates(day, 1)[0].item(), "valuation")
    return min(clock.day_of(min(end_of(np.array(period.quarter)).item(), clock.today)), clock.last_closed)


def _run(wanted: Query, day: int, period: Period) -> pd.DataFrame:
    session = current()
    fundamentals = session.fundamentals
    is_offered = session.securities.is_listed_on(min(day, session.clock.last_opened))
    is_offered &= session.securities.is_stock_of_joinquant
    if period.quarter is not None or "valuation" not in wanted.tables:
        if "finance" not in session.clock.market.stored:
            raise Stop(Message("The store has no financial reports. `stock-assets setup` fetches them."))
        is_offered &= fundamentals.reports.rows_of(fundamentals.date_of(day), fundamentals.quarters(day, period)) >= 0
    return wanted.run(_reader(day, period, wanted.optional), is_offered)


def get_fundamentals(query_object: Query, date: Any = None, statDate: Any = None) -> pd.DataFrame:
    """Returns a row for each stock, as known at the close of `date`, by default the day before.

    With `statDate`, such as 2025q1 or 2025, it has those reports of the period that have been published.
    """
    clock = current().clock
    if statDate is not None:
        if date is not None:
            raise ValueError(Message("Give either `date` or `statDate`."))
        return _run(query_object, clock.day - 1, _period_of(statDate))
    return _run(query_object, clock.day - 1 if date is None else clock.day_of(date), NEWEST)


def _by_day(wanted: Query, last: int, count: int) -> pd.DataFrame:
    labelled = Query(
        (valuation.day, valuation.code, *wanted.columns),
        wanted.optional,
        wanted.conditions,
        wanted.orderings,
        wanted.most,
    )
    return pd.concat([_run(labelled, day, NEWEST) for day in range(last - count + 1, last + 1)], ignore_index=True)


def get_fundamentals_continuously(query_object: Query, end_date: Any = None, count: int = 1, panel: bool = True) -> Any:
    rows = _by_day(query_object, current().clock.closed_day_of(end_date, "valuation"), count)
    if not panel:
        return rows
    return Panel({name: rows.pivot(index="day", columns="code", values=name) for name in rows.columns[2:]})


def get_valuation(
    security: Codes, start_date: Any = None, end_date: Any = None, fields: Codes | None = None, count: int | None = None
) -> pd.DataFrame:
    clock = current().clock
    last = clock.closed_day_of(end_date, "valuation")
    columns = [valuation] if fields is None else [getattr(valuation, name) for name in listed(fields)]
    days = count or (1 if start_date is None else clock.count_since(start_date, last))
    rows = _by_day(query(*columns).filter(valuation.code.in_(listed(security))), last, days)
    return rows[["code", "day", *rows.columns[2:]]]


def get_history_fundamentals(
    security: Codes,
    fields: Iterable[Expression],
    watch_date: Any = None,
    stat_date: Any = None,
    count: int = 1,
    interval: str = "1q",
    stat_by_year: bool = False,
) -> pd.DataFrame:
    """Returns each stock's last reports that were known on `watch_date`, or those up to the period `stat_date`."""
    session = current()
    fundamentals = session.fundamentals
    day = session.clock.day - 1 if watch_date is None else session.clock.day_of(watch_date)
    stocks = session.securities.places_of(listed(security))
    stocks = stocks[stocks != ABSENT]
    last = Period(None if stat_date is None else _period_of(stat_date).quarter, stat_by_year)
    newest = fundamentals.quarters(day, last)
    step = 4 if interval == "1y" else 1
    wanted = Query((income.code, income.statDate, *fields))
    frames = []
    for quarter in sorted(set(newest[stocks].tolist()) - {NO_PERIOD}):
        is_wanted = np.isin(np.arange(len(newest)), stocks) & (newest == quarter)
        for back in range(count):
            period = Period(quarter - step * back, stat_by_year)
            is_known = fundamentals.reports.rows_of(fundamentals.date_of(day), fundamentals.quarters(day, period)) >= 0
            frames.append(wanted.run(_reader(day, period), is_wanted & is_known))
    if not frames:
        return _run(wanted.limit(0), day, NEWEST)
    return pd.concat(frames).sort_values(["code", "statDate"], ignore_index=True)


def get_formula(formula: str, securities: Codes | None = None, date: Any = None) -> pd.Series:
    """Returns a formula's value for each security at the close of `date`, by default the day before.

    This call is not JoinQuant's. The formula can use any field, factor, signal or model of the home. With no
    `securities`, it has all that have a value.
    """
    session = current()
    day = session.clock.closed_day_of(date, "close")
    values = session.fundamentals.of_users_formula(formula, day)
    if securities is None:
        session.securities.has_listed_the_market = True
        has_value = ~np.isnan(values)
        return pd.Series(values[has_value], session.securities.codes[has_value], name=formula)
    codes = listed(securities)
    return pd.Series(np.append(values, np.nan)[session.securities.places_of(codes)], codes, name=formula)
