from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import ALL_HISTORY, Column, Dataset, Facts, Rule
from stock_assets.text.bundled import sql_text

BASES = (
    *("first_bar", "pre_close", "corporate_actions"),
    *("previous_close", "gap", "suspension", "beyond_limit", "disputed"),
)
# With these, an ex-date on the day would go unseen. It is a list in SQL and in the rules' language.
UNADJUSTED_BASES = str(BASES[3:])
_FACTS = sql_text("analysis/reference_prices_facts").format(
    covered=sql_text("analysis/actions_covered"), unknown=sql_text("analysis/actions_unknown")
)

DATASET = Dataset(
    name="reference_prices",
    title="Reference prices",
    description="Each bar's reference price, and the step that it makes in the stock's adjustment factor.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("previous_day", "DATE", "The stock's previous traded day. Null if the store may lack a bar between"),
        Column("reference", "DOUBLE", "The price that the day's return and limits are measured from", "CNY"),
        Column("step", "DOUBLE", "The previous close over the reference. It is 1 except on an ex-date"),
        Column(
            "basis",
            "VARCHAR",
            "What the step rests on: `pre_close`, `corporate_actions` or `first_bar`. With `previous_close` (no data) "
            "or `gap` (the store lacks the day before), an ex-date would go unseen. `suspension` is a step over a gap "
            "that may instead be missing bars. With `beyond_limit`, the close shows an ex-date with unknown terms. "
            "With `disputed`, only the terms that its sources agree on are applied",
        ),
        Column(
            "by_actions", "DOUBLE", "The reference that `corporate_actions` implies, where it covers the day", "CNY"
        ),
    ),
    key=("symbol", "trade_date"),
    layer="analysis",
    inputs=("kline",),
    consults=("corporate_actions", "stock_list"),
    lookback=ALL_HISTORY,
    facts=(Facts(_FACTS, ("corporate_actions", "stock_list", "quarantine"), has_amendments=True),),
    revision=2,
    rules=(
        Rule(
            "actions_agree",
            "abs(reference - by_actions) > 0.015 + reference / 20000",
            "warn",
            20,
            "The exchange's reference price is what the corporate actions imply",
        ),
        Rule(
            "step_explained",
            "step < 1 and missing(by_actions)",
            "warn",
            15,
            "The factor falls only where corporate actions show why",
        ),
        Rule(
            "has_adjustment_data",
            f"basis in {UNADJUSTED_BASES}",
            "warn",
            10,
            "A reference price or corporate actions show whether the day is an ex-date",
        ),
    ),
)
