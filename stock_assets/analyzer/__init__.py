"""The analyzer. Each analysis dataset has a module of its own name here, with a `compute` function."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from stock_assets.datasets.declaration import Dataset
from stock_assets.market.rulebook import Rulebook


@dataclass(frozen=True)
class Inputs:
    """What an analysis is handed. `query` sees its input tables on the days of `window`, and no later ones."""

    query: Callable[[str, dict[str, Any]], pa.Table]
    # Every trading day from the start of the lookback to the last day wanted.
    window: Sequence[date]
    days: Sequence[date]
    rulebook: Rulebook


def compute(dataset: Dataset, inputs: Inputs) -> pa.Table:
    """The dataset's rows on `inputs.days`, in key order."""
    return importlib.import_module(f"{__name__}.{dataset.name}").compute(inputs).select(dataset.names)
