"""Which days of an analysis are missing, or older than what they read."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import date
from itertools import accumulate, takewhile

from duckdb import DuckDBPyConnection

from stock_assets.bundled import sql_text
from stock_assets.datasets import all_datasets, dataset_named, in_layer, stored_behind
from stock_assets.datasets.declaration import ALL_HISTORY, Dataset
from stock_assets.orchestrator.platform import Platform
from stock_assets.storage.records import Verdict
from stock_assets.storage.snapshot import Snapshot


@dataclass
class Staleness:
    """Judged at one version, so that what is worked out for one analysis serves those that read it."""

    platform: Platform
    version: int
    # A step's own connection has the reference tables loaded.
    duck: DuckDBPyConnection | None = None
    _stale: dict[str, set[date]] = field(default_factory=dict)
    _verdicts: dict[str, dict[date, Verdict]] = field(default_factory=dict)

    @classmethod
    def now(cls, platform: Platform, duck: DuckDBPyConnection | None = None) -> "Staleness":
        return cls(platform, platform.store.catalog.version(), duck)

    def days(self, dataset: Dataset) -> set[date]:
        if dataset.name not in self._stale:
            damaged = self.platform.store.catalog.damaged_days(dataset.name)
            self._stale[dataset.name] = self._outdated(dataset) | damaged | self.waiting(dataset)
        return self._stale[dataset.name]

    def after_refreshing(self, dataset: Dataset) -> "Staleness":
        """At the newest version. If only this analysis was written meanwhile, those before it are as they were."""
        later, catalog = Staleness.now(self.platform, self.duck), self.platform.store.catalog
        if not catalog.value(
            "SELECT 1 FROM versions WHERE version > ? AND dataset != ? LIMIT 1", self.version, dataset.name
        ):
            earlier = takewhile(lambda each: each != dataset, in_layer("analysis"))
            later._stale = {each.name: self._stale[each.name] for each in earlier if each.name in self._stale}
        return later

    def waiting(self, dataset: Dataset) -> set[date]:
        """The days on which an analysis that it reads is stale."""
        derived = (upstream for upstream in map(dataset_named, dataset.inputs) if upstream.layer == "analysis")
        return {day for upstream in derived for day in self.days(upstream)}

    def verdicts(self, dataset: Dataset) -> dict[date, Verdict]:
        if dataset.name not in self._verdicts:
            self._verdicts[dataset.name] = self.platform.store.catalog.verdicts(dataset.name)
        return self._verdicts[dataset.name]

    def fresh(self, dataset: Dataset) -> list[Verdict]:
        """Those that read an earlier version, and still hold at this one."""
        stale, verdicts = self.days(dataset), self.verdicts(dataset).values()
        return [v for v in verdicts if v.is_usable and v.day not in stale and 0 < (v.read_version or 0) < self.version]

    def definition(self, dataset: Dataset) -> dict[str, object]:
        settings = {"settings": self.platform.settings.digest(*dataset.settings)} if dataset.settings else {}
        return {"revision": dataset.revision, **settings}

    def stamps(self, dataset: Dataset) -> Callable[[date], dict[str, object]]:
        """What a day's verdict records of the formula and the facts that it was computed with."""
        fixed = self.definition(dataset)
        if not dataset.facts:
            return lambda day: fixed
        rows = self._digests(dataset)
        starts, digests = [date.min, *(row[0] for row in rows)], [0, *(row[1] for row in rows)]
        return lambda day: fixed | {"facts": digests[bisect_right(starts, day) - 1]}

    def _digests(self, dataset: Dataset) -> list[tuple[date, int]]:
        """They are kept for as long as the tables that the facts come from stay the same."""
        platform, store = self.platform, self.platform.store
        tables = stored_behind(all_datasets().keys() & re.findall(r"\w+", dataset.facts))
        key = dataset.name, max(store.catalog.changed_at(table.name, self.version) for table in tables)
        if key not in platform.digests:
            changes = [{"start": str(change.start), "fact": repr(change)} for change in platform.rulebook.changes]
            values = {"amendments": json.dumps(changes)} if "$amendments" in dataset.facts else {}
            with nullcontext(self.duck) if self.duck else store.connect() as duck:
                query = sql_text("analysis/digests").format(facts=dataset.facts)
                platform.digests[key] = Snapshot(store, duck, self.version).query(query, values).fetchall()
        return platform.digests[key]

    def _changed_at(self, datasets: list[Dataset]) -> dict[date, int]:
        return self.platform.store.catalog.days_changed_at([dataset.name for dataset in datasets], self.version)

    def _outdated(self, dataset: Dataset) -> set[date]:
        needed = self._changed_at(stored_behind(dataset.inputs))
        if not needed:
            return set()
        consulted = self._changed_at([each for each in stored_behind(dataset.consults) if each.is_by_day])
        days = self.platform.calendar.days(min(needed), max(needed))
        # A formula's window reaches back over whatever it reads.
        versions = [max(needed.get(day, 0), consulted.get(day, 0) if dataset.formulas else 0) for day in days]
        if dataset.lookback == ALL_HISTORY:
            newest = list(accumulate(versions, max))
        else:
            newest = [max(versions[max(0, at - dataset.lookback) : at + 1]) for at in range(len(days))]
        verdicts, stamp = self.verdicts(dataset), self.stamps(dataset)
        return {
            day
            for day, version in zip(days, newest, strict=True)
            if day in needed
            and (
                day not in verdicts
                or not stamp(day).items() <= verdicts[day].detail.items()
                or max(version, consulted.get(day, 0)) > (verdicts[day].read_version or 0)
            )
        }
