"""The whole pipeline over many days at once, without Dagster's bookkeeping for each day."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from stock_assets.collector.files.intake import Intake
from stock_assets.datasets import collected, dataset_named
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import ONE_DAY
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.analysing import refresh
from stock_assets.orchestrator.steps.cleaning import clean_stored
from stock_assets.orchestrator.steps.collecting import collect_days
from stock_assets.orchestrator.steps.rechecking import recheck
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.records import Verdict
from stock_assets.storage.results import Saved


@dataclass
class Outcome:
    cleaned: list[Batch] = field(default_factory=list)
    analysed: dict[str, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    intake: Intake | None = None
    impacts: list[Saved] = field(default_factory=list)

    @property
    def unpublished(self) -> list[Verdict]:
        return [verdict for batch in self.cleaned for verdict in batch.verdicts if not verdict.is_usable]


@dataclass
class Plan:
    """The days to collect of each dataset, in order, and why each of the others is left out."""

    days: dict[str, list[date]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    # How far back records are wanted.
    since: date | None = None
    # The last of the stored days whose bars are read again.
    recheck_to: date | None = None


def plan_run(platform: Platform, first: date | None, last: date | None, names: Sequence[str] = ()) -> Plan:
    """A dataset that is named gets a verdict on every day. The others get only the days that a source can serve."""
    known = {dataset.name: dataset for dataset in collected()}
    if unknown := [name for name in names if name not in known]:
        raise StockAssetsError(f"{unknown[0]!r} cannot be collected. These can: {', '.join(known)}.")
    wanted = {needed for name in names or known for needed in (name, *known[name].inputs)}
    days, plan = chosen_days(platform, first, last), Plan(since=first)
    for dataset in sorted((known[name] for name in known if name in wanted), key=haste):
        supply, name = Supply(platform, dataset), dataset.name
        if name not in names and supply.why_not:
            plan.skipped[name] = supply.why_not
        elif not dataset.is_by_day:
            plan.days[name] = [platform.clock().date()]
        elif name in names:
            plan.days[name] = days
        elif servable := _servable(supply, days, may_look_back=not (first or last)):
            plan.days[name] = servable
        elif days[-1] < supply.oldest_day:
            plan.skipped[name] = f"its sources go back only to {supply.oldest_day}"
        else:
            plan.skipped[name] = f"it is published at {supply.ready_at(days[-1]):%m-%d %H:%M} Shanghai time"
    if "kline" in plan.days and not (first or last):
        plan.recheck_to = plan.days["kline"][0] - ONE_DAY
    return plan


def haste(dataset: Dataset) -> tuple[bool, ...]:
    """The list, the bars, and then what would be lost by waiting."""
    return dataset.name != "stock_list", dataset.name != "kline", dataset.history != "snapshot", not dataset.is_by_day


def _servable(supply: Supply, days: list[date], may_look_back: bool) -> list[date]:
    oldest, newest = supply.oldest_day, supply.newest_ready_day()
    # Otherwise a run each evening would never collect what is published overnight.
    is_overnight = supply.ready_at(newest).date() > newest
    if may_look_back and is_overnight and not supply.is_collected(newest):
        days = [newest]
    return [day for day in days if oldest <= day <= newest]


def chosen_days(platform: Platform, first: date | None, last: date | None) -> list[date]:
    finished = platform.last_finished_day
    if first and last and first > last:
        raise StockAssetsError(f"--from, {first}, is after --to, {last}.")
    first = first or last or finished
    if first > finished:
        raise StockAssetsError(
            f"{first} is after the last finished trading day, {finished}. A day ends at 15:30 in Shanghai."
        )
    last = min(last or finished, finished)
    if not (days := platform.calendar.days(first, last)):
        raise StockAssetsError(f"The market was closed from {first} to {last}.")
    return days


def run_days(work: Work, plan: Plan) -> Outcome:
    """One dataset's failure does not stop the others."""
    outcome = Outcome(skipped=plan.skipped)
    for name, own_days in plan.days.items():
        dataset = dataset_named(name)
        work.say(f"Collecting {name}")
        try:
            work.commit(collect_days(work, dataset, own_days, plan.since))
        except StockAssetsError as error:
            outcome.errors.append(str(error))
            continue
        # An index's history may just have shown that one of the days was a holiday.
        own_days = [day for day in own_days if not dataset.is_by_day or work.platform.calendar.is_open(day)]
        version = work.platform.store.catalog.version()
        for span in dataset.by_span(own_days):
            outcome.cleaned.append(work.commit(clean_stored(work, dataset, span, version)))
    rewritten = plan.recheck_to and recheck(work, plan.recheck_to)
    outcome.analysed = refresh(work)
    if rewritten and "kline" in rewritten.versions:
        from stock_assets.orchestrator.steps.impact import TooLarge, impact

        with suppress(TooLarge):
            outcome.impacts.append(impact(work, rewritten.versions["kline"]))
    return outcome
