"""Running the module that bears the name of a stored analysis."""

import importlib
from collections.abc import Iterable

import pyarrow as pa

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import floats, rounded
from stock_assets.datasets.declaration import Dataset


def compute(dataset: Dataset, inputs: Inputs) -> Iterable[pa.Table]:
    """Returns the dataset's rows on `inputs.days`, in key order. Its module gives one table, or one for each block."""
    result = importlib.import_module(f"{__package__}.{dataset.name}").compute(inputs)
    tables = [result.select(dataset.names)] if isinstance(result, pa.Table) else result
    return (_with_declared_decimals(dataset, table) for table in tables)


def _with_declared_decimals(dataset: Dataset, table: pa.Table) -> pa.Table:
    for column in dataset.columns:
        if column.decimals is not None:
            values = rounded(floats(table[column.name]), column.decimals)
            table = table.set_column(table.column_names.index(column.name), column.name, values)
    return table
