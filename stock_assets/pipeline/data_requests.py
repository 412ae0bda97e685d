"""Requests for the bars that an analysis or a study lacks, and collecting those."""

import json
import time
from dataclasses import dataclass
from datetime import date
from typing import Any

from stock_assets.datasets import primary, security_list
from stock_assets.market.calendar import describe_days
from stock_assets.market.clock import moment_of
from stock_assets.pipeline.catch_up import fill
from stock_assets.pipeline.ingest import Ingest
from stock_assets.pipeline.planning.due import SHORTEST_WAIT
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.writer import Writer
from stock_assets.storage.catalog.journal import Journal
from stock_assets.storage.catalog.messages import AgentMessage
from stock_assets.storage.files import unique_name
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class DataRequest:
    id: str
    days: list[date]
    # This kind of study is run afterwards, with these options.
    study: str | None
    options: dict[str, Any]
    priority: int
    correlation_id: str | None


def request_bars(
    sources: Sources,
    writer: Writer,
    first: date,
    last: date,
    priority: int,
    study: str | None = None,
    options: dict[str, Any] | None = None,
) -> list[date]:
    """Asks for the days that the store lacks, and returns them. Those that were just tried are left to the catch-up."""
    bars = primary()
    gaps = Gaps(sources.feeds(bars))
    tried = writer.store.catalog.verdicts(bars.raw.name, first, last)
    days = [
        day
        for day in gaps.between(first, last)
        if day not in tried
        or (not tried[day].is_usable and moment_of(tried[day].decided_at) < sources.clock.now() - SHORTEST_WAIT)
        if not (day in gaps.attempts and gaps.attempts[day].are_spent)
    ]
    if days:
        row = json.dumps(list(map(str, days))), study, json.dumps(options or {}, default=str), priority
        writer.store.journal.write(
            "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(unique_name(), *row, writer.correlation_id, time.time())],
        )
        writer.send(AgentMessage("DATA_REQUEST", "analyzer", "collector", describe_days(days, 2), bars.name))
    return days


def request_lacking_bars(sources: Sources, writer: Writer, days: list[date], priority: int) -> None:
    """Asks for the bars of those of an analysis's days that have none, unless that has been done."""
    catalog = writer.store.catalog
    bars = primary().name
    held = {day for day, verdict in catalog.verdicts(bars, days[0], days[-1]).items() if verdict.state == "held"}
    lacking = set(days) - catalog.rows_by_day(bars, days[0], days[-1]).keys() - held
    if lacking and not lacking <= {day for request in open_requests(writer.store.journal) for day in request.days}:
        request_bars(sources, writer, min(lacking), max(lacking), priority)


def open_requests(journal: Journal) -> list[DataRequest]:
    return [
        DataRequest(identity, list(map(date.fromisoformat, json.loads(days))), study, json.loads(options), *rest)
        for identity, days, study, options, *rest in journal.rows(
            "SELECT id, days, study, options, priority, correlation_id FROM requests ORDER BY asked_at"
        )
    ]


def close_request(journal: Journal, request: DataRequest) -> None:
    journal.write("DELETE FROM requests WHERE id = ?", [[request.id]])


def serve_request(ingest: Ingest, request: DataRequest) -> None:
    sources = ingest.collection.sources
    if not sources.store.catalog.parts(security_list().name):
        ingest.run(security_list(), [sources.clock.today])
    lacking = Gaps(sources.feeds(primary())).between(request.days[0], request.days[-1])
    try:
        fill(ingest, primary(), [day for day in lacking if day in request.days])
    except StockAssetsError as error:
        ingest.collection.progress.say(Message("The analysis goes on without them. {error}", error=error))
