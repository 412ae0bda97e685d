from stock_assets.datasets.bars import adjusted_bars

DATASET = adjusted_bars(
    "fund_kline_hfq",
    "Fund bars, adjusted backward",
    "DATE '0001-01-01'",
    "Funds' bars adjusted by ratio, so that each one's first stored bar is as traded.",
)
