"""What a running script's calls work on. A script has a process of its own, so there is one session at a time."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.costs import Costs
from stock_assets.analyzer.trading.scripts.daily_history import DailyHistory
from stock_assets.analyzer.trading.scripts.execution import Execution
from stock_assets.analyzer.trading.scripts.fundamentals import Fundamentals
from stock_assets.analyzer.trading.scripts.quotes import Quotes
from stock_assets.analyzer.trading.scripts.recent_bars import RecentBars
from stock_assets.analyzer.trading.scripts.schedule import Schedule
from stock_assets.analyzer.trading.scripts.securities import Securities
from stock_assets.config.studies import Strategy

# The log keeps its last lines.
MOST_LOG_LINES = 20_000


class Globals:
    """This is a script's `g`."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"g has no attribute {name!r}")


@dataclass
class Session:
    study: Strategy
    clock: Clock
    securities: Securities
    daily: DailyHistory
    recent: RecentBars
    fundamentals: Fundamentals
    schedule: Schedule
    costs: Costs
    execution: Execution
    g: Any = field(default_factory=Globals)
    universe: list[str] = field(default_factory=list)
    benchmark: str | None = None
    orders_made: int = 0
    log: deque[tuple[datetime, str, str]] = field(default_factory=lambda: deque(maxlen=MOST_LOG_LINES))
    log_level: str = "debug"
    recorded: dict[date, dict[str, float]] = field(default_factory=dict)
    cautions: dict[str, None] = field(default_factory=dict)

    @property
    def quotes(self) -> Quotes:
        return self.execution.quotes

    def caution(self, text: str) -> None:
        self.cautions[text] = None


_running: list[Session] = []


def current() -> Session:
    return _running[-1]


@contextmanager
def in_session(session: Session) -> Iterator[None]:
    _running.append(session)
    try:
        yield
    finally:
        _running.pop()
