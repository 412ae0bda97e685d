from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule
from stock_assets.datasets.flows import FLOW_COLUMNS, FLOW_RULES, VENDORS_DIFFER

DATASET = Dataset(
    name="zlzjzs",
    title="Money flow by minute",
    description=f"Each stock's money flow through the day, cumulative since the open. {VENDORS_DIFFER}",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("flow_time", "TIMESTAMP", "The minute's end, in Shanghai time"),
        Column("inflow", "DOUBLE", "Buyer-initiated value", "CNY"),
        Column("outflow", "DOUBLE", "Seller-initiated value", "CNY"),
        *FLOW_COLUMNS,
        Column("retail_net_pct", "DOUBLE", "Net inflow of retail orders over the amount", "%"),
        SOURCE,
    ),
    key=("symbol", "trade_date", "flow_time"),
    history="snapshot",
    span="day",
    replace_by=("symbol", "trade_date"),
    rules=(*DAILY_RULES, Rule("timed", "missing(flow_time)", "reject", 75, "It has a time"), *FLOW_RULES),
    whole_market=True,
    inputs=("stock_list",),
)
