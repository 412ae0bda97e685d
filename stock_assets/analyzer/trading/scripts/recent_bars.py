"""Bars that reach into today: minute bars, and the day's unfinished bar."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

import numpy as np

from stock_assets.analyzer.trading import minute_bars
from stock_assets.analyzer.trading.minute_bars import minute_bars_of
from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.daily_history import (
    BAR_FIELDS,
    PRICE_FIELDS,
    DailyHistory,
    Window,
    merged_from,
    require_fields,
)
from stock_assets.analyzer.trading.scripts.errors import Stop, from_the_future
from stock_assets.analyzer.trading.scripts.quotes import Quotes
from stock_assets.analyzer.trading.scripts.securities import Securities, is_index, symbol_of
from stock_assets.market import sessions
from stock_assets.text.messages import Message

# These are known before the open.
FIELDS_OF_THE_MORNING = ("pre_close", "high_limit", "low_limit", "paused", "factor")
MINUTES_A_DAY = len(sessions.trading_minutes())
# A day of the whole market can take 60 MB, and one of a security 12 kB.
_DAYS_OF_THE_MARKET_CACHED = 6
_DAYS_OF_SECURITIES_CACHED = 20_000


class RecentBars:
    quotes: Quotes

    def __init__(self, clock: Clock, securities: Securities, daily: DailyHistory) -> None:
        self._clock = clock
        self._securities = securities
        self._daily = daily
        self._minutes_on = lru_cache(_DAYS_OF_THE_MARKET_CACHED)(lambda day: minute_bars_of(clock.market, day))
        self._own_minutes = lru_cache(_DAYS_OF_SECURITIES_CACHED)(self._copy_minutes)

    def today(self, codes: Sequence[str], fields: Sequence[str], fq: str | None) -> dict[str, np.ndarray]:
        """Returns the fields of today's bar as it stands, with a value for each security."""
        require_fields(fields)
        stocks = self._securities.places_of(codes)
        scale = self._daily.scale(self.quotes.last_rows[stocks], stocks, fq) if fq == "post" else np.ones(len(stocks))
        values = {}
        for name in fields:
            values[name] = scale.copy() if name == "factor" else self._of_today(name, stocks)
            if name in PRICE_FIELDS:
                values[name] *= scale
        for place in np.flatnonzero(stocks < 0).tolist():
            if is_index(codes[place]):
                for name in fields:
                    values[name][place] = self.index_now(symbol_of(codes[place]), name)
        return values

    def _of_today(self, name: str, stocks: np.ndarray) -> np.ndarray:
        quotes = self.quotes
        if name == "paused":
            return quotes.is_paused[stocks].astype(float)
        if name == "pre_close":
            return quotes.references[stocks]
        if name in ("high_limit", "low_limit"):
            return quotes.limits[int(name == "low_limit"), stocks]
        if name == "open":
            return quotes.opens()[stocks]
        return quotes.bars(stocks)[:, BAR_FIELDS.index(name) if name in BAR_FIELDS else minute_bars.CLOSE]

    def index_now(self, symbol: str, name: str) -> float:
        clock = self._clock
        is_quantity = name in ("volume", "money")
        if name in ("paused", "factor"):
            return float(name == "factor")
        if not clock.has_auction_ended:
            self.quotes.reads_the_unknown |= clock.minute >= sessions.AUCTION
            return 0 if is_quantity else self._daily.index_value(symbol, "close", clock.day - 1)
        if name in ("open", *FIELDS_OF_THE_MORNING) or self.quotes.is_index_at_its_close():
            return self._daily.index_value(symbol, name, clock.day)
        return 0 if is_quantity else self._daily.index_value(symbol, "open", clock.day)

    def minutes(
        self, codes: Sequence[str], end: datetime, count: int, length: int, fields: Sequence[str], fq: str | None
    ) -> Window:
        """Returns so many bars of `length` minutes, of which the last ends by `end`."""
        require_fields(fields)
        if end > self._clock.now:
            raise from_the_future(Message("minute bars up to {end:%Y-%m-%d %H:%M}", end=end))
        day = self._clock.day_of(end)
        minute = 60 * end.hour + end.minute if self._clock.dates(day, 1)[0].item() == end.date() else sessions.CLOSE
        if minute <= sessions.OPEN:
            day -= 1
            minute = sessions.CLOSE
        is_now = day == self._clock.day and minute == self._clock.minute < sessions.CLOSE
        is_last_price = count == 1 and {"volume", "money"}.isdisjoint(fields)
        is_last_price &= length == 1 or set(fields) <= {"close", *FIELDS_OF_THE_MORNING}
        if is_last_price and (is_now or minute >= sessions.CLOSE):
            return self._last_price(codes, day, min(minute, sessions.CLOSE), fields, fq)
        if not count:
            return Window(np.zeros(0, "M8[m]"), {name: np.zeros((0, len(codes))) for name in fields})
        windows = [self._of_one(code, day, minute, count, length, fields, fq) for code in codes]
        dates = windows[0].dates if windows else np.zeros(0, "M8[m]")
        return Window(dates, {name: np.hstack([window.fields[name] for window in windows]) for name in fields})

    def _last_price(self, codes: Sequence[str], day: int, minute: int, fields: Sequence[str], fq: str | None) -> Window:
        """Scripts read the last minute's bar to learn the latest price, so one is made from that."""
        read = [name if name in FIELDS_OF_THE_MORNING else "close" for name in fields]
        if day > self._clock.last_closed:
            values = {name: line[None] for name, line in self.today(codes, read, fq).items()}
        else:
            values = self._daily.window(codes, day, 1, read, fq, False).fields
        dates = self._clock.dates(day, 1) + np.timedelta64(minute, "m")
        return Window(dates, {name: values[source] for name, source in zip(fields, read, strict=True)})

    def _of_one(
        self, code: str, last: int, minute: int, count: int, length: int, fields: Sequence[str], fq: str | None
    ) -> Window:
        parts: list[Window] = []
        day = last
        while sum(len(part.dates) for part in parts) < count:
            parts.insert(0, self._of_day(code, day, minute if day == last else sessions.CLOSE, length, fields, fq))
            day -= 1
        joined = {name: np.concatenate([part.fields[name] for part in parts])[-count:] for name in fields}
        return Window(np.concatenate([part.dates for part in parts])[-count:], joined)

    def _copy_minutes(self, day: int, stock: int) -> tuple[int, np.ndarray, np.ndarray]:
        """Returns the level of a security's bars of a day, or 0 if it has none, and then their ends and the bars."""
        minutes = self._minutes_on(day)
        span = minutes.span(stock, sessions.OPEN, sessions.CLOSE)
        return int(minutes.levels[span].max(initial=0)), minutes.ends[span].copy(), minutes.bars[span].copy()

    def _of_day(self, code: str, day: int, minute: int, length: int, fields: Sequence[str], fq: str | None) -> Window:
        clock = self._clock
        stock = self._securities.place_of(code)
        is_stored = day >= 0 and stock >= 0 and day <= clock.last_opened
        level = self._own_minutes(day, stock)[0] if is_stored else 0
        if not level or length % level:
            raise Stop(
                Message(
                    "It needs {length}-minute bars of {symbol} on {day}, and none are stored that make them.",
                    length=length,
                    symbol=symbol_of(code),
                    day=clock.dates(day, 1)[0],
                )
            )
        _, ends, bars = self._own_minutes(day, stock)
        bars = bars[ends <= minute]
        ends = ends[ends <= minute]
        if day == clock.day and len(ends):
            self.quotes.note_time(int(ends[-1]))
        stocks = np.array([stock])
        scale = self._daily.scale(clock.market.row_at[day, stocks], stocks, fq)
        values = {}
        for name in fields:
            if name in FIELDS_OF_THE_MORNING:
                daily = self._daily.window([code], day, 1, [name], fq, False).fields[name]
                values[name] = np.repeat(daily, len(ends), axis=0)
                continue
            column = bars[:, BAR_FIELDS.index(name) if name in BAR_FIELDS else minute_bars.CLOSE, None]
            values[name] = column * {"volume": 1 / scale, "money": 1}.get(name, scale)
        elapsed = np.searchsorted(sessions.trading_minutes(), ends)
        starts = np.flatnonzero(np.diff((elapsed - 1) // length, prepend=-1))
        return merged_from(Window(clock.dates(day, 1) + ends.astype("m8[m]"), values), starts)
