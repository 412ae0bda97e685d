"""Which datasets are assets, under which keys, and what each is made from."""

import dagster as dg

from stock_assets.datasets import dataset_named, in_layer, stored_behind
from stock_assets.datasets.declaration import Dataset


def asset_key(dataset: Dataset) -> dg.AssetKey:
    return dg.AssetKey([dataset.layer, dataset.name.removeprefix("raw/")])


def model_key(signal: str) -> dg.AssetKey:
    return dg.AssetKey(["models", signal])


def step_name(dataset: Dataset) -> str:
    return "__".join(asset_key(dataset).path)


def asset_datasets() -> dict[str, Dataset]:
    cleaned = in_layer("clean")
    raw = [dataset.raw for dataset in cleaned if not dataset.is_signal]
    return {table.name: table for table in (*raw, *cleaned, *in_layer("analysis"))}


def dataset_at(key: dg.AssetKey) -> Dataset | None:
    return next((dataset for dataset in asset_datasets().values() if asset_key(dataset) == key), None)


def cleaned_as(dataset: Dataset) -> Dataset:
    """Returns the dataset of a raw layer. Any other dataset is returned as it is."""
    return dataset_named(dataset.name.removeprefix("raw/"))


def parents_of(dataset: Dataset) -> list[Dataset]:
    if dataset.layer == "raw":
        return [] if dataset.is_imported else stored_behind(cleaned_as(dataset).inputs)
    if dataset.is_signal:
        return []
    if dataset.layer == "clean":
        return [dataset.raw, dataset_named(dataset.written_with).raw] if dataset.written_with else [dataset.raw]
    return [table for table in stored_behind(dataset.upstream) if table.layer != "ledger"]


def ancestors_of(dataset: Dataset) -> set[str]:
    return {name for parent in parents_of(dataset) for name in (parent.name, *ancestors_of(parent))}
