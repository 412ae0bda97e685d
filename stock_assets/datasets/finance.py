from dataclasses import replace

from stock_assets.datasets.common import BY_USER, DISPUTED, IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

# This source has each version of a statement. The others have the figures only as last restated.
KEEPS_VERSIONS = "tushare"
IS_LAST_RESTATED = f"source NOT IN ('{KEEPS_VERSIONS}', '{DISPUTED}', '{BY_USER}')"
REPORT_DATE = Column("report_date", "DATE", "The period's last day")
VISIBLE_DATE = Column("visible_date", "DATE", "The first trading day on which the figures could be used")
DATE_BASIS = Column(
    "date_basis",
    "VARCHAR",
    "What `visible_date` follows: `announced`; with no announcement date, the legal `deadline` or the day "
    "`first_seen`; or `restated`, the day on which changed figures were first seen",
)
# These add up over the year, so a quarter is the difference of two reports.
HEADLINE_FLOWS = (
    Column("revenue", "DOUBLE", "Total operating revenue", "CNY"),
    Column("net_profit", "DOUBLE", "Net profit of the parent's shareholders", "CNY"),
    Column("total_net_profit", "DOUBLE", "Net profit with that of minorities", "CNY"),
    Column("recurring_profit", "DOUBLE", "Net profit without non-recurring items", "CNY"),
    Column("operating_cash_flow", "DOUBLE", "Net cash from operations", "CNY"),
)
HEADLINES = (
    *HEADLINE_FLOWS,
    Column("eps", "DOUBLE", "Basic earnings per share", "CNY"),
    Column("book_value_per_share", "DOUBLE", "Book value per share", "CNY"),
    Column("cash_flow_per_share", "DOUBLE", "Operating cash flow per share", "CNY"),
    Column("total_assets", "DOUBLE", "Total assets", "CNY"),
    Column("total_liabilities", "DOUBLE", "Total liabilities", "CNY"),
    Column("equity", "DOUBLE", "Equity of the parent's shareholders", "CNY"),
    Column("total_shares", "DOUBLE", "Shares issued", "shares"),
    Column("float_shares", "DOUBLE", "Shares that can be traded", "shares"),
    Column("roe_pct", "DOUBLE", "Weighted return on equity", "%"),
    Column("average_roe_pct", "DOUBLE", "Return on the mean of opening and closing equity", "%"),
    Column("gross_margin_pct", "DOUBLE", "Gross margin", "%"),
    Column("net_margin_pct", "DOUBLE", "Net margin", "%"),
    Column("debt_ratio_pct", "DOUBLE", "Liabilities over assets", "%"),
    Column("revenue_growth_pct", "DOUBLE", "Revenue against a year earlier", "%"),
    Column("profit_growth_pct", "DOUBLE", "Net profit against a year earlier", "%"),
)
FURTHER_FLOWS = (
    Column("operating_cost", "DOUBLE", "Cost of sales", "CNY"),
    Column("selling_expense", "DOUBLE", "Selling expenses", "CNY"),
    Column("admin_expense", "DOUBLE", "Administrative expenses", "CNY"),
    Column("research_expense", "DOUBLE", "Research and development expenses, reported apart since 2018", "CNY"),
    Column("finance_expense", "DOUBLE", "Net finance expenses", "CNY"),
    Column("operating_profit", "DOUBLE", "Operating profit", "CNY"),
    Column("total_profit", "DOUBLE", "Profit before tax", "CNY"),
    Column("income_tax", "DOUBLE", "Income tax", "CNY"),
    Column("investing_cash_flow", "DOUBLE", "Net cash from investing", "CNY"),
    Column("financing_cash_flow", "DOUBLE", "Net cash from financing", "CNY"),
    Column("capital_expenditure", "DOUBLE", "Cash paid for long-term assets", "CNY"),
)
FURTHER = (
    *FURTHER_FLOWS,
    Column("monetary_funds", "DOUBLE", "Cash and bank balances", "CNY"),
    Column("receivables", "DOUBLE", "Accounts receivable", "CNY"),
    Column("inventory", "DOUBLE", "Inventories", "CNY"),
    Column("current_assets", "DOUBLE", "Total current assets", "CNY"),
    Column("fixed_assets", "DOUBLE", "Fixed assets", "CNY"),
    Column("goodwill", "DOUBLE", "Goodwill", "CNY"),
    Column("payables", "DOUBLE", "Accounts payable", "CNY"),
    Column("short_term_loans", "DOUBLE", "Short-term borrowings", "CNY"),
    Column("current_liabilities", "DOUBLE", "Total current liabilities", "CNY"),
    Column("long_term_loans", "DOUBLE", "Long-term borrowings", "CNY"),
    Column("total_equity", "DOUBLE", "Equity with that of minorities", "CNY"),
)
DETAIL_FLOWS = (
    Column("cash_from_sales", "DOUBLE", "Cash received from sales", "CNY"),
    Column("operating_cash_inflow", "DOUBLE", "Cash received from all operations", "CNY"),
    Column("total_cost", "DOUBLE", "All the costs and expenses of operations", "CNY"),
    Column("investing_cash_outflow", "DOUBLE", "Cash paid for all investments", "CNY"),
    Column("net_cash_flow", "DOUBLE", "Net increase in cash and its equivalents", "CNY"),
)
DETAILS = (
    *DETAIL_FLOWS,
    Column("bills_receivable", "DOUBLE", "Bills receivable", "CNY"),
    Column("other_receivables", "DOUBLE", "Other receivables", "CNY"),
    Column("construction_in_progress", "DOUBLE", "Construction in progress", "CNY"),
    Column("intangible_assets", "DOUBLE", "Intangible assets", "CNY"),
    Column("development_costs", "DOUBLE", "Development costs that are carried as assets", "CNY"),
    Column("advance_receipts", "DOUBLE", "Payments received in advance", "CNY"),
    Column("dividends_payable", "DOUBLE", "Dividends payable", "CNY"),
    Column("long_term_debt_due", "DOUBLE", "Non-current liabilities that fall due within a year", "CNY"),
    Column("bonds_payable", "DOUBLE", "Bonds payable", "CNY"),
    Column("undistributed_profit", "DOUBLE", "Undistributed profit", "CNY"),
)
FLOWS = (*HEADLINE_FLOWS, *FURTHER_FLOWS, *DETAIL_FLOWS)
FIGURES = (*HEADLINES, *FURTHER, *DETAILS)
NEVER_FALLING = ("revenue", "operating_cost", "capital_expenditure")

