"""Finding the declared tables."""

import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

from stock_assets.datasets.declaration import Dataset
from stock_assets.datasets.from_extensions import datasets_of
from stock_assets.extensions.registry import Extensions, active_extensions
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def all_datasets() -> dict[str, Dataset]:
    """Returns the built-in tables, and those of the extensions that are in force."""
    return _with_extensions(active_extensions())


@lru_cache(maxsize=1)
def _with_extensions(extensions: Extensions) -> dict[str, Dataset]:
    return built_in_datasets() | datasets_of(extensions, built_in_datasets())


@cache
def built_in_datasets() -> dict[str, Dataset]:
    datasets: list[Dataset] = []
    for info in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not info.ispkg:
            module = importlib.import_module(f"{__package__}.{info.name}")
            if hasattr(module, "DATASET"):
                datasets.append(module.DATASET)
    return {dataset.name: dataset for dataset in datasets}


def in_layer(layer: str) -> list[Dataset]:
    """Returns the layer's datasets, each after those that it reads."""
    ordered: dict[str, Dataset] = {}

    def visit(dataset: Dataset) -> None:
        for name in dataset.upstream:
            visit(all_datasets()[name])
        ordered.setdefault(dataset.name, dataset)

    for dataset in all_datasets().values():
        visit(dataset)
    return [dataset for dataset in ordered.values() if dataset.layer == layer]


def of_market(layer: str) -> list[Dataset]:
    """Returns the layer's datasets without those of the user's accounts."""
    return [dataset for dataset in in_layer(layer) if not dataset.is_of_accounts]


def collected() -> list[Dataset]:
    return [dataset for dataset in in_layer("clean") if not dataset.is_imported]


def primary() -> Dataset:
    return next(dataset for dataset in all_datasets().values() if dataset.is_primary)


def security_list() -> Dataset:
    return next(dataset for dataset in all_datasets().values() if dataset.is_security_list)


def stored_behind(names: Iterable[str], among: Mapping[str, Dataset] | None = None) -> list[Dataset]:
    """Returns the named datasets, with each view replaced by the tables that it reads."""
    stored: dict[str, Dataset] = {}
    for name in names:
        dataset = dataset_among(among or all_datasets(), name)
        tables = stored_behind(dataset.inputs, among) if dataset.query else [dataset]
        stored |= {table.name: table for table in tables}
    return list(stored.values())


def dataset_named(name: str) -> Dataset:
    return dataset_among(all_datasets(), name)


def dataset_among(datasets: Mapping[str, Dataset], name: str) -> Dataset:
    if name not in datasets:
        raise StockAssetsError(
            Message(
                "There is no dataset {name!r}. The datasets are: {datasets}.",
                name=name,
                datasets=", ".join(sorted(datasets)),
            )
        )
    return datasets[name]
