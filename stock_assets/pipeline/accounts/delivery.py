"""Adding what one file or one entry by hand says to an account's records."""

from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from stock_assets.collector.files.format import Refused
from stock_assets.datasets import in_layer
from stock_assets.datasets.accounts import BY_HAND, RECORDS, STATEMENT, TRADES
from stock_assets.pipeline.accounts.overlap import joined_lines
from stock_assets.pipeline.accounts.records import (
    ENTRIES,
    batch_of_lines,
    change_of,
    changing_accounts,
    removal_of,
    stored_lines,
)
from stock_assets.pipeline.analysis import AnalysisStage
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.writer import Batch
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class Delivery:
    # The first five are a row of `account_statements`.
    kind: str
    first_day: date
    last_day: date
    saved_after: date | None
    digest: str
    # It has raw lines or rows of `account_snapshots`. With neither, it says that nothing happened.
    lines: pd.DataFrame | None = None
    snapshot: pd.DataFrame | None = None
    cautions: list[str] = field(default_factory=list)

    @property
    def shows_trades(self) -> bool:
        """A deposit that is entered by hand says nothing of what became of the day's orders."""
        return self.kind != BY_HAND or self.lines is None or bool(self.lines["kind"].isin(TRADES).any())


@dataclass(frozen=True)
class Stored:
    new_lines: int = 0
    # These had been entered by hand or taken from a list of fills.
    replaced_lines: int = 0


def store_delivery(cleaning: CleaningStage, account: str, delivery: Delivery, replaces: bool = False) -> Stored:
    writer = cleaning.writer
    with changing_accounts(writer.store):
        batch = Batch(ENTRIES, [], [])
        stored = Stored()
        if delivery.lines is not None:
            batch, stored = _with_lines(cleaning, account, delivery, delivery.lines.assign(account=account), replaces)
        if delivery.snapshot is not None:
            batch.changes.append(change_of(writer, "account_snapshots", delivery.snapshot.assign(account=account)))
        row = {name: value for name, value in vars(delivery).items() if not isinstance(value, pd.DataFrame | list)}
        if delivery.shows_trades:
            batch.changes.append(change_of(writer, "account_statements", pd.DataFrame([row | {"account": account}])))
        writer.commit(batch)
    return stored


def _with_lines(
    cleaning: CleaningStage, account: str, delivery: Delivery, new: pd.DataFrame, replaces: bool
) -> tuple[Batch, Stored]:
    is_statement = delivery.kind == STATEMENT
    covered = cleaning.clock.calendar.days(delivery.first_day, delivery.last_day) if is_statement else []
    days = {*covered, *new["_day"]}
    lines = stored_lines(cleaning.reader.store, days)
    old = lines[lines["account"] == account]
    try:
        own = pd.concat([old, new]) if delivery.kind == BY_HAND else joined_lines(old, new, covered, replaces)
    except Refused as reason:
        raise StockAssetsError(Message("The file is not stored, because {reason}.", reason=reason)) from None
    replaced = (old["source"] != delivery.kind).sum() - (own["source"] != delivery.kind).sum()
    stored = Stored(int(len(own) - len(old) + replaced), int(replaced))
    return batch_of_lines(cleaning, pd.concat([lines[lines["account"] != account], own]), days), stored


def clear_entries_by_hand(cleaning: CleaningStage, account: str, day: date) -> int:
    """Takes back all that was entered for a day, and returns how many lines that was."""
    writer = cleaning.writer
    with changing_accounts(writer.store):
        lines = stored_lines(writer.store, [day])
        is_cleared = (lines["account"] == account) & (lines["source"] == BY_HAND)
        batch = batch_of_lines(cleaning, lines[~is_cleared], [day]) if is_cleared.any() else Batch(ENTRIES, [], [])
        batch.changes += removal_of(writer, "account_statements", account=account, kind=BY_HAND, last_day=day)
        writer.commit(batch)
    return int(is_cleared.sum())


def delete_account(cleaning: CleaningStage, account: str) -> None:
    """Earlier versions of the store keep its rows until they are pruned."""
    writer = cleaning.writer
    with changing_accounts(writer.store):
        lines = stored_lines(writer.store)
        days = set(lines["_day"][lines["account"] == account])
        others = lines[(lines["account"] != account) & lines["_day"].isin(days)]
        batch = batch_of_lines(cleaning, others, days) if days else Batch(ENTRIES, [], [])
        for name in RECORDS:
            batch.changes += [] if name == ENTRIES.name else removal_of(writer, name, account=account)
        writer.commit(batch)


def refresh_accounts(analysis: AnalysisStage) -> None:
    for dataset in in_layer("analysis"):
        if dataset.is_of_accounts:
            analysis.refresh_one(dataset)
