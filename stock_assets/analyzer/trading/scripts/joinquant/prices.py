"""Histories of prices."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.scripts.clock import moment_of
from stock_assets.analyzer.trading.scripts.daily_history import BAR_FIELDS, PRICE_FIELDS, Window, merged, merged_from
from stock_assets.analyzer.trading.scripts.errors import Stop, from_the_future, not_offered
from stock_assets.analyzer.trading.scripts.habits.panel import Panel
from stock_assets.analyzer.trading.scripts.recent_bars import FIELDS_OF_THE_MORNING, MINUTES_A_DAY
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.market import sessions
from stock_assets.text.messages import Message

_USUAL_FIELDS = ("open", "close", "high", "low", "volume", "money")
_UNIT = re.compile(r"(\d+)([dmwM])")
_NAMED_UNITS = {"daily": "1d", "minute": "1m"}
# A period has at most so many trading days.
_DAYS_IN = {"w": 5, "M": 23}
Codes = str | Iterable[str]
Fields = str | Iterable[str] | None


def listed(names: Codes) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _unit_of(unit: str) -> tuple[int, str]:
    match = _UNIT.fullmatch(_NAMED_UNITS.get(unit, unit))
    if not match:
        raise ValueError(Message("{unit!r} is no length of a bar. Write it like 1d or 5m.", unit=unit))
    return int(match[1]), match[2]


def _finished(codes: list[str], count: int, unit: str, fields: list[str], skips_halts: bool, fq: str | None) -> Window:
    """Returns the bars before the current one."""
    session = current()
    size, period = _unit_of(unit)
    if period == "m":
        return session.recent.minutes(codes, session.clock.now, int(count), size, fields, fq)
    if period != "d":
        raise ValueError(Message("Only `get_bars` has weeks and months."))
    return merged(session.daily.window(codes, session.clock.day - 1, count * size, fields, fq, skips_halts), size)


def _index_of(window: Window) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(window.dates.astype("M8[ns]"))


@lru_cache(maxsize=32)
def _labels(*names: str) -> pd.Index:
    """Scripts ask for the same fields or codes again and again, and making an index is most of the cost."""
    return pd.Index(names)


def _by_field(window: Window) -> pd.DataFrame:
    values = np.hstack(list(window.fields.values()))
    return pd.DataFrame(values, _index_of(window), _labels(*window.fields).view(), copy=False)


def attribute_history(
    security: str,
    count: int,
    unit: str = "1d",
    fields: Fields = _USUAL_FIELDS,
    skip_paused: bool = True,
    df: bool = True,
    fq: str | None = "pre",
) -> Any:
    """Returns one security's last bars, without the current one, as a frame by field or a dict of arrays."""
    window = _finished([security], count, unit, listed(fields or _USUAL_FIELDS), skip_paused, fq)
    return _by_field(window) if df else {name: values[:, 0] for name, values in window.fields.items()}


def history(
    count: int,
    unit: str = "1d",
    field: str = "avg",
    security_list: Codes | None = None,
    df: bool = True,
    skip_paused: bool = False,
    fq: str | None = "pre",
) -> Any:
    """Returns one field of the last bars, without the current one, as a frame by security or a dict of arrays."""
    codes = listed(current().universe if security_list is None else security_list)
    (name,) = listed(field)
    window = _finished(codes, count, unit, [name], skip_paused, fq)
    if df:
        # Without their halts, the securities have different dates.
        index = None if skip_paused and len(codes) > 1 else _index_of(window)
        return pd.DataFrame(window.fields[name], index, _labels(*codes).view(), copy=False)
    return dict(zip(codes, np.ascontiguousarray(window.fields[name].T), strict=True))


def _through(codes: list[str], last: int, count: int, fields: list[str], fq: str | None, skips_halts: bool) -> Window:
    """Returns daily bars through a day, which may be today before its close."""
    session = current()
    if last <= session.clock.last_closed:
        return session.daily.window(codes, last, count, fields, fq, skips_halts)
    window = session.daily.window(codes, last - 1, max(0, count - 1), fields, fq, skips_halts)
    today = session.recent.today(codes, fields, fq)
    values = {name: np.vstack([window.fields[name], today[name]]) for name in fields}
    return Window(np.append(window.dates, np.datetime64(session.clock.today)), values)


