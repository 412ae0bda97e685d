"""What an account held before its first line. The broker's first balances show that."""

from collections import Counter

import pandas as pd

from stock_assets.analyzer.trading.accounts.records import Records

HALF_A_FEN = 0.005


def closing_balance(balances: pd.Series, changes: pd.Series) -> float:
    """Returns the last of a day's balances. It is the one that no line starts from, whatever order they are in."""
    unfollowed = Counter(balances.round(2)) - Counter((balances - changes).round(2))
    return float(next(iter(unfollowed)) if unfollowed.total() == 1 else balances.iloc[-1])


def opening_cash(records: Records) -> float:
    entries = records.entries
    stated = entries[entries["cash_balance"].notna()]
    exported = records.snapshots[records.snapshots["cash"].notna()]
    if len(exported) and (stated.empty or exported["trade_date"].iloc[0] < stated["trade_date"].iloc[0]):
        day, balance = exported[["trade_date", "cash"]].iloc[0]
        if _looks_new(records):
            return 0
    elif len(stated):
        day = stated["trade_date"].iloc[0]
        lines = stated[stated["trade_date"] == day]
        if (lines["cash_balance"] - lines["cash"]).abs().min() < HALF_A_FEN and _looks_new(records):
            return 0
        balance = closing_balance(lines["cash_balance"], lines["cash"])
    else:
        return 0
    return round(float(balance - entries["cash"][entries["trade_date"] <= day].sum()), 2)


def _looks_new(records: Records) -> bool:
    """It starts with a deposit, and has no holding that is older than its lines."""
    moves = records.entries[records.entries["kind"] != "notice"]
    if moves["kind"][:1].tolist() != ["deposit"]:
        return False
    first_lines = moves[moves["shares"] != 0].drop_duplicates("symbol")
    sells_an_older_holding = ((first_lines["shares"] < 0) & first_lines["share_balance"].notna()).any()
    snapshots = records.snapshots
    exported = set(snapshots["symbol"][snapshots["trade_date"] == snapshots["trade_date"].min()].dropna())
    never_bought = exported - set(moves["symbol"]) - set(records.orders["symbol"])
    is_after_a_snapshot = (snapshots["trade_date"] < moves["trade_date"].iloc[0]).any()
    return not (sells_an_older_holding or never_bought or is_after_a_snapshot)


def opening_holdings(records: Records) -> pd.DataFrame:
    """Returns `symbol`, `shares`, `entry_date` and `entry_price`. A new account has none, whatever is said later."""
    entries = records.entries[records.entries["shares"] != 0]
    snapshot = records.snapshots[records.snapshots["trade_date"] == records.snapshots["trade_date"].min()]
    exported = snapshot[snapshot["symbol"].notna()].set_index("symbol")
    shares: dict[str, float] = {}
    if not (_looks_new(records) and opening_cash(records) == 0):
        earlier = entries[entries["trade_date"] <= snapshot["trade_date"].iloc[0]] if len(snapshot) else entries
        if len(snapshot):
            shares |= exported["shares"].sub(earlier.groupby("symbol")["shares"].sum(), fill_value=0).to_dict()
        shares |= _by_share_balances(earlier)
        exported = exported.drop(earlier["symbol"].unique(), errors="ignore")
    held = pd.Series({symbol: count for symbol, count in sorted(shares.items()) if count > 0}, dtype=float)
    details = exported[["entry_date", "entry_price"]].reindex(held.index)
    return details.assign(shares=held).rename_axis("symbol").reset_index()


def _by_share_balances(entries: pd.DataFrame) -> dict[str, float]:
    """Returns the opening shares of each security for which a line gives a balance."""
    entries = entries.assign(so_far=entries.groupby("symbol")["shares"].cumsum())
    stated = entries[entries["share_balance"].notna()]
    stated = stated[stated["trade_date"] == stated.groupby("symbol")["trade_date"].transform("first")]
    last_lines = stated.groupby("symbol").tail(1)
    agrees = last_lines["symbol"][last_lines["share_balance"] == last_lines["so_far"]]
    shares = dict.fromkeys(agrees, 0.0)
    for symbol, lines in stated[~stated["symbol"].isin(agrees)].groupby("symbol"):
        shares[symbol] = closing_balance(lines["share_balance"], lines["shares"]) - lines["so_far"].iloc[-1]
    return shares
