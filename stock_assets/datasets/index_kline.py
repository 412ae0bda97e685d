from stock_assets.datasets.bars import BAR_RULES, bar_columns
from stock_assets.datasets.declaration import Dataset

DATASET = Dataset(
    name="index_kline",
    description="Daily bars of indices. 000001.SH is the Shanghai Composite; 880 and 881 codes are TDX's own.",
    columns=bar_columns("points"),
    key=("symbol", "trade_date"),
    instrument="index",
    rules=BAR_RULES,
)
