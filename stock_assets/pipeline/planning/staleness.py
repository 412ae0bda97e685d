"""Which days of an analysis are missing, or older than what they read."""

from bisect import bisect_right
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import accumulate, takewhile

from duckdb import DuckDBPyConnection

from stock_assets.config.settings import Settings
from stock_assets.datasets import account_entries, dataset_named, in_layer, stored_behind
from stock_assets.datasets.accounts import OPENING_RECORDS, RECORDS
from stock_assets.datasets.declaration import ALL_HISTORY, Dataset
from stock_assets.datasets.outcome import Detail
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.planning.facts import digests_of
from stock_assets.storage.catalog.records import Computed
from stock_assets.storage.store import Store

# This is an analysis's revision, and a digest of its settings and of the calendar.
Definition = tuple[int, str]


def is_computed_with(computed: Computed, wanted: Definition, facts: int | None = None) -> bool:
    """Tells whether a day was computed with the formula, the settings and any facts that are wanted."""
    return (computed.revision, computed.settings) == wanted and facts in (None, computed.facts)


@dataclass
class Staleness:
    """Finds the stale days at one version. What is worked out for one analysis serves those that read it."""

    store: Store
    settings: Settings
    clock: MarketClock
    version: int
    # A step's own connection has the reference tables loaded.
    duck: DuckDBPyConnection | None = None
    _digests: dict[str, list[tuple[date, int]]] = field(default_factory=dict)
    _versions: dict[str, dict[date, int]] = field(default_factory=dict)
    _stale: dict[str, set[date]] = field(default_factory=dict)
    _computed: dict[str, dict[date, Computed]] = field(default_factory=dict)
    _wanted: dict[str, dict[date, int]] = field(default_factory=dict)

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
            self._wanted[dataset.name] = self._versions_wanted(dataset)
            outdated = self._outdated(dataset, self._wanted[dataset.name], self.computed(dataset))
            return [day.toordinal() for day in outdated]

        if self.duck or dataset.is_users_asset or dataset.name in self._computed:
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

    def after_refreshing(self, dataset: Dataset) -> "Staleness":
        """Judges the newest version. If only this analysis was written meanwhile, those before it are as they were."""
        catalog = self.store.catalog
        later = Staleness(self.store, self.settings, self.clock, catalog.version(), self.duck)
        if not catalog.value(
            "SELECT 1 FROM versions WHERE version > ? AND dataset != ? LIMIT 1", self.version, dataset.name
        ):
            later._versions = {name: versions for name, versions in self._versions.items() if name != dataset.name}
            earlier = takewhile(lambda analysis: analysis != dataset, in_layer("analysis"))
            later._stale = {
                analysis.name: self._stale[analysis.name] for analysis in earlier if analysis.name in self._stale
            }
            if dataset.name in self._stale and dataset.name in self._wanted and not dataset.is_of_accounts:
                stale = self._stale[dataset.name]
                later._stale[dataset.name] = later._still_stale(dataset, stale, self._wanted[dataset.name])
        return later

    def _still_stale(self, dataset: Dataset, stale: set[date], wanted: dict[date, int]) -> set[date]:
        """A refresh leaves the fresh days as they were, so only the others are judged again."""
        if not stale:
            return set()
        catalog = self.store.catalog
        computed = catalog.computed_days(dataset.name, min(stale))
        outdated = self._outdated(dataset, {day: wanted[day] for day in stale if day in wanted}, computed)
        return outdated | catalog.damaged_days(dataset.name) | self.waiting(dataset)

    def waiting(self, dataset: Dataset, besides: Collection[str] = ()) -> set[date]:
        """Returns the days on which an analysis that it reads is stale."""
        derived = (table for table in map(dataset_named, dataset.inputs) if table.layer == "analysis")
        return {
            day for analysis in derived if analysis.name not in besides for day in self._stale_in_themselves(analysis)
        }

    def computed(self, dataset: Dataset) -> dict[date, Computed]:
        if dataset.name not in self._computed:
            self._computed[dataset.name] = self.store.catalog.computed_days(dataset.name)
        return self._computed[dataset.name]

    def fresh(self, dataset: Dataset) -> dict[date, Computed]:
        """Returns the days that read an earlier version, and still hold at this one."""
        stale = self.days(dataset)
        return {
            day: computed
            for day, computed in self.computed(dataset).items()
            if computed.is_usable and day not in stale and 0 < computed.read_version < self.version
        }

    def definitions(self, dataset: Dataset) -> Callable[[date], Definition]:
        """Returns what bears on all of a day's stocks alike."""
        settings = self.settings.digest(*dataset.settings) if dataset.settings else ""
        calendar = self.clock.calendar
        return lambda day: (dataset.revision, f"{settings}:{calendar.digest_through(day):x}")

    def details(self, dataset: Dataset) -> Callable[[date], Detail]:
        """Returns what a day's verdict records of the formula and the facts that it was computed with."""
        definition = self.definitions(dataset)
        facts = self._facts(dataset)

        def detail_of(day: date) -> Detail:
            revision, settings = definition(day)
            return Detail(revision=revision, settings=settings, facts=facts(day))

        return detail_of

    def _facts(self, dataset: Dataset) -> Callable[[date], int | None]:
        if not dataset.facts:
            return lambda day: None
        if dataset.name not in self._digests:
            rulebook = self.settings.amended_rulebook
            self._digests[dataset.name] = digests_of(self.store, self.duck, self.version, dataset.facts, rulebook)
        starts, digests = zip((date.min, 0), *self._digests[dataset.name], strict=True)
        return lambda day: digests[bisect_right(starts, day) - 1]

    def _outdated(self, dataset: Dataset, wanted: dict[date, int], computed: dict[date, Computed]) -> set[date]:
        """Returns the days that were not computed as is wanted now, and those that have turned out to be holidays."""
        is_open = self.clock.calendar.is_open
        closed = {day for day, how in computed.items() if how.is_usable and not is_open(day)}
        if not wanted:
            return closed
        definition = self.definitions(dataset)
        facts = self._facts(dataset)
        return closed | {
            day
            for day, version in wanted.items()
            if day not in computed
            or version > computed[day].read_version
            or not is_computed_with(computed[day], definition(day), facts(day))
        }

    def _versions_by_day(self, datasets: list[Dataset]) -> dict[date, int]:
        newest: dict[date, int] = {}
        for dataset in datasets:
            if dataset.name not in self._versions:
                self._versions[dataset.name] = self.store.catalog.versions_by_day([dataset.name], self.version)
            versions = self._versions[dataset.name]
            newest |= {day: version for day, version in versions.items() if version > newest.get(day, 0)}
        return newest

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

    def _versions_wanted_of_accounts(self, dataset: Dataset) -> dict[date, int]:
        """A later line can show what an account began with, so any change bears on every day."""
        days = {
            *self.days_of_accounts,
            *(day for day, computed in self.computed(dataset).items() if computed.is_usable),
        }
        if not days:
            return {}
        return dict.fromkeys(days, self.store.catalog.stamp(dataset.consults, self.version).version)

    def _versions_wanted(self, dataset: Dataset) -> dict[date, int]:
        """Returns, for each day, the oldest version that it may have been computed from."""
        if dataset.is_of_accounts:
            return self._versions_wanted_of_accounts(dataset)
        needed = self._versions_by_day(stored_behind(dataset.inputs))
        if not needed:
            return {}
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
        read = zip(days, newest, strict=True)
        return {day: max(version, consulted.get(day, 0)) for day, version in read if day in needed}
