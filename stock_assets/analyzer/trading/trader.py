"""A strategy that can take up an account on any day, as its backtest would have."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.analyzer.trading.account import Account
from stock_assets.analyzer.trading.plans import Plan
from stock_assets.analyzer.trading.signals import Signals
from stock_assets.analyzer.trading.simulation import Run, Simulation
from stock_assets.config.studies import Strategy


class Trader:
    """Trades an account a day at a time. Rebalance days count from the strategy's first signal, as in a backtest."""

    def __init__(self, context: StudyContext, study: Strategy) -> None:
        self.study = study.model_copy(update={"sizing": "close"})
        days = context.days_of(study)
        self.simulation = Simulation(context, self.study)
        self.signals = Signals(context, study, context.library(), days)
        self.rebalances = self.signals.rebalance_days(range(self.signals.first_day, days.stop), study)

    def plan(self, days: range, rebalances_first: bool = False) -> Plan:
        due = self.rebalances[(days.start <= self.rebalances) & (self.rebalances < days.stop)]
        return self.signals.plan(days, self.study, np.union1d(due, [days.start]) if rebalances_first else due)

    def run(self, account: Account, days: range, rebalances_first: bool = False) -> Run:
        """Runs from the first day's close. An account that has that evening's orders does not decide again."""
        planned = days if account.orders is None else days[1:]
        return self.simulation.run(self.plan(planned, rebalances_first), days, account)

    def can_value(self, account: Account) -> bool:
        symbols = [
            table["symbol"].combine_chunks() for table in (account.holdings, account.orders) if table is not None
        ]
        return not symbols or bool((self.simulation.context.market.stocks_of(pa.concat_arrays(symbols)) >= 0).all())
