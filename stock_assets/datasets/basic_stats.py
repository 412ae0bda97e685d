from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="basic_stats",
    description="Each bar's return, volume change and amplitude. A value is null rather than span a day that the "
    "store lacks, a quarantined bar, or a suspension of more than 60 trading days.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("return_pct", "DOUBLE", "Close against the reference price", "%"),
        Column("volume_change_pct", "DOUBLE", "Volume against the stock's previous bar", "%"),
        Column("amplitude_pct", "DOUBLE", "High minus low, over the reference price", "%"),
        Column(
            "return_basis",
            "VARCHAR",
            "The reference price: `pre_close`, or `previous_close` where the source gave none. "
            "The second is not adjusted, so it shows a dividend or split as a loss",
        ),
    ),
    key=("symbol", "trade_date"),
    layer="analysis",
    inputs=("kline",),
    lookback=60,
)
