"""Is the last finished day usable, and if not, why."""

from dataclasses import dataclass, field
from datetime import date
from statistics import median

from stock_assets.datasets import dataset_named, in_layer
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import describe_days
from stock_assets.orchestrator.health import Agent, agents, freshness, next_run
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.remarks import remarks
from stock_assets.orchestrator.steps.learning import explanations
from stock_assets.orchestrator.steps.staleness import Staleness

CALENDAR_WARNING_DAYS = 30
# A day with under half the rows of the days around it is thin: part of it was never imported.
NEIGHBOURS = 10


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
    # Trading days since its newest that should be there by now. None if nothing is expected of it.
    behind: int | None = None


@dataclass
class Status:
    day: date
    version: int
    # Why the day is not usable. Empty if it is.
    obstacles: list[str]
    datasets: list[DatasetStatus]
    notes: list[str]
    agents: list[Agent]
    next_run: str | None
    # The datasets that are hours overdue.
    late: list[str]

    @property
    def headline(self) -> str:
        verdict = f"is not usable. {'; '.join(self.obstacles)}" if self.obstacles else "is usable"
        return f"The last finished trading day, {self.day}, {verdict}."

    @property
    def exit_code(self) -> int:
        return 1 if self.obstacles else 3 if self.late or any(agent.needs_attention for agent in self.agents) else 0


def status_of(platform: Platform) -> Status:
    catalog, day = platform.store.catalog, platform.last_finished_day
    staleness = Staleness.now(platform)
    found = {d.name: _dataset_status(platform, d, staleness) for d in (*in_layer("clean"), *in_layer("analysis"))}
    shown = [status for status in found.values() if status.rows or status.held or status.stale]
    notes = ["This home holds synthetic data. None of it is real."] if platform.home.is_synthetic else []
    for status in found.values():
        notes += _notes(platform, status)
    fresh = freshness(platform)
    for name, each in fresh.items():
        found[name].behind = len(each.lacking)
    late, obstacles = [name for name, each in fresh.items() if each.is_late], _obstacles(platform, day, found)
    notes += [*explanations(platform), *_calendar_notes(platform)]
    return Status(day, catalog.version(), obstacles, shown, notes, agents(platform), next_run(platform), late)


def _dataset_status(platform: Platform, dataset: Dataset, staleness: Staleness) -> DatasetStatus:
    catalog = platform.store.catalog
    rows, verdicts = catalog.rows_by_day(dataset.name), catalog.verdicts(dataset.name)
    held = [day for day, verdict in verdicts.items() if verdict.state == "held"]
    if not dataset.is_by_day:
        listed = [day for day, verdict in verdicts.items() if verdict.is_usable]
        last = max(listed, default=None)
        still_held = [day for day in held if not last or day > last]
        return DatasetStatus(dataset.name, sum(rows.values()), min(listed, default=None), last, held=still_held)
    days = sorted(rows)
    status = DatasetStatus(
        dataset.name, sum(rows.values()), min(days, default=None), max(days, default=None), held=held
    )
    if dataset.layer == "analysis":
        status.stale = sorted(staleness.days(dataset))
    elif days:
        accounted = {
            *rows,
            *held,
            *(day for day, verdict in verdicts.items() if verdict.state == "empty" and not dataset.whole_market),
        }
        status.missing = [day for day in platform.calendar.days(days[0], days[-1]) if day not in accounted]
        if dataset.history == "snapshot":
            lost = [day for day, verdict in verdicts.items() if verdict.state == "lost" and day > days[0]]
            status.missing, status.lost = [day for day in status.missing if day not in lost], lost
        if dataset.whole_market:
            sizes = [rows[day] for day in days]
            around = (sizes[max(0, n - NEIGHBOURS) : n + NEIGHBOURS + 1] for n in range(len(days)))
            status.thin = [day for day, near in zip(days, around, strict=True) if 2 * rows[day] < median(near)]
    return status


def _obstacles(platform: Platform, day: date, found: dict[str, DatasetStatus]) -> list[str]:
    catalog, bars = platform.store.catalog, found["kline"]
    for name in ("kline", *(dataset.name for dataset in in_layer("analysis"))):
        if reason := platform.store.unreachable_days(catalog.parts(name, day, day)).get(day):
            return [reason.removesuffix(".")]
    if day in bars.held:
        return [f"kline is held: {catalog.verdicts('kline', day, day)[day].reason}"]
    if not catalog.rows_by_day("kline", day, day):
        attempt = catalog.verdicts("raw/kline", day, day).get(day)
        why = attempt.reason if attempt and attempt.reason else "run `stock-assets run`, or import its files"
        return [f"kline is missing: {why}"]
    if day in bars.thin:
        return ["kline has less than half its usual stocks"]
    return [
        f"{name} is not computed: run `stock-assets refresh`" for name, status in found.items() if day in status.stale
    ]


def _notes(platform: Platform, status: DatasetStatus) -> list[str]:
    catalog, name, notes = platform.store.catalog, status.dataset, []
    if status.missing:
        notes.append(f"{name} is missing {describe_days(status.missing, 10)}.")
    for day in status.held[-10:]:
        served = " Its earlier rows are still served." if catalog.rows_by_day(name, day, day) else ""
        notes.append(f"{name} is held on {day}: {catalog.verdicts(name, day, day)[day].reason}.{served}")
    if status.thin:
        notes.append(f"{name} has less than half its usual stocks on {describe_days(status.thin)}.")
    if status.lost:
        notes.append(f"{name} is lost on {describe_days(status.lost)}: its sources keep only the latest day.")
    attempt = catalog.newest_verdict(f"raw/{name}")
    if attempt and attempt.state in ("failed", "missing"):
        outcome = "could not be collected" if attempt.state == "failed" else "has not come"
        notes.append(f"{name} {outcome} for {attempt.day}: {attempt.reason}.")
    notes += remarks(
        name,
        [verdict for verdict in catalog.verdicts(name).values() if verdict.is_usable][
            -1 if not dataset_named(name).is_by_day else 0 :
        ],
    )
    for rule in dataset_named(name).rules if dataset_named(name).layer == "analysis" else ():
        fired = {
            day: rows
            for day, verdict in catalog.verdicts(name).items()
            if (rows := verdict.detail.get("warnings", {}).get(rule.name))
        }
        if fired:
            notes.append(
                f"{name} fails `{rule.name}` in {sum(fired.values()):,} rows, on {describe_days(fired, 2)}. "
                f"Query it for `{rule.when}`."
            )
    if status.stale:
        notes.append(f"{name} is missing or stale on {len(status.stale):,} days. Run `stock-assets refresh`.")
    return notes


def _calendar_notes(platform: Platform) -> list[str]:
    calendar, today = platform.calendar, platform.clock().date()
    if (calendar.known_through - today).days > CALENDAR_WARNING_DAYS:
        return []
    notes = [
        f"Holidays are known through {calendar.known_through}. Later weekdays are provisional trading days, until "
        "bars confirm them or index bars or `calendar.closed` in config.json close them."
    ]
    past = calendar.days(calendar.known_through, today)
    if provisional := [day for day in past if calendar.is_provisional(day)]:
        notes.append(f"Still provisional: {describe_days(provisional)}.")
    if inferred := [day for day in calendar.observed if not calendar.is_open(day) and day not in calendar.configured]:
        notes.append(f"Closed, going by index bars: {describe_days(inferred)}.")
    return notes
