"""Today's prices, as far as the simulated time has got.

Time never runs backwards. A security with no minute bars shows its close all afternoon, so once a script has seen such
a price, the rest of its day happens at the close. No fill is earlier than a price that the script has seen.
"""

from functools import cached_property

import numpy as np

from stock_assets.analyzer.panel.tradability import CAPPED_AS_ST, HAS_KNOWN_LIMITS, blocked_at_open
from stock_assets.analyzer.trading import minute_bars
from stock_assets.analyzer.trading.kernels.state import Tape
from stock_assets.analyzer.trading.minute_bars import BarsSoFar, MinuteBars, bars_so_far, minute_bars_of
from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.securities import ABSENT, Securities
from stock_assets.market import sessions
from stock_assets.market.rulebook import limit_prices
from stock_assets.market.symbols import BOARDS

# JoinQuant gives these on a day that has no limits.
_NO_UPPER_LIMIT = 10_000.0
_NO_LOWER_LIMIT = 0.01


def limits_of(clock: Clock, tape: Tape, rows: np.ndarray, side: int) -> np.ndarray:
    """Returns these bars' upper limits if `side` is 0, and their lower ones if it is 1."""
    panel = clock.market.panel
    limits = (tape.up_limit, tape.down_limit)[side][rows]
    is_unknown = tape.blocked[rows] & HAS_KNOWN_LIMITS == 0
    if is_unknown.any():
        unknown = rows[is_unknown]
        follows_a_bar = panel.stock[unknown] == panel.stock[unknown - 1]
        reference = np.where(follows_a_bar, tape.close[unknown - 1] / tape.step[unknown], np.nan)
        limits[is_unknown] = _usual_limits(clock, unknown, reference, panel.days[panel.day[unknown]])[side]
    return np.where(np.isfinite(limits), limits, (_NO_UPPER_LIMIT, _NO_LOWER_LIMIT)[side])


