"""The indicators that `datasets.technical` declares."""

from collections.abc import Iterator

import pyarrow as pa

from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import ARROW_TYPES, nullable
from stock_assets.datasets.technical import DATASET

# The fields of these names count from the first loaded bar. Written as recursions, they go on from the day before.
_COUNTED = {"bars": "SUM(BARS > 0, 0)", "bars_since_gap": "BARSLAST(FILL(BARS_SINCE_GAP, 1) = 0)"}


def compute(inputs: Inputs) -> Iterator[pa.Table]:
    library = Library()
    columns = DATASET.columns[len(DATASET.key) :]
    nodes = [library.node(_COUNTED.get(column.name, column.name)) for column in columns]
    for block, values in inputs.evaluate(nodes):
        # Adding zero turns -0 into 0.
        rows = [row + 0 if column.decimals is None else row for column, row in zip(columns, values, strict=True)]
        arrays = {c.name: nullable(row).cast(ARROW_TYPES[c.type]) for c, row in zip(columns, rows, strict=True)}
        yield inputs.table(block, arrays)
