from dataclasses import replace

from stock_assets.datasets.bars import BAR_RULES, bar_columns
from stock_assets.datasets.declaration import Dataset

DATASET = Dataset(
    name="bond_kline",
    title="Daily bars of bonds",
    description="Daily bars of convertible and exchangeable bonds. Prices are per 100 of face value, with interest.",
    columns=tuple(
        replace(column, unit="bonds") if column.name == "volume" else column for column in bar_columns("CNY")
    ),
    key=("symbol", "trade_date"),
    instrument="convertible",
    is_optional=True,
    rules=BAR_RULES,
)
