"""From what a user asks for, with its files and frames, to a request that can be run."""

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from stock_assets.config.studies import Study
from stock_assets.config.studies.strategies import market_of
from stock_assets.research.accounts.strategies import AccountStrategies, strategies_for
from stock_assets.research.named_studies import named_study
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.reading.reader import Reader
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class Request:
    study: Study
    # This is its name in config.json, if it has one.
    name: str | None = None
    # The study is handed these besides its options, as a backtest is its weights.
    inputs: dict[str, Any] = field(default_factory=dict)
    # These came from reading the inputs.
    cautions: list[str] = field(default_factory=list)
    # These are all the strategies of a real account, if the orders are for one.
    of_account: AccountStrategies | None = None


def script_among(options: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """Takes a script's file out of the options. Only the command line and Python, which are the user's own, do this."""
    options = dict(options)
    file = options.pop("script", None)
    rank = options.get("rank")
    if isinstance(rank, str | os.PathLike) and str(rank).strip().lower().endswith(".py"):
        file = options.pop("rank")
    return file and str(Path(str(file).strip()).expanduser().absolute()), options


def request_for(
    runner: StudyRunner,
    kind: str,
    options: dict[str, Any],
    weights: Any = None,
    holdings: Any = None,
    script: str | None = None,
    account: str | None = None,
    take_over: bool | None = None,
    **inputs: Any,
) -> Request:
    """The weights and the holdings are files or frames, as a user gives them."""
    if account is not None:
        if weights is not None or holdings is not None or inputs:
            raise StockAssetsError(Message("An account's orders take no weights, holdings or frames."))
        strategies = strategies_for(runner, account, options, script, take_over)
        return Request(next(iter(strategies.studies.values())), of_account=strategies)
    if take_over:
        raise StockAssetsError(Message("Only an account's holdings can be taken over. Give the account."))
    cautions: list[str] = []
    if weights is not None:
        inputs["weights"], options = _with_weights(weights, options)
    if holdings is not None:
        inputs["given_holdings"], options, cautions = _with_holdings(runner.reader, holdings, options)
    study, name = named_study(runner.settings, kind, options, script)
    return Request(study, name, inputs, cautions)


def _with_weights(weights_source: Any, options: dict[str, Any]) -> tuple[pa.Table, dict[str, Any]]:
    """Reads a frame or a file of weights. Returns them with the options, in which the market follows from them."""
    from stock_assets.collector.files.weights import read_weights

    table = read_weights(weights_source)
    market = market_of(table["symbol"].unique().to_pylist())
    return table, options | ({} if market == "stock" or options.get("market") else {"market": market})


def names_of(reader: Reader, symbols: list[str]) -> dict[str, list[str]]:
    rows = reader.query(sql_text("views/every_name"), {"symbols": symbols})
    return dict(zip(rows["symbol"].to_pylist(), rows["names"].to_pylist(), strict=True))


def _with_holdings(
    reader: Reader, holdings_source: Any, options: dict[str, Any]
) -> tuple[pa.Table, dict[str, Any], list[str]]:
    """Reads holdings. Returns them with the options, which then have the account's cash, and with cautions."""
    from stock_assets.collector.files.holdings import read_holdings

    needs_cash = options.get("cash") is None
    holdings_source = os.fspath(holdings_source) if isinstance(holdings_source, os.PathLike) else holdings_source
    holdings = read_holdings(holdings_source, partial(names_of, reader), needs_cash)
    if not needs_cash:
        return holdings.table, options, holdings.cautions
    said = Message("none was given") if holdings.cash is None else Message("the file says so")
    cash = Message(
        "The cash is taken as CNY {cash:,.2f}, because {reason}. `cash` sets it.", cash=holdings.cash or 0, reason=said
    )
    return holdings.table, options | {"cash": holdings.cash or 0}, [*holdings.cautions, cash]
