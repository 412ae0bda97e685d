"""What the command `run` collects, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from stock_assets.collector.files.paths import FileReport
from stock_assets.datasets import collected, dataset_named, primary
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import ONE_DAY
from stock_assets.pipeline.ingest import Ingest
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.pipeline.recheck import recheck
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.writer import Batch
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.results.results import SavedResult
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@dataclass
class Outcome:
    cleaned: list[Batch] = field(default_factory=list)
    analysed: dict[str, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    file_report: FileReport | None = None
    # Reading stored bars again found some rewritten, and stored them as this version.
    rewritten: int | None = None
    impacts: list[SavedResult] = field(default_factory=list)
    # These days were asked for and did not arrive, besides those that `errors` tells of.
    unpublished: list[Verdict] = field(default_factory=list)
    # These say what else was asked for and not done. The summary tells of them in its own words.
    omissions: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        """If there are any, or any unpublished days, the run has failed."""
        return [*self.errors, *self.omissions]

    def add(self, batch: Batch) -> None:
        self.cleaned.append(batch)
        self.unpublished += [verdict for verdict in batch.verdicts if not verdict.is_usable]


@dataclass
class Plan:
    """The days to collect of each dataset, in order, and why each of the others is left out."""

    days: dict[str, list[date]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    # Records are wanted from this day on.
    since: date | None = None
    # Stored bars are read again up to this day.
    recheck_to: date | None = None


def plan_run(sources: Sources, first: date | None, last: date | None, names: Sequence[str] = ()) -> Plan:
    """A dataset that is named is asked for on every day, and the others only on the days that a source can serve."""
    known = {dataset.name: dataset for dataset in collected()}
    unknown = [name for name in names if name not in known]
    if unknown:
        raise StockAssetsError(
            Message("{unknown!r} cannot be collected. These can: {known}.", unknown=unknown[0], known=", ".join(known))
        )
    wanted = {needed for name in names or known for needed in (name, *known[name].inputs)}
    days = chosen_days(sources.clock, first, last)
    plan = Plan(since=first)
    for dataset in sorted((known[name] for name in known if name in wanted), key=collection_order):
        feeds = sources.feeds(dataset)
        name = dataset.name
        if name not in names and feeds.why_not:
            plan.skipped[name] = feeds.why_not
        elif not dataset.is_by_day:
            plan.days[name] = [sources.clock.today]
        elif name in names:
            plan.days[name] = days
        elif servable := _servable(feeds, days, may_look_back=not (first or last)):
            plan.days[name] = servable
        elif days[-1] < feeds.oldest_day:
            plan.skipped[name] = Message("its sources go back only to {oldest_day}", oldest_day=feeds.oldest_day)
        else:
            plan.skipped[name] = Message(
                "it is published at {ready_at:%m-%d %H:%M} Shanghai time", ready_at=feeds.ready_at(days[-1])
            )
    if primary().name in plan.days and not (first or last):
        plan.recheck_to = plan.days[primary().name][0] - ONE_DAY
    return plan


def collection_order(dataset: Dataset) -> tuple[bool, ...]:
    """The list goes first, then the bars, and then what would be lost by waiting."""
    return not dataset.is_security_list, not dataset.is_primary, dataset.history != "snapshot", not dataset.is_by_day


def _servable(feeds: DatasetFeeds, days: list[date], may_look_back: bool) -> list[date]:
    oldest = feeds.oldest_day
    newest = feeds.newest_ready_day()
    # Otherwise a run each evening would never collect what is published overnight.
    is_overnight = feeds.ready_at(newest).date() > newest
    if may_look_back and is_overnight and not feeds.is_collected(newest):
        days = [newest]
    return [day for day in days if oldest <= day <= newest]


def chosen_days(clock: MarketClock, first: date | None, last: date | None) -> list[date]:
    finished = clock.last_finished_day
    if first and last and first > last:
        raise StockAssetsError(Message("--from, {first}, is after --to, {last}.", first=first, last=last))
    first = first or last or finished
    if first > finished:
        raise StockAssetsError(
            Message(
                "{first} is after the last finished trading day, {finished}. A day ends at 15:30 in Shanghai.",
                first=first,
                finished=finished,
            )
        )
    last = min(last or finished, finished)
    days = clock.calendar.days(first, last)
    if not days:
        raise StockAssetsError(Message("The market was closed from {first} to {last}.", first=first, last=last))
    return days


def carry_out(ingest: Ingest, plan: Plan) -> Outcome:
    """One dataset's failure does not stop the others."""
    outcome = Outcome(skipped=plan.skipped)
    bars = primary().name
    if bars in plan.skipped and bars not in ingest.cleaning.settings.skip_datasets:
        outcome.omissions.append(Message("Left out {bars}: {skipped}.", bars=bars, skipped=plan.skipped[bars]))
    failed = set()
    for name, days in plan.days.items():
        ingest.collection.progress.say(Message("Collecting {name}", name=name))
        try:
            outcome.cleaned += ingest.run(dataset_named(name), days, plan.since).cleaned
        except StockAssetsError as error:
            outcome.errors.append(str(error))
            failed.add(name)
    shortfalls = ingest.collection.writer.shortfalls
    outcome.unpublished = [verdict for verdict in shortfalls if verdict.dataset not in failed]
    if plan.recheck_to:
        batch = recheck(ingest.cleaning, plan.recheck_to)
        if batch:
            outcome.rewritten = batch.versions.get(batch.dataset.name)
    return outcome
