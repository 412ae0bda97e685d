"""All that a bar's price limits depend on, besides the rulebook."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.dated import Dated
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.analyzer.tables.previous_bars import first_days
from stock_assets.analyzer.tables.references import references
from stock_assets.datasets.batches.columns import day_numbers
from stock_assets.datasets.reference_prices import BASES
from stock_assets.text.bundled import sql_text

# A status is believed for 30 days after its evidence, so halts are looked for over these trading days.
_STATUS_DAYS = 25
_PRICES = ("HIGH", "LOW", "CLOSE")
_WHOLE_ST_LISTS = "SELECT trade_date FROM st_list WHERE trade_date >= $first GROUP BY ALL HAVING count(*) >= 20"


def limit_facts(inputs: Inputs, market: Market, list_dates: np.ndarray) -> Columns:
    """Returns a value for each bar. `list_dates` has one for each stock. A flag that is unknown is NaN."""
    panel = market.panel
    market.load(_PRICES)
    stored = references(market)
    date = panel.days.astype(np.int32)[panel.day]
    session = np.searchsorted(inputs.sessions, panel.days)
    day_before = inputs.sessions[session - 1].astype(np.int32)[panel.day]
    session = session.astype(np.float32)[panel.day]
    first_bars = first_days(inputs, panel.symbols)[0]

    def days_since(dates: np.ndarray) -> np.ndarray:
        sessions = np.where(np.isnat(dates), np.nan, np.searchsorted(inputs.sessions, dates))
        return np.asarray(session - np.repeat(sessions.astype(np.float32), np.diff(panel.stock_edges)))

    periods = _periods(inputs, market, date)
    previous = stored["previous_date"]
    is_renamed_since = periods["begins_delisting"] > np.where(np.isnan(previous), day_before, previous)
    return {
        **{name.lower(): market.field(name) for name in _PRICES},
        **_published(market),
        "reference": stored["reference"],
        "is_unadjusted": stored["basis"] == BASES.index("previous_close"),
        "days_listed": days_since(list_dates),
        "days_stored": days_since(first_bars),
        "may_be_relisting": date - previous > 365,
        "is_unreformed": periods["is_unreformed"] == 1,
        "opens_delisting": (previous != day_before) & is_renamed_since,
        "is_st": _is_st(inputs, market, periods),
    }


def _periods(inputs: Inputs, market: Market, date: np.ndarray) -> Columns:
    """Returns, for each kind of period, the value of the one that has the bar, or NaN."""
    start = max(0, inputs.window.index(inputs.days[0]) - _STATUS_DAYS)
    values = {"calendar": list(inputs.window[start:]), "first": inputs.days[0]}
    periods = inputs.query(sql_text("analysis/limit_periods"), values)
    periods = periods.append_column("last", pa.array(day_numbers(periods["until"])))
    columns = {}
    for kind in ("is_st", "not_warned", "is_unreformed", "begins_delisting"):
        dated = Dated.of(market, periods.filter(pc.field("kind") == kind))
        columns[kind] = market.nothing
        if len(dated.keys):
            in_force = dated.on_bars(market, "value", "last")
            columns[kind] = np.where(date <= in_force["last"], in_force["value"], np.nan)
    return columns


def _is_st(inputs: Inputs, market: Market, periods: Columns) -> np.ndarray:
    list_days = inputs.query(_WHOLE_ST_LISTS, {"first": inputs.days[0]})["trade_date"].to_numpy()
    is_off_list = np.isin(market.panel.days, list_days)[market.panel.day]
    is_cleared = np.isnan(periods["is_st"]) & (is_off_list | (periods["not_warned"] == 1))
    return np.where(is_cleared, 0.0, periods["is_st"])


def _published(market: Market) -> Columns:
    if {"published_limits", "realtime"}.isdisjoint(market.stored):
        return dict.fromkeys(("has_limit", "published_up", "published_down"), market.nothing)
    return market.aligned_by_day(sql_text("analysis/published_limits"))
