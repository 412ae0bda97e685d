"""Reading `reference_prices` for the analyses that follow from it."""

from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets.reference_prices import BASES

_COLUMNS = {
    "reference": "reference",
    "previous_date": "previous_day - DATE '1970-01-01'",
    "basis": f"enum_code(basis::ENUM{BASES})",
}


def references(market: Market) -> Columns:
    """Returns each bar's `reference`, the number of its `previous_date`, and the place of its `basis` in `BASES`."""
    return market.columns("reference_prices", _COLUMNS, ())
