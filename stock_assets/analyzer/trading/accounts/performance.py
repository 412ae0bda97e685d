"""What an account holds and has earned, by the backtest's own measures."""

import numpy as np
import pandas as pd
import pyarrow as pa

from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import Findings, table_of
from stock_assets.analyzer.trading.accounts.ledger import OPENING, Ledger
from stock_assets.analyzer.trading.accounts.returns import money_weighted, time_weighted
from stock_assets.analyzer.trading.accounts.trades import Trade, trades_of
from stock_assets.analyzer.trading.attribution import Amounts, History, attribution
from stock_assets.analyzer.trading.benchmark import Benchmark, Comparison
from stock_assets.analyzer.trading.statistics import annualised, by_period, drawdowns, return_statistics
from stock_assets.config.studies import Backtest
from stock_assets.datasets.accounts import TRADES
from stock_assets.market.money_rates import risk_free_rates
from stock_assets.text.messages import Message

_OF_RETURNS = ("annual_return_pct", "benchmark_return_pct", "excess_return_pct", "max_drawdown_pct", "sharpe")
_OF_ENTRIES = ("trade_date", "kind", "business", "symbol", "name", "shares", "price", "cash", "fees", "source")


def performance(ledger: Ledger, market: Market | None) -> Findings:
    """The market gives the benchmark and the attribution. An account has neither if no bars are stored."""
    trades = trades_of(ledger)[0]
    growth = time_weighted(ledger.equity, ledger.flows)
    # The returns are measured on one yuan that is left in the account, so deposits do not show in them.
    scale = np.divide(growth, ledger.equity, out=np.zeros(len(growth)), where=ledger.equity > 0)
    comparison = Comparison(np.full(len(growth), np.nan), growth, 0)
    benchmark = Benchmark(market, Backtest()) if market and len(growth) > 1 else None
    if benchmark:
        dividends = _daily(ledger, "dividend", "dividend_tax") * scale
        comparison = benchmark.compare_on(ledger.days, growth, lambda: dividends)
    tables = {
        "holdings": _holdings(ledger, [trade for trade in trades if trade.exit_day is None]),
        "closed_trades": _closed_trades(ledger, [trade for trade in trades if trade.exit_day is not None]),
        "equity": _equity(ledger, growth, comparison),
        "entries": _entries(ledger),
    }
    if len(growth) > 1:
        tables["by_year"] = table_of(**by_period(ledger.days, growth, comparison, "Y"))
        tables["by_month"] = table_of(**by_period(ledger.days, growth, comparison, "M"))
    cautions: list[str] = []
    if market and benchmark and market.instrument is STOCKS:
        tables |= _attribution(ledger, market, benchmark, growth, scale)
    if len(growth) > 1 and np.isnan(comparison.benchmark[[0, -1]]).any():
        text = Message("The benchmark lacks a bar on {first} or on {last}, so there is nothing to compare with.")
        cautions.append(text.format(first=ledger.date_of(0), last=ledger.date_of(-1)))
    return Findings(_summary(ledger, trades, growth, comparison), tables, cautions)


def _daily(ledger: Ledger, *kinds: str) -> np.ndarray:
    return ledger.daily((ledger.lines["cash"] + ledger.lines["owed"]) * ledger.lines["kind"].isin(kinds))


def _fees(ledger: Ledger) -> np.ndarray:
    return ledger.daily(ledger.lines["fees"]) - _daily(ledger, "fee")


def _summary(ledger: Ledger, trades: list[Trade], growth: np.ndarray, comparison: Comparison) -> dict[str, object]:
    days = len(growth) - 1
    figures = return_statistics(growth, risk_free_rates(ledger.days, None), comparison) if days else {}
    by_money = money_weighted(ledger.days, ledger.equity, ledger.flows)
    closed = [trade.realised for trade in trades if trade.exit_day is not None]
    cost = sum(trade.cost for trade in trades)
    money = {
        "equity": ledger.equity[-1],
        "cash": ledger.cash[-1],
        "net_deposits": ledger.flows.sum(),
        "profit": ledger.equity[-1] - ledger.flows.sum(),
        "realised": sum(trade.realised for trade in trades),
        "unrealised": ledger.values[-1].sum() - cost,
        "dividends": _daily(ledger, "dividend").sum(),
        "dividend_tax": -_daily(ledger, "dividend_tax").sum(),
        "interest": _daily(ledger, "interest", "repo_maturity").sum(),
        "fees": _fees(ledger).sum(),
    }
    return {
        "first_day": ledger.records.first_day,
        "last_day": ledger.date_of(-1),
        **{name: round(float(amount), 2) + 0.0 for name, amount in money.items()},
        "time_weighted_return_pct": 100 * (growth[-1] - 1),
        "money_weighted_return_pct": 100 * (by_money - 1),
        "annual_money_weighted_pct": 100 * annualised(by_money, days),
        **{name: figures.get(name) for name in _OF_RETURNS},
        "trades": int(ledger.lines["kind"].isin(TRADES).sum()),
        "win_rate_pct": 100 * np.mean(np.array(closed) > 0) if closed else None,
    }