def _require_known_today(fields: list[str]) -> None:
    is_open_known = current().clock.minute >= sessions.AUCTION
    for name in fields:
        if name not in FIELDS_OF_THE_MORNING and not (name == "open" and is_open_known):
            raise from_the_future(Message("today's {what}", what=name))


def _minutes_since(start: datetime, end: datetime) -> int:
    minutes = sessions.trading_minutes()
    days = current().clock.market.calendar.days(start.date(), end.date())
    before = np.searchsorted(minutes, 60 * start.hour + start.minute - 1) if start.date() in days else 0
    through = np.searchsorted(minutes, 60 * end.hour + end.minute) if end.date() in days else MINUTES_A_DAY
    return max(0, int(MINUTES_A_DAY * (len(days) - 1) + through - before))


def get_price(
    security: Codes,
    start_date: Any = None,
    end_date: Any = None,
    frequency: str = "daily",
    fields: Fields = None,
    skip_paused: bool = False,
    fq: str | None = "pre",
    count: int | None = None,
    panel: bool = True,
    fill_paused: bool = True,
    round: bool = True,
) -> Any:
    """Returns bars through `end_date`, by default the last that has ended.

    One code gives a frame by field. Several give a panel, or with `panel=False` one frame with `time` and `code`.
    """
    session = current()
    clock = session.clock
    codes = listed(security)
    names = listed(fields or _USUAL_FIELDS)
    size, period = _unit_of(frequency)
    if (start_date is None) == (count is None):
        raise ValueError(Message("Give either `start_date` or `count`."))
    if period == "m":
        end = clock.now if end_date is None else moment_of(end_date)
        bars = int(count) if count is not None else _minutes_since(moment_of(start_date), end) // size
        window = session.recent.minutes(codes, end, bars, size, names, fq)
    else:
        last = clock.last_closed if end_date is None else clock.day_of(end_date)
        if last > clock.last_closed:
            _require_known_today(names)
        days = int(count) * size if count is not None else clock.count_since(start_date, last)
        stored_days = max(0, last + 1 - session.daily.first_stored_day(codes))
        if count is None and days > stored_days:
            session.daily.short_days.add(clock.day)
            days = stored_days
        skips_halts = skip_paused and count is not None and len(codes) == 1
        window = _through(codes, last, days, list(dict.fromkeys([*names, "paused"])), fq, skips_halts)
        is_traded = window.fields["paused"] == 0
        if not fill_paused:
            for name in set(names).intersection((*PRICE_FIELDS, *BAR_FIELDS)):
                window.fields[name][~is_traded] = np.nan
        window = Window(window.dates, {name: window.fields[name] for name in names})
        if skip_paused and size == 1 and (isinstance(security, str) or not panel):
            frame = _by_field(window) if isinstance(security, str) else _flat(window, codes)
            kept = frame[is_traded.T.ravel()]
            return kept if isinstance(security, str) else kept.reset_index(drop=True)
        window = merged(window, size)
    if isinstance(security, str):
        return _by_field(window)
    if panel:
        return Panel({name: pd.DataFrame(values, _index_of(window), codes) for name, values in window.fields.items()})
    return _flat(window, codes)


def _flat(window: Window, codes: list[str]) -> pd.DataFrame:
    times = np.tile(window.dates.astype("M8[ns]"), len(codes))
    labels = {"time": times, "code": np.repeat(np.array(codes, object), len(window.dates))}
    return pd.DataFrame(labels | {name: values.T.ravel() for name, values in window.fields.items()})


def get_bars(
    security: Codes,
    count: int,
    unit: str = "1d",
    fields: Fields = ("date", "open", "high", "low", "close"),
    include_now: bool = False,
    end_dt: Any = None,
    fq_ref_date: Any = "today",
    df: bool = False,
) -> Any:
    """Returns the last bars on which a security traded. With `include_now`, the last is the unfinished one."""
    names = listed(fields or ())
    columns = {
        code: _bars_of(code, int(count), unit, names, include_now, end_dt, fq_ref_date) for code in listed(security)
    }
    if df:
        frames = {code: pd.DataFrame(of_code) for code, of_code in columns.items()}
        return frames[security] if isinstance(security, str) else pd.concat(frames)
    arrays = {code: _structured(of_code) for code, of_code in columns.items()}
    return arrays[security] if isinstance(security, str) else arrays


