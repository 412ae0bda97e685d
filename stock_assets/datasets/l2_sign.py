from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="l2_sign",
    title="Level-2 signs",
    description="Order-flow indicators at each day's close. Each vendor draws its own line between main and retail "
    "orders and has its own DD formulas, so compare rows of one `source` only.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("quote_time", "TIMESTAMP", "The time of the data, in Shanghai"),
        Column("main_net", "DOUBLE", "Net inflow of main orders", "CNY", article_name="zlJlr"),
        Column("main_net_pct", "DOUBLE", "The same over the day's amount", "%", article_name="zlJlb"),
        Column("retail_net_pct", "DOUBLE", "Net inflow of retail orders over the amount", "%", article_name="shJlb"),
        Column("main_net_5min", "DOUBLE", "Main net inflow of the last five minutes", "CNY", article_name="f5MinZlJe"),
        Column("main_net_3d", "DOUBLE", "Main net inflow over 3 days", "CNY"),
        Column("main_net_5d", "DOUBLE", "Over 5 days", "CNY"),
        Column("main_net_10d", "DOUBLE", "Over 10 days", "CNY"),
        Column("active_buy_net", "DOUBLE", "Buyer-initiated minus seller-initiated value", "CNY"),
        *(
            Column(name, "DOUBLE", f"The vendor's {name.upper()}", article_name=name)
            for name in ("ddx", "ddy", "ddz", "ddf")
        ),
        SOURCE,
    ),
    key=("symbol", "trade_date"),
    history="snapshot",
    replace_by=("symbol", "trade_date"),
    rules=(
        *DAILY_RULES,
        Rule(
            "traded",
            "missing(main_net)",
            "reject",
            90,
            "It has a flow, as a suspended stock does not",
            counts_against_day=False,
        ),
        Rule(
            "shares_of_amount",
            "abs(main_net_pct) > 100 or abs(retail_net_pct) > 100",
            "reject",
            70,
            "No flow exceeds the day's amount",
        ),
    ),
    whole_market=True,
    inputs=("stock_list",),
)
