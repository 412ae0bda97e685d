"""The job and the schedule that collect each dataset, and which of them the user has turned off in the UI."""

from collections.abc import Collection
from datetime import datetime, time

from stock_assets.config.home import Home
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import ONE_DAY
from stock_assets.market.clock import at
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.storage.files import replacing

DAILY_JOB = "daily"
RETRY_SENSOR = "daily_after_close"
# By then the exchanges have the day's new listings and changed names.
MORNING = time(9, 10)


def job_name(dataset: Dataset) -> str:
    return DAILY_JOB if dataset.is_primary else f"{DAILY_JOB}_{dataset.name}"


def schedule_name(dataset: Dataset) -> str:
    if dataset.is_security_list:
        return "morning_lists"
    return "after_close" if dataset.is_primary else f"{dataset.name}_when_published"


def next_tick(feeds: DatasetFeeds) -> datetime:
    """Returns when the dataset's schedule next starts its job."""
    now = feeds.clock.now()
    calendar = feeds.clock.calendar
    day = now.date() - ONE_DAY
    while True:
        moment = at(day, MORNING) if feeds.dataset.is_security_list else feeds.ready_at(day)
        if moment > now and (calendar.is_open(day) or runs_on_closed_days(feeds.dataset)):
            return moment
        day += ONE_DAY


def runs_on_closed_days(dataset: Dataset) -> bool:
    """Reports and corporate actions are published on any day."""
    return not dataset.is_by_day and not dataset.is_security_list


def turned_off(home: Home) -> set[str]:
    """Returns the names of the stopped schedules and sensors. `up` notes them, so that `status` needs no Dagster."""
    path = home.dagster / "turned_off.txt"
    return set(path.read_text(encoding="utf-8").split()) if path.exists() else set()


def note_turned_off(home: Home, names: Collection[str]) -> None:
    if set(names) != turned_off(home):
        with replacing(home.dagster / "turned_off.txt") as temporary:
            temporary.write_text("\n".join(sorted(names)), encoding="utf-8")
