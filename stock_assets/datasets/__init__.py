"""One declaration for each table. Any module here that defines `DATASET` is found automatically."""

from stock_assets.datasets.registry import (
    all_datasets,
    built_in_datasets,
    collected,
    dataset_among,
    dataset_named,
    in_layer,
    of_market,
    primary,
    security_list,
    stored_behind,
)

__all__ = [
    "all_datasets",
    "built_in_datasets",
    "collected",
    "dataset_among",
    "dataset_named",
    "in_layer",
    "of_market",
    "primary",
    "security_list",
    "stored_behind",
]
