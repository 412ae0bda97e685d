"""Cleaning: from raw pieces, through the rules and the gate, to a batch for the store."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import date
from typing import Any, Literal

import pyarrow as pa

from stock_assets.cleaner.context import Context
from stock_assets.cleaner.engine import Cleaner
from stock_assets.cleaner.gate import judge
from stock_assets.collector.sources import layouts_of
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches import Coverage, DayTally, Piece, Tallies
from stock_assets.datasets.declaration import UNDATED, Dataset, Rule
from stock_assets.market.calendar import every_day
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.history import (
    dated_reports,
    is_history_reachable,
    list_history,
    suspect_delistings,
    with_listing_status,
)
from stock_assets.orchestrator.steps.overrides import Overrides
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.merge import Change
from stock_assets.storage.raw import raw_pieces
from stock_assets.storage.records import Verdict
from stock_assets.storage.snapshot import Snapshot


def clean_stored(work: Work, dataset: Dataset, days: Sequence[date], version: int, waiver: str = "") -> Batch:
    """Cleans the newest raw delivery of each day. A day that has none takes the raw layer's verdict.

    `waiver` is the user's reason for publishing what the gate would hold.
    """
    store, raw = work.platform.store, dataset.raw
    delivered = store.catalog.verdicts(raw.name, days[0], days[-1])
    if gone := [day for day in days if day in delivered and delivered[day].state == "published"]:
        # Their raw rows may have been pruned.
        kept = store.catalog.rows_by_day(raw.name, days[0], days[-1], version)
        delivered = {day: verdict for day, verdict in delivered.items() if day in kept or day not in gone}
    work.pulse.agent = "cleaner"
    absent = {day: delivered.get(day) for day in days if day not in delivered or not delivered[day].is_usable}
    coverage = {
        day: Coverage(**v.detail["coverage"]) for day, v in delivered.items() if "coverage" in v.detail and day in days
    }
    wanted = [day for day in (UNDATED, *every_day(days[0], days[-1])) if day not in absent]
    spans = (raw_pieces(store, dataset, span, version) for span in raw.by_span(wanted))
    # A collected piece holds all of a stock's rows, so the large datasets are cleaned one piece at a time.
    chunks = map(list, spans) if dataset.span == "year" else ([piece] for pieces in spans for piece in pieces)
    collected_at = max((delivered[day].decided_at for day in coverage), default="")
    batch = clean_pieces(work, dataset, chunks, coverage, waiver, collected_at)
    earlier = store.catalog.verdicts(dataset.name, days[0], days[-1])
    for day, verdict in absent.items():
        # A source that no longer has a day takes nothing away from what was decided about it.
        if day not in earlier or earlier[day].state in ("missing", "failed", "lost"):
            state, reason = (verdict.state, verdict.reason) if verdict else ("missing", "it has not been collected")
            batch.verdicts.append(Verdict(dataset.name, day, state, reason))
    return batch


def cleaner_for(platform: Platform, dataset: Dataset, work: Work | None = None) -> Cleaner:
    def query(text: str, first: date, last: date, given: dict[str, pa.Table]) -> pa.Table:
        with nullcontext(work.duck) if work else platform.store.connect() as duck:
            for name, table in given.items():
                duck.register(name, table)
            snapshot = Snapshot(platform.store, duck)
            snapshot.skips_damage = True
            return snapshot.arrow(text, {}, first, last)

    return Cleaner(
        dataset,
        platform.rules(dataset),
        layouts_of(dataset.name),
        Context(platform.calendar, platform.rulebook, platform.clock().date(), platform.last_finished_day, query),
        work.correlation_id if work else None,
        "synthetic" if platform.home.is_synthetic else None,
    )


def clean_pieces(
    work: Work,
    dataset: Dataset,
    chunks: Iterable[list[Piece]],
    coverage: Mapping[date, Coverage],
    waiver: str = "",
    collected_at: str = "",
) -> Batch:
    cleaner, calendar = cleaner_for(work.platform, dataset, work), work.platform.calendar
    rules, label = list(cleaner.rules), cleaner.source_label
    kept, rejected = work.draft(dataset), work.draft(dataset_named("quarantine"))
    sources: set[str] = set()
    listed, overrides = None, Overrides(work, dataset)
    for pieces in filter(None, chunks):
        rows, quarantined = cleaner.clean(pieces)
        sources |= {label or piece.source for piece in pieces}
        if dataset.name == "stock_list" and coverage:
            rows = listed = with_listing_status(work, rows, pieces)
        elif dataset.name == "finance":
            rows = dated_reports(work, rows, max(coverage, default=None))
        kept.add(overrides.unaffected(rows))
        if quarantined is not None:
            rejected.add(overrides.unsettled(quarantined))
    work.platform.note_experience(cleaner.experience("cleaned", collected_at) if collected_at else [])
    if own := overrides.rows_on(cleaner.tallies):
        kept.add(own)

    tallies = {day: DayTally() for day in coverage} | cleaner.tallies
    judged = {
        day: tally for day, tally in tallies.items() if not dataset.is_by_day or cleaner.context.is_trading_day(day)
    }
    verdicts = _verdicts(work, dataset, judged, coverage, rules)
    if listed is not None and (doubt := suspect_delistings(work, listed, max(coverage))):
        verdicts = [replace(verdict, state="held", reason=verdict.reason or doubt) for verdict in verdicts]
    if waiver:
        verdicts = [_waived(verdict, waiver) for verdict in verdicts]
    held = {verdict.day for verdict in verdicts if verdict.state == "held"}
    if held:
        # A day that was published on purpose stays so, though it takes no more from a delivery that fails the gate.
        earlier = work.platform.store.catalog.verdicts(dataset.name, min(held), max(held))
        verdicts = [v for v in verdicts if not (v.day in held & earlier.keys() and "waived" in earlier[v.day].detail)]
    source = ",".join(sorted(sources))
    if dataset.is_by_day:
        change = Change(kept, set(kept.rows_by_day) - held, "merge", source)
    else:
        change = Change(kept, [] if held else set(kept.rows_by_day), _reference_mode(work, dataset, judged), source)
    report = _report(dataset, source, cleaner.tallies, held, rules) if cleaner.tallies else None
    changes = [change, Change(rejected, set(rejected.rows_by_day), "merge", source)]
    if listed is not None and not held and is_history_reachable(work.platform):
        changes.append(replace(list_history(work, listed, max(coverage)), source=source))
    traded = change.days if dataset.name in ("kline", "index_kline") else []
    return Batch(
        dataset, changes, verdicts, report, observed_days={d: True for d in traded if d > calendar.known_through}
    )


def _verdicts(
    work: Work, dataset: Dataset, tallies: Tallies, coverage: Mapping[date, Coverage], rules: list[Rule]
) -> list[Verdict]:
    if not tallies:
        return []
    limits = work.platform.settings.gate
    earlier = work.platform.store.catalog.verdicts(dataset.name, min(tallies), max(tallies))
    verdicts = []
    for day, tally in sorted(tallies.items()):
        state, reason = judge(tally, coverage.get(day), rules, limits)
        if (
            day not in coverage
            and state != "held"
            and day in earlier
            and earlier[day].outweighs(tally.kept, limits.max_missing_pct)
        ):
            continue
        detail = {"tally": vars(tally)} | ({"coverage": vars(coverage[day])} if day in coverage else {})
        verdicts.append(Verdict(dataset.name, day, state, reason, detail))
    return verdicts


def _waived(verdict: Verdict, waiver: str) -> Verdict:
    if verdict.state != "held" or not verdict.detail["tally"]["kept"]:
        return verdict
    detail = verdict.detail | {"waived": verdict.reason}
    return replace(verdict, state="published", reason=f"you published it: {waiver}", detail=detail)


def _reference_mode(work: Work, dataset: Dataset, days: Iterable[date]) -> Literal["merge", "fill"]:
    newest = work.platform.store.catalog.newest_verdict(dataset.name, "published")
    return "fill" if newest and max(days, default=date.max) < newest.day else "merge"


def _report(dataset: Dataset, source: str, tallies: Tallies, held: set[date], rules: list[Rule]) -> dict[str, Any]:
    fired: Counter[str] = Counter()
    for tally in tallies.values():
        fired.update(tally.fired)
    days = sorted(str(day) for day in tallies if day != UNDATED)

    def counts(action: str) -> str:
        return json.dumps({rule.name: fired[rule.name] for rule in rules if rule.action == action and fired[rule.name]})

    return {
        "dataset": dataset.name,
        "source": source,
        "first_day": days[0] if days else None,
        "last_day": days[-1] if days else None,
        "rows_in": sum(tally.rows for tally in tallies.values()),
        "kept": sum(tally.kept for tally in tallies.values()),
        "rejected": sum(tally.rejected for tally in tallies.values()),
        "withheld": sum(tallies[day].kept for day in held if day in tallies),
        "held_days": len(held),
        "reasons": counts("reject"),
        "warnings": counts("warn"),
    }
