"""Settling the kind of a line whose word alone does not tell it."""

import numpy as np
import pandas as pd

from stock_assets.collector.statements.figures import numbers_in
from stock_assets.datasets.accounts import TRADES
from stock_assets.market.repos import repo_symbol
from stock_assets.market.symbols import kind_of

_HELD_KINDS = ("stock", "fund", "convertible", "bond")


def settled_kinds(lines: pd.DataFrame) -> pd.Series:
    quantity = np.abs(numbers_in(lines["quantity"], 0))
    cash = numbers_in(lines["cash"], 0)
    symbols = lines["_symbol"].dropna().unique()
    is_repo = lines["_symbol"].isin([symbol for symbol in symbols if repo_symbol(symbol[:6])])
    securities = [symbol for symbol in symbols if kind_of(symbol) in _HELD_KINDS or symbol.endswith(".HK")]
    kinds = _of_repos(lines["kind"], is_repo, cash)
    kinds = _of_new_issues(kinds, lines["_day"], lines["_symbol"].isin(securities), quantity, cash)
    # A list of orders also has those of which nothing was filled.
    kinds = kinds.mask(kinds.isin(TRADES) & lines["quantity"].notna() & (quantity == 0) & (cash == 0), "notice")
    # This word serves for both a dividend and bonus shares.
    return kinds.mask((lines["business"] == "红股派息") & (cash == 0) & (quantity > 0), "bonus")


def _of_repos(kinds: pd.Series, is_repo: pd.Series, cash: np.ndarray) -> pd.Series:
    """A repo can be called a sale, and its return a purchase or a sale again."""
    has_signs = (cash < 0).any()
    is_return = cash > 0 if has_signs else kinds == "buy"
    is_called_a_trade = is_repo & kinds.isin(TRADES)
    return kinds.mask(is_called_a_trade, "repo").mask(is_called_a_trade & is_return, "repo_maturity")


def _of_new_issues(
    kinds: pd.Series, days: pd.Series, is_security: pd.Series, quantity: np.ndarray, cash: np.ndarray
) -> pd.Series:
    """A new issue's own code is moved in and out before its shares exist. The shares can then come as a transfer."""
    is_bookkeeping = ~is_security | (quantity == 0)
    moves_shares = kinds.isin(["allotment", "transfer_in", "transfer_out"])
    days_and_shares = pd.Series(list(zip(days, quantity, strict=True)), kinds.index, object)
    leaving_codes = set(days_and_shares[is_bookkeeping & (kinds == "transfer_out")])
    kinds = kinds.mask(is_bookkeeping & (kinds == "allotment"), "subscription")
    kinds = kinds.mask(~is_bookkeeping & (kinds == "transfer_in") & days_and_shares.isin(leaving_codes), "allotment")
    return kinds.mask(is_bookkeeping & moves_shares & (cash == 0), "notice")
