"""What a home needs done, worst first, each with its cause and the command that mends it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from stock_assets.datasets import dataset_named, primary
from stock_assets.market.calendar import PROBABLY_A_HOLIDAY, describe_days
from stock_assets.operations.status import DatasetStatus, Status, warnings_of
from stock_assets.pipeline.sources import Sources
from stock_assets.text.messages import Message

IMPORT = "stock-assets import FOLDER"
REFRESH = "stock-assets refresh"
_FOR_AGENTS = {"storage": "verify --repair", "worker": "worker", "broker": "doctor"}
# Older warnings seldom have a cure, and a study of those days tells of them.
_RECENT_DAYS = 365
# These say what it means when an analysis's rule fires, and name the tables that would settle it.
_RULES = {
    "has_adjustment_data": (
        Message("{0} bars have no adjustment data, on {1}. A dividend or split there would show as a loss."),
        ("corporate_actions",),
    ),
    "actions_agree": (Message("On {0} bars the reference price disagrees with the corporate actions, on {1}."), None),
    "step_explained": (
        Message("On {0} bars the adjustment factor falls with no corporate action behind it, on {1}."),
        None,
    ),
    "bar_within_limits": (
        Message("{0} bars lie outside their price limits, on {1}. Those limits count as unknown."),
        None,
    ),
    "limits_known": (
        Message("The price limits of {0} bars are unknown, on {1}. Listing dates and ST status would settle them."),
        ("name_changes", "st_list", "published_limits"),
    ),
}


@dataclass(frozen=True)
class Task:
    problem: str
    command: str = ""


def _refetch(sources: Sources, name: str, days: Iterable[date]) -> str:
    if sources.feeds(dataset_named(name)).why_not:
        return IMPORT
    days = sorted(days)
    span = f" --from {days[0]} --to {days[-1]}" if days else ""
    return f"stock-assets run{span}" + (f" --dataset {name}" if name != primary().name else "")


def _why_lacking(sources: Sources, name: str, day: date) -> str:
    raw = dataset_named(name).raw.name
    attempt = sources.store.catalog.verdicts(raw, day, day).get(day)
    if attempt and attempt.reason:
        return Message(" The last attempt failed: {reason}.", reason=attempt.reason)
    is_provisional = name == primary().name and sources.clock.calendar.is_provisional(day)
    return (
        Message(" Nothing came on {day}: {probably_a_holiday}.", day=day, probably_a_holiday=PROBABLY_A_HOLIDAY)
        if is_provisional
        else ""
    )


def _of_bars(status: Status, sources: Sources, bars: DatasetStatus | None) -> Iterator[Task]:
    name = primary().name
    calendar = sources.clock.calendar
    if not bars or not (bars.last_day or bars.held):
        yield Task(
            Message(
                "The home has no daily bars yet.{why_lacking}", why_lacking=_why_lacking(sources, name, status.day)
            ),
            "stock-assets setup",
        )
        return
    later = calendar.days(calendar.shift(bars.last_day, 1), status.day) if bars.last_day else []
    later = [day for day in later if day not in bars.held]
    if later:
        problem = Message(
            "Daily bars end on {last_day}, and the last finished day is {day}.", last_day=bars.last_day, day=status.day
        )
        yield Task(problem + _why_lacking(sources, name, later[-1]), _refetch(sources, name, later))
    yield from _of_held(sources, bars)
    if bars.missing:
        problem = Message(
            "Daily bars are missing for {days}, so indicators after that skip them.",
            days=describe_days(bars.missing, 3),
        )
        yield Task(problem + _why_lacking(sources, name, bars.missing[-1]), _refetch(sources, name, bars.missing))
    if bars.thin:
        problem = Message(
            "Daily bars cover less than half the usual stocks on {days}.", days=describe_days(bars.thin, 3)
        )
        yield Task(problem, _refetch(sources, name, bars.thin))


def _of_held(sources: Sources, table_status: DatasetStatus) -> Iterator[Task]:
    if table_status.held:
        dataset = dataset_named(table_status.dataset)
        day = table_status.held[-1]
        reason = sources.store.catalog.verdicts(table_status.dataset, day, day)[day].reason
        command = _refetch(sources, table_status.dataset, table_status.held if dataset.is_by_day else [])
        yield Task(
            Message(
                "{dataset} is held on {days}: {reason}.",
                dataset=table_status.dataset,
                days=describe_days(table_status.held, 3),
                reason=reason,
            ),
            command,
        )


def _of_other_table(status: Status, sources: Sources, table_status: DatasetStatus, told: set[date]) -> Iterator[Task]:
    """The command for a day that lacks its bars collects the other tables too. Gaps in imported files are no fault."""
    name = table_status.dataset
    yield from _of_held(sources, table_status)
    if sources.feeds(dataset_named(name)).why_not:
        return
    if name in status.late and status.day not in told and table_status.last_day:
        problem = Message(
            "{name} is late: it ends on {last_day}.{why_lacking}",
            name=name,
            last_day=table_status.last_day,
            why_lacking=_why_lacking(sources, name, status.day),
        )
        yield Task(problem, _refetch(sources, name, []))
    missing = [day for day in table_status.missing if day not in told]
    if missing:
        yield Task(
            Message("{name} is missing {days}.", name=name, days=describe_days(missing, 3)),
            _refetch(sources, name, missing),
        )


def _of_rules(status: Status, sources: Sources, name: str, explained: set[date]) -> Iterator[Task]:
    """`explained` has the days after a gap in the bars, whose warnings only repeat that gap."""
    warned = warnings_of(sources.store, dataset_named(name))
    stored = {dataset.dataset: dataset.last_day for dataset in status.datasets if dataset.rows}
    since = stored.get(name) or status.day
    recent = {
        day: counts for day, counts in warned.items() if day not in explained and (since - day).days < _RECENT_DAYS
    }
    for rule, (meaning, settled_by) in _RULES.items():
        fired = {day: rows for day, counts in recent.items() if (rows := counts.get(rule))}
        if fired:
            command = f"stock-assets check {name} {rule} --date {max(fired)}"
            if settled_by and stored.keys().isdisjoint(settled_by):
                can_set_up = sources.configured and not sources.store.home.is_synthetic
                command = "stock-assets setup" if can_set_up else IMPORT
            yield Task(meaning.format(f"{sum(fired.values()):,}", describe_days(fired, 2)), command)


def tasks_of(status: Status, sources: Sources) -> list[Task]:
    by_name = {dataset.dataset: dataset for dataset in status.datasets}
    calendar = sources.clock.calendar
    bars = by_name.pop(primary().name, None)
    tasks = []
    for agent in status.agents:
        if agent.needs_attention:
            problem = (
                Message(
                    "The {agent} is {health}. {detail}", agent=agent.agent, health=agent.health, detail=agent.detail
                ).strip(" .")
                + "."
            )
            tasks.append(Task(problem, f"stock-assets {_FOR_AGENTS.get(agent.agent, 'up')}"))
    if not tasks and status.obstacles and "stock-assets verify" in status.obstacles[0]:
        tasks.append(Task(Message("{obstacles}.", obstacles=status.obstacles[0]), "stock-assets verify --repair"))
    tasks += map(Task, status.broken_extensions)
    tasks += _of_bars(status, sources, bars)
    stale = {day for table_status in by_name.values() for day in table_status.stale}
    if stale:
        tasks.append(Task(Message("The analyses are not up to date on {days}.", days=describe_days(stale, 2)), REFRESH))
    gaps = {*bars.missing, *bars.held} if bars else set()
    told = gaps | ({status.day} if not bars or bars.last_day != status.day else set())
    for table_status in by_name.values():
        if dataset_named(table_status.dataset).layer == "clean":
            tasks += _of_other_table(status, sources, table_status, told)
    for table_status in by_name.values():
        if dataset_named(table_status.dataset).layer == "analysis":
            tasks += _of_rules(status, sources, table_status.dataset, {calendar.shift(day, 1) for day in gaps})
    return tasks + [Task(*doubt) for doubt in status.doubts]
