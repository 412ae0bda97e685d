"""Which strategies trade an account, and with how much of its money."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from stock_assets.config.studies import Orders, study_of
from stock_assets.research.named_studies import named_study
from stock_assets.research.paper import strategy_of
from stock_assets.research.runner import StudyRunner
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_OF_THE_EVENING = ("date", "rebalance")


@dataclass(frozen=True)
class AccountStrategies:
    account: str
    day: date
    studies: dict[str, Orders]
    # One strategy has all the cash and holdings. Otherwise each has its own `cash`.
    has_whole_account: bool
    # This strategy is given the holdings that no other has.
    taking_over: str | None = None
    # The user has left these of `take_over` and `rebalance` unsaid.
    unsaid: tuple[str, ...] = ()

    def as_earlier_tonight(self, orders: pd.DataFrame) -> "AccountStrategies":
        """Asking again, as for the basket, gives the same list. Otherwise its fills would go to no strategy."""
        recorded = orders[(orders["trade_date"] == self.day) & (orders["line"] == 0)]
        recorded = recorded[recorded["strategy"].isin(self.studies)]
        if recorded.empty:
            return self
        studies = dict(self.studies)
        if "rebalance" in self.unsaid:
            for name in recorded["strategy"][recorded["rebalances"].astype(bool)]:
                studies[name] = studies[name].model_copy(update={"rebalance": True})
        taking_over = self.taking_over
        if "take_over" in self.unsaid:
            taking_over = next(iter(recorded["strategy"][recorded["takes_over"].astype(bool)]), None)
        is_all_recorded = len(recorded) == len(studies)
        return replace(self, studies=studies, taking_over=taking_over, unsaid=() if is_all_recorded else self.unsaid)

    @property
    def moneys(self) -> dict[str, float | None]:
        return {name: None if self.has_whole_account else study.cash for name, study in self.studies.items()}


def strategies_for(
    runner: StudyRunner,
    account: str,
    options: dict[str, Any],
    script: str | None = None,
    takes_over: bool | None = None,
) -> AccountStrategies:
    """`options` are those of `orders`. They name a strategy only if the account has none in config.json."""
    options = {name: value for name, value in options.items() if value is not None}
    if "cash" in options:
        raise StockAssetsError(Message("An account's cash comes from its ledger, so give none."))
    flags = {"take_over": takes_over, "rebalance": options.get("rebalance")}
    unsaid = tuple(name for name, flag in flags.items() if flag is None)
    names = runner.settings.account(account).strategies
    asked = str(options.get("rank", "")).strip()
    others = options.keys() - {"rank", *_OF_THE_EVENING}
    if not names:
        if not (asked or script or others):
            text = Message("Name a strategy, or list some under `accounts.{account}.strategies` in config.json.")
            raise StockAssetsError(text.format(account=account))
        return replace(_one_strategy(runner, account, options, script, bool(takes_over)), unsaid=unsaid)
    if script or others or (asked and asked not in names):
        text = Message("config.json gives {account} the strategies {names}, so it takes no other, and no options.")
        raise StockAssetsError(text.format(account=account, names=", ".join(names)))
    if takes_over and not asked and len(names) > 1:
        raise StockAssetsError(Message("Name the strategy that is to take over."))
    evening = study_of("orders", {name: options[name] for name in _OF_THE_EVENING if name in options})
    assert isinstance(evening, Orders)
    day = evening.date or runner.clock.last_finished_day
    studies = {name: strategy_of(runner.settings, name, day) for name in names}
    for name in names:
        if asked in ("", name):
            studies[name] = studies[name].model_copy(update={"rebalance": evening.rebalance})
    return AccountStrategies(account, day, studies, False, (asked or names[0]) if takes_over else None, unsaid)


def _one_strategy(
    runner: StudyRunner, account: str, options: dict[str, Any], script: str | None, takes_over: bool
) -> AccountStrategies:
    study, name = named_study(runner.settings, "orders", options, script)
    assert isinstance(study, Orders)
    day = study.date or runner.clock.last_finished_day
    name = name or (Path(script).name if script else next(iter(study.formulas), "").strip())
    studies = {name: study.model_copy(update={"date": day, "end": None})}
    return AccountStrategies(account, day, studies, True, name if takes_over else None)
