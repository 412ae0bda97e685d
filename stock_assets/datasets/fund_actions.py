from stock_assets.datasets.common import CARRIED_OUT, IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="fund_actions",
    title="Fund distributions",
    description="Distributions and splits of exchange-traded funds.",
    columns=(
        SYMBOL,
        Column("ex_date", "DATE", "The first day on which the fund trades without it"),
        Column("kind", "VARCHAR", "`dividend` or `split`"),
        Column("cash", "DOUBLE", "Cash paid", "CNY per unit"),
        Column("split_ratio", "DOUBLE", "The units that one unit became"),
        SOURCE,
    ),
    key=("symbol", "ex_date", "kind"),
    instrument="fund",
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        CARRIED_OUT,
        Rule(
            "terms_sound",
            "(missing(cash) and missing(split_ratio)) or cash < 0 or split_ratio <= 0",
            "reject",
            70,
            "Its terms are present and not negative",
        ),
    ),
)
