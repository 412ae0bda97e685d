"""Whether the last finished day is usable, and if not, why."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from stock_assets.config.settings import GateSettings
from stock_assets.datasets import collected, dataset_named, of_market, primary
from stock_assets.datasets.declaration import Dataset
from stock_assets.extensions.registry import broken_extensions
from stock_assets.market.calendar import PROBABLY_A_HOLIDAY, Calendar, describe_days
from stock_assets.operations.health import Agent, agents, freshness, next_run
from stock_assets.pipeline.coverage_notes import broken_rules, remarks_with_commands, thin_days
from stock_assets.pipeline.disputed_rows import dispute_notes
from stock_assets.pipeline.experience import explanations
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.pipeline.planning.stored_days import stored_among, verdicts_on
from stock_assets.pipeline.planning.timetable import turned_off
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.vendor_doubts import factor_differences
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import USABLE
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.reading.snapshot import user_errors
from stock_assets.storage.results.result_files import results_size
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, counted, joined

CALENDAR_WARNING_DAYS = 30
LARGE_RESULTS_BYTES = 500_000_000


@dataclass
class DatasetStatus:
    dataset: str
    rows: int
    first_day: date | None
    last_day: date | None
    missing: list[date] = field(default_factory=list)
    held: list[date] = field(default_factory=list)
    lost: list[date] = field(default_factory=list)
    thin: list[date] = field(default_factory=list)
    stale: list[date] = field(default_factory=list)
    # This counts the later trading days that should be there by now. It is None if the dataset is not tracked.
    behind: int | None = None
    # This says why its stale days could not be found, as when the data folder is out of reach.
    why_unjudged: str | None = None


@dataclass
class Status:
    day: date
    version: int
    # These say why the day is not usable. There are none if it is.
    obstacles: list[str]
    datasets: list[DatasetStatus]
    notes: list[str]
    agents: list[Agent]
    next_run: str | None
    # These datasets are hours overdue.
    late: list[str]
    # These are the notes that need something done and that the fields above do not show, each with any command for it.
    doubts: list[tuple[str, str]]
    # Each of these says why an extension is left out.
    broken_extensions: list[str]

    @property
    def headline(self) -> str:
        verdict = (
            Message("is not usable. {obstacles}", obstacles=joined("; ", self.obstacles))
            if self.obstacles
            else Message("is usable")
        )
        return Message("The last finished trading day, {day}, {verdict}.", day=self.day, verdict=verdict)

    @property
    def exit_code(self) -> int:
        if self.obstacles:
            return 1
        return 3 if self.late or self.broken_extensions or any(agent.needs_attention for agent in self.agents) else 0


def status_of(sources: Sources) -> Status:
    store = sources.store
    clock = sources.clock
    catalog = store.catalog
    day = clock.last_finished_day
    staleness = Staleness(store, sources.settings, clock, catalog.version())
    statuses = {d.name: _dataset_status(d, staleness) for d in (*of_market("clean"), *of_market("analysis"))}
    shown = [status for status in statuses.values() if status.rows or status.held or status.stale]
    notes: list[str] = (
        [Message("This home holds synthetic data. None of it is real.")] if store.home.is_synthetic else []
    )
    for status in statuses.values():
        notes += _notes(store, clock.calendar, status)
    with store.connect() as duck:
        disputes = [note for dataset in of_market("clean") for note in dispute_notes(Reader(store, duck), dataset)]
        disputes += factor_differences(Reader(store, duck), day - timedelta(days=30), day)
    notes += disputes
    doubts = [(text, "") for text in disputes]
    for name in statuses:
        doubts += [(text, command) for text, command in _judged(store, dataset_named(name))["remarks"] if command]
    size = results_size(store)
    if size > LARGE_RESULTS_BYTES:
        notes.append(
            Message(
                "Saved results take {size:,.0f} MB. `stock-assets results` lists and deletes them, and "
                "`retention.result_days` in config.json deletes the old ones each night.",
                size=size / 1000000.0,
            )
        )
        doubts.append((notes[-1], ""))
    fresh = freshness(sources)
    for name, state in fresh.items():
        statuses[name].behind = len(state.lacking)
    late = [name for name, state in fresh.items() if state.is_late]
    obstacles = _obstacles(store, sources.settings.gate, day, statuses)
    unreadable = [status.why_unjudged for status in statuses.values() if status.why_unjudged][:1]
    obstacles += unreadable
    doubts += [(text, "") for text in unreadable]
    blocks = list(filter(None, (Gaps(sources.feeds(dataset)).describe_block() for dataset in collected())))
    of_calendar = _calendar_notes(clock.calendar, clock.today)
    notes += [*blocks, *explanations(sources), *of_calendar]
    doubts += [(text, "") for text in blocks] + [(text, "pip install --upgrade holidays") for text in of_calendar[:1]]
    off = turned_off(store.home)
    if off:
        notes.append(
            Message(
                "These are turned off under Automation in the UI, and start no runs: {off}.", off=", ".join(sorted(off))
            )
        )
        doubts.append((notes[-1], ""))
    health = agents(store, sources.settings.workers, clock.calendar)
    broken = [extension.notice for extension in broken_extensions()]
    return Status(day, catalog.version(), obstacles, shown, notes, health, next_run(sources), late, doubts, broken)


def _dataset_status(dataset: Dataset, staleness: Staleness) -> DatasetStatus:
    catalog = staleness.store.catalog
    rows = catalog.rows_by_day(dataset.name)
    states = catalog.states(dataset.name)
    calendar = staleness.clock.calendar
    if dataset.is_by_day:
        states = {day: state for day, state in states.items() if calendar.is_open(day)}
    held = [day for day, state in states.items() if state == "held"]
    if not dataset.is_by_day:
        listed = [day for day, state in states.items() if state in USABLE]
        last = max(listed, default=None)
        still_held = [day for day in held if not last or day > last]
        return DatasetStatus(dataset.name, sum(rows.values()), min(listed, default=None), last, held=still_held)
    days = sorted(rows)
    status = DatasetStatus(
        dataset.name, sum(rows.values()), min(days, default=None), max(days, default=None), held=held
    )
    if dataset.layer == "analysis":
        try:
            with user_errors(staleness.store):
                status.stale = sorted(staleness.days(dataset))
        except StockAssetsError as error:
            status.why_unjudged = error.args[0]
    elif days:
        accounted = {
            *rows,
            *held,
            *(day for day, state in states.items() if state == "empty" and not dataset.whole_market),
        }
        asked_for = [day for day, state in states.items() if state in ("missing", "failed")]
        earlier = [day for day in asked_for if staleness.settings.history_start <= day < days[0]]
        status.missing = earlier + [day for day in calendar.days(days[0], days[-1]) if day not in accounted]
        if dataset.history == "snapshot":
            lost = [day for day, state in states.items() if state == "lost" and day > days[0]]
            status.missing = [day for day in status.missing if day not in lost]
            status.lost = lost
        if dataset.whole_market:
            status.thin = thin_days(rows)
    return status


def _obstacles(store: Store, gate: GateSettings, day: date, statuses: dict[str, DatasetStatus]) -> list[str]:
    catalog = store.catalog
    bars = primary()
    for name in (bars.name, *(dataset.name for dataset in of_market("analysis"))):
        reason = store.unreachable_days(catalog.parts(name, day, day)).get(day)
        if reason:
            return [reason.removesuffix(".")]
    if day in statuses[bars.name].held and not stored_among(catalog, bars, verdicts_on(catalog, bars, [day]), gate):
        return [
            Message(
                "{bars} is held: {reason}", bars=bars.name, reason=catalog.verdicts(bars.name, day, day)[day].reason
            )
        ]
    if not catalog.rows_by_day(bars.name, day, day):
        attempt = catalog.verdicts(bars.raw.name, day, day).get(day)
        why = attempt.reason if attempt and attempt.reason else Message("run `stock-assets run`, or import its files")
        return [Message("{bars} is missing: {why}", bars=bars.name, why=why)]
    if day in statuses[bars.name].thin:
        return [Message("{bars} has less than half its usual stocks", bars=bars.name)]
    # An extension's table does not decide whether the day is usable.
    stale = [
        name for name, status in statuses.items() if day in status.stale and not dataset_named(name).is_users_asset
    ]
    return [Message("{name} is not computed: run `stock-assets refresh`", name=name) for name in stale]


def _closed_with_rows(catalog: Catalog, calendar: Calendar, name: str) -> list[date]:
    days = catalog.rows_by_day(name) if dataset_named(name).is_by_day else ()
    return [day for day in days if not calendar.may_trade(day)]


def _judged(store: Store, dataset: Dataset) -> dict[str, Any]:
    """Returns what a dataset's verdicts say in their details, which take long to read for a long history."""
    catalog = store.catalog
    name = dataset.name

    def judged() -> dict[str, Any]:
        usable = [verdict for verdict in catalog.verdicts(name).values() if verdict.is_usable]
        return {
            "remarks": remarks_with_commands(name, usable if dataset.is_by_day else usable[-1:]),
            "warnings": {str(verdict.day): verdict.detail.warnings for verdict in usable if verdict.detail.warnings},
        }

    if not catalog.newest_verdict(name):
        return judged()
    digest = catalog.verdicts_stamp(name)
    return dict(store.cache.value(("verdicts", name), judged, digest, lambda: catalog.verdicts_stamp(name) == digest))


