"""Finding the asset of an extension's table, and calling it outside a run of Dagster's."""

from datetime import date
from typing import Any

import dagster as dg

from stock_assets.datasets import dataset_named
from stock_assets.datasets.declaration import Dataset
from stock_assets.extensions.registry import LoadedExtension, active_extensions
from stock_assets.extensions.user_code import running
from stock_assets.market.calendar import Calendar
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.asset_inputs import input_value
from stock_assets.orchestrator.lineage import asset_key
from stock_assets.orchestrator.partitions import trading_days
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def call_asset(store: Store, calendar: Calendar, dataset: Dataset, days: list[date], version: int) -> object:
    """Returns what the table's asset returns for the days, when it is handed what its I/O managers would load."""
    extension = next(candidate for candidate in active_extensions() if dataset in computed_by(candidate))
    # The days may be older than the home's partitions.
    partitions = trading_days(days[0], calendar)
    asset = asset_for(dataset, extension, assets_of(extension, partitions), partitions)
    span = calendar.days(days[0], days[-1])
    upstream = _upstream(dataset)
    inputs = {
        name: input_value(store, calendar, upstream[key], span, version, options)
        for name, (key, options) in compat.loaded_inputs(asset).items()
    }
    with running(f"The asset analysis/{dataset.name}"):
        return compat.call_asset(asset, dg.PartitionKeyRange(str(days[0]), str(days[-1])), inputs)


def computed_by(extension: LoadedExtension) -> list[Dataset]:
    return [dataset_named(table.name) for table in extension.declared.datasets if table.inputs]


def _upstream(dataset: Dataset) -> dict[dg.AssetKey, Dataset]:
    return {asset_key(table): table for table in map(dataset_named, dataset.upstream)}


def assets_of(extension: LoadedExtension, partitions: dg.PartitionsDefinition) -> list[Any]:
    if extension.declared.assets is None:
        return []
    with running(f"The extension {extension.name}"):
        assets = extension.declared.assets(partitions)
        if assets is None or isinstance(assets, dg.AssetsDefinition):
            raise StockAssetsError("`assets` must return a list of assets.")
        assets = list(assets)
        others = [asset for asset in assets if not isinstance(asset, dg.AssetsDefinition | dg.AssetSpec)]
        if others:
            raise StockAssetsError(f"`assets` returned {others[0]!r}, which is not an asset. Use `@dg.asset`.")
    return assets


def asset_for(
    dataset: Dataset, extension: LoadedExtension, assets: list[Any], partitions: dg.PartitionsDefinition
) -> dg.AssetsDefinition:
    key = asset_key(dataset)
    asset = next((asset for asset in assets if isinstance(asset, dg.AssetsDefinition) and asset.keys == {key}), None)
    if asset is None:
        raise StockAssetsError(
            Message(
                "The extension {extension} declares {dataset} with inputs, and has no asset for it. "
                'Give one the key ["analysis", "{dataset}"].',
                extension=extension.name,
                dataset=dataset.name,
            )
        )
    fault = _fault_of(asset, dataset, partitions)
    if fault:
        raise StockAssetsError(f"In the extension {extension.name}, the asset analysis/{dataset.name} {fault}")
    return asset


def _fault_of(asset: dg.AssetsDefinition, dataset: Dataset, partitions: dg.PartitionsDefinition) -> str | None:
    """What the asset reads must be declared. Otherwise a correction would leave old values that look fresh."""
    if asset.partitions_def != partitions:
        return "needs `partitions_def=trading_days`, with the partitions that `assets` is called with."
    for dependency in asset.get_asset_spec(asset.key).deps:
        name = dependency.asset_key.to_user_string()
        if dependency.asset_key not in _upstream(dataset):
            known = ", ".join(key.to_user_string() for key in _upstream(dataset))
            return f"reads {name}, which is not among the inputs that its table declares: {known}."
        if dependency.partition_mapping:
            return f'maps the partitions of {name}. For earlier days, use `metadata={{"lookback": DAYS}}` instead.'
    for key, options in compat.loaded_inputs(asset).values():
        lookback = options.get("lookback", 0)
        if isinstance(lookback, int) and lookback > dataset.lookback:
            return f"reads {lookback} earlier days of {key.to_user_string()}. Give its table `lookback={lookback}`."
    return None
