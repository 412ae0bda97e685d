from stock_assets.datasets.bars import BAR_RULES, bar_columns
from stock_assets.datasets.declaration import Dataset, Rule

FIRST_BARS = "SELECT symbol, min(trade_date) AS first_bar FROM kline GROUP BY symbol"

DATASET = Dataset(
    name="kline",
    title="Daily bars",
    description="Daily bars of A shares, unadjusted. A stock has no row on a day that it did not trade.",
    columns=bar_columns("CNY"),
    key=("symbol", "trade_date"),
    rules=(
        *BAR_RULES,
        Rule(
            "within_limits",
            "beyond_limits",
            "warn",
            20,
            "The bar is within its board's price limits, or is a new listing's",
        ),
    ),
    whole_market=True,
    is_primary=True,
    proves_trading=True,
    is_cross_checked=True,
    has_price_limits=True,
    inputs=("stock_list",),
)
