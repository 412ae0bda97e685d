from stock_assets.datasets.common import TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset

TREND_DAYS = 60
VOLATILITY_DAYS = 20
USUAL_DAYS = 240

DATASET = Dataset(
    name="market_regime",
    title="Market state",
    description="The state of the market at each close, from that day and earlier ones. The market is the Shanghai and "
    "Shenzhen stocks in the store, in equal parts, with each return cut off at 20%.",
    columns=(
        TRADE_DATE,
        Column("regime", "VARCHAR", "`rising`, `falling` or `mixed`, with `_calm` or `_volatile`. Null if unknown"),
        Column("trend_pct", "DOUBLE", f"The market's return over {TREND_DAYS} days", "%"),
        Column("breadth_pct", "DOUBLE", "The share of stocks that closed above their `ma60`", "%"),
        Column("volatility_pct", "DOUBLE", f"The deviation of its returns over {VOLATILITY_DAYS} days, annual", "%"),
        Column("usual_volatility_pct", "DOUBLE", f"The median of that over up to {USUAL_DAYS} days", "%"),
    ),
    key=("trade_date",),
    layer="analysis",
    inputs=("kline", "basic_stats", "technical"),
    lookback=USUAL_DAYS + VOLATILITY_DAYS,
)
