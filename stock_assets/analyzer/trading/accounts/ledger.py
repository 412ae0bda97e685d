"""An account's books on each trading day, from its records."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from stock_assets.analyzer.panel.tail import Query
from stock_assets.analyzer.trading.accounts import prices as pricing
from stock_assets.analyzer.trading.accounts.opening import opening_cash, opening_holdings
from stock_assets.analyzer.trading.accounts.receivables import Claim, Receivables
from stock_assets.analyzer.trading.accounts.records import Records
from stock_assets.market.calendar import Calendar
from stock_assets.market.repos import repo_term

OPENING = "opening"
DISTRIBUTIONS = ("dividend", "bonus", "consolidation")
# These bring money or securities in or out, and are no part of the return.
TRANSFERS = (OPENING, "deposit", "withdrawal", "transfer_in", "transfer_out")
# A distribution is booked from the evening of its record date to some days after its ex-date.
_MOST_DAYS_EARLY = 1
_MOST_DAYS_LATE = 7
# Hardly any dividend lowers a price by this factor, and one bonus share for ten does.
LEAST_STEP_OF_A_BONUS = 1.09


@dataclass(frozen=True)
class Ledger:
    """Its first day is the eve of the first line. Days and securities are counted by their places.

    Each line has the columns of `account_entries`, and these:

    booked   The day on which the broker's books have it.
    day      The day from which it counts in the equity. For a distribution, that is its ex-date.
    stock    Its security, or -1.
    owed     The change in what the account is owed.
    flow     The worth that it brings in from outside.
    """

    records: Records
    days: np.ndarray
    symbols: list[str]
    lines: pd.DataFrame
    prices: np.ndarray
    has_last_bar: np.ndarray
    claims: list[Claim]
    ex_dates: pd.DataFrame

    def date_of(self, day: int) -> date:
        trade_date: date = self.days[day].item()
        return trade_date

    def places_of(self, dates: pd.Series) -> np.ndarray:
        return self.days.searchsorted(_as_days(dates))

    def lent_on(self, day: int, back_by: date = date.max) -> float:
        """Returns the principal of the repos that are open at a day's close, and can be used again by a date."""
        lent = 0.0
        for claim in self.claims:
            is_open = claim.day <= day and (claim.settled is None or claim.settled > day)
            if claim.kind == "repo" and is_open:
                term = timedelta(repo_term(str(claim.symbol)) or 1)
                lent += claim.amount if self.date_of(claim.day) + term <= back_by else 0
        return lent

    def daily(self, values: pd.Series | np.ndarray, by: str = "day") -> np.ndarray:
        """Sums the lines' values for each day."""
        return np.bincount(self.lines[by], values, len(self.days) + 1)[: len(self.days)].astype(float)

    def by_stock(self, values: pd.Series | np.ndarray, by: str = "day") -> np.ndarray:
        """Sums the lines' values for each day and security."""
        is_counted = ((self.lines["stock"] >= 0) & (self.lines[by] < len(self.days))).to_numpy()
        cells = (self.lines[by] * len(self.symbols) + self.lines["stock"]).to_numpy()[is_counted]
        sums = np.bincount(cells, np.asarray(values)[is_counted], self.prices.size)
        return sums.astype(float, copy=False).reshape(self.prices.shape)

    def running_by_stock(self, values: pd.Series | np.ndarray, by: str = "day") -> np.ndarray:
        """Sums the lines' values up to each day, for each security."""
        sums = self.by_stock(values, by)
        # This is several times as fast as `cumsum`, which goes down each column.
        for day in range(1, len(sums)):
            sums[day] += sums[day - 1]
        return sums

    @cached_property
    def cash(self) -> np.ndarray:
        return self.daily(self.lines["cash"], "booked").cumsum().round(2) + 0

    @cached_property
    def shares(self) -> np.ndarray:
        """Returns the holdings as the broker's books have them."""
        return self.running_by_stock(self.lines["shares"], "booked")

    @cached_property
    def values(self) -> np.ndarray:
        """Returns the holdings' worth, with each distribution from its ex-date."""
        values = self.running_by_stock(self.lines["shares"])
        values *= self.prices
        return values

    @cached_property
    def equity(self) -> np.ndarray:
        money = self.daily(self.lines["cash"] + self.lines["owed"]).cumsum()
        return np.asarray((money + self.values.sum(axis=1)).round(2))

    @cached_property
    def flows(self) -> np.ndarray:
        return self.daily(self.lines["flow"]).round(2)


