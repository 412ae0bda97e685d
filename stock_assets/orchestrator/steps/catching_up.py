"""Collecting the days that were missed, and those that an analysis asks for."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

from stock_assets.datasets import dataset_named
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import describe_days
from stock_assets.market.clock import moment_of
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.analysing import refresh
from stock_assets.orchestrator.steps.attempts import forget_attempts, note_attempts
from stock_assets.orchestrator.steps.cleaning import clean_stored
from stock_assets.orchestrator.steps.collecting import collect_days
from stock_assets.orchestrator.steps.gaps import Gaps
from stock_assets.orchestrator.steps.schedule import SHORTEST_WAIT
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.files import unique_name
from stock_assets.storage.messages import Message


def stretches(platform: Platform, dataset: Dataset, days: Sequence[date]) -> list[list[date]]:
    """Neighbours in one file. Cleaning takes all that lies between its first day and its last."""
    places = {day: place for place, day in enumerate(platform.calendar.days(min(days), max(days)))} if days else {}
    runs = groupby(enumerate(sorted(day for day in days if day in places)), lambda pair: places[pair[1]] - pair[0])
    return [span for _, run in runs for span in dataset.by_span(day for _, day in run)]


def fill(work: Work, dataset: Dataset, days: Sequence[date], is_retry: bool = False) -> None:
    """What an earlier run collected and did not get to clean is not fetched again."""
    platform, catalog = work.platform, work.platform.store.catalog
    if not days:
        return
    note_attempts(platform, dataset.name, () if is_retry else days)
    raw, clean = (catalog.verdicts(name, days[0], days[-1]) for name in (dataset.raw.name, dataset.name))
    stored = catalog.rows_by_day(dataset.raw.name, days[0], days[-1]).keys() - catalog.damaged_days(dataset.raw.name)

    def awaits_cleaning(day: date) -> bool:
        is_delivered = day in stored and day in raw and raw[day].is_usable and "coverage" in raw[day].detail
        return is_delivered and (day not in clean or raw[day].sequence > clean[day].sequence)

    if wanted := [day for day in days if not awaits_cleaning(day)]:
        work.say(f"Collecting {dataset.name} for {describe_days(wanted, 2)}")
        work.commit(collect_days(work, dataset, wanted))
    for span in stretches(platform, dataset, days):
        work.commit(clean_stored(work, dataset, span, catalog.version()))
    forget_attempts(platform, dataset.name, set(days) - set(Gaps(Supply(platform, dataset)).between(days[0], days[-1])))


@dataclass(frozen=True)
class Request:
    id: str
    days: list[date]
    # The kind of study to run afterwards, if any, with its options.
    study: str | None
    options: dict[str, Any]
    priority: int
    correlation_id: str | None


def request_bars(
    work: Work, first: date, last: date, priority: int, study: str | None = None, options: dict[str, Any] | None = None
) -> list[date]:
    """Asks for the days that the store lacks, and returns them. Those that were just tried are left to the catch-up."""
    platform = work.platform
    gaps = Gaps(Supply(platform, dataset_named("kline")))
    tried = platform.store.catalog.verdicts("raw/kline", first, last)
    days = [
        day
        for day in gaps.between(first, last)
        if day not in tried
        or (not tried[day].is_usable and moment_of(tried[day].decided_at) < platform.clock() - SHORTEST_WAIT)
        if not (day in gaps.attempts and gaps.attempts[day].are_spent)
    ]
    if days:
        row = json.dumps(list(map(str, days))), study, json.dumps(options or {}, default=str), priority
        platform.store.journal.write(
            "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(unique_name(), *row, work.correlation_id, time.time())],
        )
        work.send(Message("DATA_REQUEST", "analyzer", "collector", describe_days(days, 2), "kline"))
    return days


def open_requests(platform: Platform) -> list[Request]:
    return [
        Request(identity, list(map(date.fromisoformat, json.loads(days))), study, json.loads(options), *rest)
        for identity, days, study, options, *rest in platform.store.journal.rows(
            "SELECT id, days, study, options, priority, correlation_id FROM requests ORDER BY asked_at"
        )
    ]


def close_request(platform: Platform, request: Request) -> None:
    platform.store.journal.write("DELETE FROM requests WHERE id = ?", [[request.id]])


def serve_request(work: Work, request: Request) -> None:
    bars, listing = dataset_named("kline"), dataset_named("stock_list")
    catalog, today = work.platform.store.catalog, work.platform.clock().date()
    if not catalog.parts(listing.name):
        work.commit(collect_days(work, listing, [today]))
        work.commit(clean_stored(work, listing, [today], catalog.version()))
    lacking = Gaps(Supply(work.platform, bars)).between(request.days[0], request.days[-1])
    try:
        fill(work, bars, [day for day in lacking if day in request.days])
    except StockAssetsError as error:
        work.say(f"The analysis goes on without them. {error}")
    refresh(work)
