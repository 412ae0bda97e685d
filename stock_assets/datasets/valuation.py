from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.datasets.published_valuation import RATIOS, SHARES, VALUES
from stock_assets.text.bundled import sql_text

DIVIDENDS_KNOWN = sql_text("analysis/dividends_known").format(covered=sql_text("analysis/actions_covered"))
TRAILING_DIVIDENDS = sql_text("analysis/trailing_dividends").format(
    known=DIVIDENDS_KNOWN, unknown=sql_text("analysis/actions_unknown"), by_day=sql_text("analysis/actions_by_day")
)

# The view and the formulas' fields are both made of these.
SHARE_PERIODS = sql_text("analysis/share_periods").format(known_through=sql_text("analysis/shares_known_through"))
STATED_SHARES = {
    "stated_total": "coalesce(published.total_shares, total_value / close)",
    "stated_float": "coalesce(published.float_shares, float_value / close)",
}
CHOSEN_SHARES = sql_text("analysis/chosen_shares")
DIVIDEND_YIELD = "coalesce(dividend_yield_pct, 100 * trailing_cash / close)"

DATASET = Dataset(
    name="valuation",
    title="Valuation",
    description="Each bar's share counts, market values, turnover and ratios. The counts are a vendor's for the day, "
    "or else those of `share_changes`. The ratios are a vendor's. Where none gives the dividend yield, it is "
    "worked out from the cash dividends in `corporate_actions`.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        *SHARES,
        *VALUES,
        *RATIOS,
        Column("shares_basis", "VARCHAR", "Where `total_shares` is from: `published` or `share_changes`"),
    ),
    key=("symbol", "trade_date"),
    layer="view",
    inputs=("kline", "published_valuation", "share_changes", "corporate_actions", "stock_list"),
    query=sql_text("views/valuation").format(
        share_periods=SHARE_PERIODS,
        chosen_shares=CHOSEN_SHARES,
        trailing_dividends=TRAILING_DIVIDENDS,
        dividend_yield=DIVIDEND_YIELD,
        **STATED_SHARES,
    ),
)