def warnings_of(store: Store, analysis: Dataset) -> dict[date, dict[str, int]]:
    """Counts the rows on which an analysis's rules fired, by day and rule."""
    warned = _judged(store, analysis)["warnings"] if analysis.rules else {}
    return {date.fromisoformat(day): counts for day, counts in warned.items()}


def _notes(store: Store, calendar: Calendar, status: DatasetStatus) -> list[str]:
    catalog = store.catalog
    name = status.dataset
    notes: list[str] = []
    if status.missing:
        notes.append(Message("{name} is missing {days}.", name=name, days=describe_days(status.missing, 10)))
    if name == primary().name:
        unknown = list(filter(calendar.is_provisional, status.missing))
        if unknown:
            notes.append(
                Message(
                    "Nothing came on {days}: {probably_a_holiday}.",
                    days=describe_days(unknown),
                    probably_a_holiday=PROBABLY_A_HOLIDAY,
                )
            )
    for day in status.held[-10:]:
        served = Message(" Its earlier rows are still served.") if catalog.rows_by_day(name, day, day) else ""
        notes.append(
            Message(
                "{name} is held on {day}: {reason}.{served}",
                name=name,
                day=day,
                reason=catalog.verdicts(name, day, day)[day].reason,
                served=served,
            )
        )
    if dataset_named(name).layer == "clean":
        closed = _closed_with_rows(catalog, calendar, name)
        if closed:
            notes.append(
                Message(
                    "{name} has rows on {days}, when the market was closed. The analyses leave them out, and "
                    "`stock-assets refresh` moves them to the quarantine if their raw rows are still kept.",
                    name=name,
                    days=describe_days(closed),
                )
            )
    if status.thin:
        notes.append(
            Message("{name} has less than half its usual stocks on {days}.", name=name, days=describe_days(status.thin))
        )
    if status.lost:
        notes.append(
            Message(
                "{name} is lost on {days}: its sources keep only the latest day.",
                name=name,
                days=describe_days(status.lost),
            )
        )
    dataset = dataset_named(name)
    attempt = catalog.newest_verdict(dataset.raw.name)
    if attempt and attempt.state in ("failed", "missing") and (calendar.is_open(attempt.day) or not dataset.is_by_day):
        outcome = Message("could not be collected") if attempt.state == "failed" else Message("has not come")
        notes.append(
            Message(
                "{name} {outcome} for {day}: {reason}.",
                name=name,
                outcome=outcome,
                day=attempt.day,
                reason=attempt.reason,
            )
        )
    notes += [text for text, _ in _judged(store, dataset)["remarks"]]
    if dataset.layer == "analysis":
        notes += broken_rules(name, dataset.rules, warnings_of(store, dataset))
    if status.stale:
        notes.append(
            Message(
                "{name} is missing or stale on {days}. Run `stock-assets refresh`.",
                name=name,
                days=counted("{count:,} day", "{count:,} days", len(status.stale)),
            )
        )
    return notes


def _calendar_notes(calendar: Calendar, today: date) -> list[str]:
    if (calendar.known_through - today).days > CALENDAR_WARNING_DAYS:
        return []
    notes: list[str] = [
        Message(
            "Holidays are known through {known_through}. Later weekdays are provisional trading days, until bars "
            "confirm them or index bars or `calendar.closed` in config.json close them.",
            known_through=calendar.known_through,
        )
    ]
    past = calendar.days(calendar.known_through, today)
    provisional = [day for day in past if calendar.is_provisional(day)]
    if provisional:
        notes.append(Message("Still provisional: {days}.", days=describe_days(provisional)))
    inferred = [day for day in calendar.observed if not calendar.is_open(day) and day not in calendar.configured]
    if inferred:
        notes.append(Message("Closed, going by index bars: {days}.", days=describe_days(inferred)))
    return notes
