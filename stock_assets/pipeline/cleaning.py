"""Cleaning: from raw pieces, through the rules and the gate, to a batch for the store."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Literal

import pyarrow as pa
from duckdb import DuckDBPyConnection

from stock_assets.cleaner.context import Context
from stock_assets.cleaner.engine import Cleaner
from stock_assets.cleaner.gate import judge
from stock_assets.cleaner.rules import FIXED_NAMES
from stock_assets.collector.registry import layout_named
from stock_assets.config.settings import Settings
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import UNDATED, Dataset, Rule
from stock_assets.datasets.outcome import Coverage, DayTally, Detail, Tallies
from stock_assets.market.calendar import every_day
from stock_assets.pipeline.cleaning_report import cleaning_report
from stock_assets.pipeline.configuration import rules_of
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.mended_rows import without_mended
from stock_assets.pipeline.overrides import Overrides, identity_of
from stock_assets.pipeline.point_in_time import (
    dated_reports,
    flag_history,
    is_history_reachable,
    list_history,
    st_flags,
    suspect_delistings,
    with_listing_status,
    with_new_listings_dated,
)
from stock_assets.pipeline.progress import Progress
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.raw import raw_pieces
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.storage.store import Store
from stock_assets.storage.writing.merge import Change
from stock_assets.text.messages import Message


def cleaner_for(
    dataset: Dataset, store: Store, settings: Settings, clock: MarketClock, duck: DuckDBPyConnection | None = None
) -> Cleaner:
    """Without a connection, the cleaner opens one for each query, and so can serve any thread."""

    def query(text: str, first: date, last: date, tables: dict[str, pa.Table]) -> pa.Table:
        with nullcontext(duck) if duck else store.connect() as connection:
            for name, table in tables.items():
                connection.register(name, table)
            snapshot = Snapshot(store, connection)
            snapshot.skips_damage = True
            return snapshot.arrow(text, {}, first, last)

    context = Context(clock.calendar, settings.amended_rulebook, clock.today, clock.last_finished_day, query)
    label = "synthetic" if store.home.is_synthetic else None
    return Cleaner(dataset, rules_of(dataset, settings), partial(layout_named, dataset), context, None, label)


@dataclass(frozen=True)
class CleaningStage:
    reader: Reader
    writer: Writer
    sources: Sources
    settings: Settings
    clock: MarketClock
    progress: Progress

    def cleaner(self, dataset: Dataset) -> Cleaner:
        cleaner = cleaner_for(dataset, self.reader.store, self.settings, self.clock, self.reader.duck)
        return replace(cleaner, correlation_id=self.writer.correlation_id)

    def lenient_cleaner(self, dataset: Dataset) -> Cleaner:
        """Returns a cleaner that has only the rules that the store relies on."""
        cleaner = self.cleaner(dataset)
        return replace(cleaner, rules=[rule for rule in cleaner.rules if rule.name in (*FIXED_NAMES, "readable")])

    def clean_stored(
        self, dataset: Dataset, days: Sequence[date], version: int | None = None, waiver: str = ""
    ) -> Batch:
        """Cleans the newest raw delivery of each day. A day that has none takes the raw layer's verdict.

        `waiver` is the user's reason for publishing what the gate would hold.
        """
        store = self.reader.store
        raw = dataset.raw
        version = store.catalog.version() if version is None else version
        delivered = store.catalog.verdicts(raw.name, days[0], days[-1])
        gone = [day for day in days if day in delivered and delivered[day].state == "published"]
        if gone:
            # Their raw rows may have been pruned.
            raw_rows = store.catalog.rows_by_day(raw.name, days[0], days[-1], version)
            delivered = {day: verdict for day, verdict in delivered.items() if day in raw_rows or day not in gone}
        self.progress.working_as("cleaner")
        absent = {day: delivered.get(day) for day in days if day not in delivered or not delivered[day].is_usable}
        coverage = {day: v.detail.coverage for day, v in delivered.items() if v.detail.coverage and day in days}
        wanted = [day for day in (UNDATED, *every_day(days[0], days[-1])) if day not in absent]
        spans = (raw_pieces(store, dataset, span, version) for span in raw.by_span(wanted))
        # A collected piece holds all of a stock's rows, so the large datasets are cleaned one piece at a time.
        chunks = map(list, spans) if dataset.span == "year" else ([piece] for pieces in spans for piece in pieces)
        collected_at = max((delivered[day].decided_at for day in coverage), default="")
        batch = self.clean_pieces(dataset, chunks, coverage, waiver, collected_at, is_whole=True)
        earlier = store.catalog.verdicts(dataset.name, days[0], days[-1])
        for day, verdict in absent.items():
            # A source that no longer has a day takes nothing away from what was decided about it.
            if day not in earlier or earlier[day].state in ("missing", "failed", "lost"):
                state, reason = (
                    (verdict.state, verdict.reason) if verdict else ("missing", Message("it has not been collected"))
                )
                batch.verdicts.append(Verdict(dataset.name, day, state, reason))
        return batch

    def clean_pieces(
        self,
        dataset: Dataset,
        chunks: Iterable[list[Piece]],
        coverage: Mapping[date, Coverage],
        waiver: str = "",
        collected_at: str = "",
        is_whole: bool = False,
    ) -> Batch:
        """Cleans raw pieces. `is_whole` says that they have all the raw rows of their stocks on their days."""
        reader = self.reader
        cleaner = self.cleaner(dataset)
        calendar = self.clock.calendar
        rules = list(cleaner.rules)
        label = cleaner.source_label
        accepted = self.writer.draft(dataset)
        rejected = self.writer.draft(dataset_named("quarantine"))
        sources: set[str] = set()
        listed = None
        overrides = Overrides(reader, dataset)
        flags: list[pa.Table] = []
        for pieces in filter(None, chunks):
            rows, quarantined = cleaner.clean(pieces)
            sources |= {label or piece.source for piece in pieces}
            if dataset.is_security_list and coverage:
                rows = with_new_listings_dated(reader, calendar, rows, max(coverage))
                rows = listed = with_listing_status(reader, rows, pieces)
            elif dataset.has_reports:
                rows = dated_reports(reader, self.clock, rows, max(coverage, default=None))
            flags += st_flags(dataset, pieces) if dataset.is_primary else []
            accepted.add(overrides.unaffected(rows))
            if quarantined is not None:
                rejected.add(overrides.unsettled(quarantined))
        if collected_at:
            self.sources.note_experience(cleaner.experience("cleaned", collected_at))
        overriding = overrides.rows_on(cleaner.tallies)
        if overriding:
            accepted.add(overriding)

        tallies = {day: DayTally() for day in coverage} | cleaner.tallies
        judged = {day: t for day, t in tallies.items() if not dataset.is_by_day or cleaner.context.is_trading_day(day)}
        verdicts = self._verdicts(dataset, judged, coverage, rules)
        most_gone = self.settings.gate.max_unexplained_pct
        if listed is not None:
            doubt = suspect_delistings(reader, listed, max(coverage), most_gone)
            if doubt:
                verdicts = [replace(verdict, state="held", reason=verdict.reason or doubt) for verdict in verdicts]
        if waiver:
            verdicts = [_waived(verdict, waiver) for verdict in verdicts]
        held = {verdict.day for verdict in verdicts if verdict.state == "held"}
        # A day that was published on purpose stays so, though it takes no more from a delivery that fails the gate.
        published_on_purpose = self._waived_among(dataset, held)
        verdicts = [verdict for verdict in verdicts if verdict.day not in published_on_purpose]

        source = ",".join(sorted(sources))
        if dataset.is_by_day:
            change = Change(accepted, set(accepted.rows_by_day) - held, "merge", source)
        else:
            change = Change(
                accepted, [] if held else set(accepted.rows_by_day), self._reference_mode(dataset, judged), source
            )
        rejections = Change(rejected, set(rejected.rows_by_day), "merge", source)
        if dataset.is_by_day and (is_whole or set(identity_of(dataset)) == {"symbol", dataset.day_column}):
            rejections = without_mended(reader, rejections, change)
        changes = [change, rejections]
        if listed is not None and not held and is_history_reachable(reader.store):
            changes.append(replace(list_history(reader, calendar, listed, max(coverage)), source=source))
        if flags and is_history_reachable(reader.store):
            changes.append(replace(flag_history(reader, flags), source=source))
        report = cleaning_report(dataset, source, cleaner.tallies, held, rules) if cleaner.tallies else None
        traded = change.days if dataset.proves_trading else []
        observed = {day: True for day in traded if day > calendar.known_through}
        return Batch(dataset, changes, verdicts, report, observed_days=observed)

    def _verdicts(
        self, dataset: Dataset, tallies: Tallies, coverage: Mapping[date, Coverage], rules: list[Rule]
    ) -> list[Verdict]:
        if not tallies:
            return []
        limits = self.settings.gate
        earlier = self.reader.store.catalog.verdicts(dataset.name, min(tallies), max(tallies))
        verdicts = []
        for day, tally in sorted(tallies.items()):
            state, reason = judge(tally, coverage.get(day), rules, limits)
            is_small_import = (
                day not in coverage and day in earlier and earlier[day].outweighs(tally.kept, limits.max_missing_pct)
            )
            # That an import has no sound row for a day does not show that the day is empty.
            says_nothing = state == "empty" and day not in coverage and dataset.is_by_day
            if state == "held" or not (is_small_import or says_nothing):
                verdicts.append(Verdict(dataset.name, day, state, reason, Detail(tally, coverage.get(day))))
        return verdicts

    def _waived_among(self, dataset: Dataset, days: Collection[date]) -> set[date]:
        earlier = self.reader.store.catalog.verdicts(dataset.name, min(days), max(days)) if days else {}
        return {day for day in days if day in earlier and earlier[day].detail.waived is not None}

    def _reference_mode(self, dataset: Dataset, days: Iterable[date]) -> Literal["merge", "fill"]:
        newest = self.reader.store.catalog.newest_verdict(dataset.name, "published")
        return "fill" if newest and max(days, default=date.max) < newest.day else "merge"


def _waived(verdict: Verdict, waiver: str) -> Verdict:
    if verdict.state != "held" or not (verdict.detail.tally and verdict.detail.tally.kept):
        return verdict
    detail = replace(verdict.detail, waived=verdict.reason)
    return replace(
        verdict, state="published", reason=Message("you published it: {waiver}", waiver=waiver), detail=detail
    )
