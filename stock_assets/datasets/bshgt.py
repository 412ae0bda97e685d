from stock_assets.datasets.common import DAILY_RULES, SOURCE, TRADE_DATE, VALID_SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule


def _flow(name: str, description: str) -> Column:
    # Some feeds send 0 for what is no longer published.
    return Column(name, "DOUBLE", description, "CNY", null_when="discontinued")


DATASET = Dataset(
    name="bshgt",
    title="Northbound flows",
    description="Northbound Stock Connect, by day and channel. Only turnover has been published since 2024-08-19. "
    "A day on which Hong Kong was closed is empty.",
    columns=(
        TRADE_DATE,
        Column("channel", "VARCHAR", "`shanghai` or `shenzhen`"),
        Column(
            "discontinued",
            "BOOLEAN",
            "The flows are null because they are no longer published",
            derive="trade_date > '2024-08-16'",
        ),
        _flow("net_buy", "Bought minus sold"),
        _flow("buy_amount", "Bought"),
        _flow("sell_amount", "Sold"),
        _flow("inflow", "Quota used, which counts unfilled orders too"),
        _flow("quota_left", "Daily quota left"),
        Column("amount", "DOUBLE", "Bought plus sold", "CNY", null_when="discontinued and amount == 0"),
        Column("trades", "BIGINT", "Number of trades"),
        SOURCE,
    ),
    key=("trade_date", "channel"),
    instrument="",
    empty_when="northbound_closed",
    rules=(
        *(rule for rule in DAILY_RULES if rule is not VALID_SYMBOL),
        Rule("known_channel", "missing(channel)", "reject", 75, "It is one of the two northbound channels"),
        Rule(
            "amounts_not_negative",
            "amount < 0 or buy_amount < 0 or sell_amount < 0",
            "reject",
            70,
            "No gross amount is negative",
        ),
        Rule(
            "net_adds_up", "abs(buy_amount - sell_amount - net_buy) > 2000000", "warn", 20, "Net is bought minus sold"
        ),
    ),
)
