"""A named strategy's paper account. Each day's record is a saved result, which is written once and never again."""

from dataclasses import dataclass, replace
from datetime import date, time
from itertools import pairwise
from typing import TYPE_CHECKING

import pyarrow as pa

from stock_assets.analyzer.panel.instruments import INSTRUMENTS
from stock_assets.config.settings import Settings
from stock_assets.config.studies import Orders, study_of
from stock_assets.market.calendar import ONE_DAY
from stock_assets.market.clock import at
from stock_assets.research.orders import find_orders, require_ready
from stock_assets.research.runner import StudyRunner
from stock_assets.research.scripts import with_market
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.results import paper_days, result_files, results
from stock_assets.storage.results.paper_days import CLOSED, paper_records
from stock_assets.storage.results.result_files import PAPER_DAY
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.analyzer.trading.account import Account

_OPENING_AUCTION = time(9, 15)


@dataclass(frozen=True)
class Record:
    """One day of an account: its fills, how it stood at the close, and its orders for the day after."""

    store: Store
    saved: results.SavedResult

    @property
    def day(self) -> date:
        return date.fromisoformat(self.saved.summary["day"])

    @property
    def strategy(self) -> Orders:
        return Orders.model_validate(self.saved.parameters)

    def table(self, name: str) -> pa.Table | None:
        """The first day has no trades, refusals or lots."""
        return results.read_table(self.store, self.saved, name) if name in self.saved.tables else None

    @property
    def account(self) -> "Account":
        from stock_assets.analyzer.trading.account import Account

        return Account(self.saved.summary["cash"], *map(self.table, ("holdings", "lots", "orders")))


def records_of(store: Store, name: str) -> list[Record]:
    """Returns the account's days in order. If two machines recorded a day at once, the first record stands."""
    saved = [result for result in results.of_kinds(store, PAPER_DAY) if result.name == name]
    by_day = {result.summary["day"]: result for result in saved}
    records = [Record(store, by_day[day]) for day in sorted(by_day)]
    for before, after in pairwise(records):
        if after.saved.summary["follows"] != before.saved.id:
            raise StockAssetsError(
                Message(
                    "The paper account {name} has lost its record of the day before {day}.", name=name, day=after.day
                )
            )
    return records


def strategy_of(settings: Settings, name: str, day: date | None) -> Orders:
    if name not in settings.strategies:
        known = ", ".join(settings.strategies) or Message("none")
        raise StockAssetsError(
            Message(
                "config.json has no strategy named {name!r}. Under `strategies` it has {known}.", name=name, known=known
            )
        )
    options = settings.strategies[name].model_dump(exclude_unset=True) | {"date": day, "end": None}
    study = study_of("orders", options)
    assert isinstance(study, Orders)
    return study


def from_opening(study: Orders, opened: date) -> Orders:
    """A script's state is that of a run which starts when its account does."""
    return study.model_copy(update={"start": opened + ONE_DAY})


def record_through(runner: StudyRunner, name: str, last: date, by: Provenance) -> list[Record]:
    """Opens the account on that day, or records each day up to it that is not recorded yet. Returns all its days.

    An earlier day with no bars is passed over, as in a backtest.
    """
    from filelock import FileLock

    store = runner.reader.store
    calendar = runner.clock.calendar
    if CLOSED in name:
        return records_of(store, name)
    if store.home.is_read_only:
        raise StockAssetsError(Message("The home is read-only, so no day can be recorded."))
    study = strategy_of(runner.settings, name, last)
    with FileLock(store.home.path / "paper.lock"):
        records = records_of(store, name)
        if records and last <= records[-1].day:
            return records
        days = calendar.days(records[-1].day + ONE_DAY, last) if records else [last]
        require_ready(runner, study, last, days[0] if days else None)
        parts = INSTRUMENTS[with_market(store.home, study).market_name].parts
        stored = {day for part in parts for day in store.catalog.rows_by_day(part.bars, days[0], last)}
        sharing = replace(runner, through=last)
        for day in sorted(stored.intersection(days)):
            study = strategy_of(runner.settings, name, day)
            if study.script:
                study = from_opening(study, records[0].day if records else day)
            previous = records[-1] if records else None
            version, findings = find_orders(sharing, study, earlier=previous and (previous.day, previous.account))
            findings.summary["follows"] = previous and previous.saved.id
            if not previous:
                closed = closed_accounts(store)
                if closed:
                    # A result's id follows from its content, and a closed account may have begun on the same day.
                    findings.summary["closed_before"] = " ".join(closed)
            findings.summary["is_late"] = runner.clock.now() > at(findings.summary["trade_date"], _OPENING_AUCTION)
            records.append(Record(store, runner.save(study, name, by, version, findings, PAPER_DAY)))
    return records


def close_account(store: Store, name: str) -> str:
    """Ends the account, so that the strategy can start anew. Returns the name under which its record is kept."""
    from filelock import FileLock

    if CLOSED in name:
        raise StockAssetsError(Message("The paper account {name} is closed already.", name=name))
    with FileLock(store.home.path / "paper.lock"), store.catalog.writing() as connection:
        records = [record for record in paper_records(connection).values() if record.name == name]
        if not records:
            raise StockAssetsError(Message("The paper account {name} has no day yet.", name=name))
        return paper_days.close(connection, records)


def closed_accounts(store: Store) -> list[str]:
    with store.catalog.reading() as connection:
        return sorted({record.name for record in paper_records(connection).values() if CLOSED in record.name})


def delete_closed_account(store: Store, name: str) -> int:
    """Deletes the whole record, and returns how many days it had."""
    closed = closed_accounts(store)
    if name not in closed:
        raise StockAssetsError(
            Message(
                "Only a closed account can be deleted, and {name} is none. The closed ones are: {closed}.",
                name=name,
                closed=", ".join(closed) or Message("none"),
            )
        )
    days = [saved.id for saved in results.of_kinds(store, PAPER_DAY) if saved.name == name]
    result_files.delete(store, days)
    return len(days)
