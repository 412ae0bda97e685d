"""Return, volume change and amplitude of each bar."""

import pyarrow as pa

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.basic_stats import DATASET
from stock_assets.text.bundled import sql_text


def compute(inputs: Inputs) -> pa.Table:
    values = {"calendar": list(inputs.window), "days": list(inputs.days), "lookback": DATASET.lookback}
    return inputs.query(sql_text("analysis/basic_stats"), values)
