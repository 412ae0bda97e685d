from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="basic_stats",
    title="Daily statistics",
    description="Each bar's return, volume change, amplitude and limit streak. A value is null rather than span a day "
    "that the store lacks, or a quarantined bar. Volume changes and streaks look back 60 trading days at most.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("return_pct", "DOUBLE", "Close against the reference price", "%", decimals=6),
        Column("volume_change_pct", "DOUBLE", "Volume against the stock's previous bar", "%", decimals=3),
        Column("amplitude_pct", "DOUBLE", "High minus low, over the reference price", "%", decimals=4),
        Column(
            "return_basis",
            "VARCHAR",
            "The reference price: `pre_close`, or the previous close adjusted by `corporate_actions`, or else "
            "`previous_close`. The last shows a dividend or split as a loss",
        ),
        Column("limit_streak", "BIGINT", "Bars in a row that closed at the upper limit, or minus those at the lower"),
    ),
    key=("symbol", "trade_date"),
    layer="analysis",
    inputs=("kline", "reference_prices", "price_limits"),
    lookback=60,
    numbers="all_different",
)
