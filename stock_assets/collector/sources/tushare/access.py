"""What a Tushare token may call, and how fast, as far as its answers and refusals have shown. All runs share this."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FREE_A_MINUTE = 50
PAID_A_MINUTE = 200
# Every token may call this. A token without points also gets trial calls of the others, at most one a minute.
FREE_API = "daily"
TRIAL_APIS = ("daily_basic", "adj_factor", "index_daily", "stock_basic")
_MOST_TRIAL_CALLS = 10
_UNDER_A_MINUTE = 50
# An API that was refused is tried again after this long, in case points have been bought.
_REFUSED_SECONDS = 3 * 86400
_PERIODS = {"分钟": 60, "小时": 3600, "天": 86400}
_POINTS = "points"


@dataclass(frozen=True)
class Quota:
    calls: int | None
    seconds: int

    @classmethod
    def in_refusal(cls, said: str) -> "Quota":
        """Reads 每分钟最多访问该接口200次 or 频率超限(1次/小时)."""
        calls = re.search(r"(\d{1,9})次", said)
        seconds = next((seconds for word, seconds in _PERIODS.items() if word in said), 60)
        return cls(int(calls[1]) if calls else None, seconds)

    @property
    def is_trial(self) -> bool:
        return self.calls is not None and self.calls <= _MOST_TRIAL_CALLS


class Access:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @property
    def has_points(self) -> bool:
        return bool(self._note(_POINTS).get("are_shown"))

    def allows(self, api: str) -> bool | None:
        """Returns None if it is not known. One answer from an API with trial calls shows nothing."""
        note = self._note(api)
        if note.get("refused_until", 0) > time.time():
            return False
        return True if note.get("answered_at") and (api not in TRIAL_APIS or self.has_points) else None

    def is_resting(self, api: str) -> bool:
        return bool(self._note(api).get("rests_until", 0) > time.time())

    def calls_a_minute(self, api: str) -> int:
        usual = PAID_A_MINUTE if self.has_points else FREE_A_MINUTE
        note = self._note(api)
        return min(usual, int(note["a_minute"])) if note.get("slowed_until", 0) > time.time() else usual

    def note_answer(self, api: str) -> None:
        note = self._note(api)
        now = time.time()
        if note.get("answered_at") and (api == FREE_API or self.has_points):
            return
        if api != FREE_API and now - note.get("answered_at", 0) < _UNDER_A_MINUTE:
            self._write(_POINTS, {"are_shown": True})
        self._write(api, note | {"answered_at": now})

    def note_too_few_points(self, api: str) -> None:
        self._write(api, {"refused_until": time.time() + _REFUSED_SECONDS})
        if api in TRIAL_APIS:
            self._write(_POINTS, {})

    def note_quota(self, api: str, quota: Quota) -> None:
        note = self._note(api)
        now = time.time()
        if quota.seconds > 60:
            note["rests_until"] = now + quota.seconds
        elif quota.calls:
            note |= {"a_minute": quota.calls, "slowed_until": now + _REFUSED_SECONDS}
        self._write(api, note)

    def _note(self, name: str) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads((self._folder / name).read_bytes()))
        return {}

    def _write(self, name: str, note: dict[str, Any]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / name).write_text(json.dumps(note), encoding="ascii")
