from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.datasets.published_valuation import RATIOS, SHARES, VALUES
from stock_assets.text.bundled import sql_text

DIVIDENDS_KNOWN = sql_text("analysis/dividends_known").format(covered=sql_text("analysis/actions_covered"))
TRAILING_DIVIDENDS = sql_text("analysis/trailing_dividends").format(
    known=DIVIDENDS_KNOWN, unknown=sql_text("analysis/actions_unknown"), by_day=sql_text("analysis/actions_by_day")
)


def _query(trailing_dividends: str) -> str:
    known_through = sql_text("analysis/shares_known_through")
    return sql_text("views/valuation").format(known_through=known_through, trailing_dividends=trailing_dividends)


# DuckDB would work out the dividends even for a query that reads only the counts.
WITHOUT_DIVIDENDS = _query("SELECT '' AS symbol, NULL::DATE AS since, NULL::DOUBLE AS trailing_cash WHERE false")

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
    query=_query(TRAILING_DIVIDENDS),
)
