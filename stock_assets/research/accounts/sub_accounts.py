"""Each strategy's part of a real account, beside its paper account."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

import pyarrow as pa

from stock_assets.analyzer.studies.context import Findings
from stock_assets.analyzer.trading.accounts.allocation import Allocation
from stock_assets.analyzer.trading.accounts.gap import Paper, gap_of, parts_of
from stock_assets.analyzer.trading.accounts.sub_account import Movement, SubAccount
from stock_assets.research.paper import Record, record_through, records_of
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.catalog.records import Provenance
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_FEES = ("commission", "stamp_duty", "transfer_fee", "tax")
_FIGURES = ("cash", "equity", "paper", "gap", "slippage_paid_pct", "slippage_assumed_pct")
_STRATEGIES = pa.schema({"strategy": pa.string(), "first_day": pa.date32(), **dict.fromkeys(_FIGURES, pa.float64())})
_GAP = pa.schema({"strategy": pa.string(), "cause": pa.string(), "gap": pa.float64()})
_DIFFERENCES = pa.schema(
    {
        "strategy": pa.string(),
        "day": pa.date32(),
        **dict.fromkeys(("symbol", "cause"), pa.string()),
        **dict.fromkeys(("shares", "gap"), pa.float64()),
    }
)
_HOLDINGS = pa.schema(
    {
        **dict.fromkeys(("strategy", "symbol"), pa.string()),
        **dict.fromkeys(("shares", "price", "value"), pa.float64()),
        "entry_date": pa.date32(),
    }
)
# Two accounts whose money differs by more than this share hold different numbers of lots.
_SAME_MONEY = 0.02


def holdings_by_strategy(allocation: Allocation) -> pa.Table:
    """A holding that no strategy has is listed with none."""
    rows = []
    for sub in (*allocation.strategies.values(), allocation.others):
        for symbol, holding in sorted(sub.holdings.items()):
            price = allocation.price_of(symbol)
            figures = {"shares": holding.shares, "price": price, "value": round(holding.shares * price, 2)}
            rows.append(
                {"strategy": sub.strategy or None, "symbol": symbol, "entry_date": holding.entry_date, **figures}
            )
    return pa.Table.from_pylist(rows, _HOLDINGS)


def beside_paper_accounts(runner: StudyRunner, allocation: Allocation, by: Provenance) -> Findings:
    last = allocation.ledger.date_of(-1)
    strategies: list[dict[str, Any]] = []
    parts: list[dict[str, Any]] = []
    items: list[dict[str, Any]] = []
    cautions: list[str] = []
    for name, sub in allocation.strategies.items():
        equity = allocation.equity_of(sub)
        row: dict[str, Any] = {"strategy": name, "first_day": sub.first_day, "cash": sub.cash, "equity": equity}
        row["slippage_paid_pct"] = sub.slippage_paid_pct()
        strategies.append(row)
        records = _paper_days(runner, sub, last, by)
        cautions += _of_comparison(sub, records, last)
        if not records:
            continue
        paper = _paper_of(records)
        differences = gap_of(sub, paper, {symbol: allocation.price_of(symbol) for symbol in sub.holdings}, last)
        row["paper"] = paper.last_equity
        row["gap"] = round(equity - paper.last_equity, 2) + 0.0
        row["slippage_assumed_pct"] = records[-1].strategy.slippage_pct
        for cause, part in parts_of(differences, row["gap"]).items():
            parts.append({"strategy": name, "cause": cause, "gap": part})
        for difference in differences:
            items.append(vars(difference) | {"strategy": name, "gap": round(difference.cash, 2) + 0.0})
    items.sort(key=lambda item: item["day"])
    tables = {
        "strategies": pa.Table.from_pylist(strategies, _STRATEGIES),
        "gap": pa.Table.from_pylist(parts, _GAP),
        "differences": pa.Table.from_pylist([item for item in items if item["gap"] or item["shares"]], _DIFFERENCES),
        "holdings_by_strategy": holdings_by_strategy(allocation),
    }
    return Findings({}, tables, cautions)


def _paper_days(runner: StudyRunner, sub: SubAccount, last: date, by: Provenance) -> list[Record]:
    """Returns the paper account's days since the strategy got its money, or none if they do not reach the last."""
    assert sub.first_day
    records = records_of(runner.reader.store, sub.strategy)
    if records and runner.as_of is None:
        with suppress(StockAssetsError):
            records = record_through(runner, sub.strategy, last, by)
    records = [record for record in records if sub.first_day <= record.day <= last]
    return records if records and records[-1].day == last else []


def _of_comparison(sub: SubAccount, records: list[Record], last: date) -> Iterator[str]:
    if not records:
        yield Message(
            "{name} has no paper account on {day} to compare with. That needs a name in config.json, and bars.",
            name=sub.strategy,
            day=last,
        )
        return
    first = records[0].saved.summary["equity"]
    if abs(first - sub.first_equity) > _SAME_MONEY * first:
        yield Message(
            "{name} began with CNY {real:,.0f}, and its paper account had {paper:,.0f}. So their orders differ.",
            name=sub.strategy,
            real=sub.first_equity,
            paper=first,
        )


def _rows(record: Record, name: str) -> list[dict[str, Any]]:
    table = record.table(name)
    return [] if table is None else list(table.to_pylist())


def _paper_of(records: list[Record]) -> Paper:
    movements = []
    for trade in (row for record in records[1:] for row in _rows(record, "trades")):
        fees = sum(trade[name] for name in _FEES)
        movements.append(
            Movement(trade["trade_date"], trade["symbol"], trade["action"], trade["shares"], trade["cash"], fees)
        )
    return Paper(
        records[0].day,
        records[0].saved.summary["cash"],
        {row["symbol"]: row["shares"] for row in _rows(records[0], "holdings")},
        movements,
        {row["symbol"]: row["price"] for row in _rows(records[-1], "holdings")},
        records[-1].saved.summary["equity"],
    )
