"""Joining new lines with an account's stored ones, so that overlapping exports count once and equal fills twice."""

from collections import Counter
from collections.abc import Collection
from datetime import date

import pandas as pd

from stock_assets.collector.files.format import Refused
from stock_assets.datasets.accounts import BY_HAND, FILLS, STATEMENT, TRADES
from stock_assets.text.messages import Message

# One export lists each fill where another lists each order, so lines are compared in these groups.
_GROUP = ["_day", "kind", "_symbol"]
_FIGURES = ["_shares", "_cash"]


def joined_lines(stored: pd.DataFrame, new: pd.DataFrame, covered: Collection[date], replaces: bool) -> pd.DataFrame:
    """Returns all the lines of these days. A new statement has every line of the days in `covered`."""
    if replaces:
        return pd.concat([stored[~stored["_day"].isin({*covered, *new["_day"]})], new])
    is_on_a_stored_day = new["_day"].isin(set(stored["_day"]))
    stored = stored[~_is_superseded(stored, new, covered)]
    return pd.concat([_merged(stored, new[is_on_a_stored_day]), new[~is_on_a_stored_day]])


def _merged(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    new = new[~(new["source"].eq(FILLS) & new["_day"].isin(_days_of_trades(stored, STATEMENT)))]
    stored = stored[~_is_read_otherwise(stored, new)]
    stored_keys = _keys(stored, _GROUP).where(stored["source"] != BY_HAND, "by hand")
    new_keys = _keys(new, _GROUP)
    staying = _groups_that_stay(stored, stored_keys, new, new_keys)
    is_replaced = stored_keys.isin(set(new_keys) - staying)
    return pd.concat([stored[~is_replaced], new[~new_keys.isin(staying)]])


def _keys(lines: pd.DataFrame, columns: list[str]) -> pd.Series:
    texts = [lines[name].astype(object).fillna("").map(str).tolist() for name in columns]
    return pd.Series(list(map("|".join, zip(*texts, strict=True))), lines.index, object)


def _days_of_trades(lines: pd.DataFrame, source: str) -> set[date]:
    return set(lines["_day"][lines["source"].eq(source) & lines["kind"].isin(TRADES)])


def _is_superseded(stored: pd.DataFrame, new: pd.DataFrame, covered: Collection[date]) -> pd.Series:
    # Some programs export only the trades. A statement that has balances leaves nothing out.
    would_be_listed = stored["kind"].isin({*TRADES, *new["kind"]}) | new["cash_balance"].notna().any()
    by_statement = stored["source"].ne(STATEMENT) & stored["_day"].isin(covered) & would_be_listed
    is_trade_by_hand = stored["source"].eq(BY_HAND) & stored["kind"].isin(TRADES)
    by_fills = is_trade_by_hand & stored["_day"].isin(_days_of_trades(new, FILLS))
    # A deposit is in the statement at once, before the day's trades are.
    of_stored_days = new[new["_day"].isin(set(stored["_day"]))]
    is_repeated = stored["source"].eq(BY_HAND) & _keys(stored, _GROUP).isin(set(_keys(of_stored_days, _GROUP)))
    return by_statement | by_fills | is_repeated


def _is_read_otherwise(stored: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """Marks the lines whose word the user has given a kind since."""
    line = ["_day", "business", "_symbol"]
    has_same_word = _keys(stored, line).isin(set(_keys(new, line)))
    return has_same_word & ~_keys(stored, _GROUP).isin(set(_keys(new, _GROUP)))


def _groups_that_stay(stored: pd.DataFrame, stored_keys: pd.Series, new: pd.DataFrame, new_keys: pd.Series) -> set[str]:
    """Returns the groups in which the stored lines say more than the new ones."""
    old_groups = _figures_by_group(stored, stored_keys)
    new_groups = _figures_by_group(new, new_keys)
    has_balances = set(stored_keys[stored["cash_balance"].notna()]) - set(new_keys[new["cash_balance"].notna()])
    staying = set()
    for key in sorted(old_groups.keys() & new_groups.keys()):
        old = old_groups[key]
        arriving = new_groups[key]
        if old == arriving or _totals(old) == _totals(arriving):
            if key in has_balances:
                staying.add(key)
        elif Counter(arriving) < Counter(old):
            staying.add(key)
        elif not Counter(old) < Counter(arriving):
            day, kind, symbol = key.split("|")
            text = Message("it disagrees with the stored lines of {day} about {what}. If it is right, give --replace")
            raise Refused(text.format(day=day, what=f"{kind} {symbol}".strip()))
    return staying


def _figures_by_group(lines: pd.DataFrame, keys: pd.Series) -> dict[str, list[tuple[float, float]]]:
    """A line that could not be read counts for nothing, so that a sound one can take its place."""
    groups: dict[str, list[tuple[float, float]]] = {}
    is_read = lines[_FIGURES].notna().all(axis=1)
    for key, shares, cash, is_sound in zip(keys, lines["_shares"], lines["_cash"], is_read, strict=True):
        groups.setdefault(key, []).extend([(shares, cash)] if is_sound else [])
    return groups


def _totals(figures: list[tuple[float, float]]) -> tuple[float, float]:
    return sum(shares for shares, _ in figures), round(sum(cash for _, cash in figures), 2)
