from stock_assets.datasets.bars import period_bars

DATASET = period_bars("week", "Weekly bars")
