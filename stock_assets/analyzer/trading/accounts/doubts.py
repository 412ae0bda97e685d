"""Why a ledger may not be the whole truth about its last day."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np

from stock_assets.analyzer.panel.tail import Query
from stock_assets.analyzer.trading.accounts.ledger import LEAST_STEP_OF_A_BONUS, OPENING, Ledger
from stock_assets.analyzer.trading.accounts.order_bars import bars_of_orders, is_reached
from stock_assets.analyzer.trading.accounts.reconciliation import cash_mismatches, share_mismatches, unread_lines
from stock_assets.analyzer.trading.accounts.records import Records
from stock_assets.analyzer.trading.kernels.state import AT_THE_MARKET
from stock_assets.market.calendar import ONE_DAY, Calendar, describe_days
from stock_assets.text.messages import Message, name_some

# A new issue's shares come within so many trading days of the payment.
_DAYS_TO_LISTING = 60


def why_behind(records: Records, query: Query, calendar: Calendar, day: date) -> str | None:
    """A day for which there were orders is known only if something shows its trades.

    Any other day may well have no line. The last is known if it has one, or if a statement was saved after it.
    """
    entries = records.entries[records.entries["trade_date"] <= day]
    exported = records.snapshots["trade_date"][records.snapshots["trade_date"] <= day]
    # A later balance would show that an earlier trade is lacking.
    balanced = entries["trade_date"][entries["cash_balance"].notna()][-1:]
    known_through = max([records.first_day - ONE_DAY, *exported, *(balanced - ONE_DAY)])
    unknown = set(calendar.days(known_through + ONE_DAY, day))
    for statement in records.statements[records.statements["last_day"] > known_through].itertuples():
        unknown -= set(calendar.days(statement.first_day, statement.last_day))
    lacking = unknown & _days_with_orders(records, query, calendar, day) if unknown else set()
    is_quiet = (records.statements["saved_after"] == day).any() or (entries["trade_date"] == day).any()
    if day in unknown and not is_quiet:
        lacking.add(day)
    if not lacking:
        return None
    return Message(
        "The ledger of {account} is behind: it has nothing for {days}. Import the statement, or enter the fills. If "
        "there were none, run `stock-assets enter {account} nothing --date {day}`.",
        account=records.account,
        days=describe_days(lacking, 3),
        day=min(lacking),
    )


def _days_with_orders(records: Records, query: Query, calendar: Calendar, last: date) -> set[date]:
    """A stop or a target counts only if the price reached it."""
    bars = bars_of_orders(records, query, last)
    days = set()
    for order in records.orders[records.orders["line"] > 0].itertuples():
        day = calendar.shift(order.trade_date, 1)
        bar = bars.get((order.symbol, day))
        if is_reached(order, bar.low, bar.high) if bar else order.type in AT_THE_MARKET:
            days.add(day)
    return days


def quiet_days(records: Records, day: date) -> list[str]:
    known = replace(records, orders=records.orders[:0]).last_day
    if known >= day:
        return []
    text = Message("The statement has no line after {day}. It was saved later, so nothing is taken to have happened.")
    return [text.format(day=known)]


def faults(ledger: Ledger) -> list[str]:
    """Returns what shows that the cash or the holdings at the ledger's last close are wrong."""
    mismatches = [*unread_lines(ledger), *cash_mismatches(ledger), *share_mismatches(ledger)]
    lasting = [mismatch.text for mismatch in mismatches if mismatch.days.stop == len(ledger.days)]
    return [*lasting, *_lacking_bonus_shares(ledger)]


def _lacking_bonus_shares(ledger: Ledger) -> Iterator[str]:
    """Holders do not get every issue of shares, so a balance that the broker gave later settles it."""
    lines = ledger.lines
    snapshots = ledger.records.snapshots
    held = {ledger.symbols[stock]: stock for stock in np.flatnonzero(ledger.shares[-1] > 0)}
    may_be_split = (ledger.ex_dates["ratio"] != 1) | (ledger.ex_dates["step"] > LEAST_STEP_OF_A_BONUS)
    splits = ledger.ex_dates[may_be_split & ledger.ex_dates["symbol"].isin(held)]
    for split, day in zip(splits.itertuples(), ledger.places_of(splits["ex_date"]), strict=True):
        stock = held[split.symbol]
        if not 0 < day < len(ledger.days) or not ledger.shares[day - 1 :, stock].all():
            continue
        later = lines[(lines["stock"] == stock) & (lines["day"] >= day)]
        is_booked = later["kind"].isin(["bonus", "consolidation", *(["dividend"] if split.ratio == 1 else [])]).any()
        is_stated = later["share_balance"].notna().any() or (snapshots["trade_date"] > split.ex_date).any()
        if not is_booked and not is_stated:
            yield Message(
                "One share of {symbol} became about {ratio:.3g} on {day}, and the ledger has no line for that. Import "
                "a later statement or later holdings, or enter the shares as `bonus` or `consolidation`.",
                symbol=split.symbol,
                ratio=split.ratio * split.step,
                day=split.ex_date,
            )


def cautions_of(ledger: Ledger) -> list[str]:
    """Returns the doubts that remain in a ledger that agrees with the broker."""
    last = len(ledger.days) - 1
    cautions: list[str] = []
    symbols = np.array(ledger.symbols, object)
    unpriced = symbols[(ledger.shares[-1] != 0) & ~ledger.has_last_bar].tolist()
    if unpriced:
        text = Message("These have no bar on {day}, and are valued at their last known price: {symbols}.")
        cautions.append(text.format(day=ledger.date_of(last), symbols=name_some(unpriced)))
    opening = ledger.lines[(ledger.lines["kind"] == OPENING) & (ledger.lines["stock"] >= 0)]
    without_cost = opening["symbol"][opening["entry_price"].isna()].tolist()
    if without_cost:
        text = Message(
            "These were held before the first line, so their cost is taken as their value on {day}: {symbols}."
        )
        cautions.append(text.format(day=ledger.date_of(0), symbols=name_some(without_cost)))
    if ledger.flows[0] and ledger.records.snapshots.empty:
        text = Message(
            "The account is older than its first line. Import its holdings too, to count those not traded since."
        )
        cautions.append(text)
    for claim in ledger.claims:
        if claim.settled is None and claim.kind != "repo" and last - claim.day > _DAYS_TO_LISTING:
            text = Message("The equity has CNY {amount:,.2f} that was paid on {day} for shares that have not come.")
            cautions.append(text.format(amount=claim.amount, day=ledger.date_of(claim.day)))
    return cautions
