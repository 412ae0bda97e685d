"""The three layers of assets, built from the datasets' declarations."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import dagster as dg

from stock_assets.datasets import collected, dataset_named, in_layer, stored_behind
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.checks import check_specs, results_over
from stock_assets.orchestrator.instance import PRIORITY_TAG, priority_of
from stock_assets.orchestrator.metadata import column_docs, day_metadata
from stock_assets.orchestrator.partitions import asset_key, days_of_backfill, days_of_run
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.reporting import report_checks, report_outcomes
from stock_assets.orchestrator.resources import HomeResource, Outgoing, Stored
from stock_assets.orchestrator.steps.analysing import analyse_days, refresh_one
from stock_assets.orchestrator.steps.catching_up import open_requests, request_bars
from stock_assets.orchestrator.steps.cleaning import clean_stored
from stock_assets.orchestrator.steps.collecting import collect_days
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.records import Verdict

# A run reads each stock's file once, so longer is cheaper; but Dagster plans every day before a run may start.
DAYS_PER_RUN = 60
_GROUPS = {"raw": "collector", "clean": "cleaner", "analysis": "analyzer"}


class AssetBuilder:
    def __init__(self, platform: Platform, partitions: dg.PartitionsDefinition) -> None:
        self.platform, self.partitions = platform, partitions

    def all_assets(self) -> list[dg.AssetsDefinition | dg.AssetSpec]:
        imported = [dataset for dataset in in_layer("clean") if dataset.is_imported]
        return [
            *map(self.raw, collected()),
            *map(self.clean, collected()),
            *(dg.AssetSpec(**self._described(dataset.raw)) for dataset in imported),
            *(dg.AssetSpec(**self._described(dataset), deps=[asset_key(dataset.raw)]) for dataset in imported),
            *map(self.analysis, in_layer("analysis")),
        ]

    def _described(self, dataset: Dataset) -> dict[str, Any]:
        return {
            "key": asset_key(dataset),
            "description": ("Synthetic demo data. " if self.platform.home.is_synthetic else "") + dataset.description,
            "group_name": _GROUPS[dataset.layer],
            "kinds": {"parquet" if dataset.layer == "raw" else dataset.engine},
            "metadata": {"dagster/column_schema": column_docs(dataset)},
            "partitions_def": self.partitions if dataset.is_by_day else None,
        }

    def _computed(self, dataset: Dataset) -> dict[str, Any]:
        policy = dg.BackfillPolicy.multi_run(DAYS_PER_RUN) if dataset.is_by_day else None
        checks = check_specs(dataset, self.platform.rules(dataset), self.partitions if dataset.is_by_day else None)
        return self._described(dataset) | {
            "io_manager_key": f"{dataset.engine}_store",
            "backfill_policy": policy,
            "check_specs": checks,
        }

    def raw(self, dataset: Dataset) -> dg.AssetsDefinition:
        @dg.asset(**self._computed(dataset.raw), deps=[asset_key(dataset_named(name)) for name in dataset.inputs])
        def collect(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
            with home.work(context.run) as work:
                work.say, work.horizon = context.log.info, days_of_backfill(context, work.platform)
                days = days_of_run(context, work.platform) if dataset.is_by_day else [work.platform.clock().date()]
                try:
                    batch = collect_days(work, dataset, days)
                except StockAssetsError as error:
                    # A stored list still serves. Failing would make Dagster skip the bars, which cannot wait.
                    if dataset.name != "stock_list" or not work.platform.store.catalog.parts(dataset.name):
                        raise
                    context.log.warning(str(error))
                    batch = Batch(dataset.raw, [], [])
                yield from _publish(context, work, batch, days)

        return collect

    def clean(self, dataset: Dataset) -> dg.AssetsDefinition:
        @dg.asset(**self._computed(dataset), ins={"raw": dg.AssetIn(asset_key(dataset.raw))})
        def clean(context: dg.AssetExecutionContext, home: HomeResource, raw: Stored) -> Iterator[Any]:
            with home.work(context.run) as work:
                platform, catalog = work.platform, work.platform.store.catalog
                newest = catalog.newest_verdict(dataset.raw.name)
                days = (
                    days_of_run(context, platform)
                    if dataset.is_by_day
                    else [newest.day if newest else platform.clock().date()]
                )
                batch = clean_stored(work, dataset, days, raw.version) if days else Batch(dataset, [], [])
                yield from _publish(context, work, batch, days)

        return clean

    def analysis(self, dataset: Dataset) -> dg.AssetsDefinition:
        # Dagster would wait for a table that is only consulted, and skip the analysis if it failed. So those that it
        # collects are named, not linked. Mapping the lookback would add its days to every backfill.
        consulted = stored_behind(dataset.consults)
        linked = [*stored_behind(dataset.inputs), *(each for each in consulted if each.is_imported)]
        options = self._computed(dataset)
        if consulted:
            options["description"] += (
                f" It also reads {', '.join(each.name for each in consulted)}, where they have rows."
            )

        if dataset.name == "daily_summary":
            # Its overview shows the day's choice of model, so it goes last. It does not wait for that to succeed.
            options["op_tags"] = {PRIORITY_TAG: "-1"}

        @dg.asset(**options, deps=list(map(asset_key, linked)))
        def analyse(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
            with home.work(context.run) as work:
                days = days_of_run(context, work.platform)
                batch = analyse_days(work, dataset, days) if days else Batch(dataset, [], [])
                yield from _publish(context, work, batch, days)
                lacking = [verdict.day for verdict in batch.verdicts if verdict.reason == "kline is missing"]
                if lacking and not _is_requested(work, lacking):
                    request_bars(work, lacking[0], lacking[-1], priority_of(context.run))
                # Later days look back on these.
                refresh_one(work, dataset)

        return analyse


def _is_requested(work: Work, days: list[date]) -> bool:
    return set(days) <= {day for request in open_requests(work.platform) for day in request.days}


def _verdicts(work: Work, dataset: Dataset, days: list[date]) -> list[Verdict]:
    stored = work.platform.store.catalog.verdicts(dataset.name, days[0], days[-1]) if days else {}
    return [stored[day] for day in days if day in stored]


def _publish(context: dg.AssetExecutionContext, work: Work, batch: Batch, days: list[date]) -> Iterator[Any]:
    """Hands the batch to the I/O manager, which commits it before this resumes."""
    dataset = batch.dataset

    def describe() -> None:
        for verdict in _verdicts(work, dataset, days):
            metadata = day_metadata(work, dataset, verdict, verdict.day == days[-1] or dataset.name == "daily_summary")
            context.add_asset_metadata(metadata, partition_key=str(verdict.day) if dataset.is_by_day else None)

    yield dg.Output(Outgoing(batch, describe))
    verdicts = _verdicts(work, dataset, days)
    report_outcomes(context.instance, dataset, verdicts)
    yield from results_over(dataset, work.platform.rules(dataset), verdicts)
    for verdict in verdicts if context.has_partition_key_range and not context.has_partition_key else []:
        report_checks(context.instance, context.run, work.platform, dataset, verdict)
