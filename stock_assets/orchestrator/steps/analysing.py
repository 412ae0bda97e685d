"""Analysing: from stored tables to derived ones."""

from collections.abc import Sequence
from datetime import date

from stock_assets.analyzer import Inputs, compute
from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator.steps.staleness import stale_days, stale_inputs
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.merge import Change
from stock_assets.storage.records import Verdict


def analyse_days(work: Work, dataset: Dataset, days: Sequence[date]) -> Batch:
    """Computes the days whose inputs are stored and fresh, all from one version. The rest are marked missing."""
    platform = work.platform
    version = platform.store.catalog.version()
    lacking = _lacking(work, dataset, days)
    ready = [day for day in days if day not in lacking]
    draft = work.draft(dataset)
    for span in dataset.by_span(ready):
        window = platform.calendar.days(platform.calendar.shift(span[0], -dataset.lookback), span[-1])
        draft.add(compute(dataset, Inputs(work.reader(window[0], window[-1], version), window, span)))
    rows, detail = draft.rows_by_day, {"revision": dataset.revision}
    verdicts = [Verdict(dataset.name, day, "published" if rows[day] else "empty", "", detail, version) for day in ready]
    verdicts += [
        # Computing again would not help a held day, so it is not left stale.
        Verdict(dataset.name, day, "missing", reason, detail if reason.endswith("held") else {}, version)
        for day, reason in lacking.items()
    ]
    return Batch(dataset, [Change(draft, ready, "replace", read_version=version)], verdicts)


def _lacking(work: Work, dataset: Dataset, days: Sequence[date]) -> dict[date, str]:
    catalog, first, last = work.platform.store.catalog, days[0], days[-1]
    limit = work.platform.settings.gate.max_missing_pct
    stale = stale_inputs(work.platform, dataset, first, last)
    reasons = {day: "an analysis that it reads is stale. Run `stock-assets refresh`" for day in days if day in stale}
    for name in reversed(dataset.inputs):
        stored, verdicts = catalog.rows_by_day(name, first, last), catalog.verdicts(name, first, last)
        for day in days:
            is_held = day in verdicts and verdicts[day].state == "held"
            if day not in stored or (is_held and verdicts[day].outweighs(stored[day], limit)):
                reasons[day] = f"{name} is {'held' if is_held else 'missing'}"
    return reasons


def refresh(work: Work) -> dict[str, int]:
    """Recomputes what is missing or stale. Returns the number of days for each analysis."""
    return {dataset.name: refresh_one(work, dataset) for dataset in in_layer("analysis")}


def refresh_one(work: Work, dataset: Dataset) -> int:
    """Days that wait for another analysis stay as they are."""
    days = set(stale_days(work.platform, dataset)) - stale_inputs(work.platform, dataset, date.min, date.max)
    for span in dataset.by_span(days):
        work.mention(f"Computing {dataset.name} from {span[0]} to {span[-1]}")
        work.commit(analyse_days(work, dataset, span))
    return len(days)
