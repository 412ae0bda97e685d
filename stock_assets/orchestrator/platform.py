"""One home, opened: its store, settings and calendar. It loads no Dagster."""

from collections.abc import Callable
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.errors import StockAssetsError
from stock_assets.home import Home
from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.market.clock import exchange_now
from stock_assets.market.rulebook import Amendment, Rulebook
from stock_assets.market.symbols import BOARDS
from stock_assets.sections import validated
from stock_assets.settings import Settings
from stock_assets.storage.engines.json import read_config, write_config
from stock_assets.storage.store import Store

if TYPE_CHECKING:
    from stock_assets.collector.lessons import Lessons
    from stock_assets.collector.source import Source
    from stock_assets.datasets.batches.experience import Experience

YEARS_OF_PARTITIONS = 3


class Platform:
    def __init__(self, home: Home, clock: Callable[[], datetime] = exchange_now, store: Store | None = None) -> None:
        self.home, self.clock = home, clock
        self.store = store or Store(home)
        self.settings = self._settings()
        # Staleness keeps here what it has worked out, by analysis and version.
        self.digests: dict[tuple[str, int], list[tuple[date, int]]] = {}

    def _settings(self) -> Settings:
        values, today = read_config(self.home.config), self.clock().date()
        start = date(today.year - YEARS_OF_PARTITIONS, today.month, min(today.day, 28))
        complete = {"history_start": str(start), **values}
        settings = validated(Settings, complete)
        if settings.history_start > today:
            raise StockAssetsError(f"config.json: history_start, {settings.history_start}, is in the future.")
        for key in ("rules", "source_order", "whole_market", "skip_datasets", "ready_minutes_after_close"):
            known = {dataset.name for dataset in in_layer("clean")} | ({"default"} if key == "source_order" else set())
            if unknown := set(getattr(settings, key)) - known:
                raise StockAssetsError(f"config.json: {key} names {min(unknown)!r}, which is not a cleaned dataset.")
        if settings.postgres.url and not self.store.is_shared:
            raise StockAssetsError(
                "config.json names PostgreSQL, but the catalog is still in SQLite. Run `stock-assets move-catalog`."
            )
        if complete != values:
            # Written once: if it moved with the clock, old partitions would vanish from the UI.
            write_config(self.home.config, complete)
        return settings

    def with_settings(self, saved: dict[str, Any]) -> "Platform":
        """With those that a result was saved with."""
        other, given = Platform(self.home, self.clock, self.store), {"history_start": self.settings.history_start}
        theirs = validated(Settings, given | saved)
        other.settings = self.settings.model_copy(update={key: getattr(theirs, key) for key in saved})
        return other

    @cached_property
    def calendar(self) -> Calendar:
        given = self.settings.calendar
        configured = dict.fromkeys(given.closed, False) | dict.fromkeys(given.open, True)
        return Calendar(*published_holidays(), self.store.catalog.observed_days(), configured)

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(
            [
                Amendment(c.start, c.boards or BOARDS, c.model_dump(exclude={"start", "boards"}, exclude_none=True))
                for c in self.settings.rulebook
            ]
        )

    def observe_days(self, days: dict[date, bool]) -> None:
        if days:
            self.store.catalog.observe_days(days)
            self.__dict__.pop("calendar", None)

    @property
    def last_finished_day(self) -> date:
        return self.calendar.last_finished(self.clock())

    @cached_property
    def sources(self) -> "list[Source]":
        from stock_assets.collector.sources import configured_sources

        sources = configured_sources(self.settings.sources, self.home.path / "hosts")
        for source in (each for each in sources if each.name in self.lessons.pace):
            source.traffic.pace = self.lessons.pace[source.name].value
        return sources

    @cached_property
    def lessons(self) -> "Lessons":
        from stock_assets.collector.lessons import learn
        from stock_assets.storage.experience import recall

        return learn(recall(self.store.catalog, self.clock()) if self.settings.learning else (), self.settings.gate)

    def note_experience(self, entries: "list[Experience]") -> None:
        from stock_assets.storage.experience import note

        if entries:
            note(self.store.catalog, self.clock(), entries)
            self.__dict__.pop("lessons", None)

    def rules(self, dataset: Dataset) -> list[Rule]:
        from stock_assets.cleaner.rules import rules_for

        return rules_for(dataset, self.settings.rules.get(dataset.name, []))

    def check_config(self) -> None:
        """Raises now what a bad source, rule or formula would otherwise raise halfway through a run."""
        configured = {source.name for source in self.sources}
        if unknown := {name for order in self.settings.source_order.values() for name in order} - configured:
            raise StockAssetsError(f"config.json: source_order names {min(unknown)!r}, which is not among its sources.")
        for dataset in in_layer("clean"):
            self.rules(dataset)
        if self.settings.alerts.urls:
            from stock_assets.orchestrator.notifying import channels

            channels(self)
        if (
            self.settings.factors
            or "model_choice" in self.settings.model_fields_set
            or any(self.settings.studies.values())
        ):
            from stock_assets.analyzer.configured import check_formulas

            check_formulas(self.settings)
