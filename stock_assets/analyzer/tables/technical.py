"""The indicators that `datasets.technical` declares."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import ARROW_TYPES, nullable, rounded
from stock_assets.datasets.declaration import Column
from stock_assets.datasets.technical import DATASET

# The fields of these names count from the first loaded bar. Written as recursions, they go on from the day before.
_COUNTED = {"bars": "SUM(BARS > 0, 0)", "bars_since_gap": "BARSLAST(FILL(BARS_SINCE_GAP, 1) = 0)"}


def compute(inputs: Inputs) -> Iterator[pa.Table]:
    library = Library()
    columns = DATASET.columns[len(DATASET.key) :]
    nodes = [library.node(_COUNTED.get(column.name, column.name)) for column in columns]
    for block, values in inputs.evaluate(nodes):
        arrays = {column.name: _stored(column, row) for column, row in zip(columns, values, strict=True)}
        yield inputs.table(block, arrays)


def _stored(column: Column, values: np.ndarray) -> pa.Array:
    if column.decimals is not None:
        return rounded(values, column.decimals)
    # Adding zero turns -0 into 0.
    return nullable(values + 0).cast(ARROW_TYPES[column.type])
