"""Who is alive, how fresh each dataset is, and what runs next."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from stock_assets.config.settings import WorkerSettings
from stock_assets.datasets import collected, of_market, primary
from stock_assets.market.calendar import ONE_DAY, Calendar
from stock_assets.market.clock import DAY_FINISHED, TIMEZONE, at
from stock_assets.pipeline.planning.due import next_attempt
from stock_assets.pipeline.planning.timetable import RETRY_SENSOR, next_tick, schedule_name, turned_off
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.workers.broker import waiting_runs
from stock_assets.pipeline.workers.heartbeat import NO_WORKER, Beat, beats, live_workers
from stock_assets.pipeline.workers.processes import is_alive, is_elsewhere
from stock_assets.storage.maintenance.integrity import in_standby
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# A day is late if it has still not arrived this long after its publication time.
LATE_AFTER = timedelta(hours=3)
SILENT_AFTER = timedelta(minutes=5)
_SERVICES = ("daemon", "webserver", Message("code server"), "poller")
_DAMAGED = "SELECT count(*) FROM segments WHERE damage IS NOT NULL AND retired_at IS NULL"
_LAST_MESSAGE = """SELECT type, coalesce(dataset || ': ', '') || text, correlation_id
    FROM messages WHERE sender = ? ORDER BY number DESC LIMIT 1"""
_UNPUBLISHED_DAYS = "SELECT day FROM verdicts WHERE correlation_id = ? AND state NOT IN ('published', 'empty')"


@dataclass
class Agent:
    agent: str
    health: Literal["ok", "working", "idle", "failing", "degraded", "down", "stopped"]
    last_heartbeat: datetime | None
    detail: str = ""

    @property
    def needs_attention(self) -> bool:
        return self.health in ("degraded", "down")


def _moment(beat: Beat | None) -> datetime | None:
    return datetime.fromtimestamp(int(beat.at), ZoneInfo(TIMEZONE)) if beat else None


def _storage_trouble(store: Store) -> str:
    try:
        store.require_folder()
    except OSError as error:
        return Message(
            "{error}. New commits {outcome}",
            error=error,
            outcome=Message("fail") if store.is_shared else Message("go to SQLite"),
        )
    damaged = store.catalog.value(_DAMAGED)
    if damaged:
        return Message("{damaged:,} files are damaged. Run `stock-assets verify --repair`", damaged=damaged)
    waiting = in_standby(store)
    return Message("{waiting:,} files wait in SQLite for the data folder", waiting=waiting) if waiting else ""


def _workers(store: Store, workers: WorkerSettings) -> list[Agent]:
    worker_agents = [Agent("worker", "ok", _moment(beat), name) for name, beat in live_workers(store).items()]
    worker_agents = worker_agents or [Agent("worker", "down", None, NO_WORKER)]
    try:
        waiting_runs(store.home, workers)
    except StockAssetsError as error:
        worker_agents.append(Agent("broker", "down", None, str(error)))
    return worker_agents


def _last_error(store: Store, agent: str, calendar: Calendar) -> str | None:
    """Returns the agent's last message if it is an error, unless it was about days that are now known as holidays."""
    with store.catalog.reading() as connection:
        kind, text, run = connection.execute(_LAST_MESSAGE, [agent]).fetchone() or (None, None, None)
        if kind != "ERROR":
            return None
        days = [date.fromisoformat(day) for (day,) in connection.execute(_UNPUBLISHED_DAYS, [run])]
    return None if days and not any(map(calendar.is_open, days)) else text


def agents(store: Store, workers: WorkerSettings, calendar: Calendar) -> list[Agent]:
    heard = beats(store.journal)
    running = []

    def is_beating(name: str) -> bool:
        moment = _moment(heard.get(name))
        if not moment or datetime.now(moment.tzinfo) - moment >= SILENT_AFTER:
            return False
        # Dagster's services keep no connection to the catalog, so another machine sees only their heartbeat.
        mark = heard[name].process
        return (name in _SERVICES and is_elsewhere(store, mark)) or is_alive(store, mark)

    for name in ("collector", "cleaner", "storage", "analyzer"):
        error = None if name == "storage" else _last_error(store, name, calendar)
        agent = Agent(name, "idle", _moment(heard.get(name)), error or "")
        if is_beating(name):
            agent.health = "working"
        elif error:
            agent.health = "failing"
        if name == "storage":
            trouble = _storage_trouble(store)
            if trouble:
                agent.health = "degraded"
                agent.detail = trouble
        running.append(agent)
    if workers.broker_url:
        running += _workers(store, workers)
    last_beat = heard.get("orchestrator")
    if not is_beating("orchestrator"):
        was_killed = bool(last_beat and last_beat.process)
        return [
            *running,
            Agent(
                "orchestrator", "down" if was_killed else "stopped", _moment(last_beat), Message("`up` is not running")
            ),
        ]
    running.append(Agent("orchestrator", "ok", _moment(last_beat)))
    for name in _SERVICES:
        beat = heard.get(name)
        if beat:
            service = Agent(name, "ok", _moment(beat), beat.trouble or "")
            if not is_beating(name):
                service.health = "down"
            elif beat.trouble:
                service.health = "degraded"
            running.append(service)
    return running


@dataclass(frozen=True)
class Freshness:
    newest: date
    # These later trading days should be there by now.
    lacking: list[date]
    is_late: bool


def freshness(sources: Sources) -> dict[str, Freshness]:
    """Returns the freshness of the bars, the analyses, and any other dataset that has been collected in this home."""
    catalog = sources.store.catalog
    calendar = sources.clock.calendar
    now = sources.clock.now()
    by_dataset = {}
    bars = sources.feeds(primary())
    for dataset in (*collected(), *of_market("analysis")):
        feeds = bars if dataset.layer == "analysis" else sources.feeds(dataset)
        verdicts = [
            newest_of_state
            for state in ("published", "empty")
            if (newest_of_state := catalog.newest_verdict(dataset.name, state))
        ]
        if not verdicts or (feeds.why_not and not feeds.dataset.is_primary):
            continue
        newest = max(verdict.day for verdict in verdicts)
        lacking = calendar.days(
            newest + ONE_DAY, sources.clock.last_finished_day if feeds.why_not else feeds.newest_ready_day()
        )
        is_late = False
        if lacking:
            ready = at(lacking[0], DAY_FINISHED) if feeds.why_not else feeds.ready_at(lacking[0])
            is_late = now > ready + LATE_AFTER
        by_dataset[dataset.name] = Freshness(newest, lacking, is_late)
    return by_dataset


def next_run(sources: Sources) -> str | None:
    """Says which dataset is collected next and when, or returns None if nothing is scheduled.

    A dataset whose schedule is off is not collected. While the retry sensor is off, nothing is tried between ticks.
    """
    off = turned_off(sources.store.home)
    upcoming = []
    for dataset in collected():
        feeds = sources.feeds(dataset)
        if not feeds.why_not and schedule_name(dataset) not in off:
            moment = next_tick(feeds) if RETRY_SENSOR in off else next_attempt(feeds)
            upcoming.append((moment, not dataset.is_primary, dataset.name))
    if not upcoming:
        return None
    moment, _, name = min(upcoming)
    return Message("{name} at {moment:%Y-%m-%d %H:%M}", name=name, moment=moment)
