from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="conversion_prices",
    title="Conversion prices",
    description="Each conversion price that a convertible bond has had, and from when.",
    columns=(
        SYMBOL,
        Column("start_date", "DATE", "The first day at this price"),
        Column("conversion_price", "DOUBLE", "Face value given for one share", "CNY"),
        SOURCE,
    ),
    key=("symbol", "start_date"),
    instrument="convertible",
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule(
            "complete",
            "missing(start_date) or missing(conversion_price) or conversion_price <= 0",
            "reject",
            70,
            "It has a date and a positive price",
        ),
    ),
)
