"""Who is alive, how fresh each dataset is, and what runs next."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from stock_assets.datasets import collected, dataset_named, in_layer
from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import ONE_DAY
from stock_assets.market.clock import DAY_FINISHED, TIMEZONE, at
from stock_assets.orchestrator.broker import waiting_runs
from stock_assets.orchestrator.heartbeat import NO_WORKER, Beat, beats, live_workers
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.processes import is_alive, is_elsewhere
from stock_assets.orchestrator.steps.schedule import next_attempt
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.storage.integrity import in_standby

# So long after its publication time, a day that has not come is late.
LATE_AFTER = timedelta(hours=3)
SILENT_AFTER = timedelta(minutes=5)
_SERVICES = ("daemon", "webserver", "code server", "poller")
_DAMAGED = "SELECT count(*) FROM segments WHERE damage IS NOT NULL AND retired_at IS NULL"
_LAST_MESSAGE = """SELECT CASE WHEN type = 'ERROR' THEN coalesce(dataset || ': ', '') || text END
    FROM messages WHERE sender = ? ORDER BY number DESC LIMIT 1"""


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


def _storage_trouble(platform: Platform) -> str:
    store = platform.store
    try:
        store.require_folder()
    except OSError as error:
        return f"{error}. New commits {'fail' if store.is_shared else 'go to SQLite'}"
    if damaged := store.catalog.value(_DAMAGED):
        return f"{damaged:,} files are damaged. Run `stock-assets verify --repair`"
    return f"{waiting:,} files wait in SQLite for the data folder" if (waiting := in_standby(store)) else ""


def _workers(platform: Platform) -> list[Agent]:
    found = [Agent("worker", "ok", _moment(beat), name) for name, beat in live_workers(platform.store).items()]
    found = found or [Agent("worker", "down", None, NO_WORKER)]
    try:
        waiting_runs(platform)
    except StockAssetsError as error:
        found.append(Agent("broker", "down", None, str(error)))
    return found


def agents(platform: Platform) -> list[Agent]:
    heard, found = beats(platform.store.journal), []

    def is_beating(name: str) -> bool:
        if not (moment := _moment(heard.get(name))) or datetime.now(moment.tzinfo) - moment >= SILENT_AFTER:
            return False
        # Dagster's services keep no connection to the catalog, so from afar their heartbeat is all there is.
        mark = heard[name].process
        return (name in _SERVICES and is_elsewhere(platform.store, mark)) or is_alive(platform.store, mark)

    for name in ("collector", "cleaner", "storage", "analyzer"):
        error = name != "storage" and platform.store.catalog.value(_LAST_MESSAGE, name)
        agent = Agent(
            name,
            "working" if is_beating(name) else "failing" if error else "idle",
            _moment(heard.get(name)),
            error or "",
        )
        if name == "storage" and (trouble := _storage_trouble(platform)):
            agent.health, agent.detail = "degraded", trouble
        found.append(agent)
    if platform.settings.workers.broker_url:
        found += _workers(platform)
    own = heard.get("orchestrator")
    if not is_beating("orchestrator"):
        was_killed = bool(own and own.process)
        return [*found, Agent("orchestrator", "down" if was_killed else "stopped", _moment(own), "`up` is not running")]
    found.append(Agent("orchestrator", "ok", _moment(own)))
    for name in _SERVICES:
        if beat := heard.get(name):
            health: Literal["ok", "degraded", "down"] = (
                "down" if not is_beating(name) else "degraded" if beat.trouble else "ok"
            )
            found.append(Agent(name, health, _moment(beat), beat.trouble or ""))
    return found


@dataclass(frozen=True)
class Freshness:
    newest: date
    # The trading days after that one which should be there by now.
    lacking: list[date]
    is_late: bool


def freshness(platform: Platform) -> dict[str, Freshness]:
    """Of the bars, the analyses and whatever else has been collected here."""
    catalog, calendar, now, found = platform.store.catalog, platform.calendar, platform.clock(), {}
    bars = Supply(platform, dataset_named("kline"))
    for dataset in (*collected(), *in_layer("analysis")):
        supply = bars if dataset.layer == "analysis" else Supply(platform, dataset)
        verdicts = [each for state in ("published", "empty") if (each := catalog.newest_verdict(dataset.name, state))]
        if not verdicts or (supply.why_not and supply.dataset.name != "kline"):
            continue
        newest = max(verdict.day for verdict in verdicts)
        lacking = calendar.days(
            newest + ONE_DAY, platform.last_finished_day if supply.why_not else supply.newest_ready_day()
        )
        ready = lacking and (at(lacking[0], DAY_FINISHED) if supply.why_not else supply.ready_at(lacking[0]))
        found[dataset.name] = Freshness(newest, lacking, isinstance(ready, datetime) and now > ready + LATE_AFTER)
    return found


def next_run(platform: Platform) -> str | None:
    upcoming = []
    for supply in (Supply(platform, dataset) for dataset in collected()):
        if not supply.why_not and not platform.home.is_synthetic:
            upcoming.append((next_attempt(supply), supply.dataset.name != "kline", supply.dataset.name))
    if not upcoming:
        return None
    moment, _, name = min(upcoming)
    return f"{name} at {moment:%Y-%m-%d %H:%M}"
