"""Analysing: from stored tables to derived ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa

from stock_assets.analyzer import Inputs, compute
from stock_assets.cleaner.engine import count_warnings
from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import ALL_HISTORY, Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import FIRST_TRADING_DAY
from stock_assets.orchestrator.steps.dependants import narrowed
from stock_assets.orchestrator.steps.staleness import Staleness
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.merge import Change
from stock_assets.storage.records import Verdict
from stock_assets.storage.sqltext import of_symbols

if TYPE_CHECKING:
    from stock_assets.analyzer.market import Market
    from stock_assets.analyzer.market.tail import Tail


def market_at(
    work: Work, version: int, last: date, symbols: Sequence[str] | None = None, tail: "Tail | None" = None
) -> "Market":
    from stock_assets.analyzer.market import Market

    stored = work.platform.store.catalog.datasets(version)
    return Market(work.reader(last=last, version=version), stored, work.platform.settings.benchmark, symbols, tail)


@dataclass(frozen=True)
class Scope:
    # The only stocks to compute.
    symbols: list[str] | None = None
    # Their whole history, where that is read once for several years.
    market: "Callable[[], Market] | None" = None


EVERY_STOCK = Scope()
# What `factors` holds for each bar when the whole history is loaded.
BYTES_FOR_A_BAR = 400
_WAITING = "an analysis that it reads is stale. Run `stock-assets refresh`"


def _computed(work: Work, dataset: Dataset, span: list[date], staleness: Staleness, scope: Scope) -> Iterator[pa.Table]:
    platform, version = work.platform, staleness.version
    start = (
        FIRST_TRADING_DAY if dataset.lookback == ALL_HISTORY else platform.calendar.shift(span[0], -dataset.lookback)
    )
    window = platform.calendar.days(start, span[-1])
    inputs = Inputs(
        work.reader(window[0], window[-1], version),
        window,
        span,
        platform.rulebook,
        platform.settings,
        lambda tail: scope.market() if scope.market else market_at(work, version, span[-1], tail=tail),
        is_loaded=bool(scope.market),
    )
    if dataset.formulas and scope.symbols is None:
        from stock_assets.orchestrator.steps.carrying import carried

        with carried(work, dataset, span, staleness) as carry:
            yield from compute(dataset, replace(inputs, carry=carry))
    elif scope.symbols != []:
        yield from compute(dataset, inputs)


def _others_warnings(
    work: Work, dataset: Dataset, span: list[date], staleness: Staleness, scope: Scope
) -> dict[date, Counter[str]]:
    if not dataset.rules or scope.symbols is None:
        return {}
    rows = f"FROM {dataset.name} WHERE {of_symbols(scope.symbols)}"
    theirs = count_warnings(dataset, work.reader(span[0], span[-1], staleness.version)(rows, {}))
    verdicts = staleness.verdicts(dataset)
    return {day: Counter(verdicts[day].detail["warnings"]) - Counter(theirs.get(day)) for day in span}


def analyse_days(
    work: Work, dataset: Dataset, days: Sequence[date], staleness: Staleness | None = None, scope: Scope = EVERY_STOCK
) -> Batch:
    """Computes the days whose inputs are stored and fresh, all from one version. The rest are marked missing."""
    staleness = staleness or Staleness.now(work.platform, work.duck)
    work.pulse.agent = "analyzer"
    version, stamp = staleness.version, staleness.stamps(dataset)
    lacking = _lacking(work, dataset, days, staleness.waiting(dataset))
    ready = [day for day in days if day not in lacking]
    draft, warnings = work.draft(dataset), defaultdict[date, Counter[str]](Counter)
    for span in dataset.by_span(ready):
        warnings.update(_others_warnings(work, dataset, span, staleness, scope))
        for table in _computed(work, dataset, span, staleness, scope):
            draft.add(table)
            for day, counts in count_warnings(dataset, table).items():
                warnings[day].update(counts)
    rows = draft.rows_by_day
    verdicts = [
        Verdict(
            dataset.name,
            day,
            "published" if rows[day] or scope.symbols is not None else "empty",
            "",
            stamp(day) | {"warnings": dict(warnings[day])},
            version,
        )
        for day in ready
    ]
    verdicts += [
        # Computing again would not help a day that lacks an input, so it is not left stale.
        Verdict(dataset.name, day, "missing", reason, {} if reason == _WAITING else stamp(day), version)
        for day, reason in lacking.items()
    ]
    changes = [Change(draft, ready, "replace", read_version=version, symbols=scope.symbols)]
    stored = work.platform.store.catalog.rows_by_day(dataset.name, days[0], days[-1]) if lacking else {}
    if baseless := [day for day, reason in lacking.items() if day in stored and reason != _WAITING]:
        changes.append(Change(work.draft(dataset), baseless, "replace", read_version=version))
    return Batch(dataset, changes, verdicts)


def _lacking(work: Work, dataset: Dataset, days: Sequence[date], waiting: set[date]) -> dict[date, str]:
    catalog, first, last = work.platform.store.catalog, days[0], days[-1]
    limit = work.platform.settings.gate.max_missing_pct
    reasons = {day: _WAITING for day in days if day in waiting}
    for name in reversed(dataset.inputs):
        stored, verdicts = catalog.rows_by_day(name, first, last), catalog.verdicts(name, first, last)
        for day in days:
            is_held = day in verdicts and verdicts[day].state == "held"
            if day not in stored or (is_held and verdicts[day].outweighs(stored[day], limit)):
                reasons[day] = f"{name} is {'held' if is_held else 'missing'}"
    return reasons


def refresh(work: Work) -> dict[str, int]:
    """Recomputes what is missing or stale. Returns the number of days for each analysis.

    One that fails holds up only those that read it.
    """
    computed, failures, staleness = {}, [], Staleness.now(work.platform, work.duck)
    for dataset in in_layer("analysis"):
        try:
            computed[dataset.name] = refresh_one(work, dataset, staleness)
        except (StockAssetsError, duckdb.Error) as error:
            failures.append(f"{dataset.name} could not be computed: {error}")
        staleness = staleness.after_refreshing(dataset)
    if failures:
        raise StockAssetsError(failures[0])
    return computed


def _fits_in_memory(work: Work, last: date) -> bool:
    """Otherwise each year is computed from its own tail, which gives the same values and reads more."""
    bars = sum(work.platform.store.catalog.rows_by_day("kline", last=last).values())
    return bars * BYTES_FOR_A_BAR < work.platform.settings.memory_mb * 10**6


def refresh_one(work: Work, dataset: Dataset, staleness: Staleness | None = None) -> int:
    """Days that wait for another analysis stay as they are."""
    staleness = staleness or Staleness.now(work.platform, work.duck)
    days = staleness.days(dataset) - staleness.waiting(dataset)
    for own, stocks in narrowed(work, dataset, days, staleness):
        spans, symbols = dataset.by_span(own), None if stocks is None else sorted(stocks)
        whole = cache(partial(market_at, work, staleness.version, max(own, default=date.min), symbols))
        is_read_once = symbols is not None or (len(spans) > 2 and _fits_in_memory(work, spans[-1][-1]))
        scope = Scope(symbols, whole) if dataset.formulas and is_read_once else EVERY_STOCK
        for span in spans:
            work.mention(f"Computing {dataset.name} from {span[0]} to {span[-1]}")
            work.commit(analyse_days(work, dataset, span, staleness, scope))
    if dataset.formulas:
        # So that the next correction is compared with this version, and not with each day's first.
        work.platform.store.catalog.confirm(staleness.fresh(dataset), staleness.version)
    return len(days)
