from stock_assets.datasets.common import IDENTITY_RULES, SOURCE
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.datasets.industry_changes import CODE, LEVELS

DATASET = Dataset(
    name="industry_names",
    title="Industry names",
    description="The names of the codes in Shenwan's scheme of 2021.",
    columns=(CODE, *LEVELS, SOURCE),
    key=("industry_code",),
    instrument="",
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *(rule for rule in IDENTITY_RULES if rule.name != "valid_symbol"),
        Rule("named", "missing(industry_code) or missing(level_1)", "reject", 70, "It has a code and a name"),
    ),
)
