"""Why a ledger may not be the whole truth about its last day."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from stock_assets.analyzer.trading.accounts.ledger import OPENING, Ledger
from stock_assets.analyzer.trading.accounts.reconciliation import cash_mismatches, share_mismatches, unread_lines
from stock_assets.analyzer.trading.accounts.records import Records
from stock_assets.analyzer.trading.kernels.state import AT_THE_MARKET
from stock_assets.datasets.accounts import HOLDINGS, STATEMENT
from stock_assets.market.calendar import ONE_DAY, Calendar, describe_days
from stock_assets.text.messages import Message, name_some

# A new issue's shares come within so many trading days of the payment.
_DAYS_TO_LISTING = 60


def why_behind(records: Records, calendar: Calendar, day: date) -> str | None:
    """A quiet day has no line. It counts as known if no order was for it, and a statement was saved after it."""
    statements = records.statements[records.statements["first_day"] <= day]
    complete = statements["last_day"][statements["kind"].isin([STATEMENT, HOLDINGS])]
    known_through = max(complete, default=calendar.shift(records.first_day, -1))
    unknown = set(calendar.days(known_through + ONE_DAY, day))
    for statement in statements[statements["last_day"] > known_through].itertuples():
        unknown -= set(calendar.days(statement.first_day, statement.last_day))
    decided = records.orders["trade_date"][records.orders["type"].isin(AT_THE_MARKET)]
    with_orders = unknown & {calendar.shift(decided_on, 1) for decided_on in set(decided)}
    is_saved_since = (statements["saved_after"] == day).any()
    lacking = with_orders | ({day} & unknown if not is_saved_since else set())
    if not lacking:
        return None
    return Message(
        "The ledger of {account} is behind: it has nothing for {days}. Import the statement, or enter the fills. If "
        "there were none, run `stock-assets enter {account} nothing --date {day}`.",
        account=records.account,
        days=describe_days(lacking, 3),
        day=min(lacking),
    )


def quiet_days(records: Records, day: date) -> list[str]:
    known = records.statements["last_day"].max()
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
    splits = ledger.ex_dates[(ledger.ex_dates["ratio"] != 1) & ledger.ex_dates["symbol"].isin(held)]
    for split, day in zip(splits.itertuples(), ledger.places_of(splits["ex_date"]), strict=True):
        stock = held[split.symbol]
        if not 0 < day < len(ledger.days) or not ledger.shares[day - 1 :, stock].all():
            continue
        later = lines[(lines["stock"] == stock) & (lines["day"] >= day)]
        is_booked = later["kind"].isin(["bonus", "consolidation"]).any()
        is_stated = later["share_balance"].notna().any() or (snapshots["trade_date"] > split.ex_date).any()
        if not is_booked and not is_stated:
            yield Message(
                "One share of {symbol} became {ratio:g} on {day}, and the ledger has no line for that. Import a later "
                "statement, or enter the shares as `bonus` or `consolidation`.",
                symbol=split.symbol,
                ratio=split.ratio,
                day=split.ex_date,
            )


def cautions_of(ledger: Ledger) -> list[str]:
    """Returns the doubts that remain in a ledger that agrees with the broker."""
    last = len(ledger.days) - 1
    cautions: list[str] = []
    symbols = np.array(ledger.symbols, object)
    unpriced = symbols[(ledger.shares[-1] != 0) & ~ledger.has_bar[-1]].tolist()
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
