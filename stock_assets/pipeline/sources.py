"""The sources that a home is configured with, and what experience has taught about them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from stock_assets.config.settings import Settings
from stock_assets.datasets import collected
from stock_assets.datasets.declaration import Dataset
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.storage.store import Store

if TYPE_CHECKING:
    from stock_assets.collector.source import Source, SourceFeed
    from stock_assets.collector.tuning import SourceTuning
    from stock_assets.datasets.batches.experience import Experience
    from stock_assets.pipeline.planning.feeds import DatasetFeeds


@dataclass
class Sources:
    store: Store
    settings: Settings
    clock: MarketClock
    _only: "Callable[[SourceFeed], bool] | None" = None

    @cached_property
    def configured(self) -> "list[Source]":
        from stock_assets.collector.registry import configured_sources

        sources = configured_sources(self.settings.sources, self._hosts_folder())
        for source in sources:
            source.proxy = self.settings.proxy
            source.downloads = self.store.home.path / "downloads"
            if source.name in self.tuning.pace:
                source.traffic.pace = self.tuning.pace[source.name].value
        return sources

    def _hosts_folder(self) -> Path:
        """Vendors count by address, so all of a user's homes share their limits. A team's machines share the home's."""
        import platformdirs

        if self.store.is_shared:
            return self.store.home.path / "hosts"
        return platformdirs.user_state_path("stock-assets-hosts", appauthor=False)

    @cached_property
    def tuning(self) -> "SourceTuning":
        from stock_assets.collector.tuning import learn
        from stock_assets.storage.catalog.experience import recall

        experience = recall(self.store.catalog, self.clock.now()) if self.settings.learning else ()
        return learn(experience, self.settings.gate)

    def feeds(self, dataset: Dataset) -> "DatasetFeeds":
        from stock_assets.pipeline.planning.feeds import DatasetFeeds

        return DatasetFeeds(dataset, self.configured, self.tuning, self.store, self.settings, self.clock, self._only)

    def with_jobs(self) -> list[Dataset]:
        """Returns the datasets that have a job, a schedule, and assets that can be materialized in this home."""
        offered = {feed.dataset for source in self.configured for feed in source.feeds if not feed.is_on_request}
        return [dataset for dataset in collected() if dataset.name in offered or not dataset.is_optional]

    @contextmanager
    def only(self, test: "Callable[[SourceFeed], bool]") -> Iterator[None]:
        """Leaves out, inside the `with` block, the feeds that do not pass the test."""
        self._only = test
        try:
            yield
        finally:
            self._only = None

    def note_experience(self, entries: "list[Experience]") -> None:
        from stock_assets.storage.catalog.experience import note

        if entries:
            note(self.store.catalog, self.clock.now(), entries)
            self.__dict__.pop("tuning", None)