def _usual_limits(clock: Clock, rows: np.ndarray, reference: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Returns the board's limits around a price. A stock counts as ST only if it is known to be."""
    market = clock.market
    boards = market.boards[market.panel.stock[rows]]
    plain, warned = (market.rulebook.term(name, boards, days) for name in ("limit_pct", "st_limit_pct"))
    percent = np.where(blocked_at_open(market)[rows] & CAPPED_AS_ST, warned, plain)
    of_others = (reference * (1 + np.array([percent, -percent]) / 100)).round(3)
    return np.where(boards < len(BOARDS), limit_prices(reference, percent, percent, boards), of_others)


def _with_spare(values: np.ndarray, spare: float = np.nan) -> np.ndarray:
    """Appends the value that a security with no bars reads."""
    return np.append(values, spare)


class Quotes:
    """One day's. Its arrays have a value for each security, and a last one for those that have no bars."""

    def __init__(self, clock: Clock, tape: Tape, securities: Securities) -> None:
        self._clock = clock
        self._tape = tape
        self._securities = securities
        self._market = clock.market
        self._stocks = np.arange(len(securities.codes))
        self.rows = self._market.row_at[clock.last_opened]
        # This is the latest minute of the day whose price the script has seen.
        self._seen = 0
        self._so_far: tuple[int, BarsSoFar] | None = None
        self.lacking_minutes: set[int] = set()
        self.reads_the_unknown = False

    @cached_property
    def minutes(self) -> MinuteBars:
        return minute_bars_of(self._market, self._clock.day)

    @cached_property
    def last_rows(self) -> np.ndarray:
        return self._securities.last_rows(self._clock.last_opened, self._stocks)

    @cached_property
    def is_paused(self) -> np.ndarray:
        return _with_spare(self.rows < 0, True)

    @cached_property
    def is_st(self) -> np.ndarray:
        return _with_spare((self.last_rows >= 0) & (self._market.field("IS_ST")[self.last_rows] == 1), False)

    @cached_property
    def references(self) -> np.ndarray:
        """Returns the last closes, adjusted if today is an ex-date."""
        rows = self._securities.last_rows(self._clock.day - 1, self._stocks)
        is_listed = (rows >= 0) & (self._clock.last_opened < self._securities.gone_on)
        closes = np.where(is_listed, self._tape.close[rows], np.nan)
        if not self._clock.is_rehearsal:
            closes = np.where(self.rows >= 0, closes / self._tape.step[self.rows], closes)
        return _with_spare(closes)

    @cached_property
    def limits(self) -> np.ndarray:
        """A halted security's limits are its last close, as on JoinQuant."""
        limits = np.stack([self.references, self.references])
        stocks = np.flatnonzero(self.rows >= 0)
        rows = self.rows[stocks]
        if self._clock.is_rehearsal:
            usual = _usual_limits(self._clock, rows, self.references[stocks], np.array(self._clock.today, "M8[D]"))
            limits[:, stocks] = np.where(np.isfinite(usual), usual, [[_NO_UPPER_LIMIT], [_NO_LOWER_LIMIT]])
        else:
            limits[:, stocks] = [limits_of(self._clock, self._tape, rows, side) for side in (0, 1)]
        return limits

    @cached_property
    def _opens(self) -> np.ndarray:
        return np.where(self.is_paused, self.references, _with_spare(self._tape.open[self.rows]))

    def opens(self) -> np.ndarray:
        if self._clock.has_auction_ended:
            return self._opens
        if self._clock.minute < sessions.AUCTION:
            return np.full(len(self.references), np.nan)
        self.reads_the_unknown = True
        return self.references

    @property
    def minute(self) -> int:
        """Returns the time of day that the market has reached for the script, which may be later than its clock's."""
        return min(max(self._clock.minute, self._seen), sessions.CLOSE)

    def _bars(self) -> BarsSoFar:
        minute = self.minute
        if not self._so_far or self._so_far[0] != minute:
            is_within_session = sessions.OPEN < minute < sessions.CLOSE
            minutes = self.minutes if is_within_session else MinuteBars.none(self._market)
            self._so_far = minute, bars_so_far(self._market, self._clock.day, minutes, minute)
        return self._so_far[1]

    @property
    def _is_within_session(self) -> bool:
        return not self._clock.is_rehearsal and sessions.OPEN < self._clock.minute < sessions.CLOSE

    def _note_seen(self, stocks: np.ndarray) -> None:
        if not self._is_within_session:
            return
        traded = stocks[~self.is_paused[stocks]]
        offsets = self.minutes.offsets
        self.lacking_minutes.update(traded[offsets[traded] == offsets[traded + 1]].tolist())
        self._seen = int(self._bars().times[traded].max(initial=self._seen))

    def bars(self, stocks: np.ndarray) -> np.ndarray:
        """Returns today's unfinished bars. A halted security's is flat, at its last close."""
        flat = np.zeros((len(stocks), len(minute_bars.BAR_FIELDS)))
        flat[:, : minute_bars.VOLUME] = self.references[stocks, None]
        if not self._clock.has_auction_ended:
            self.reads_the_unknown |= self._clock.minute >= sessions.AUCTION
            return flat
        self._note_seen(stocks)
        return np.where(self.is_paused[stocks, None], flat, self._bars().bars[stocks])

    def prices(self, stocks: np.ndarray) -> np.ndarray:
        if not self._clock.has_auction_ended:
            return self.references[stocks]
        if self.minute <= sessions.OPEN:
            return self._opens[stocks]
        return self.bars(stocks)[:, minute_bars.CLOSE]

    def price(self, stock: int) -> float:
        if not self._clock.has_auction_ended or self.is_paused[stock]:
            return float(self.references[stock])
        if self._clock.minute <= sessions.OPEN:
            return float(self._opens[stock])
        if stock not in self.lacking_minutes or self._seen < sessions.CLOSE:
            self._note_seen(np.array([stock]))
        return float(self._bars().bars[stock, minute_bars.CLOSE])

    def is_index_at_its_close(self) -> bool:
        """No index has minute bars, so one stands at its open all morning, and at its close all afternoon."""
        if sessions.is_morning(self.minute):
            return False
        self._seen = sessions.CLOSE
        return True

    def time_of_fill(self, stock: int) -> int:
        """Returns the time of the price at which an order that is sent now meets the market."""
        if self._clock.is_rehearsal:
            return self._clock.minute
        if not self._is_within_session or stock == ABSENT or self.is_paused[stock]:
            return max(sessions.OPEN, self.minute)
        self._note_seen(np.array([stock]))
        while self._bars().times[stock] < self._seen:
            later = self.minutes.ends[self.minutes.span(stock, self._seen - 1, sessions.CLOSE)]
            self._seen = int(later[0]) if len(later) else sessions.CLOSE
        return int(self._bars().times[stock])

    def is_moved(self, stock: int, time: int) -> bool:
        return self._is_within_session and (stock in self.lacking_minutes or time > self._clock.minute)

    def path_since(self, stock: int, since: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the bars that have ended between an earlier minute and now, and the times of their ends."""
        if self._clock.is_rehearsal or self.is_paused[stock] or since >= self.minute:
            return np.zeros((0, minute_bars.VOLUME)), np.zeros(0, np.int64)
        minutes = self.minutes
        if minutes.offsets[stock] < minutes.offsets[stock + 1]:
            span = minutes.span(stock, since, self.minute)
            return minutes.bars[span, : minute_bars.VOLUME], minutes.ends[span]
        if sessions.is_morning(self.minute):
            return np.zeros((0, minute_bars.VOLUME)), np.zeros(0, np.int64)
        stocks = np.array([stock])
        return self.bars(stocks)[:, : minute_bars.VOLUME], np.array([sessions.CLOSE])

    def note_time(self, minute: int) -> None:
        """Notes that the script has learnt of something that happened at this time."""
        self._seen = max(self._seen, minute)
