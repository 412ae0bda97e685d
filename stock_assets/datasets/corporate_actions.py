from stock_assets.datasets.common import CARRIED_OUT, IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="corporate_actions",
    title="Dividends and rights",
    description="Dividends, bonus shares, rights issues and splits that have an ex-date, which may be to come.",
    columns=(
        SYMBOL,
        Column("ex_date", "DATE", "The first day on which the stock trades without it"),
        Column("kind", "VARCHAR", "`dividend`, which covers cash and bonus shares, `rights` or `split`"),
        Column("plan_date", "DATE", "Tells apart plans that share an ex-date: its period, or at ig50 its announcement"),
        Column("record_date", "DATE", "Holders at this day's close receive it"),
        Column("cash", "DOUBLE", "Cash before tax", "CNY per share"),
        Column("bonus_shares", "DOUBLE", "Bonus and capitalisation shares. Negative for a consolidation", "per share"),
        Column("rights_shares", "DOUBLE", "Shares offered", "per share"),
        Column("rights_price", "DOUBLE", "The price at which they are offered", "CNY"),
        SOURCE,
    ),
    key=("symbol", "ex_date", "kind", "plan_date"),
    replace_by=("symbol", "ex_date", "kind"),
    # Tushare lists one payment again under each date on which its plan was restated.
    same_when=("symbol", "ex_date", "kind", "cash", "bonus_shares", "rights_shares"),
    keeps_agreed=True,
    engine="sqlite",
    history="records",
    day_column="ex_date",
    rules=(
        *IDENTITY_RULES,
        CARRIED_OUT,
        Rule(
            "terms_sound",
            "cash < 0 or rights_shares < 0 or rights_price < 0"
            " or bonus_shares <= -1 or (bonus_shares < 0 and kind != 'split')"
            " or (kind == 'rights' and (missing(rights_shares) or missing(rights_price)))"
            " or (kind == 'dividend' and missing(cash) and missing(bonus_shares))",
            "reject",
            70,
            "Its terms are present and not negative",
        ),
        Rule("record_before_ex_date", "record_date >= ex_date", "warn", 20, "The record date precedes the ex-date"),
    ),
    inputs=("stock_list",),
)
