from stock_assets.datasets.common import TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="daily_summary",
    title="Market summary",
    description="The market's breadth, turnover and top movers on each day, over the stocks in the store.",
    columns=(
        TRADE_DATE,
        Column("stocks", "BIGINT", "Stocks that traded"),
        Column("advancers", "BIGINT", "Stocks that closed above their reference price"),
        Column("decliners", "BIGINT", "Stocks that closed below it"),
        Column("unchanged", "BIGINT", "Stocks that closed at it"),
        Column("no_reference", "BIGINT", "Stocks with no reference price, which are in none of those three"),
        Column("unadjusted", "BIGINT", "Stocks whose return rests on the previous close, with no adjustment"),
        Column("limit_up", "BIGINT", "Stocks known to have closed at the upper limit. Null if no limit is known"),
        Column("limit_down", "BIGINT", "At the lower limit"),
        Column("limit_unknown", "BIGINT", "Stocks that may have closed at a limit, and are in neither count"),
        Column("longest_up_streak", "BIGINT", "The longest run of closes at the upper limit. Null if one is unknown"),
        Column("longest_down_streak", "BIGINT", "At the lower limit"),
        Column("median_return_pct", "DOUBLE", "Median return", "%", decimals=6),
        Column("volume", "BIGINT", "Volume traded", "shares"),
        Column("amount", "DOUBLE", "Value traded. Null if any bar lacks it", "CNY"),
        Column("top_gainers", "VARCHAR", "Up to ten symbols that rose most, best first, separated by spaces"),
        Column("top_losers", "VARCHAR", "Up to ten that fell most, worst first"),
        Column("most_traded", "VARCHAR", "Up to ten with the largest amount"),
    ),
    key=("trade_date",),
    layer="analysis",
    page="overview",
    inputs=("kline", "price_limits", "basic_stats"),
)
