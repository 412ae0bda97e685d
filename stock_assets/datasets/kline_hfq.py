from stock_assets.datasets.bars import adjusted_bars

DATASET = adjusted_bars(
    "kline_hfq",
    "Daily bars, adjusted backward",
    "DATE '0001-01-01'",
    "Daily bars adjusted by ratio, so that each stock's first stored bar is as traded.",
)
