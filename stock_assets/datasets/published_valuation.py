from dataclasses import replace

from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL, TRADE_DATE, TRADING_DAY
from stock_assets.datasets.declaration import Column, Dataset, Rule

SHARES = (
    Column("total_shares", "DOUBLE", "Shares issued, of every class", "shares", tolerance=1e-4),
    Column("float_shares", "DOUBLE", "A shares that can be traded", "shares", tolerance=1e-4),
)
VALUES = (
    Column("total_value", "DOUBLE", "All shares at the close", "CNY", tolerance=1e-4),
    Column("float_value", "DOUBLE", "The shares that can be traded, at the close", "CNY", tolerance=1e-4),
    Column("turnover_pct", "DOUBLE", "Volume over the shares that can be traded", "%", tolerance=0.05),
)
# Each vendor defines its ratios in its own way, so two of them do not contradict each other.
_ANY = 1e6
RATIOS = (
    Column("pe_ttm", "DOUBLE", "Price over the last twelve months' earnings. Null for a loss"),
    Column("pb", "DOUBLE", "Price over book value. Null if that is negative"),
    Column("ps_ttm", "DOUBLE", "Price over the last twelve months' sales"),
    Column("dividend_yield_pct", "DOUBLE", "The last twelve months' cash dividends over the price", "%"),
)

DATASET = Dataset(
    name="published_valuation",
    title="Vendors' valuations",
    description="Share counts, market values and ratios as a vendor gave them for each day. Query `valuation`, which "
    "fills in the rest.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        # Some vendors write 0 for a missing value, and some give a loss as a negative ratio.
        *(replace(figure, null_when=f"{figure.name} <= 0") for figure in (*SHARES, *VALUES)),
        *(replace(ratio, null_when=f"{ratio.name} <= 0", tolerance=_ANY) for ratio in RATIOS[:3]),
        replace(RATIOS[3], tolerance=_ANY),
        SOURCE,
    ),
    key=("symbol", "trade_date"),
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        TRADING_DAY,
        Rule(
            "float_within_total",
            "float_shares > 1.01 * total_shares or float_value > 1.01 * total_value",
            "reject",
            60,
            "No more shares can be traded than were issued",
        ),
        Rule(
            "units",
            "total_shares < 1e6 or total_value < 1e6",
            "reject",
            40,
            "The stock has a million shares and is worth a million yuan, as it would not if a unit were wrong",
        ),
    ),
    keeps_agreed=True,
    whole_market=True,
    inputs=("stock_list",),
)
