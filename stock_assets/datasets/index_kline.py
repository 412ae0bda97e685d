from dataclasses import replace

from stock_assets.datasets.bars import NOT_SUPERSEDED, PRICE_RULES, QUANTITIES, TRADED, bar_columns
from stock_assets.datasets.common import DAILY_RULES
from stock_assets.datasets.declaration import Dataset

DATASET = Dataset(
    name="index_kline",
    title="Daily bars of indices",
    description="Daily bars of indices. 000001.SH is the Shanghai Composite; 880 and 881 codes are TDX's own.",
    columns=bar_columns("points"),
    key=("symbol", "trade_date"),
    instrument="index",
    proves_trading=True,
    # An index's amount / volume is the average price of its members, so no rule compares it with the level.
    rules=(
        *DAILY_RULES,
        replace(TRADED, when="(volume == 0 and high == low) or (high == 0 and close == 0)"),
        NOT_SUPERSEDED,
        *PRICE_RULES,
        replace(QUANTITIES, when="volume < 0 or amount < 0", description="Volume and amount are not negative"),
    ),
)
