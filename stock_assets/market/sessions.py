"""The times at which a minute bar can end."""

import numpy as np

# These are in minutes after midnight. Trading at the closing price goes on until 15:30 on some boards.
_AUCTION = 9 * 60 + 25
_MORNING = 9 * 60 + 30
_LUNCH = 11 * 60 + 30
_AFTERNOON = 13 * 60
_END = 15 * 60 + 30


def can_end_bar(minutes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Tells which times, in minutes after midnight, can end a bar of that length, or the opening auction."""
    in_morning = (minutes >= _MORNING) & (minutes <= _LUNCH) & ((minutes - _MORNING) % lengths == 0)
    in_afternoon = (minutes > _AFTERNOON) & (minutes <= _END) & ((minutes - _AFTERNOON) % lengths == 0)
    return np.asarray(in_morning | in_afternoon | (minutes == _AUCTION))
