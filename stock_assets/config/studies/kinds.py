"""Every kind of study, by its name."""

from typing import Any

from stock_assets.config.sections import validated
from stock_assets.config.studies.analyses import Correlation, Factor, FactorSet, Screen, Train, Values
from stock_assets.config.studies.declaration import Study
from stock_assets.config.studies.strategies import Backtest, Orders
from stock_assets.text.messages import Message

KINDS: dict[str, type[Study]] = {
    model.kind: model for model in (Screen, Values, Factor, FactorSet, Correlation, Backtest, Train, Orders)
}


def study_of(kind: str, options: dict[str, Any]) -> Study:
    """Returns a validated study of this kind. An option that is None takes its default."""
    return validated(
        KINDS[kind],
        {name: v for name, v in options.items() if v is not None},
        what=Message("The {kind} request", kind=kind),
    )
