"""Finding why a paper account's recorded day would now come out differently."""

from collections import defaultdict
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.requirements import tables_of
from stock_assets.analyzer.trading.account import Account
from stock_assets.analyzer.trading.simulation import Run
from stock_assets.analyzer.trading.trader import Trader
from stock_assets.config.studies import Orders, study_of
from stock_assets.datasets import in_layer
from stock_assets.research.paper import Record, from_opening
from stock_assets.research.runner import StudyRunner
from stock_assets.research.scripts import read_script
from stock_assets.storage.results.paper_days import CLOSED
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

# This is what happened on a day, in words, under what it was and its symbol.
Events = dict[tuple[str, str], str]
_COMMITS = "SELECT version, dataset, first_day, last_day, source FROM versions WHERE version > ? ORDER BY 1"
_NAMED = 5
_NO_ORDERS = pa.table({})
UNTRACED = Message("the calendar or this program has changed since")


def _events(trades: pa.Table | None, orders: pa.Table, equity: float) -> Events:
    by_cell = defaultdict[tuple[str, str], list[str]](list)
    if trades:
        for row in trades.to_pylist():
            by_cell["trade", row["symbol"]].append(
                Message(
                    "{action} {shares:.0f} at {price:.6g}, CNY {cash:+.2f}",
                    action=row["action"],
                    shares=abs(row["shares"]),
                    price=row["price"],
                    cash=row["cash"],
                )
            )
    for row in orders.to_pylist():
        price = "" if row["price"] is None else f" {row['price']:g}"
        by_cell["order", row["symbol"]].append(f"{row['side']} {row['shares']:.0f}, {row['type']}{price}")
    return {key: joined("; ", texts) for key, texts in by_cell.items()} | {("equity", ""): f"{equity:.2f}"}


def _of_run(trader: Trader, run: Run, days: list[date]) -> dict[date, Events]:
    """Returns each of these days' events. Trades on a day that the account passed over count on its next."""
    tables = trader.simulation.tables(run)
    stored = trader.simulation.context.market.panel.days
    trades = tables["trades"]
    causes = {}
    for before, day in zip([date.min, *days], days, strict=False):
        day_trades = trades.filter((pc.field("trade_date") > before) & (pc.field("trade_date") <= day))
        place = np.searchsorted(stored, np.datetime64(day), "right") - 1 - run.days.start
        causes[day] = _events(day_trades, tables["orders"].filter(pc.field("decided") == day), run.equity[place])
    return causes


