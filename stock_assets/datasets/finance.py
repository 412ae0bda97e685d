from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="finance",
    description="Headline figures of each financial report, year to date. A period has a row for each announcement "
    "date that a source gave it. Vendors overwrite restated figures, so this table is not point-in-time.",
    columns=(
        SYMBOL,
        Column("report_date", "DATE", "The period's last day"),
        Column("announce_date", "DATE", "When the source says it was published. ig50 does not say"),
        Column("eps", "DOUBLE", "Basic earnings per share", "CNY"),
        Column("book_value_per_share", "DOUBLE", "Book value per share", "CNY"),
        Column("cash_flow_per_share", "DOUBLE", "Operating cash flow per share", "CNY"),
        Column("revenue", "DOUBLE", "Total operating revenue", "CNY"),
        Column("net_profit", "DOUBLE", "Net profit of the parent's shareholders", "CNY"),
        Column("recurring_profit", "DOUBLE", "Net profit without non-recurring items", "CNY"),
        Column("total_assets", "DOUBLE", "Total assets", "CNY"),
        Column("roe_pct", "DOUBLE", "Weighted return on equity", "%"),
        Column("gross_margin_pct", "DOUBLE", "Gross margin", "%"),
        Column("net_margin_pct", "DOUBLE", "Net margin", "%"),
        Column("debt_ratio_pct", "DOUBLE", "Liabilities over assets", "%"),
        Column("revenue_growth_pct", "DOUBLE", "Revenue against a year earlier", "%"),
        Column("profit_growth_pct", "DOUBLE", "Net profit against a year earlier", "%"),
        SOURCE,
    ),
    key=("symbol", "report_date", "announce_date"),
    history="records",
    day_column="report_date",
    rules=(
        *IDENTITY_RULES,
        Rule("dated", "missing(report_date)", "reject", 75, "The report has a period"),
        Rule(
            "announced_after_period",
            "announce_date <= report_date",
            "reject",
            70,
            "It was announced after its period ended",
        ),
        Rule("assets_positive", "total_assets <= 0", "warn", 20, "Total assets are positive"),
    ),
    inputs=("stock_list",),
)
