from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

CODE = Column("industry_code", "VARCHAR", "Shenwan's six digits, two for each level")
LEVELS = (
    Column("level_1", "VARCHAR", "The broadest industry, such as 食品饮料"),
    Column("level_2", "VARCHAR", "The next, such as 白酒Ⅱ"),
    Column("level_3", "VARCHAR", "The narrowest, such as 白酒Ⅲ"),
)

DATASET = Dataset(
    name="industry_changes",
    title="Changes of industry",
    description="Each Shenwan industry that a stock was put in, and when. Shenwan edits old rows, so they are not all "
    "as they were known then. Query `industries`.",
    columns=(SYMBOL, Column("start_date", "DATE", "The first day in it"), CODE, *LEVELS, SOURCE),
    key=("symbol", "start_date"),
    replace_by=("symbol", "start_date"),
    keeps_agreed=True,
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule(
            "complete",
            "missing(start_date) or (missing(industry_code) and missing(level_1))",
            "reject",
            70,
            "It has a date, and a code or a name",
        ),
    ),
)
