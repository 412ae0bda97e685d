"""Reading an account's ledger for a report or for orders."""

from datetime import date

from stock_assets.analyzer.trading.accounts.reconciliation import why_unread
from stock_assets.analyzer.trading.accounts.records import Records, account_names, read_records
from stock_assets.research.runner import StudyRunner
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def records_of_account(runner: StudyRunner, account: str, version: int) -> Records:
    runner.settings.account(account)
    query = runner.reader.over(version=version)
    records = read_records(query, account)
    if records.is_empty and not records.quarantined.empty:
        raise StockAssetsError(why_unread(next(records.quarantined.itertuples())))
    if records.is_empty:
        text = Message(
            "The account {account} has no entries. Run `stock-assets import FILE --account {account}`. The accounts "
            "are: {accounts}."
        )
        others = [name for name in account_names(query) if name != account]
        raise StockAssetsError(text.format(account=account, accounts=", ".join(others) or Message("none")))
    return records


def require_begun(records: Records, day: date) -> None:
    if day < records.first_day:
        text = Message("The ledger of {account} begins on {first}, after {day}.")
        raise StockAssetsError(text.format(account=records.account, first=records.first_day, day=day))
