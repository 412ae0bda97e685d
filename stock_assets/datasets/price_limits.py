from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import ALL_HISTORY, Column, Dataset, Facts, Rule
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="price_limits",
    title="Price limits",
    description="Each bar's price limits: the published ones, or else the rulebook's. Where they are null, `status` "
    "says whether there is no limit or it is not known.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("up_limit", "DOUBLE", "Upper limit", "CNY"),
        Column("down_limit", "DOUBLE", "Lower limit", "CNY"),
        Column(
            "status",
            "VARCHAR",
            "`limited` or `no_limit`. Or what is unknown: `unknown_st`, `unknown_listing`, `unknown_reference` or "
            "`unknown_rule`. Or `contradicted`, if the bar traded beyond the limit worked out for it",
        ),
        Column(
            "basis",
            "VARCHAR",
            "`published` or `computed`. It is `unadjusted` if computed from a close that may precede an ex-date",
        ),
        Column("is_st", "BOOLEAN", "Whether it was ST or *ST. Null if that is not known"),
        Column("closed_at", "VARCHAR", "`up`, `down` or `neither` limit. Null if what is unknown would decide it"),
    ),
    key=("symbol", "trade_date"),
    layer="analysis",
    inputs=("kline", "reference_prices"),
    consults=("published_limits", "realtime", "stock_list", "st_list", "st_periods", "stock_names", "name_changes"),
    lookback=ALL_HISTORY,
    facts=(
        Facts(
            f"{sql_text('analysis/listing_facts')} WHERE list_date IS NOT NULL",
            ("kline", "stock_list"),
            reads_first_bars=True,
        ),
        Facts(
            sql_text("analysis/price_limits_facts"), ("st_periods", "stock_names", "name_changes"), has_amendments=True
        ),
    ),
    rules=(
        Rule("bar_within_limits", "status == 'contradicted'", "warn", 20, "The bar lies within its limits"),
        Rule("limits_known", "starts_with(status, 'unknown')", "warn", 10, "All that the limits depend on is known"),
    ),
)
