"""The factor with the best record in each day's regime."""

import pyarrow as pa

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.text.bundled import sql_text


def compute(inputs: Inputs) -> pa.Table:
    chosen = inputs.settings.model_choice
    values = {"days": list(inputs.days), "factors": sorted(set(chosen.factors)), "min_days": chosen.min_days}
    return inputs.query(sql_text("analysis/model_choice"), values)
