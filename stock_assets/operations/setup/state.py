"""How far the first fill has come. It is kept in the home, so that a fill which was stopped goes on."""

from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from pydantic import BaseModel, ValidationError

from stock_assets.config.home import Home
from stock_assets.datasets import primary
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.files import replacing

YEARS = 10
# A home with fewer days of bars than this has not been filled in any other way.
_FEW_DAYS = 20


class SetupState(BaseModel):
    start: date
    tdx: Path | None = None
    done: list[str] = []
    # These steps failed when they were last tried, each for the reason given.
    failed: dict[str, str] = {}
    has_ended: bool = False

    def save(self, home: Home) -> None:
        with replacing(_path(home)) as temporary:
            temporary.write_text(self.model_dump_json(indent=2), encoding="utf-8")


def _path(home: Home) -> Path:
    return home.path / "setup.json"


def saved_state(home: Home) -> SetupState | None:
    with suppress(OSError, ValidationError):
        return SetupState.model_validate_json(_path(home).read_bytes())
    return None


def state_for(sources: Sources, start: date | None = None, tdx: Path | None = None) -> SetupState:
    """Returns the saved state. An earlier start, or another TDX folder, has the steps done again."""
    state = saved_state(sources.store.home) or SetupState(start=start or _default_start(sources))
    if start and start < state.start:
        state.done = []
    if tdx and tdx != state.tdx:
        state.tdx = tdx
        state.done = [name for name in state.done if name != "tdx_install"]
    state.start = start or state.start
    return state


def _default_start(sources: Sources) -> date:
    """`history_start` is three years back by default. A later one shows that the user wants a short history."""
    today = sources.clock.today
    configured = sources.settings.history_start
    if today - configured < timedelta(days=3 * 365 - 3):
        return configured
    return min(configured, date(today.year - YEARS, today.month, min(today.day, 28)))


def awaits_first_fill(sources: Sources) -> bool:
    """Tells whether a fill is under way, or the home is new and has a source of whole days."""
    state = saved_state(sources.store.home)
    if state:
        return not state.has_ended
    bars = sources.feeds(primary())
    if sources.store.home.is_synthetic or bars.why_not or not (feeds := bars.history_feeds):
        return False
    return feeds[0].feed.is_by_day and len(sources.store.catalog.rows_by_day(primary().name)) < _FEW_DAYS
