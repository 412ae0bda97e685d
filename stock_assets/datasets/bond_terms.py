from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="bond_terms",
    title="Bond terms",
    description="Each convertible bond, as the newest list describes it. It is not point-in-time.",
    columns=(
        SYMBOL,
        Column("name", "VARCHAR", "Short name"),
        Column("stock_symbol", "VARCHAR", "The stock that it converts into"),
        Column("list_date", "DATE", "Listing date"),
        Column("delist_date", "DATE", "Delisting date, once it is known"),
        Column("maturity_date", "DATE", "When it is to be repaid"),
        Column("conversion_start_date", "DATE", "The first day on which it can be converted"),
        Column("first_conversion_price", "DOUBLE", "The conversion price at issue", "CNY"),
        Column("latest_conversion_price", "DOUBLE", "The price when the list was made, so not for past days", "CNY"),
        Column("issue_size", "DOUBLE", "Face value issued", "CNY"),
        Column("coupons", "VARCHAR", "The coupons, in the source's words"),
        SOURCE,
    ),
    key=("symbol",),
    instrument="convertible",
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule("has_stock", "missing(stock_symbol)", "warn", 20, "It names its stock"),
        Rule("price_positive", "first_conversion_price <= 0", "warn", 10, "The conversion price is positive"),
    ),
)
