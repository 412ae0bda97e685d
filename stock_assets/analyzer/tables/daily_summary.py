"""The market's breadth, turnover and top movers on each day."""

import pyarrow as pa

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.text.bundled import sql_text


def compute(inputs: Inputs) -> pa.Table:
    return inputs.query(sql_text("analysis/daily_summary"), {"days": list(inputs.days)})