def _structured(columns: dict[str, np.ndarray]) -> np.ndarray:
    bars = np.empty(len(next(iter(columns.values()))), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        bars[name] = column
    return bars


def _bars_of(
    code: str, count: int, unit: str, names: list[str], includes_now: bool, end_dt: Any, reference_date: Any
) -> dict[str, np.ndarray]:
    session = current()
    clock = session.clock
    size, period = _unit_of(unit)
    end = clock.now if end_dt is None else moment_of(end_dt)
    fields = list(dict.fromkeys(["close", *(name for name in names if name != "date")]))
    fq = None if reference_date is None else "pre"
    if period == "m":
        window = session.recent.minutes([code], end, count, size, fields, fq)
    else:
        last = clock.day_of(end)
        is_of_that_day = clock.dates(last, 1)[0].item() == end.date()
        is_whole = not is_of_that_day or (includes_now and (end.hour, end.minute) == (0, 0) and last < clock.day)
        is_whole |= 60 * end.hour + end.minute > sessions.CLOSE - includes_now
        has_begun = includes_now and last == clock.day and clock.minute >= sessions.AUCTION
        if includes_now and not is_whole and last < clock.day:
            raise Stop(Message("An earlier day's unfinished bar is not offered here."))
        if is_whole and last > clock.last_closed:
            raise from_the_future(Message("today's {what}", what="close"))
        last -= not (is_whole or has_begun)
        days = (count + 1) * _DAYS_IN[period] if period in _DAYS_IN else count * size
        window = _traded(_through([code], last, days, fields, fq, True))
        window = _by_period(window, period, includes_now) if period in _DAYS_IN else merged(window, size)
    level = _level_on(code, reference_date)
    columns = {
        name: values[-count:, 0] / (level if name in PRICE_FIELDS else 1) for name, values in window.fields.items()
    }
    columns["date"] = window.dates[-count:].astype(object)
    return {name: columns[name] for name in names}


def _traded(window: Window) -> Window:
    has_bar = ~np.isnan(window.fields["close"][:, 0])
    return Window(window.dates[has_bar], {name: values[has_bar] for name, values in window.fields.items()})


def _by_period(window: Window, period: str, includes_now: bool) -> Window:
    # Day 0 was a Thursday.
    numbers = (
        (window.dates.astype(np.int64) + 3) // 7 if period == "w" else window.dates.astype("M8[M]").astype(np.int64)
    )
    bars = merged_from(window, np.flatnonzero(np.diff(numbers, prepend=-1)))
    if includes_now or not len(numbers):
        return bars
    last = window.dates[-1].item()
    is_finished = last == current().clock.market.calendar.period_of(last, "week" if period == "w" else "month")[-1]
    whole = slice(None if is_finished else -1)
    return Window(bars.dates[whole], {name: values[whole] for name, values in bars.fields.items()})


def _level_on(code: str, reference_date: Any) -> float:
    """Returns the adjustment factor of an earlier day over today's. A later day's is not known, so today's serves."""
    session = current()
    if reference_date in (None, True, "today") or moment_of(reference_date).date() >= session.clock.today:
        return 1.0
    day = max(session.clock.day_of(reference_date), 0)
    level = session.daily.window([code], day, 1, ["factor"], "pre", False).fields["factor"][0, 0]
    return 1.0 if np.isnan(level) else float(level)


def get_extras(
    info: str,
    security_list: Codes,
    start_date: Any = None,
    end_date: Any = None,
    df: bool = True,
    count: int | None = None,
) -> Any:
    """Returns whether each stock was ST on each day."""
    if info != "is_st":
        raise Stop(not_offered(f"get_extras('{info}')", ["get_extras('is_st')"]))
    session = current()
    clock = session.clock
    codes = listed(security_list)
    last = clock.day_of(end_date)
    days = int(count) if count is not None else clock.count_since(start_date or clock.today, last)
    stocks = session.securities.places_of(codes)
    known = [min(day, clock.last_opened) for day in range(last - days + 1, last + 1)]
    flags = np.array([session.fundamentals.of_formula("IS_ST", day, stocks) == 1 for day in known]).reshape(
        days, len(codes)
    )
    frame = pd.DataFrame(flags, pd.DatetimeIndex(clock.dates(last, days).astype("M8[ns]")), codes)
    return frame if df else {code: frame[code].to_numpy() for code in codes}
