"""Running the module that bears the name of a stored analysis."""

import importlib
from collections.abc import Iterable, Iterator

import pyarrow as pa

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.declaration import Dataset

_ROWS_IN_A_FILE = 250_000


def compute(dataset: Dataset, inputs: Inputs) -> Iterable[pa.Table]:
    """Returns the dataset's rows on `inputs.days`, in key order. Its module gives one table, or one for each block."""
    result = importlib.import_module(f"{__package__}.{dataset.name}").compute(inputs)
    return [result.select(dataset.names)] if isinstance(result, pa.Table) else _in_files(result)


def _in_files(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Joins the blocks, since each table that is yielded becomes a file."""
    waiting: list[pa.Table] = []
    for table in tables:
        waiting.append(table)
        if sum(map(len, waiting)) >= _ROWS_IN_A_FILE:
            yield pa.concat_tables(waiting, promote_options="permissive")
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting, promote_options="permissive")
