from stock_assets.datasets.bars import adjusted_bars

DATASET = adjusted_bars(
    "fund_kline_qfq",
    "Fund bars, adjusted forward",
    "DATE '9999-12-31'",
    "Funds' bars adjusted by ratio, so that each one's newest bar is as traded.",
)
