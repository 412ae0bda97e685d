from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Dataset
from stock_assets.datasets.flows import FLOW_COLUMNS, FLOW_RULES, VENDORS_DIFFER

DATASET = Dataset(
    name="zjlrqs",
    title="Daily money flow",
    description=f"Each stock's money flow by day. {VENDORS_DIFFER}",
    columns=(SYMBOL, TRADE_DATE, *FLOW_COLUMNS, SOURCE),
    key=("symbol", "trade_date"),
    replace_by=("symbol", "trade_date"),
    rules=DAILY_RULES + FLOW_RULES,
    whole_market=True,
    inputs=("stock_list",),
)
