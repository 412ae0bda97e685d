"""Which days of an analysis are missing, or older than what they read."""

import json
from bisect import bisect_right
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import accumulate, takewhile

from duckdb import DuckDBPyConnection

from stock_assets.config.settings import Settings
from stock_assets.datasets import account_entries, dataset_named, in_layer, stored_behind
from stock_assets.datasets.accounts import OPENING_RECORDS, RECORDS
from stock_assets.datasets.declaration import ALL_HISTORY, Dataset, Facts
from stock_assets.datasets.outcome import Detail
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.storage.catalog.records import Stamp, Verdict
from stock_assets.storage.reading.snapshot import Snapshot, require_declared
from stock_assets.storage.store import Store
from stock_assets.text.bundled import sql_text


def is_computed_with(detail: Detail, wanted: Detail) -> bool:
    """Tells whether a day was computed with the formula, the settings and the facts that are wanted."""
    return (
        detail.revision == wanted.revision
        and wanted.settings in (None, detail.settings)
        and wanted.facts in (None, detail.facts)
    )


@dataclass
class Staleness:
    """Finds the stale days at one version. What is worked out for one analysis serves those that read it."""

    store: Store
    settings: Settings
    clock: MarketClock
    version: int
    # A step's own connection has the reference tables loaded.
    duck: DuckDBPyConnection | None = None
    # The digests of facts are kept by analysis and by the stamp of the tables that they come from.
    digests: dict[tuple[str, Stamp], list[tuple[date, int]]] = field(default_factory=dict)
    _stale: dict[str, set[date]] = field(default_factory=dict)
    _verdicts: dict[str, dict[date, Verdict]] = field(default_factory=dict)

    def days(self, dataset: Dataset) -> set[date]:
        """Returns the days to compute again, counting those that look back on a stale day of another analysis."""
        waiting = sorted(self.waiting(dataset))
        later = (
            [day for day in self.store.catalog.states(dataset.name) if day > waiting[0]]
            if waiting and dataset.lookback
            else []
        )
        if dataset.lookback != ALL_HISTORY:
            shift = self.clock.calendar.shift
            later = [day for day in later if shift(day, -dataset.lookback) <= waiting[bisect_right(waiting, day) - 1]]
        return self._stale_in_themselves(dataset).union(later)

    def _stale_in_themselves(self, dataset: Dataset) -> set[date]:
        if dataset.name not in self._stale:
            damaged = self.store.catalog.damaged_days(dataset.name)
            outdated = self._cached_or_judged(dataset) | damaged
            self._stale[dataset.name] = outdated | self.waiting(dataset)
        return self._stale[dataset.name]

    def _cached_or_judged(self, dataset: Dataset) -> set[date]:
        """Readers share one judgement through the cache. A step changes the verdicts as it goes, and judges anew."""

        def judged() -> list[int]:
            return [day.toordinal() for day in self._outdated(dataset) | self._closed_since(dataset)]

        if self.duck or dataset.is_users_asset or dataset.name in self._verdicts:
            return set(map(date.fromordinal, judged()))
        catalog = self.store.catalog
        calendar = self.clock.calendar
        verdicts = catalog.verdicts_stamp(dataset.name)
        settings = self.settings.digest(*dataset.settings, "rulebook")
        state = (
            repr(dataset),
            catalog.stamp(version=self.version),
            settings,
            calendar.digest_through(date.max),
            verdicts,
        )
        days = self.store.cache.value(
            ("stale days", dataset.name), judged, state, lambda: catalog.verdicts_stamp(dataset.name) == verdicts
        )
        return set(map(date.fromordinal, days))

    def _closed_since(self, dataset: Dataset) -> set[date]:
        """Returns the days that were computed, and have since turned out to be holidays."""
        verdicts = self.verdicts(dataset).values()
        calendar = self.clock.calendar
        return {verdict.day for verdict in verdicts if verdict.is_usable and not calendar.is_open(verdict.day)}

    def after_refreshing(self, dataset: Dataset) -> "Staleness":
        """Judges the newest version. If only this analysis was written meanwhile, those before it are as they were."""
        catalog = self.store.catalog
        later = Staleness(self.store, self.settings, self.clock, catalog.version(), self.duck, self.digests)
        if not catalog.value(
            "SELECT 1 FROM versions WHERE version > ? AND dataset != ? LIMIT 1", self.version, dataset.name
        ):
            earlier = takewhile(lambda analysis: analysis != dataset, in_layer("analysis"))
            later._stale = {
                analysis.name: self._stale[analysis.name] for analysis in earlier if analysis.name in self._stale
            }
        return later

    def waiting(self, dataset: Dataset, besides: Collection[str] = ()) -> set[date]:
        """Returns the days on which an analysis that it reads is stale."""
        derived = (table for table in map(dataset_named, dataset.inputs) if table.layer == "analysis")
        return {
            day for analysis in derived if analysis.name not in besides for day in self._stale_in_themselves(analysis)
        }

    def verdicts(self, dataset: Dataset) -> dict[date, Verdict]:
        if dataset.name not in self._verdicts:
            self._verdicts[dataset.name] = self.store.catalog.verdicts(dataset.name)
        return self._verdicts[dataset.name]

    def fresh(self, dataset: Dataset) -> list[Verdict]:
        """Returns the verdicts that read an earlier version, and still hold at this one."""
        stale = self.days(dataset)
        verdicts = self.verdicts(dataset).values()
        return [v for v in verdicts if v.is_usable and v.day not in stale and 0 < (v.read_version or 0) < self.version]

    def definitions(self, dataset: Dataset) -> Callable[[date], Detail]:
        """Returns the part of a day's detail that bears on all stocks alike. The calendar counts as a setting."""
        settings = self.settings.digest(*dataset.settings) if dataset.settings else ""
        calendar = self.clock.calendar
        return lambda day: Detail(revision=dataset.revision, settings=f"{settings}:{calendar.digest_through(day):x}")

    def details(self, dataset: Dataset) -> Callable[[date], Detail]:
        """Returns what a day's verdict records of the formula and the facts that it was computed with."""
        definition = self.definitions(dataset)
        if not dataset.facts:
            return definition
        rows = self._digests(dataset.name, dataset.facts)
        starts = [date.min, *(row[0] for row in rows)]
        digests = [0, *(row[1] for row in rows)]
        return lambda day: replace(definition(day), facts=digests[bisect_right(starts, day) - 1])

    def _digests(self, analysis: str, facts: Facts) -> list[tuple[date, int]]:
        """Returns each digest of the facts with its first day. They are cached until the facts' tables change."""
        store = self.store
        stamp = store.stamp(facts.tables, self.version)
        if (analysis, stamp) not in self.digests:
            amendments = self.settings.amended_rulebook.changes
            changes = [{"start": str(change.start), "fact": repr(change)} for change in amendments]
            values = {"amendments": json.dumps(changes)} if facts.has_amendments else {}
            query = sql_text("analysis/digests").format(facts=facts.query)

            def digests() -> list[tuple[str, int]]:
                require_declared(store, query, facts.tables)
                with nullcontext(self.duck) if self.duck else store.connect() as duck:
                    rows = Snapshot(store, duck, self.version).query(query, values).fetchall()
                return [(str(day), digest) for day, digest in rows]

            cached = store.cache.value(query, digests, (values, stamp))
            self.digests[analysis, stamp] = [(date.fromisoformat(day), digest) for day, digest in cached]
        return self.digests[analysis, stamp]

    def _versions_by_day(self, datasets: list[Dataset]) -> dict[date, int]:
        return self.store.catalog.versions_by_day([dataset.name for dataset in datasets], self.version)

    @cached_property
    def days_of_accounts(self) -> list[date]:
        """Returns the trading days from the first that any account's records have to the last."""
        days = {name: self.store.catalog.rows_by_day(name, version=self.version) for name in RECORDS}
        first = min((day for name in OPENING_RECORDS for day in days[name]), default=None)
        if first is None:
            return []
        # The raw rows include those in quarantine, whose days must show the failed check.
        raw_days = self.store.catalog.rows_by_day(account_entries.DATASET.raw.name, version=self.version)
        last = max([*raw_days, *(day for name in RECORDS for day in days[name])])
        return self.clock.calendar.days(first, last)

    def _outdated_of_accounts(self, dataset: Dataset) -> set[date]:
        """A later line can show what an account began with, so any change bears on every day."""
        verdicts = self.verdicts(dataset)
        days = {*self.days_of_accounts, *(day for day, verdict in verdicts.items() if verdict.is_usable)}
        if not days:
            return set()
        newest = self.store.catalog.stamp(dataset.consults, self.version).version
        detail_of = self.details(dataset)
        return {
            day
            for day in days
            if day not in verdicts
            or not is_computed_with(verdicts[day].detail, detail_of(day))
            or newest > (verdicts[day].read_version or 0)
        }

    def _outdated(self, dataset: Dataset) -> set[date]:
        if dataset.is_of_accounts:
            return self._outdated_of_accounts(dataset)
        needed = self._versions_by_day(stored_behind(dataset.inputs))
        if not needed:
            return set()
        consulted = self._versions_by_day([table for table in stored_behind(dataset.consults) if table.is_by_day])
        days = self.clock.calendar.days(min(needed), max(needed))
        # A formula's window reaches back over whatever it reads.
        versions = [max(needed.get(day, 0), consulted.get(day, 0) if dataset.formulas else 0) for day in days]
        if days and dataset.formulas:
            versions[0] = max(versions[0], 0, *(version for day, version in consulted.items() if day < days[0]))
        if dataset.lookback == ALL_HISTORY:
            newest = list(accumulate(versions, max))
        else:
            newest = [max(versions[max(0, at - dataset.lookback) : at + 1]) for at in range(len(days))]
        verdicts = self.verdicts(dataset)
        detail_of = self.details(dataset)
        return {
            day
            for day, version in zip(days, newest, strict=True)
            if day in needed
            and (
                day not in verdicts
                or not is_computed_with(verdicts[day].detail, detail_of(day))
                or max(version, consulted.get(day, 0)) > (verdicts[day].read_version or 0)
            )
        }
