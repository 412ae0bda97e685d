"""One strategy's orders for its part of a real account."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from stock_assets.analyzer.studies.context import Findings
from stock_assets.analyzer.trading.account import Account
from stock_assets.analyzer.trading.accounts.missed import CatchUp
from stock_assets.analyzer.trading.accounts.netting import Line
from stock_assets.analyzer.trading.accounts.sub_account import SubAccount
from stock_assets.analyzer.trading.accounts.terms import terms_by_symbol
from stock_assets.analyzer.trading.given_holdings import completed
from stock_assets.analyzer.trading.simulation import Simulation
from stock_assets.analyzer.trading.trader import Trader
from stock_assets.config.studies import Orders
from stock_assets.research.orders import find_orders
from stock_assets.research.paper import from_opening
from stock_assets.research.runner import StudyRunner
from stock_assets.research.scripts import with_market
from stock_assets.text.messages import Message, name_some


@dataclass(frozen=True)
class StrategyOrders:
    lines: list[Line]
    cautions: list[str]


def orders_of_strategy(
    runner: StudyRunner, version: int, study: Orders, sub: SubAccount, cash: float
) -> StrategyOrders:
    """`cash` is what the strategy can spend on the next day."""
    decide = _by_script if study.script else _by_formulas
    catch_up, findings = decide(runner, version, study, sub, cash)
    decided = findings.tables["orders"].to_pylist()
    symbols = [line["symbol"] for line in (*catch_up.lines, *decided)]
    terms = terms_by_symbol(runner.settings.amended_rulebook, study, symbols, findings.summary["trade_date"])
    lines = [{"missed_since": None, "strategy": sub.strategy} | line for line in catch_up.joined_with(decided, terms)]
    cautions = list(findings.cautions)
    again = [str(line["symbol"]) for line in lines if line["missed_since"]]
    if again:
        cautions.insert(0, Message("These were missed, and are listed again: {symbols}.", symbols=name_some(again)))
    return StrategyOrders(lines, cautions)


def _by_formulas(
    runner: StudyRunner, version: int, study: Orders, sub: SubAccount, cash: float
) -> tuple[CatchUp, Findings]:
    trader = Trader(runner.context(study, version)[0], study)
    catch_up = CatchUp.of(trader.simulation, sub, cash)
    day = catch_up.market.panel.days[-1].item()
    was_asked_last_evening = sub.last_decided == runner.clock.calendar.shift(day, -1)
    skipped = _skipped_rebalance(trader, sub.last_decided)
    is_opening = sub.last_decided is None and not sub.holdings
    changes = {"cash": catch_up.assumed.cash, "rebalance": study.rebalance or is_opening or bool(skipped)}
    holdings = catch_up.holdings(knows_who_leaves=was_asked_last_evening)
    findings = find_orders(runner, study.model_copy(update=changes), given_holdings=holdings)[1]
    if skipped:
        text = Message("No orders were asked for at the rebalance of {day}, so it rebalances now.", day=skipped)
        findings.cautions.insert(0, text)
    return catch_up, findings


def _skipped_rebalance(trader: Trader, last_decided: date | None) -> date | None:
    days = trader.simulation.context.market.panel.days
    rebalances = days[trader.rebalances]
    skipped = rebalances[(rebalances > np.datetime64(last_decided or date.max)) & (rebalances < days[-1])]
    return skipped[-1].item() if len(skipped) else None


def _by_script(
    runner: StudyRunner, version: int, study: Orders, sub: SubAccount, cash: float
) -> tuple[CatchUp, Findings]:
    """The script's state is rebuilt from the day on which it got its money. Then the real holdings replace its own."""
    assert study.date
    assert sub.first_day
    study = with_market(runner.reader.store.home, from_opening(study, sub.first_day))
    study = study.model_copy(update={"cash": sub.first_equity})
    context = runner.context(study, version)[0]
    catch_up = CatchUp.of(Simulation(context, study), sub, cash)
    holdings, cautions = completed(context.market, study, None, catch_up.holdings(knows_who_leaves=False))
    account = Account(catch_up.assumed.cash, holdings)
    findings = find_orders(runner, study, earlier=(study.date, account))[1]
    findings.cautions[:0] = cautions
    return catch_up, findings
