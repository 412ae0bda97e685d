"""The evening's one list of orders for a real account. Nothing is sent to a broker."""

from collections import Counter
from contextlib import suppress
from datetime import date

import pandas as pd
import pyarrow as pa

from stock_assets.analyzer.studies.context import Findings
from stock_assets.analyzer.trading.accounts.allocation import Allocation
from stock_assets.analyzer.trading.accounts.doubts import faults, quiet_days, why_behind
from stock_assets.analyzer.trading.accounts.ledger import Ledger, ledger_of
from stock_assets.analyzer.trading.accounts.netting import Line, netted_across
from stock_assets.analyzer.trading.accounts.records import Records
from stock_assets.analyzer.trading.accounts.terms import fees_of, terms_by_symbol
from stock_assets.market import sessions
from stock_assets.pipeline.accounts.records import ENTRIES, change_of, changing_accounts
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.research.accounts.ledgers import records_of_account, require_begun
from stock_assets.research.accounts.strategies import AccountStrategies
from stock_assets.research.accounts.strategy_orders import orders_of_strategy
from stock_assets.research.accounts.sub_accounts import holdings_by_strategy
from stock_assets.research.orders import require_ready
from stock_assets.research.paper import record_through
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.results.results import SavedResult
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, name_some

KIND = "account_orders"
_COLUMNS = {
    **dict.fromkeys(("symbol", "name", "side"), pa.string()),
    "shares": pa.float64(),
    "type": pa.string(),
    "price": pa.float64(),
    **dict.fromkeys(("reason", "strategy"), pa.string()),
    "missed_since": pa.date32(),
    **dict.fromkeys(("close", "down_limit", "up_limit", "amount", "cost", "max_order"), pa.float64()),
}


def ledger_to_trade_on(runner: StudyRunner, strategies: AccountStrategies, version: int) -> tuple[Records, Ledger]:
    """Raises unless the market's data and the account's ledger are both up to date and sound."""
    day = strategies.day
    calendar = runner.clock.calendar
    records = records_of_account(runner, strategies.account, version)
    for study in strategies.studies.values():
        require_ready(runner, study, day)
    require_begun(records, day)
    earlier = records.with_orders_before(day)
    query = runner.reader.over(version=version)
    ledger = ledger_of(earlier, query, calendar, day)
    obstacle = why_behind(earlier, query, calendar, day) or next(iter(faults(ledger)), None)
    if obstacle:
        raise StockAssetsError(Message("There are no orders after {day}. {obstacle}", day=day, obstacle=obstacle))
    return records, ledger


def account_orders(runner: StudyRunner, writer: Writer, strategies: AccountStrategies) -> SavedResult:
    day = strategies.day
    next_day = runner.clock.calendar.shift(day, 1)
    version = runner.reader.store.catalog.checked_version(runner.as_of)
    records, ledger = ledger_to_trade_on(runner, strategies, version)
    strategies = strategies.as_earlier_tonight(records.orders)
    allocation = Allocation(ledger, runner.reader.over(version=version))
    cautions = [*quiet_days(ledger.records, day), *_fund(allocation, strategies)]
    available = round(ledger.cash[-1] + ledger.lent_on(len(ledger.days) - 1, next_day), 2)
    cash_by_strategy, of_cash = _cash_to_spend(allocation, available)
    cautions += of_cash
    lines: list[Line] = []
    for name, study in strategies.studies.items():
        found = orders_of_strategy(runner, version, study, allocation.strategies[name], cash_by_strategy[name])
        lines += found.lines
        is_alone = len(strategies.studies) == 1
        cautions += [text if is_alone else Message("{name}: {text}", name=name, text=text) for text in found.cautions]
    sent = _to_send(runner, strategies, allocation, lines, next_day)

    is_settled = _is_settled(records, day)
    if is_settled:
        cautions.insert(0, Message("The account has gone on since {day}, so these orders are not recorded.", day=day))
    elif runner.as_of is None and not writer.store.home.is_read_only:
        _record(writer, strategies, lines)
        _keep_paper_accounts(runner, writer, strategies)
    sides = Counter(line["side"] for line in sent)
    summary = {
        "day": day,
        "trade_date": next_day,
        "cash": available,
        "equity": ledger.equity[-1],
        "sales": sides["sell"],
        "purchases": sides["buy"],
    }
    tables = {"orders": _table(sent), "holdings": holdings_by_strategy(allocation)}
    if len(strategies.studies) > 1:
        tables["by_strategy"] = _table(lines).append_column(
            "netted", pa.array([line["netted"] for line in lines], "f8")
        )
    studies = {name: study.model_dump(mode="json", exclude_defaults=True) for name, study in strategies.studies.items()}
    parameters = {"account": strategies.account, "strategies": studies, "take_over": strategies.taking_over}
    return runner.save_as(KIND, parameters, strategies.account, writer.by, version, Findings(summary, tables, cautions))


