"""Settling the signs and the units of a statement's figures, in which brokers differ."""

import numpy as np
import pandas as pd
import pyarrow as pa

from stock_assets.datasets.accounts import ENTRY_KINDS, TRADES
from stock_assets.datasets.batches.cells import present, read_numbers
from stock_assets.market.symbols import kind_of

_BONDS_IN_A_LOT = 10
_SHARES_IN_A_LOT = 100


def numbers_in(cells: pd.Series, blank: float = np.nan) -> np.ndarray:
    """A cell that is no number gives NaN."""
    texts = present(pa.array(cells, pa.string()))
    values = read_numbers(texts).values.to_numpy(zero_copy_only=False)
    return np.where(texts.is_null(), blank, np.where(np.isinf(values), np.nan, values))


def with_figures(lines: pd.DataFrame, stated_fees: np.ndarray, has_cash: bool) -> pd.DataFrame:
    """Adds the columns `_shares`, `_share_balance`, `_cash` and `_fees`."""
    share_signs = lines["kind"].map({kind: way.shares for kind, way in ENTRY_KINDS.items()}).to_numpy(float)
    cash_signs = lines["kind"].map({kind: way.cash for kind, way in ENTRY_KINDS.items()}).to_numpy(float)
    is_trade = lines["kind"].isin(TRADES).to_numpy()
    quantity = np.abs(numbers_in(lines["quantity"], 0))
    price = numbers_in(lines["price"])
    amount = np.abs(numbers_in(lines["amount"]))
    cash = numbers_in(lines["cash"])
    lots = _lot_sizes(lines, quantity * price, np.where(amount > 0, amount, np.abs(cash)), quantity)
    # A price in Hong Kong dollars says nothing of the yuan that were paid.
    is_abroad = lines["_symbol"].str.endswith(".HK", na=False).to_numpy()
    amount = np.where((amount > 0) | ~is_trade, amount, (quantity * lots * price).round(2))

    if not has_cash:
        cash = cash_signs * amount - np.where(is_trade, np.nan_to_num(stated_fees), 0)
    elif not (cash < 0).any():
        cash = np.where(np.isnan(cash_signs), cash, cash * cash_signs)
    # A line that moves only shares may leave its money blank.
    cash = np.where(~is_trade & (share_signs != 0) & lines["cash"].isna(), np.nan_to_num(cash), cash)
    cash = np.where(cash_signs == 0, 0, cash)

    fees = np.where(is_trade & ~is_abroad, cash_signs * amount - cash, 0)
    is_repo = (lines["kind"] == "repo").to_numpy()
    # A repo's principal is a multiple of CNY 1,000.
    fees = np.where(is_repo, np.where(amount > 0, -cash - amount, -cash % 1000), fees)
    return lines.assign(
        _shares=np.where(share_signs == 0, 0, share_signs * quantity * lots),
        _share_balance=_share_balances(lines, share_signs) * lots,
        _cash=cash.round(2) + 0,
        _fees=np.where(is_trade & (not has_cash), stated_fees, fees).round(2) + 0,
    )


def _lot_sizes(lines: pd.DataFrame, product: np.ndarray, amount: np.ndarray, quantity: np.ndarray) -> np.ndarray:
    """Some brokers count Shanghai's bonds in lots. The money shows it, or else a number that is no multiple of ten."""
    kinds = {symbol: kind_of(symbol) for symbol in lines["_symbol"].dropna().unique()}
    is_bond = lines["_symbol"].map(kinds).isin(["convertible", "bond"]).to_numpy()
    lot = np.where(is_bond, _BONDS_IN_A_LOT, _SHARES_IN_A_LOT)
    is_in_lots = lines["kind"].isin(TRADES).to_numpy() & (np.abs(product * lot - amount) < 0.05 * amount)
    is_odd_allotment = is_bond & (lines["kind"] == "allotment").to_numpy() & (quantity % _BONDS_IN_A_LOT != 0)
    in_lots = set(lines["_symbol"][is_in_lots | is_odd_allotment])
    return np.where(lines["_symbol"].isin(in_lots), lot, 1)


def _share_balances(lines: pd.DataFrame, share_signs: np.ndarray) -> np.ndarray:
    """Brokers fill in the balance only where shares move, and some leave it at 0 throughout."""
    balances = np.where(np.abs(share_signs) == 1, numbers_in(lines["share_balance"]), np.nan)
    is_unfilled = (share_signs == 1).any() and not (balances > 0).any()
    return np.full(len(lines), np.nan) if is_unfilled else balances