def _as_days(dates: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(dates)
    return np.array(distinct, "M8[D]")[codes]


def ledger_of(records: Records, query: Query, calendar: Calendar, last: date) -> Ledger:
    """Lines after `last` are left out, though they still help to show what the account started with."""
    entries = records.entries
    has_a_line_first = entries["trade_date"][:1].tolist() == [records.first_day]
    start = calendar.shift(records.first_day, -1) if has_a_line_first else records.first_day
    days = np.array([start, *calendar.days(calendar.shift(start, 1), last)], "M8[D]")
    entries = entries.assign(booked=days.searchsorted(_as_days(entries["trade_date"])))
    lines = pd.concat([_opening_lines(records, start), entries], ignore_index=True)
    symbols = sorted(lines["symbol"][lines["shares"] != 0].unique())
    lines["stock"] = pd.Index(symbols, dtype=object).get_indexer(lines["symbol"])
    lines["fees"] = lines["fees"].fillna(0)
    ex_dates = pricing.ex_dates_of(query, symbols, days)
    closes = pricing.closes_of(query, symbols, days)
    lines["day"] = _days_in_effect(lines, ex_dates, days, calendar)
    lines.loc[pricing.bonuses_before_the_fall(lines, closes), "day"] = len(days)
    lines = _in_order(lines[(lines["day"] < len(days)) | (lines["booked"] < len(days))])

    has_last_bar = ~np.isnan(closes[-1])
    stated_costs = np.nan_to_num(lines["shares"] * lines["entry_price"])
    pricing.note_own_prices(closes, lines, pricing.amounts_traded(lines) + stated_costs)
    receivables = Receivables()
    lines["owed"] = receivables.changes(lines, _market_values(lines, pricing.carried_forward(closes, lines)))
    paid = (lines["cash"] + lines["owed"]).where(~lines["kind"].isin(DISTRIBUTIONS), 0)
    pricing.note_own_prices(closes, lines, paid.to_numpy())
    prices = pricing.carried_forward(closes, lines)
    lines.loc[(lines["kind"] == OPENING) & (lines["stock"] < 0), "owed"] = receivables.opening
    worth = lines["cash"] + lines["owed"] + _market_values(lines, prices)
    lines["flow"] = worth.where(lines["kind"].isin(TRANSFERS), 0).round(2)
    return Ledger(records, days, symbols, lines, prices, has_last_bar, receivables.claims, ex_dates)


def _opening_lines(records: Records, start: date) -> pd.DataFrame:
    cash = pd.DataFrame({"cash": [float(opening_cash(records))], "shares": 0.0})
    lines = pd.concat([cash, opening_holdings(records).assign(cash=0.0)], ignore_index=True)
    return lines.assign(kind=OPENING, trade_date=start, booked=0, line=0).astype({"entry_price": float})


def _market_values(lines: pd.DataFrame, prices: np.ndarray) -> np.ndarray:
    is_of_a_security = (lines["stock"] >= 0).to_numpy()
    values = np.zeros(len(lines))
    own = lines[is_of_a_security]
    values[is_of_a_security] = own["shares"] * prices[own["day"].clip(upper=len(prices) - 1), own["stock"]]
    return values


def _days_in_effect(lines: pd.DataFrame, ex_dates: pd.DataFrame, days: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Bonus shares that are booked before the price falls would otherwise show as a gain, and then as a loss."""
    in_effect = lines["booked"].to_numpy().copy()
    distributions = lines[lines["kind"].isin(DISTRIBUTIONS)].reset_index(names="position")
    for line in distributions.astype({"symbol": object}).merge(ex_dates, on="symbol").itertuples():
        is_of_its_kind = line.kind == "dividend" or line.ratio != 1 or line.step > 1
        if not is_of_its_kind or line.ex_date <= days[0].item():
            continue
        earliest = calendar.shift(line.ex_date, -_MOST_DAYS_EARLY)
        if earliest <= line.trade_date <= calendar.shift(line.ex_date, _MOST_DAYS_LATE):
            in_effect[line.position] = days.searchsorted(np.datetime64(line.ex_date))
    return np.asarray(in_effect)


def _in_order(lines: pd.DataFrame) -> pd.DataFrame:
    """Distributions go first in their day. Brokers list by clearing, which can put a sale before its own purchase."""
    place = np.select([lines["kind"] == OPENING, lines["kind"].isin([*DISTRIBUTIONS, "conversion_out"])], [0, 1], 2)
    lines = lines.assign(place=place).sort_values(["day", "place"], kind="stable")
    is_short = lines.groupby("stock")["shares"].cumsum() < 0
    has_short_day = is_short.groupby([lines["day"], lines["stock"]]).transform("any")
    lines["place"] += 2 * (has_short_day & (lines["shares"] < 0))
    return lines.sort_values(["day", "place"], kind="stable", ignore_index=True).drop(columns="place")
