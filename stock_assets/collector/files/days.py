"""Which day, and which moment of it, each row of a file is about."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import dateutil.parser
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import ImportOptions, Refused
from stock_assets.datasets.batches.cells import present
from stock_assets.datasets.batches.columns import encoded, map_distinct
from stock_assets.market.clock import TIMEZONE
from stock_assets.market.dates import day_in_name, parse_day, parse_time
from stock_assets.text.messages import Message

_YEAR_LAST = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: .*)?\s*")
_WITH_OFFSET = re.compile(r"\d{4}-.*[ T].*(Z|[+-]\d\d:?\d\d)")
_EXCEL_EPOCH = datetime(1899, 12, 30)


def _plain(text: str) -> str:
    """Rewrites a date from a spreadsheet, a database or another time zone as a plain date and time in Shanghai."""
    text = unicodedata.normalize("NFKC", text).strip(" \t'")
    text = re.sub(r"[, ]+(星期|周)?[一二三四五六日]$", "", text)
    if re.fullmatch(r"\d\.\d+[eE]\+?\d\d?", text):
        text = f"{float(text):.0f}"
    elif re.fullmatch(r"\d\d?([,. ]\d{3}){2,}", text):
        text = re.sub(r"\D", "", text)
    text = text.removesuffix(".0")
    try:
        if re.fullmatch(r"(19|20)\d{10}(\d\d(\d{3})?)?", text):
            return f"{text[:8]} {text[8:10]}:{text[10:12]}:{text[12:14] or '00'}"
        if re.fullmatch(r"(1\d|[6-9])\d{8}(\d{3})?", text):
            moment = datetime.fromtimestamp(int(text[:-3] if len(text) > 10 else text), ZoneInfo(TIMEZONE))
        elif re.fullmatch(r"[345]\d{4}(\.\d+)?", text):
            moment = _EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86400))
        elif _WITH_OFFSET.fullmatch(text):
            moment = datetime.fromisoformat(text).astimezone(ZoneInfo(TIMEZONE))
        elif re.search(r"[A-Za-z]{3}", text) and re.search(r"\d{4}", text) and len(re.findall(r"\d+", text)) > 1:
            moment = dateutil.parser.parse(text[:40], ignoretz=True)
        else:
            return re.sub(r"(?<=/\d\d)-(?=\d\d:)", " ", text)
    except (ValueError, OverflowError):
        return text
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def day_in(text: str) -> date | None:
    return parse_day(text) or parse_day(_plain(text))


def _time(text: str) -> time | None:
    if ":" in text and not _WITH_OFFSET.fullmatch(text):
        plain = parse_time(text)
        if plain:
            return plain
    text = _plain(text)
    if re.fullmatch(r"\d{3,6}", text):
        digits = text.zfill(4) + "00" if len(text) < 5 else text.zfill(6)
        text = f"{digits[:2]}:{digits[2:4]}:{digits[4:]}"
    return parse_time(text)


def days_in(column: pa.Array) -> pa.Array:
    column = encoded(present(column))
    days = map_distinct(column, day_in, pa.date32())
    if 2 * (days.null_count - column.null_count) <= len(days) - column.null_count:
        return days
    # With the year last, only a number above 12 shows which part is the day.
    matches = filter(None, map(_YEAR_LAST.fullmatch, column.dictionary.to_pylist()))
    places = {place for match in matches for place in (1, 2) if int(match[place]) > 12}
    if len(places) != 1:
        example = column.filter(days.is_null()).drop_null()[0].as_py()
        raise Refused(
            Message(
                "its dates, such as {example!r}, must have the year first, like 20260821 or 2026-08-21",
                example=example[:40],
            )
        )
    order = r"\3-\2-\1" if places == {1} else r"\3-\1-\2"
    return map_distinct(column, lambda text: parse_day(_YEAR_LAST.sub(order, text)), pa.date32())


def has_days(column: pa.Array | None) -> bool:
    """Tells whether a column holds dates. One that is called `time` may hold only times of day."""
    if column is None:
        return False
    some = column.drop_null()[:50].to_pylist()
    return not some or not all(_time(text) and not day_in(text) and not _YEAR_LAST.fullmatch(text) for text in some)


def times_in(column: pa.Array | None) -> pa.Array | None:
    """Returns the time of day of each row, or None if the column holds only dates."""
    if column is None:
        return None
    times = map_distinct(column, _time, pa.time64("us"))
    return times if times.null_count < len(times) and pc.max(times).as_py() != time() else None


def moments(days: pa.Array, times: pa.Array) -> pa.Array:
    return pc.add(days.cast(pa.timestamp("us")), times.cast(pa.int64()).cast(pa.duration("us")))


def named_day(path: Path) -> date | None:
    return day_in_name(path.stem) or day_in_name(path.absolute().parent.name)


def saved_at(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, ZoneInfo(TIMEZONE)).replace(tzinfo=None)


def day_of_file(path: Path, names: list[str], options: ImportOptions) -> tuple[date, str]:
    """Returns the day of a table that has no column of dates, and where that day was found.

    Tonghuashun puts a date in some of its headers.
    """
    in_headers = {parse_day(digits) for name in names for digits in re.findall(r"\[(\d{8})\]", name)}
    claims = {
        "--date": options.day,
        Message("its headers"): in_headers.pop() if len(in_headers) == 1 else None,
        Message("its path"): named_day(path),
    }
    days = {origin: day for origin, day in claims.items() if day}
    if not days:
        raise Refused(Message("neither a column nor its name says which day it holds. Give --date"))
    origin, day = next(iter(days.items()))
    if not options.day and len(set(days.values())) > 1:
        raise Refused(
            Message("its headers say {day}, and its path says {days}. Give --date", day=day, days=days["its path"])
        )
    if not options.calendar.may_trade(day) or day > options.today:
        raise Refused(
            Message(
                "{day}, the day that {origin} gives, is not a past trading day. Give the right one with --date",
                day=day,
                origin=origin,
            )
        )
    return day, origin
