"""The log, and the values that a script records."""

from contextlib import suppress
from typing import Any

from stock_assets.analyzer.trading.scripts.habits.old_numpy import scalar
from stock_assets.analyzer.trading.scripts.session import current

_LEVELS = ("debug", "info", "warning", "error")
LONGEST_LINE = 2000


def note(level: str, text: str) -> None:
    session = current()
    session.log.append((session.clock.now, level, text[:LONGEST_LINE]))


class Log:
    def _write(self, level: str, parts: tuple[Any, ...]) -> None:
        if _LEVELS.index(level) < _LEVELS.index(current().log_level):
            return
        if len(parts) > 1 and isinstance(parts[0], str) and "%" in parts[0]:
            with suppress(TypeError, ValueError):
                parts = (parts[0] % parts[1:],)
        note(level, " ".join(map(str, parts)))

    def debug(self, *parts: Any) -> None:
        self._write("debug", parts)

    def info(self, *parts: Any) -> None:
        self._write("info", parts)

    def warning(self, *parts: Any) -> None:
        self._write("warning", parts)

    def error(self, *parts: Any) -> None:
        self._write("error", parts)

    warn = warning

    def set_level(self, name: str, level: str) -> None:
        """Only the script's own log, `strategy`, has lines. Orders have tables of their own."""
        if name == "strategy" and level in _LEVELS:
            current().log_level = level


log = Log()


def record(**values: float) -> None:
    """Keeps each day's last value under each name, for the table `recorded` and the result's page."""
    session = current()
    numbers = {name: float("nan") if value is None else float(scalar(value)) for name, value in values.items()}
    session.recorded.setdefault(session.clock.today, {}).update(numbers)


def send_message(message: str, channel: str = "weixin") -> bool:
    """Writes to the log. A backtest sends nothing, as on JoinQuant."""
    note("info", str(message))
    return True
