"""The whole pipeline over many days or files at once, without Dagster's bookkeeping for each day."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from stock_assets.collector.files.intake import Intake
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.analysing import refresh
from stock_assets.orchestrator.steps.cleaning import clean_stored
from stock_assets.orchestrator.steps.collecting import collect_days, collectable
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.records import Verdict


@dataclass
class Outcome:
    cleaned: list[Batch] = field(default_factory=list)
    analysed: dict[str, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    intake: Intake | None = None

    @property
    def unpublished(self) -> list[Verdict]:
        return [verdict for batch in self.cleaned for verdict in batch.verdicts if not verdict.is_usable]


def chosen_datasets(names: Sequence[str]) -> list[Dataset]:
    """The datasets named, after those that they need. No names means all that can be collected."""
    known = {dataset.name: dataset for dataset in collectable()}
    if unknown := [name for name in names if name not in known]:
        raise StockAssetsError(f"{unknown[0]!r} cannot be collected. These can: {', '.join(known)}.")
    wanted = {needed for name in names or known for needed in (name, *known[name].inputs)}
    return [dataset for name, dataset in known.items() if name in wanted]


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


def run_days(work: Work, datasets: Sequence[Dataset], days: Sequence[date]) -> Outcome:
    """One dataset's failure does not stop the others."""
    outcome = Outcome()
    for dataset in datasets:
        own_days = list(days) if dataset.day_column else [work.platform.clock().date()]
        work.say(f"Collecting {dataset.name}")
        try:
            work.commit(collect_days(work, dataset, own_days))
        except StockAssetsError as error:
            outcome.errors.append(str(error))
            continue
        version = work.platform.store.catalog.version()
        for span in dataset.by_span(own_days):
            outcome.cleaned.append(work.commit(clean_stored(work, dataset, span, version)))
    outcome.analysed = refresh(work)
    return outcome
