from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL, TRADE_DATE, TRADING_DAY
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="st_list",
    title="Daily ST lists",
    description="Each day's list of stocks under a risk warning. Some days of vendors' lists are incomplete.",
    columns=(SYMBOL, TRADE_DATE, Column("name", "VARCHAR", "Its short name that day", keeps_alternatives=True), SOURCE),
    key=("symbol", "trade_date"),
    keeps_agreed=True,
    is_imported=True,
    rules=(*IDENTITY_RULES, TRADING_DAY),
)
