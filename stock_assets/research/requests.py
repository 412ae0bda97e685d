"""From what a user hands a strategy, such as files and frames, to its options and tables."""

import os
from functools import partial
from typing import Any

import pyarrow as pa

from stock_assets.bundled import sql_text
from stock_assets.config.studies.strategies import market_of
from stock_assets.storage.reader import Reader


def weights_from(given: Any, options: dict[str, Any]) -> tuple[pa.Table, dict[str, Any]]:
    """Reads a frame or a file of weights. Returns them with the options, in which the market follows from them."""
    from stock_assets.collector.files.weights import read_weights

    table = read_weights(given)
    market = market_of(table["symbol"].unique().to_pylist())
    return table, options | ({} if market == "stock" or options.get("market") else {"market": market})


def _names_of(reader: Reader, symbols: list[str]) -> dict[str, list[str]]:
    rows = reader.query(sql_text("views/every_name"), {"symbols": symbols})
    return dict(zip(rows["symbol"].to_pylist(), rows["names"].to_pylist(), strict=True))


def holdings_from(reader: Reader, given: Any, options: dict[str, Any]) -> tuple[pa.Table, dict[str, Any], list[str]]:
    """Reads holdings. Returns them with the options, which then have the account's cash, and with cautions."""
    from stock_assets.collector.files.holdings import read_holdings

    needs_cash = options.get("cash") is None
    given = os.fspath(given) if isinstance(given, os.PathLike) else given
    holdings = read_holdings(given, partial(_names_of, reader), needs_cash)
    if not needs_cash:
        return holdings.table, options, holdings.cautions
    said = "none was given" if holdings.cash is None else "the file says so"
    cash = f"The cash is taken as CNY {holdings.cash or 0:,.2f}, because {said}. `cash` sets it."
    return holdings.table, options | {"cash": holdings.cash or 0}, [*holdings.cautions, cash]
