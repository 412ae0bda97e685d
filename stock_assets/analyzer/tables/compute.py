"""Running the module that bears the name of a stored analysis."""

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.declaration import Dataset

if TYPE_CHECKING:
    pass


def compute(dataset: Dataset, inputs: Inputs) -> Iterable[pa.Table]:
    """Returns the dataset's rows on `inputs.days`, in key order. Its module gives one table, or one for each block."""
    result = importlib.import_module(f"{__package__}.{dataset.name}").compute(inputs)
    return [result.select(dataset.names)] if isinstance(result, pa.Table) else result
