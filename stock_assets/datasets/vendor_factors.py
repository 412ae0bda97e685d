from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL, TRADE_DATE, TRADING_DAY
from stock_assets.datasets.declaration import Column, Dataset, Rule


def vendor_factors(name: str, title: str, instrument: str, description: str) -> Dataset:
    """Declares a table of a vendor's cumulative adjustment factors."""
    return Dataset(
        name=name,
        title=title,
        description=description,
        columns=(
            SYMBOL,
            TRADE_DATE,
            Column("factor", "DOUBLE", "It multiplies the traded price. Each vendor starts it at another level"),
            SOURCE,
        ),
        key=("symbol", "trade_date"),
        instrument=instrument,
        is_optional=True,
        rules=(
            *IDENTITY_RULES,
            TRADING_DAY,
            Rule("not_filler", "factor == 0", "reject", 90, "It is no zero that fills a gap", counts_against_day=False),
            Rule("positive", "missing(factor) or factor < 0", "reject", 70, "The factor is present and positive"),
        ),
    )
