"""The parameters of each kind of study. The commands, Python, the UI and `config.json` all take these."""

from stock_assets.config.studies.analyses import Correlation, Factor, FactorSet, Screen, Train, Values
from stock_assets.config.studies.declaration import Day, OverDays, Study, by_name
from stock_assets.config.studies.kinds import KINDS, study_of
from stock_assets.config.studies.strategies import Backtest, Orders, Strategy

__all__ = [
    "KINDS",
    "Backtest",
    "Correlation",
    "Day",
    "Factor",
    "FactorSet",
    "Orders",
    "OverDays",
    "Screen",
    "Strategy",
    "Study",
    "Train",
    "Values",
    "by_name",
    "study_of",
]
