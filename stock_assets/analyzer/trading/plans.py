"""What a strategy decides at each close, before the account is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from stock_assets.analyzer.engine.panel import Panel
from stock_assets.analyzer.trading.kernels.state import Decisions
from stock_assets.config.studies import Strategy


@dataclass(frozen=True)
class Chosen:
    stocks: np.ndarray
    weights: np.ndarray
    prices: np.ndarray
    # This says how the choice falls short of what was asked.
    note: str = ""


# It takes each stock's present weight in the account.
Chooser = Callable[[np.ndarray], Chosen]
# It takes the holdings' bars and their values of the fields about a position, and tells which are to be sold.
ExitRule = Callable[[np.ndarray, dict[str, np.ndarray]], np.ndarray]


def no_days() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Plan:
    """Holds a strategy's decisions in order of day, and within a day best first."""

    day: np.ndarray
    stock: np.ndarray
    weight: np.ndarray
    price: np.ndarray
    invested: np.ndarray
    rebalances: np.ndarray = field(default_factory=no_days)
    exit_rows: np.ndarray = field(default_factory=no_days)
    # On these days nothing could be ranked, so the holdings were kept.
    skipped: np.ndarray = field(default_factory=no_days)
    # On these days, at least half of the stocks chosen tied with one that was left out.
    tied: np.ndarray = field(default_factory=no_days)
    # These are by day, for what can be decided only when the holdings are known.
    choosers: dict[int, Chooser] = field(default_factory=dict)
    exit_rules: dict[int, ExitRule] = field(default_factory=dict)
    # From each of these days, orders are placed and filled as that variant of the strategy says.
    variants: dict[int, Strategy] = field(default_factory=dict)

    @classmethod
    def empty(cls) -> "Plan":
        return cls(no_days(), no_days(), np.zeros(0), np.zeros(0), np.zeros(0))

    def decisions(self, panel: Panel) -> Decisions:
        days = np.arange(len(panel.days) + 1)
        exits = np.zeros(len(panel) if len(self.exit_rows) else 0, bool)
        exits[self.exit_rows] = True
        weights, prices, invested = (column.astype(float) for column in (self.weight, self.price, self.invested))
        offsets = np.searchsorted(self.day, days)
        stocks = self.stock.astype(np.int64)
        return Decisions(offsets, stocks, weights, prices, invested, np.isin(days, self.rebalances), exits)


def joined(plans: Sequence[Plan]) -> Plan:
    def join(parts: list) -> np.ndarray | dict:
        return (
            {day: v for part in parts for day, v in part.items()}
            if isinstance(parts[0], dict)
            else np.concatenate(parts)
        )

    return Plan(*(join([getattr(plan, part.name) for plan in plans]) for part in fields(Plan)))  # type: ignore[arg-type]
