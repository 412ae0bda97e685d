from stock_assets.datasets.bars import BAR_RULES, bar_columns
from stock_assets.datasets.declaration import Dataset

DATASET = Dataset(
    name="fund_kline",
    title="Daily bars of funds",
    description="Daily bars of exchange-traded funds, unadjusted.",
    columns=bar_columns("CNY"),
    key=("symbol", "trade_date"),
    instrument="fund",
    rules=BAR_RULES,
)
