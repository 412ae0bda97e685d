from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="fund_adj_factor",
    title="Adjustment factors of funds",
    description="Each fund bar's adjustment factor, by the ratio method. It is 1 at a fund's first stored bar.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("adj_factor", "DOUBLE", "The product of the steps up to the day"),
        Column(
            "basis",
            "VARCHAR",
            "What the day's step rests on: `pre_close`, `fund_actions`, `published_factors` or `first_bar`. With "
            "`previous_close`, a distribution would go unseen. `inferred` is a split that only the price shows",
        ),
    ),
    key=("symbol", "trade_date"),
    layer="view",
    instrument="fund",
    inputs=("fund_kline", "fund_actions", "published_fund_factors", "reference_prices"),
    query=sql_text("views/fund_adj_factor"),
)
