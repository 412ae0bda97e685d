"""The three layers of assets, built from the datasets' declarations."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import dagster as dg

from stock_assets.config.settings import Settings
from stock_assets.datasets import account_daily, in_layer, primary, stored_behind
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.checks import check_specs
from stock_assets.orchestrator.io_managers import manager_key
from stock_assets.orchestrator.lineage import asset_key, cleaned_as, model_key, parents_of
from stock_assets.orchestrator.live_quotes import live_asset
from stock_assets.orchestrator.metadata import SYNTHETIC, column_docs
from stock_assets.orchestrator.outcomes import begin_step, end_step, steps_of_run
from stock_assets.orchestrator.partitions import days_of
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.tags import PRIORITY_TAG, priority_of
from stock_assets.pipeline.configuration import rules_of
from stock_assets.pipeline.data_requests import request_lacking_bars
from stock_assets.pipeline.ingest import Ingest
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.writer import Batch
from stock_assets.reports.pages import OVERVIEW
from stock_assets.storage.reading.table_reader import TableReader

# A run reads each stock's file once, and takes seconds to start, so longer is cheaper. But Dagster plans every day
# before a run may start, and several machines can share a backfill only by its runs.
DAYS_PER_RUN = 250
DAYS_PER_SHARED_RUN = 60
GROUPS = {"raw": "collector", "clean": "cleaner", "analysis": "analyzer"}
ACCOUNTS_GROUP = "accounts"


@dataclass(frozen=True)
class AssetBuilder:
    settings: Settings
    partitions: dg.PartitionsDefinition
    # These datasets have been written to.
    stored: Collection[str]
    is_synthetic: bool
    # The assets of these datasets collect and clean. Those of the others only show what was imported.
    collected: Collection[Dataset]
    # This is the workbench's address.
    workbench: str
    backfill_policy: dg.BackfillPolicy

    def all_assets(self) -> list[dg.AssetsDefinition | dg.AssetSpec]:
        imported = [dataset for dataset in in_layer("clean") if dataset not in self.collected]
        analyses = [dataset for dataset in in_layer("analysis") if not dataset.is_users_asset]
        return [
            *map(self.raw, self.collected),
            *map(self.clean, self.collected),
            *(live_asset(dataset, self.is_synthetic) for dataset in self.collected if dataset.is_live),
            *(dg.AssetSpec(**self.described(dataset.raw)) for dataset in imported if not dataset.is_signal),
            *(self._imported(dataset) for dataset in imported),
            *(self.analysis(dataset) for dataset in analyses if self.is_in_use(dataset)),
            *(dg.AssetSpec(**self.described(dataset)) for dataset in analyses if not self.is_in_use(dataset)),
        ]

    def is_in_use(self, dataset: Dataset) -> bool:
        """A table that only an import can fill stays out of the lineage until it has been filled."""
        if dataset.is_of_accounts:
            return account_daily.DATASET.name in self.stored
        is_computed = dataset.layer == "analysis" or cleaned_as(dataset) in self.collected
        return is_computed or dataset.name in self.stored or bool(dataset.written_with) or dataset.is_signal

    def described(self, dataset: Dataset) -> dict[str, Any]:
        group = ACCOUNTS_GROUP if dataset.is_of_accounts else GROUPS[dataset.layer]
        page = f"{self.workbench}/data/{dataset.name.removeprefix('raw/')}"
        return {
            "key": asset_key(dataset),
            "description": (SYNTHETIC if self.is_synthetic else "") + dataset.description,
            "group_name": group if self.is_in_use(dataset) else "not_imported",
            "kinds": {"parquet" if dataset.layer == "raw" else dataset.engine},
            "metadata": {"dagster/column_schema": column_docs(dataset), "workbench": dg.MetadataValue.url(page)},
            "partitions_def": self.partitions if dataset.is_by_day else None,
        }

    def _imported(self, dataset: Dataset) -> dg.AssetSpec:
        parents = [table for table in parents_of(dataset) if self.is_in_use(table) or not dataset.written_with]
        made_by = [model_key(dataset.name)] if dataset.name in self.settings.models else []
        spec = dg.AssetSpec(**self.described(dataset), deps=[*map(asset_key, parents), *made_by])
        return spec.with_io_manager_key(manager_key(dataset))

    def _computed(self, dataset: Dataset) -> dict[str, Any]:
        partitions = self.partitions if dataset.is_by_day else None
        return self.described(dataset) | {
            "io_manager_key": manager_key(dataset),
            "backfill_policy": self.backfill_policy if partitions else None,
            "check_specs": check_specs(dataset, rules_of(dataset, self.settings), partitions),
        }

    def raw(self, dataset: Dataset) -> dg.AssetsDefinition:
        @dg.asset(**self._computed(dataset.raw), deps=list(map(asset_key, parents_of(dataset.raw))))
        def collect(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
            with home.step(context.log) as opened:
                scope = begin_step(context, opened.sources, dataset.raw)
                collection = replace(opened.collection, horizon=_backfill_span(context, opened.clock))
                batch = Ingest(collection, opened.cleaning).collect(dataset, scope.days_of(dataset))
            yield from end_step(context, home, scope, dataset.raw, [batch])

        return collect

    def clean(self, dataset: Dataset) -> dg.AssetsDefinition:
        @dg.asset(**self._computed(dataset), ins={"raw": dg.AssetIn(asset_key(dataset.raw), metadata={"lazy": True})})
        def clean(context: dg.AssetExecutionContext, home: HomeResource, raw: TableReader) -> Iterator[Any]:
            with home.step(context.log) as opened:
                scope = begin_step(context, opened.sources, dataset)
                batches = opened.ingest.clean(dataset, scope.available(dataset), scope.collects(dataset), raw.version)
            yield from end_step(context, home, scope, dataset, batches)

        return clean

    def analysis(self, dataset: Dataset) -> dg.AssetsDefinition:
        options = self._computed(dataset)
        consulted = stored_behind(dataset.consults)
        if consulted:
            options["description"] += (
                f" It also reads {', '.join(table.name for table in consulted)}, where they have rows."
            )
        if dataset.page == OVERVIEW:
            # Its overview shows other analyses of the day, so it goes last. It does not need them to succeed.
            options["op_tags"] = {PRIORITY_TAG: "-1"}

        @dg.asset(
            **options, deps=[self._dependency(dataset, table) for table in parents_of(dataset) if self.is_in_use(table)]
        )
        def analyse(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
            with home.step(context.log) as opened:
                scope = begin_step(context, opened.sources, dataset)
                days = scope.available(dataset)
                analysis = replace(opened.analysis, just_computed=[step.name for step in steps_of_run(context)])
                staleness = analysis.staleness()
                analysis.confirm_fresh(dataset, staleness)
                batch = analysis.analyse_days(dataset, days, staleness) if days else Batch(dataset, [], [])
                if primary().name in dataset.inputs and days:
                    request_lacking_bars(opened.sources, opened.writer, days, priority_of(context.run))
            yield from end_step(context, home, scope, dataset, [batch])

        return analyse

    def _dependency(self, dataset: Dataset, parent: Dataset) -> dg.AssetDep:
        """A backfill must not wait for the days of a table that is only consulted, so none of those is mapped.

        Nor is the lookback, whose days would be added to every backfill.
        """
        is_optional = parent.name not in {table.name for table in stored_behind(dataset.inputs)}
        mapping = dg.SpecificPartitionsPartitionMapping([]) if is_optional and parent.is_by_day else None
        return dg.AssetDep(asset_key(parent), partition_mapping=mapping)


def _backfill_span(context: dg.AssetExecutionContext, clock: MarketClock) -> tuple[date, date] | None:
    keys = compat.partitions_of_backfill(context, context.asset_key) if context.assets_def.partitions_def else []
    days = [day for day in days_of(keys, clock.calendar) if day <= clock.last_finished_day]
    return (days[0], days[-1]) if days else None
