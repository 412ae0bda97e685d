"""Windows of daily bars, for any securities and indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from stock_assets.analyzer.panel.index import index_series
from stock_assets.analyzer.trading.kernels.state import Tape
from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.analyzer.trading.scripts.quotes import limits_of
from stock_assets.analyzer.trading.scripts.securities import Securities, is_index, symbol_of
from stock_assets.text.messages import Message

# These are JoinQuant's names for the fields of a bar, in the order of `minute_bars.BAR_FIELDS`.
BAR_FIELDS = ("open", "high", "low", "close", "volume", "money")
PRICE_FIELDS = ("open", "high", "low", "close", "avg", "price", "pre_close", "high_limit", "low_limit")
FIELDS = (*PRICE_FIELDS, "volume", "money", "factor", "paused")
_STORED = dict(zip(BAR_FIELDS, ("OPEN", "HIGH", "LOW", "CLOSE", "VOLUME", "AMOUNT"), strict=True))


@dataclass(frozen=True)
class Window:
    """`dates` has a date for each line. Each field has a line for each date, and a column for each security."""

    dates: np.ndarray
    fields: dict[str, np.ndarray]


def require_fields(fields: Sequence[str]) -> None:
    for name in fields:
        if name not in FIELDS:
            raise Stop(not_offered(name, FIELDS))


def _scaled(name: str, values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    if name == "volume":
        return np.asarray(values / scale)
    return np.asarray(values * scale) if name in PRICE_FIELDS else values.copy()


class DailyHistory:
    def __init__(self, clock: Clock, tape: Tape, securities: Securities) -> None:
        self._clock = clock
        self._tape = tape
        self._securities = securities
        self._market = clock.market
        self.index_columns = cache(self._index_columns)
        # On these days a window reached back before the stored bars.
        self.short_days: set[int] = set()

    def window(
        self, codes: Sequence[str], last: int, count: int, fields: Sequence[str], fq: str | None, skips_halts: bool
    ) -> Window:
        """Returns so many bars up to a day that has closed. With `skips_halts`, the dates are the first security's."""
        require_fields(fields)
        count = int(count)
        if last - count + 1 < 0:
            self.short_days.add(self._clock.day)
        stocks = self._securities.places_of(codes)
        if len(stocks) == 1 and fq in ("pre", None) and all(name in _STORED for name in fields):
            unbroken = self._unbroken(int(stocks[0]), last, count, fields, fq)
            if unbroken:
                return unbroken
        dates = self._clock.dates(last, count)
        if skips_halts:
            rows = self._own_rows(stocks, last, count)
            is_halted = np.zeros(rows.shape, bool)
            if len(codes) == 1 and count and rows[-1, 0] >= 0:
                dates = self._dates_of(rows[:, 0])
        else:
            rows, is_halted = self._rows_by_day(stocks, last, count)
        scale = self.scale(rows, stocks, fq)
        values = {name: self._adjusted(name, rows, is_halted, scale) for name in fields}
        for place in np.flatnonzero(stocks < 0).tolist():
            if is_index(codes[place]):
                for name in fields:
                    values[name][:, place] = self._of_index(symbol_of(codes[place]), name, last, count)
        return Window(dates, values)

    def _unbroken(self, stock: int, last: int, count: int, fields: Sequence[str], fq: str | None) -> Window | None:
        """Most calls are for one security that traded on each of the days and today. Its bars are then a slice."""
        market = self._market
        first = last - count + 1
        if stock < 0 or not 0 <= first <= last:
            return None
        rows = slice(market.row_at[first, stock], market.row_at[last, stock] + 1)
        today = market.row_at[self._clock.last_opened, stock]
        if min(rows.start, today) < 0 or rows.stop - rows.start != count:
            return None
        scale = market.factor[rows] / market.factor[today] if fq else np.ones(count)
        values = {name: _scaled(name, market.field(_STORED[name])[rows], scale)[:, None] for name in fields}
        return Window(market.panel.days[first : last + 1], values)

    def _own_rows(self, stocks: np.ndarray, last: int, count: int) -> np.ndarray:
        last_rows = self._securities.last_rows(last, stocks)
        rows = last_rows + np.arange(1 - count, 1)[:, None]
        return np.where((last_rows >= 0) & (rows >= self._securities.first_rows[stocks]), rows, -1)

    def _dates_of(self, rows: np.ndarray) -> np.ndarray:
        panel = self._market.panel
        days = panel.day[rows[rows >= 0]]
        if len(days) == len(rows):
            return np.asarray(panel.days[days])
        return np.concatenate([self._clock.dates(int(days[0]) - 1, len(rows) - len(days)), panel.days[days]])

    def _rows_by_day(self, stocks: np.ndarray, last: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns each security's last bar up to each day, and whether that is an earlier day's."""
        first = max(0, last - count + 1)
        traded = np.full((count, len(stocks)), -1)
        if last < 0 or not count:
            return traded, np.zeros(traded.shape, bool)
        traded[first - last - 1 :] = np.where(stocks < 0, -1, self._market.row_at[first : last + 1, stocks])
        if traded.min(initial=0) >= 0:
            return traded, np.zeros(traded.shape, bool)
        rows = traded.copy()
        rows[first - last - 1] = self._securities.last_rows(first, stocks)
        rows = np.maximum.accumulate(rows)
        has_gone = np.arange(last - count + 1, last + 1)[:, None] >= self._securities.gone_on[stocks]
        return np.where(has_gone, -1, rows), traded < 0

    def scale(self, rows: np.ndarray, stocks: np.ndarray, fq: str | None) -> np.ndarray:
        """Returns what these bars' prices are multiplied by. With `pre`, today's price is as traded."""
        if fq in (None, "none"):
            return np.where(rows >= 0, 1.0, np.nan)
        if fq not in ("pre", "post"):
            raise ValueError(Message("`fq` must be 'pre', 'post' or None."))
        factor = self._market.factor
        scale = np.where(rows >= 0, factor[rows], np.nan)
        return scale / factor[self._securities.last_rows(self._clock.last_opened, stocks)] if fq == "pre" else scale

    def _adjusted(self, name: str, rows: np.ndarray, is_halted: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """A halted day repeats the last close, with no volume."""
        if name == "factor":
            return scale.copy()
        if name == "paused":
            return np.where(rows >= 0, is_halted, np.nan)
        values = self._traded(name, rows)
        if is_halted.any():
            values = np.where(is_halted, self._tape.close[rows] if name in PRICE_FIELDS else 0, values)
        return np.where(rows >= 0, _scaled(name, values, scale), np.nan)

    def _traded(self, name: str, rows: np.ndarray) -> np.ndarray:
        field = self._market.field
        if name in _STORED:
            return np.asarray(field(_STORED[name])[rows])
        if name in ("avg", "price"):
            return np.asarray(field("AMOUNT")[rows] / field("VOLUME")[rows])
        if name == "pre_close":
            stock = self._market.panel.stock
            return np.where(stock[rows] == stock[rows - 1], self._tape.close[rows - 1] / self._tape.step[rows], np.nan)
        return limits_of(self._clock, self._tape, rows.ravel(), int(name == "low_limit")).reshape(rows.shape)

    def _index_columns(self, symbol: str) -> dict[str, np.ndarray]:
        series = index_series(self._market, symbol)
        days = self._market.panel.days
        columns = {name: series[f"INDEX_{stored}"].on(days) for name, stored in _STORED.items()}
        close = columns["close"]
        reference = close / (1 + series["INDEX_RETURNS"].on(days))
        # An index has no limits and no mean price. JoinQuant gives it a tenth either way, and its close.
        columns |= {"pre_close": reference, "high_limit": 1.1 * reference, "low_limit": 0.9 * reference}
        return columns | {"avg": close, "price": close, "paused": 0 * close, "factor": close / close}

    def first_stored_day(self, codes: Sequence[str]) -> int:
        """An index can be stored from a later day than the market."""
        if len(codes) != 1 or not is_index(codes[0]):
            return 0
        return int(np.isfinite(self.index_columns(symbol_of(codes[0]))["close"]).argmax())

    def index_value(self, symbol: str, name: str, day: int) -> float:
        return float(self._of_index(symbol, name, day, 1)[0])

    def _of_index(self, symbol: str, name: str, last: int, count: int) -> np.ndarray:
        columns = self.index_columns(symbol)
        if last >= 0 and np.isnan(columns["close"][last]):
            raise Stop(
                Message(
                    "The store has no bar of the index {symbol} on {day}. Add it to `indices` in config.json, or "
                    "import its bars.",
                    symbol=symbol,
                    day=self._market.panel.days[last],
                )
            )
        stored = columns[name][max(0, last - count + 1) : max(0, last + 1)]
        return np.concatenate([np.full(count - len(stored), np.nan), stored])


def merged(window: Window, size: int) -> Window:
    """Joins each so many bars into one, counting back from the last."""
    if size == 1:
        return window
    starts = np.arange(len(window.dates) % size, len(window.dates), size)
    return merged_from(window, starts)


def merged_from(window: Window, starts: np.ndarray) -> Window:
    if not len(starts):
        return Window(window.dates[:0], {name: values[:0] for name, values in window.fields.items()})
    ends = np.append(starts[1:], len(window.dates)) - 1
    fields = {}
    for name, values in window.fields.items():
        if name in ("high", "low"):
            fields[name] = (np.fmax if name == "high" else np.fmin).reduceat(values, starts)
        elif name in ("volume", "money"):
            fields[name] = np.add.reduceat(values, starts)
        else:
            fields[name] = values[starts if name in ("open", "pre_close") else ends]
    return Window(window.dates[ends], fields)
