"""The times of the trading session."""

import re

import numpy as np

# These are in minutes after midnight. Trading at the closing price goes on until 15:30 on some boards.
AUCTION = 9 * 60 + 25
OPEN = 9 * 60 + 30
LUNCH = 11 * 60 + 30
AFTERNOON = 13 * 60
CLOSE = 15 * 60
_END = 15 * 60 + 30


def can_end_bar(minutes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Tells which times, in minutes after midnight, can end a bar of that length, or the opening auction."""
    in_morning = (minutes >= OPEN) & (minutes <= LUNCH) & ((minutes - OPEN) % lengths == 0)
    in_afternoon = (minutes > AFTERNOON) & (minutes <= _END) & ((minutes - AFTERNOON) % lengths == 0)
    return np.asarray(in_morning | in_afternoon | (minutes == AUCTION))


def is_morning(minute: int) -> bool:
    return minute < AFTERNOON


def trading_minutes() -> list[int]:
    """Returns the start of each minute of continuous trading."""
    return [*range(OPEN, LUNCH), *range(AFTERNOON, CLOSE)]


def minute_of(text: str) -> int | None:
    """Returns the minutes after midnight of a time such as 14:50, or None if the text is no time."""
    match = re.fullmatch(r"([01]?\d|2[0-3])[:：]([0-5]?\d)([:：][0-5]\d)?", text.strip())
    return 60 * int(match[1]) + int(match[2]) if match else None


def clock_time(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"
