"""Storing an account's deliveries, and saying how its ledger then stands."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from stock_assets.analyzer.trading.accounts.doubts import faults
from stock_assets.analyzer.trading.accounts.reconciliation import why_unread
from stock_assets.analyzer.trading.accounts.records import read_records
from stock_assets.pipeline.accounts.delivery import Delivery, Stored, refresh_accounts, store_delivery
from stock_assets.pipeline.analysis import AnalysisStage
from stock_assets.pipeline.cleaning import CleaningStage


@dataclass
class Imported:
    stored: list[Stored] = field(default_factory=list)
    # These are the account's figures at its last close. There are none while no line could be read.
    standing: dict[str, object] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def add_to_account(
    cleaning: CleaningStage,
    analysis: AnalysisStage,
    account: str,
    deliveries: Sequence[Delivery],
    replaces: bool = False,
) -> Imported:
    imported = Imported()
    try:
        for delivery in deliveries:
            imported.stored.append(store_delivery(cleaning, account, delivery, replaces))
    finally:
        refresh_accounts(analysis)
    ledger = analysis.ledgers(cleaning.reader.store.catalog.version()).get(account)
    records = ledger.records if ledger else read_records(cleaning.reader.over(), account)
    imported.standing["quarantined"] = len(records.quarantined)
    if ledger:
        imported.standing |= {"last_day": records.last_day, "cash": ledger.cash[-1], "equity": ledger.equity[-1]}
        imported.faults = faults(ledger)
    else:
        imported.faults = [why_unread(line) for line in records.quarantined[:1].itertuples()]
    return imported
