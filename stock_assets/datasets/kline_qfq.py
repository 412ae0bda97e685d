from stock_assets.datasets.bars import adjusted_bars

DATASET = adjusted_bars(
    "kline_qfq",
    "Daily bars, adjusted forward",
    "DATE '9999-12-31'",
    "Daily bars adjusted by ratio, so that each stock's newest bar is as traded.",
)