def _fund(allocation: Allocation, strategies: AccountStrategies) -> list[str]:
    """A strategy that has the whole account sells what it does not want, so it never gets another's by default."""
    earlier = [name for name in allocation.strategies if name not in strategies.studies]
    if strategies.has_whole_account and earlier and not strategies.taking_over:
        text = Message(
            "{account} is traded by {earlier}. To share it, list the strategies under `accounts.{account}.strategies` "
            "in config.json. To give all its holdings to this one, add --take-over."
        )
        raise StockAssetsError(text.format(account=strategies.account, earlier=", ".join(earlier)))
    released = [symbol for name in earlier for symbol in allocation.strategies[name].holdings]
    new = [name for name in strategies.studies if name not in allocation.strategies]
    if released and new and "take_over" in strategies.unsaid:
        text = Message(
            "{earlier} has gone from {account} and {new} has come. To give it the other's holdings, run `stock-assets "
            "orders {new} --account {account} --take-over`. To leave them with no strategy, add --no-take-over."
        )
        raise StockAssetsError(text.format(earlier=", ".join(earlier), new=new[0], account=strategies.account))
    had_other_holdings = bool(allocation.others.holdings)
    allocation.fund(strategies.moneys, strategies.taking_over)
    if released and not strategies.taking_over:
        return [
            Message("No strategy has these any longer, so none will sell them: {symbols}.", symbols=name_some(released))
        ]
    if strategies.has_whole_account and had_other_holdings and not strategies.taking_over:
        text = Message(
            "The strategy has the whole account, and sells what it does not want. To keep it from holdings that it did "
            "not order, list it under `accounts.{account}.strategies` in config.json."
        )
        return [text.format(account=strategies.account)]
    return []


def _cash_to_spend(allocation: Allocation, available: float) -> tuple[dict[str, float], list[str]]:
    """A strategy that holds more than its money has less than no cash, so its next rebalance sells the excess."""
    subs = allocation.strategies
    wanted = {name: available if sub.money is None else sub.cash for name, sub in subs.items()}
    total = round(sum(max(0, cash) for cash in wanted.values()), 2)
    if total <= available or not total:
        return wanted, []
    text = Message(
        "The strategies should have CNY {total:,.2f} in cash, and the account has {cash:,.2f}. They share that."
    )
    cut = {name: min(cash, int(100 * cash * available / total) / 100) for name, cash in wanted.items()}
    return cut, [text.format(total=total, cash=available)]


def _to_send(
    runner: StudyRunner, strategies: AccountStrategies, allocation: Allocation, lines: list[Line], next_day: date
) -> list[Line]:
    study = next(iter(strategies.studies.values()))
    symbols = [line["symbol"] for line in lines]
    terms = terms_by_symbol(runner.settings.amended_rulebook, study, symbols, next_day)
    sent = netted_across(lines, {symbol: allocation.shares_of(symbol) for symbol in symbols}, terms)
    for line in (*lines, *sent):
        price = line["price"] or line["close"]
        amount = round(line["shares"] * price, 2)
        # Netting has changed the shares.
        if abs(amount - line["amount"]) > 0.015:
            shares = line["shares"] if line["side"] == "buy" else -line["shares"]
            line |= {"amount": amount, "cost": fees_of(study, terms[line["symbol"]][None], [shares], [price])[0]}
    return sent


def _table(lines: list[Line]) -> pa.Table:
    table = pa.Table.from_pylist(lines, pa.schema(_COLUMNS))
    if not any("time" in line for line in lines):
        return table
    at_open = sessions.clock_time(sessions.OPEN)
    return table.append_column("time", pa.array([line.get("time", at_open) for line in lines], pa.string()))


def _is_settled(records: Records, day: date) -> bool:
    """Fills are given out by the recorded orders, so those must not change once they may have been sent."""
    decided = records.orders["trade_date"]
    has_later_lines = (records.entries["trade_date"] > day).any()
    return bool((decided > day).any() or ((decided == day).any() and has_later_lines))


def _record(writer: Writer, strategies: AccountStrategies, lines: list[Line]) -> None:
    rows = []
    for name, money in strategies.moneys.items():
        flags = {"takes_over": name == strategies.taking_over, "rebalances": strategies.studies[name].rebalance}
        rows.append({"strategy": name, "line": 0, "money": money, **flags})
    rows += [line | {"line": place} for place, line in enumerate(lines, 1)]
    frame = pd.DataFrame(rows).assign(account=strategies.account, trade_date=strategies.day)
    with changing_accounts(writer.store):
        writer.commit(Batch(ENTRIES, [change_of(writer, KIND, frame)], []))
    writer.tidy()


def _keep_paper_accounts(runner: StudyRunner, writer: Writer, strategies: AccountStrategies) -> None:
    """The report compares each strategy with its paper account, and says so if that could not go on."""
    for name in strategies.studies.keys() & runner.settings.strategies.keys():
        with suppress(StockAssetsError):
            record_through(runner, name, strategies.day, writer.by)