DATASET = Dataset(
    name="finance",
    title="Financial reports",
    description="The main lines of the three statements in each report, year to date, with a row for each announcement "
    "and each restatement. `finance_pit` has them as known on any day.",
    columns=(
        SYMBOL,
        REPORT_DATE,
        Column("announce_date", "DATE", "When the source says it was published. ig50 does not say"),
        Column("seen_date", "DATE", "The day on which it was first stored, where that is what dates it"),
        VISIBLE_DATE,
        DATE_BASIS,
        *(replace(figure, noise=1e-3) for figure in HEADLINES),
        SOURCE,
        # They come last, so that the other columns keep their places.
        *(replace(figure, noise=1e-3) for figure in (*FURTHER, *DETAILS)),
    ),
    key=("symbol", "report_date", "announce_date", "seen_date"),
    keeps_agreed=True,
    history="records",
    has_reports=True,
    day_column="report_date",
    rules=(
        *IDENTITY_RULES,
        Rule(
            "dated", "missing(report_date) or not quarter_ended", "reject", 75, "Its period is a quarter that has ended"
        ),
        Rule(
            "announced_after_period",
            "announce_date <= report_date",
            "reject",
            70,
            "It was announced after its period ended",
        ),
        Rule(
            "revenue_accumulates",
            "revenue_fell",
            "warn",
            30,
            "Revenue is no less than in the year's earlier reports. Where it is, the quarter's revenue is null",
        ),
        Rule("assets_positive", "total_assets <= 0", "warn", 20, "Total assets are positive"),
    ),
    inputs=("stock_list",),
)
