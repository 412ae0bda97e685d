"""Columns and rules of money flow, by the day or by the minute."""

from stock_assets.datasets.declaration import Column, Rule

VENDORS_DIFFER = "Each vendor has its own sizes of order, so compare rows of one `source` only."

FLOW_COLUMNS = (
    Column("net", "DOUBLE", "Net inflow of all orders", "CNY"),
    Column("net_pct", "DOUBLE", "The same over the amount", "%"),
    Column("main_net", "DOUBLE", "Net inflow of main orders. At East Money, large and extra-large ones", "CNY"),
    Column("main_net_pct", "DOUBLE", "The same over the amount", "%"),
    Column("extra_large_net", "DOUBLE", "Net inflow of extra-large orders", "CNY"),
    Column("large_net", "DOUBLE", "Of large orders", "CNY"),
    Column("medium_net", "DOUBLE", "Of medium orders", "CNY"),
    Column("small_net", "DOUBLE", "Of small orders", "CNY"),
)
FLOW_RULES = (
    Rule(
        "traded",
        "missing(net) and missing(main_net)",
        "reject",
        90,
        "It has a flow, as a suspended stock does not",
        counts_against_day=False,
    ),
    Rule(
        "shares_of_amount", "abs(net_pct) > 100 or abs(main_net_pct) > 100", "reject", 70, "No flow exceeds the amount"
    ),
    Rule(
        "sizes_add_up",
        "abs(main_net - large_net - extra_large_net) > 1000 + 0.001 * (abs(large_net) + abs(extra_large_net))",
        "reject",
        60,
        "Main is large plus extra-large, as it is not when columns are out of order",
    ),
)
