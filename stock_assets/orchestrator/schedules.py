"""The schedules, which start what goes by the clock. They are on by default, and keep Shanghai's time."""

from collections.abc import Mapping
from datetime import date, time, timedelta
from typing import Any

import dagster as dg

from stock_assets.config.home import Home
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.clock import TIMEZONE, at
from stock_assets.orchestrator.jobs import housekeeping
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.run_history import running_jobs
from stock_assets.orchestrator.tags import PRIORITY_TAG
from stock_assets.pipeline.planning.due import Due, what_is_due
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.pipeline.planning.timetable import MORNING, job_name, runs_on_closed_days, schedule_name
from stock_assets.pipeline.sources import Sources

NOT_A_PARTITION_YET = "the holiday is over, and the day becomes a partition when the definitions are reloaded"
HOUSEKEEPING_TIME = time(2, 30)
# A dataset that no source delivers has its schedule at this time, and is skipped with the reason.
EVENING = time(18, 0)
_ANY_MONDAY = date(2024, 1, 1)
_ON: dict[str, Any] = {"execution_timezone": TIMEZONE, "default_status": dg.DefaultScheduleStatus.RUNNING}


def collection_request(dataset: Dataset, due: Due) -> dg.RunRequest:
    """The bars go first, with whatever would be lost by waiting."""
    priority = 5 if dataset.is_primary or dataset.history == "snapshot" else 2
    partition = str(due.day) if due.day else None
    return dg.RunRequest(
        due.attempt, job_name=job_name(dataset), partition_key=partition, tags={PRIORITY_TAG: str(priority)}
    )


def is_partition(partitions: dg.PartitionsDefinition, due: Due) -> bool:
    return due.day is None or partitions.has_partition_key(str(due.day))


def _cron(moment: time, weekdays: str) -> str:
    return f"{moment.minute} {moment.hour} * * {weekdays}"


def _collection_schedule(
    home: Home, feeds: DatasetFeeds, job: Any, partitions: dg.PartitionsDefinition
) -> dg.ScheduleDefinition:
    dataset = feeds.dataset
    ready = feeds.ready_at(_ANY_MONDAY) if feeds.ranked else at(_ANY_MONDAY, EVENING)
    moment = ready.time()
    days_later = (ready.date() - _ANY_MONDAY).days
    what = "Collects, cleans, stores and analyses the day's bars" if dataset.is_primary else f"Collects {dataset.name}"
    description = f"{what} at {moment:%H:%M}{' on the next morning' if days_later else ''}, when the source has them."
    if dataset.is_security_list:
        moment = MORNING
        days_later = 0
        description = f"Collects the list of stocks at {moment:%H:%M}, with the day's new listings and changed names."
    weekdays = "*" if runs_on_closed_days(dataset) else f"{1 + days_later}-{5 + days_later}"

    @dg.schedule(_cron(moment, weekdays), job=job, name=schedule_name(dataset), description=description, **_ON)
    def collect(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        day = context.scheduled_execution_time.date() - timedelta(days_later)
        opened = open_home(home)
        if not runs_on_closed_days(dataset) and not opened.clock.calendar.is_open(day):
            return dg.SkipReason(f"The market is closed on {day}.")
        if job.name in running_jobs(context.instance):
            return dg.SkipReason("Its job is running already.")
        feeds = opened.sources.feeds(dataset)
        due = (
            Due(None, f"{dataset.name}:{day}") if dataset.is_security_list and not feeds.why_not else what_is_due(feeds)
        )
        if not isinstance(due, Due):
            return dg.SkipReason(f"{dataset.name}: {due}.")
        if not is_partition(partitions, due):
            return dg.SkipReason(f"{dataset.name}: {NOT_A_PARTITION_YET}.")
        return collection_request(dataset, due)

    return collect


def schedules(
    home: Home, sources: Sources, jobs: Mapping[str, Any], partitions: dg.PartitionsDefinition
) -> list[dg.ScheduleDefinition]:
    nightly = dg.ScheduleDefinition(
        "nightly_housekeeping",
        cron_schedule=_cron(HOUSEKEEPING_TIME, "*"),
        job=housekeeping,
        description=f"Checks and mends files, compacts, and lets go of what is old, at {HOUSEKEEPING_TIME:%H:%M}.",
        **_ON,
    )
    return [
        *(
            _collection_schedule(home, sources.feeds(dataset), jobs[dataset.name], partitions)
            for dataset in sources.with_jobs()
        ),
        nightly,
    ]
