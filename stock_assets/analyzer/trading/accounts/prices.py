"""The prices at which a ledger's holdings are valued, and their ex-dates."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from stock_assets.analyzer.panel.tail import Query
from stock_assets.datasets.accounts import TRADES
from stock_assets.text.bundled import sql_text

# A holding that is halted when the ledger starts has its last close from up to so many days before.
_LONGEST_HALT = 400
_CLOSES = """SELECT stock, (trade_date - $first)::INTEGER AS day_offset, close FROM ({bars})
    JOIN (SELECT unnest($symbols::VARCHAR[]) AS symbol, unnest(range(len($symbols)))::INTEGER AS stock)
    USING (symbol)"""
# With fewer shares than this for each one, an ex-date looks like an ordinary day.
_LEAST_TOLD_FROM_A_FALL = 1.25


def closes_of(query: Query, symbols: list[str], days: np.ndarray) -> np.ndarray:
    """Returns the closes by day and security, with NaN where there is no bar."""
    first = days[0] - _LONGEST_HALT
    text = _CLOSES.format(bars=sql_text("analysis/account_bars"))
    bars = query(text, {"symbols": symbols, "first": first.item(), "last": days[-1].item()})
    place_of_offset = days.searchsorted(np.arange(first, days[-1] + 1))
    is_earlier = pc.less_equal(bars["day_offset"], _LONGEST_HALT)
    closes = np.full((len(days), len(symbols)), np.nan)
    # The bars before the first day all land on it, so they are written once more, with the newest last.
    for part in (*bars.to_batches(), bars.filter(is_earlier).sort_by("day_offset")):
        places = place_of_offset[part["day_offset"].to_numpy()]
        closes[places, part["stock"].to_numpy()] = part["close"].to_numpy()
    return closes


def ex_dates_of(query: Query, symbols: list[str], days: np.ndarray) -> pd.DataFrame:
    values = {"symbols": symbols, "first": days[0].item()}
    return query(sql_text("analysis/account_ex_dates"), values).to_pandas()


def note_own_prices(prices: np.ndarray, lines: pd.DataFrame, worth: np.ndarray) -> None:
    """Where a security has no bar, the account's own line gives its price. `worth` is what each line's shares cost."""
    is_priced = ((lines["shares"] != 0) & (worth != 0) & (lines["day"] < len(prices))).to_numpy()
    day, stock, shares = (lines[name].to_numpy()[is_priced] for name in ("day", "stock", "shares"))
    lacks_bar = np.isnan(prices[day, stock])
    prices[day[lacks_bar], stock[lacks_bar]] = np.abs(worth[is_priced] / shares)[lacks_bar].round(6)
    noted = lines[is_priced][lacks_bar]
    for split in _splits(lines, len(prices)):
        same_day = noted["line"][(noted["day"] == split.day) & (noted["stock"] == split.stock)]
        if len(same_day) and same_day.max() < split.line:
            prices[split.day, split.stock] *= split.price_factor


def _splits(lines: pd.DataFrame, days: int) -> list[Any]:
    """Returns the lines that change the number of shares and not their worth, each with what that does to the price."""
    is_split = lines["kind"].isin(["bonus", "consolidation"]) & (lines["day"] < days)
    own = lines[lines["stock"].isin(lines["stock"][is_split])].sort_values(["booked", "line"])
    held = own.groupby("stock")["shares"].cumsum()
    own = own.assign(price_factor=(held - own["shares"]) / held)
    return list(own[is_split[own.index] & (held > 0)].itertuples())


def bonuses_before_the_fall(lines: pd.DataFrame, closes: np.ndarray) -> list[int]:
    """Returns the last day's lines of bonus shares that its close does not show yet. Their ex-date is the next day."""
    last = len(closes) - 1
    early = []
    for line in _splits(lines, len(closes)):
        if line.day == last and last and line.price_factor < 1 / _LEAST_TOLD_FROM_A_FALL:
            is_nearer_unchanged = closes[last, line.stock] / closes[last - 1, line.stock] > (1 + line.price_factor) / 2
            early += [line.Index] if is_nearer_unchanged else []
    return early


def amounts_traded(lines: pd.DataFrame) -> np.ndarray:
    return np.where(lines["kind"].isin(TRADES), lines["cash"] + lines["fees"], 0)


def carried_forward(prices: np.ndarray, lines: pd.DataFrame) -> np.ndarray:
    """A day without a price keeps the one before. Bonus shares on such a day leave the holding's value as it was."""
    for line in _splits(lines, len(prices)):
        earlier = prices[: line.day + 1, line.stock]
        if np.isnan(earlier[-1]) and not np.isnan(earlier).all():
            earlier[-1] = earlier[~np.isnan(earlier)][-1] * line.price_factor
    filled = prices.copy()
    for day in range(1, len(filled)):
        np.copyto(filled[day], filled[day - 1], where=np.isnan(filled[day]))
    for day in range(len(filled) - 2, -1, -1):
        np.copyto(filled[day], filled[day + 1], where=np.isnan(filled[day]))
    filled[:, np.isnan(filled[0])] = 0
    return filled