class Tracer:
    """Finds why a recorded day would now come out differently, by running that one day again from the record."""

    # A record's options differ from the strategy's in these, which is no change.
    _unrecorded: tuple[str, ...] = ()

    def __init__(self, runner: StudyRunner, records: list[Record], today: Orders, version: int) -> None:
        self._runner = runner
        self._today = today
        self._version = version
        self._records = {record.day: record for record in records}
        self._before = dict(zip(self._records, [None, *records], strict=False))
        self.recorded = {
            record.day: _events(record.table("trades"), record.table("orders"), record.saved.summary["equity"])
            for record in records
        }
        self._last: tuple[object, Trader] | None = None

    def trader(self, version: int, record: Record | None = None) -> Trader:
        """Returns the strategy on the data of a version, with a record's settings or else with today's."""
        study = self._today
        runner = replace(self._runner, as_of=version)
        if record:
            options = record.saved.parameters
            study = study_of("orders", options | {"date": self._today.date})  # type: ignore[assignment]
            runner = replace(runner, settings=runner.settings.overlaid(record.saved.settings))
        key = version, study, runner.settings.of_studies
        if not self._last or self._last[0] != key:
            self._last = None
            self._last = key, Trader(runner.context(study, version)[0], study)
        return self._last[1]

    def tested(self) -> dict[date, Events]:
        """Returns each day's events in a backtest on today's data."""
        days = list(self._records)
        trader = self.trader(self._version)
        span = trader.simulation.context.days(days[0], days[-1])
        return _of_run(trader, trader.run(Account(self._records[days[0]].saved.summary["cash"]), span, True), days)

    def _again(self, day: date, version: int, is_as_recorded: bool) -> Events | None:
        """Returns None if the day cannot be run, as when its bars are gone."""
        record = self._records[day]
        before = self._before[day]
        try:
            trader = self.trader(version, record if is_as_recorded else None)
            context = trader.simulation.context
            days = range(context.days(None, (before or record).day)[-1], context.days(day, day).stop)
        except StockAssetsError:
            return None
        account = before.account if before else Account(record.saved.summary["cash"])
        return _of_run(trader, trader.run(account, days, not before), [day])[day] if trader.can_value(account) else None

    def _changed_settings(self, record: Record) -> list[str]:
        now = (
            self._today.model_dump(mode="json")
            | self._runner.settings.of_studies
            | {"benchmark": self._today.benchmark}
        )
        options = record.saved.parameters | {"sizing": self._today.sizing}
        then = options | record.saved.settings | {"benchmark": options["benchmark"]}
        now[Message("the setting benchmark")] = self._runner.settings.benchmark
        then[Message("the setting benchmark")] = record.saved.settings["benchmark"]
        return [
            Message("{key} was {then}, and is {now}", key=key, then=then[key], now=now.get(key))
            for key in then
            if key not in ("date", "cash", *self._unrecorded) and then[key] != now.get(key)
        ]

    def causes(self, days: list[date]) -> dict[date, str]:
        """Returns the causes of those of the days that differ in themselves, and not only through an earlier day."""
        now = {day: self._again(day, self._version, False) for day in days}
        differing = [day for day in days if now[day] != self.recorded[day]]
        by_day = defaultdict[date, list[str]](list)
        by_data = []
        for day in differing:
            changed = self._changed_settings(self._records[day])
            as_recorded = self._again(day, self._version, True) if changed else now[day]
            by_day[day] += changed if as_recorded != now[day] else []
            by_data += [day] if as_recorded != self.recorded[day] else []
        for day, cause in self._corrections(by_data).items():
            by_day[day].append(cause)
        return {day: joined("; ", texts) for day, texts in by_day.items()}

    def _corrections(self, days: list[date]) -> dict[date, str]:
        """Halves the later versions until it has the refresh at which each day first came out differently."""
        if not days:
            return {}
        suspects = {day: self._suspects(self._records[day]) for day in days}
        ran = cache(self._again)
        while open_days := [day for day in days if len(suspects[day]) > 1]:
            versions = list(suspects[open_days[0]])
            middle = versions[(len(versions) - 1) // 2]
            # All the days that the same version can settle are run while its market is loaded.
            for day in (day for day in open_days if middle in list(suspects[day])[:-1]):
                is_later = ran(day, middle, True) == self.recorded[day]
                suspects[day] = {v: text for v, text in suspects[day].items() if (v > middle) == is_later}
        return {day: next(iter(suspects[day].values()), UNTRACED) for day in days}

    def _suspects(self, record: Record) -> dict[int, str]:
        """Describes the later commits that touch the record's day or an earlier one, by their refresh's version."""
        analyses = {dataset.name for dataset in in_layer("analysis")}
        read = tables_of(self._today, self._runner.settings)
        with self._runner.reader.store.catalog.reading() as connection:
            commits = [row for row in connection.execute(_COMMITS, [record.saved.version]) if row[0] <= self._version]
        # Stocks' bars can be read only once they are refreshed. Those of funds and bonds need no refresh.
        needs_refresh = "reference_prices" in read
        suspects = {}
        waiting: list[tuple[tuple[bool, bool], str]] = []
        for (version, dataset, first, last, source), following in zip(commits, [*commits[1:], None], strict=True):
            if dataset not in analyses and not dataset.startswith("raw/") and (first or "") <= str(record.day):
                span = (
                    Message(" on {first}", first=first)
                    if first == last
                    else Message(" from {first} to {last}", first=first, last=last)
                )
                text = Message(
                    "version {version} changed {dataset}{span}",
                    version=version,
                    dataset=dataset,
                    span=span if first and first > "1990" else "",
                )
                is_near = str(record.day) <= (last or "")
                waiting.append(((dataset not in read, not is_near), text + (f" ({source})" if source else "")))
            is_refreshed = following is None or (dataset in analyses and following[1] not in analyses)
            if waiting and (is_refreshed or not needs_refresh):
                texts = [text for (is_unread, _), text in sorted(waiting) if is_unread == min(waiting)[0][0]]
                more = (
                    [
                        Message(
                            "one of {count} more versions before {version}",
                            count=len(texts) - _NAMED,
                            version=version + 1,
                        )
                    ]
                    if len(texts) > _NAMED
                    else []
                )
                suspects[version] = ", or ".join(texts[:_NAMED] + more)
                waiting = []
        return suspects


class ScriptTracer(Tracer):
    """Finding an evening's orders changes a script's state, so no one run has them all. Only fills are compared."""

    _unrecorded = ("start",)

    def __init__(self, runner: StudyRunner, records: list[Record], today: Orders, version: int) -> None:
        super().__init__(runner, records, from_opening(today, records[0].day), version)
        self.recorded = {
            record.day: _events(record.table("trades"), _NO_ORDERS, record.saved.summary["equity"])
            for record in records
        }
        last = records[-1]
        # A closed account's file may have gone.
        is_closed = CLOSED in str(last.saved.name)
        self._text = (
            last.table("script") if is_closed else read_script(runner.reader.store.home, str(today.script)).table
        )

    def tested(self) -> dict[date, Events]:
        opened, *days = self._records
        cash = self._records[opened].saved.summary["cash"]
        events = {opened: self.recorded[opened]}
        if days:
            options = self._today.model_dump(exclude={"date", "rebalance"}) | {
                "end": days[-1],
                "cash": cash,
                "details": False,
            }
            tables = self._runner.find(study_of("backtest", options), script=self._text)[1].tables
            equity = tables["equity"]
            for before, day in pairwise([opened, *days]):
                trades = tables["trades"].filter((pc.field("trade_date") > before) & (pc.field("trade_date") <= day))
                events[day] = _events(
                    trades, _NO_ORDERS, equity.filter(pc.field("trade_date") <= day)["equity"][-1].as_py()
                )
        return events

    def _again(self, day: date, version: int, is_as_recorded: bool) -> Events | None:
        record = self._records[day]
        before = self._before[day]
        if not before:
            return self.recorded[day]
        runner = replace(self._runner, as_of=version)
        study = self._today.model_copy(update={"date": day})
        text = self._text
        if is_as_recorded:
            runner = replace(runner, settings=runner.settings.overlaid(record.saved.settings))
            study = record.strategy
            text = record.table("script")
        try:
            findings = runner.find(study, script=text, earlier=(before.day, before.account))[1]
        except StockAssetsError:
            return None
        return _events(findings.tables["trades"], _NO_ORDERS, findings.summary["equity"])

    def _changed_settings(self, record: Record) -> list[str]:
        edited = [] if record.table("script") == self._text else [Message("the script has been edited")]
        return [*edited, *super()._changed_settings(record)]