def _described(ledger: Ledger, trades: list[Trade]) -> dict[str, pa.Array]:
    named = ledger.lines.dropna(subset=["symbol", "name"])
    names = dict(zip(named["symbol"], named["name"], strict=True))
    symbols = [ledger.symbols[trade.stock] for trade in trades]
    return {
        "symbol": pa.array(symbols, pa.string()),
        "name": pa.array([names.get(symbol) for symbol in symbols], pa.string()),
        "entry_date": pa.array([trade.entry_date for trade in trades], pa.date32()),
    }


def _column(trades: list[Trade], name: str) -> np.ndarray:
    return np.array([getattr(trade, name) for trade in trades], float).round(2) + 0


def _percent(profit: np.ndarray, cost: np.ndarray) -> np.ndarray:
    return np.divide(100 * profit, cost, out=np.full(len(cost), np.nan), where=cost > 0).round(4)


def _holdings(ledger: Ledger, trades: list[Trade]) -> pa.Table:
    shares = _column(trades, "shares")
    cost = _column(trades, "cost")
    prices = ledger.prices[-1, [trade.stock for trade in trades]]
    values = (shares * prices).round(2)
    return table_of(
        **_described(ledger, trades),
        shares=shares,
        cost_price=(cost / shares).round(4),
        price=prices,
        value=values,
        cost_basis=cost,
        unrealised=(values - cost).round(2),
        return_pct=_percent(values - cost, cost),
        realised=_column(trades, "realised"),
    ).sort_by([("value", "descending"), ("symbol", "ascending")])


def _closed_trades(ledger: Ledger, trades: list[Trade]) -> pa.Table:
    profit = _column(trades, "realised")
    cost = _column(trades, "invested")
    return table_of(
        **_described(ledger, trades),
        exit_date=ledger.days[np.array([trade.exit_day for trade in trades], int)],
        cost_basis=cost,
        dividends=_column(trades, "dividends"),
        fees=_column(trades, "fees"),
        profit=profit,
        return_pct=_percent(profit, cost),
    ).sort_by([("exit_date", "ascending"), ("symbol", "ascending")])


def _equity(ledger: Ledger, growth: np.ndarray, comparison: Comparison) -> pa.Table:
    return table_of(
        trade_date=ledger.days,
        cash=ledger.cash,
        equity=ledger.equity,
        net_deposits=ledger.flows.cumsum().round(2),
        return_pct=100 * (growth - 1),
        benchmark_pct=100 * (comparison.benchmark / comparison.benchmark[0] - 1),
        drawdown_pct=100 * drawdowns(growth),
        positions=np.count_nonzero(ledger.shares, axis=1),
        excess_pct=100 * (comparison.relative - 1),
    )


def _entries(ledger: Ledger) -> pa.Table:
    lines: pd.DataFrame = ledger.lines[(ledger.lines["kind"] != OPENING) & (ledger.lines["booked"] < len(ledger.days))]
    lines = lines.sort_values(["booked", "line"])[list(_OF_ENTRIES)]
    return pa.Table.from_pandas(lines, preserve_index=False).replace_schema_metadata()


def _attribution(
    ledger: Ledger, market: Market, benchmark: Benchmark, growth: np.ndarray, scale: np.ndarray
) -> dict[str, pa.Table]:
    """It covers the days that the market has. What funds and bonds earned counts as selection."""
    dates, ours, theirs = np.intersect1d(ledger.days, market.panel.days, return_indices=True)
    stocks = market.stocks_of(pa.array(ledger.symbols, pa.string()))
    is_stock = stocks >= 0
    if len(dates) < 2 or not is_stock.any() or (growth <= 0).any():
        return {}
    # A day's profit is earned on the equity at its open, which has the day's deposits.
    at_open = ledger.equity[:-1] + ledger.flows[1:].clip(min=0)
    at_work = np.append(0, np.divide(growth[:-1], at_open, out=np.zeros(len(at_open)), where=at_open > 0))
    # These have a cell for each day and security, so they are changed in place.
    values = ledger.values[np.ix_(ours, is_stock)]
    values *= scale[ours, None]
    earned = ledger.by_stock(ledger.lines["cash"] + ledger.lines["owed"] - ledger.lines["flow"])
    earned += ledger.values
    earned[1:] -= ledger.values[:-1]
    earned *= at_work[:, None]

    def between_bars(daily: np.ndarray) -> np.ndarray:
        return np.add.reduceat(daily[: ours[-1] + 1], np.append(0, ours[:-1] + 1))

    costs = between_bars((_fees(ledger) - _daily(ledger, "dividend_tax")) * at_work)[1:]
    days = range(theirs[0], theirs[-1] + 1)
    profits = between_bars(earned).compress(is_stock, axis=1)
    held, gained = (Amounts.of_matrix(stocks[is_stock], matrix) for matrix in (values, profits))
    history = History(days, growth[ours], held, gained, costs)
    dividends = between_bars(_daily(ledger, "dividend", "dividend_tax") * scale)
    tables = attribution(
        market, history, benchmark.symbol, benchmark.compare_on(dates, growth[ours], lambda: dividends)
    )
    if "by_industry" in tables:
        # Its profits are those of one yuan.
        tables["by_industry"] = tables["by_industry"].drop_columns("profit")
    return tables
