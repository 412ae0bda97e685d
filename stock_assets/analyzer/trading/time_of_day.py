"""Formulas that are judged within the session, and the fills that had to be moved for lack of minute bars."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.evaluator import Evaluator
from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import Node, ancestry, fields_of
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import Findings, table_of
from stock_assets.analyzer.trading import minute_bars
from stock_assets.analyzer.trading.kernels.state import SAME
from stock_assets.analyzer.trading.minute_bars import (
    BAR_FIELDS,
    BarsSoFar,
    bars_so_far,
    days_with_minutes,
    minute_bars_of,
)
from stock_assets.market import sessions
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_CHANGED_BY_A_TRADE = (*BAR_FIELDS, "RETURNS", "LIMIT_UP", "LIMIT_DOWN")


def bars_at(market: Market, day: int, minute: int) -> BarsSoFar:
    return bars_so_far(market, day, minute_bars_of(market, day), minute)


def require_known_in_session(nodes: Sequence[Node], minute: int) -> None:
    for node in ancestry(nodes, stops_at=lambda node: node.op == Op.REF):
        if node.op == Op.FIELD and field_named(node.name).origin.needs_the_close:
            raise StockAssetsError(
                Message(
                    "{name} is not known at {time}. Use that of the day before, as in REF({name}, 1).",
                    name=node.name,
                    time=sessions.clock_time(minute),
                )
            )


def revalue_at(market: Market, nodes: Sequence[Node], columns: Sequence[np.ndarray], days: range, minute: int) -> None:
    """Replaces each node's values at the closes with those that it had at a time of day."""
    unfinished = {name: market.field(name).copy() for name in fields_of(nodes) if name in _CHANGED_BY_A_TRADE}

    def field(name: str) -> np.ndarray:
        return unfinished[name] if name in unfinished else market.field(name)

    for day in days:
        if day not in days_with_minutes(market) and not sessions.is_morning(minute):
            continue
        rows = market.row_at[day]
        bars = bars_at(market, day, minute).bars[rows >= 0]
        rows = rows[rows >= 0]
        for name, column in unfinished.items():
            column[rows] = _field_so_far(market, name, rows, bars)
        # Cross-sections of earlier days must be of their closes, so none is kept from one day to the next.
        values = Evaluator(market.panel, field, market.daily)(nodes, market.panel.select(range(day, day + 1)))
        for column, of_node in zip(columns, values, strict=True):
            column[rows] = of_node
        for name, column in unfinished.items():
            column[rows] = market.field(name)[rows]


def _field_so_far(market: Market, name: str, rows: np.ndarray, bars: np.ndarray) -> np.ndarray:
    if name in BAR_FIELDS:
        return bars[:, BAR_FIELDS.index(name)]
    price = bars[:, minute_bars.CLOSE]
    at_close = market.field(name)[rows]
    if name == "RETURNS":
        return np.asarray((1 + at_close) * price / market.field("CLOSE")[rows] - 1)
    limit = market.field("UP_LIMIT" if name == "LIMIT_UP" else "DOWN_LIMIT")[rows]
    return np.where(market.field("LIMITS_KNOWN")[rows] == 1, np.abs(price - limit) < SAME, np.nan)


def lacking_minutes(market: Market, days: np.ndarray, stocks: np.ndarray) -> pa.Table:
    stocks, days = np.unique(np.stack([stocks, days]), axis=1)
    return table_of(symbol=pa.array(market.panel.symbols).take(stocks), trade_date=market.panel.days[days])


def add_times(findings: Findings, times: np.ndarray, is_moved: np.ndarray, lacking: pa.Table) -> None:
    """Gives each trade the time of its price, and says how many were moved. A time of 0 stands for none."""
    texts = pa.array([sessions.clock_time(time) if time else None for time in times.tolist()], pa.string())
    trades = findings.tables["trades"].add_column(1, "time", texts)
    findings.tables["trades"] = trades.append_column("is_moved", pa.array(is_moved, pa.bool_()))
    findings.tables["lacking_minutes"] = lacking
    moved = int(is_moved.sum())
    findings.summary["moved_fills"] = moved
    if lacking.num_rows:
        text = Message(
            "{moved:,} of {fills:,} fills were moved to the open or the close, because minute bars are lacking for "
            "{count:,} stock-days. `stock-assets minutes` collects those.",
            moved=moved,
            fills=findings.summary["trades"],
            count=lacking.num_rows,
        )
        findings.cautions.insert(0, Caution(text, VOIDS) if moved else text)
