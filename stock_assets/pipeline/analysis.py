"""Analysing: from stored tables to derived ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa

from stock_assets.analyzer.tables.compute import compute
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.cleaner.engine import count_warnings
from stock_assets.config.settings import Settings
from stock_assets.datasets import in_layer, primary
from stock_assets.datasets.accounts import LEDGER_INPUTS
from stock_assets.datasets.batches.columns import on_days
from stock_assets.datasets.declaration import ALL_HISTORY, Dataset
from stock_assets.market.calendar import FIRST_TRADING_DAY, Calendar
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.planning.affected_stocks import narrowed
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.pipeline.progress import Progress
from stock_assets.pipeline.user_tables import first_difference, rows_of_frame
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.storage.catalog.records import Stamp, Verdict
from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.sqltext import of_symbols
from stock_assets.storage.store import Store
from stock_assets.storage.writing.merge import Change
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.analyzer.panel.market import Market
    from stock_assets.analyzer.panel.tail import Tail
    from stock_assets.analyzer.trading.accounts.ledger import Ledger

# `factors` holds this much for each bar when the whole history is loaded.
BYTES_FOR_A_BAR = 400


def market_at(
    reader: Reader,
    benchmark: str,
    calendar: Calendar,
    version: int,
    last: date,
    symbols: Sequence[str] | None = None,
    tail: "Tail | None" = None,
    kind: str = "stock",
) -> "Market":
    from stock_assets.analyzer.panel.instruments import INSTRUMENTS
    from stock_assets.analyzer.panel.loaders import LOADERS
    from stock_assets.analyzer.panel.market import Market

    stored = reader.store.catalog.datasets(version)
    cache = CachedReader(reader, version, last)
    return Market(LOADERS, cache, stored, benchmark, calendar, symbols, tail, INSTRUMENTS[kind])


@dataclass(frozen=True)
class Scope:
    # Only these stocks are computed.
    symbols: list[str] | None = None
    # This loads their whole history, where that is read once for several years.
    market: "Callable[[], Market] | None" = None


EVERY_STOCK = Scope()
# It calls the asset of an extension's table on some days, with its inputs as they are at a version.
AssetCall = Callable[[Store, Calendar, Dataset, list[date], int], object]


@dataclass(frozen=True)
class AnalysisStage:
    reader: Reader
    writer: Writer
    settings: Settings
    clock: MarketClock
    progress: Progress
    call_asset: AssetCall
    # The same run has computed these analyses. If another run has made them stale since, a refresh sees to that.
    just_computed: Collection[str] = ()
    # One pass through the accounts' ledgers gives the rows of all their tables and years.
    _ledgers: "dict[Stamp, dict[str, Ledger]]" = field(default_factory=dict)
    _rows_of_accounts: dict[str, list[pa.Table]] = field(default_factory=dict)

    def staleness(self, version: int | None = None) -> Staleness:
        store = self.reader.store
        version = store.catalog.version() if version is None else version
        return Staleness(store, self.settings, self.clock, version, self.reader.duck)

    def analyse_days(
        self, dataset: Dataset, days: Sequence[date], staleness: Staleness | None = None, scope: Scope = EVERY_STOCK
    ) -> Batch:
        """Computes the days whose inputs are stored and fresh, all from one version. The rest are marked missing."""
        staleness = staleness or self.staleness()
        self.progress.working_as("analyzer")
        return self.batch_of(dataset, days, staleness, partial(self._computed, dataset, staleness, scope), scope)

    def batch_of(
        self,
        dataset: Dataset,
        days: Sequence[date],
        staleness: Staleness,
        rows_of: Callable[[list[date]], Iterable[pa.Table]],
        scope: Scope = EVERY_STOCK,
    ) -> Batch:
        """Makes the batch for some days of an analysis. `rows_of` gives the rows of those that can be computed."""
        version = staleness.version
        detail_of = staleness.details(dataset)
        lacking = self.lacking_inputs(dataset, days, staleness)
        waiting = staleness.waiting(dataset, self.just_computed).intersection(days) - lacking.keys()
        ready = [day for day in days if day not in lacking and day not in waiting]
        draft = self.writer.draft(dataset)
        warnings = defaultdict[date, Counter[str]](Counter)
        for span in dataset.by_span(ready):
            warnings.update(self._others_warnings(dataset, span, staleness, scope))
            for table in rows_of(span):
                draft.add(table)
                for day, counts in count_warnings(dataset, table).items():
                    warnings[day].update(counts)
        rows = draft.rows_by_day
        verdicts = []
        for day in ready:
            has_rows = rows[day] or scope.symbols is not None
            detail = replace(detail_of(day), warnings=dict(warnings[day]))
            verdicts.append(Verdict(dataset.name, day, "published" if has_rows else "empty", "", detail, version))
        # Computing again would not help a day that lacks an input, so its detail keeps it from staying stale.
        verdicts += [
            Verdict(dataset.name, day, "missing", why, detail_of(day), version) for day, why in lacking.items()
        ]
        why = Message("an analysis that it reads is stale. Run `stock-assets refresh`")
        verdicts += [Verdict(dataset.name, day, "missing", why, read_version=version) for day in sorted(waiting)]
        changes = [Change(draft, ready, "replace", read_version=version, symbols=scope.symbols)]
        stored = self.reader.store.catalog.rows_by_day(dataset.name, days[0], days[-1]) if lacking else {}
        baseless = [day for day in lacking if day in stored]
        if baseless:
            changes.append(Change(self.writer.draft(dataset), baseless, "replace", read_version=version))
        return Batch(dataset, changes, verdicts)

    def batch_of_frame(self, dataset: Dataset, days: Sequence[date], version: int, frame: object) -> Batch:
        """Makes the batch for what a user's asset returned. `version` is the one at which its inputs were read."""
        if not days:
            return Batch(dataset, [], [])
        rows = rows_of_frame(dataset, frame, days)
        return self.batch_of(dataset, days, self.staleness(version), lambda span: [on_days(rows, "trade_date", span)])

    def lacking_inputs(self, dataset: Dataset, days: Sequence[date], staleness: Staleness) -> dict[date, str]:
        """Returns the days that are holidays, or on which an input is missing or held, each with the reason."""
        catalog = self.reader.store.catalog
        first = days[0]
        last = days[-1]
        reasons = {}
        if dataset.is_of_accounts:
            beyond = set(days).difference(staleness.days_of_accounts)
            reasons = dict.fromkeys(beyond, Message("no account's records reach this day. Import a statement"))
        for name in reversed(dataset.inputs):
            stored = catalog.rows_by_day(name, first, last)
            states = catalog.states(name, first, last)
            verdicts = catalog.verdicts(name, first, last) if "held" in states.values() else {}
            for day in days:
                is_held = day in verdicts and verdicts[day].state == "held"
                # An extension may read a table that truly has no rows on some days.
                if dataset.is_users_asset and states.get(day) == "empty":
                    continue
                if day not in stored or (
                    is_held and verdicts[day].outweighs(stored[day], self.settings.gate.max_missing_pct)
                ):
                    reasons[day] = Message(
                        "{name} is {state}", name=name, state=Message("held") if is_held else Message("missing")
                    )
        return reasons | {day: Message("the market was closed") for day in days if not self.clock.calendar.is_open(day)}

    def refresh(self) -> dict[str, int]:
        """Recomputes what is missing or stale, and returns the number of days for each analysis.

        An analysis that fails holds up only those that read it.
        """
        computed = {}
        failures = []
        staleness = self.staleness()
        for dataset in in_layer("analysis"):
            if dataset.is_of_accounts and not staleness.days(dataset):
                continue
            try:
                computed[dataset.name] = self.refresh_one(dataset, staleness)
            except (StockAssetsError, duckdb.Error) as error:
                failures.append(Message("{dataset} could not be computed: {error}", dataset=dataset.name, error=error))
            staleness = staleness.after_refreshing(dataset)
        if failures:
            raise StockAssetsError(failures[0])
        return computed

    def refresh_one(self, dataset: Dataset, staleness: Staleness | None = None) -> int:
        """Recomputes one analysis. Days that wait for another analysis stay as they are."""
        staleness = staleness or self.staleness()
        days = staleness.days(dataset) - staleness.waiting(dataset)
        for group, stocks in narrowed(self.reader, staleness, dataset, days):
            spans = dataset.by_span(group)
            symbols = None if stocks is None else sorted(stocks)
            whole = lru_cache(partial(self._market, staleness.version, max(group, default=date.min), symbols))
            is_read_once = symbols is not None or (len(spans) > 2 and self._fits_in_memory(spans[-1][-1]))
            scope = Scope(symbols, whole) if dataset.formulas and is_read_once else EVERY_STOCK
            for span in spans:
                self.progress.mention(
                    Message(
                        "Computing {dataset} from {first} to {last}",
                        dataset=dataset.name,
                        first=span[0],
                        last=span[-1],
                    )
                )
                self.writer.commit(self.analyse_days(dataset, span, staleness, scope))
        self.confirm_fresh(dataset, staleness)
        return len(days)

    def confirm_fresh(self, dataset: Dataset, staleness: Staleness) -> None:
        """The next correction is then compared with this version, and not with the one that each day first read."""
        if dataset.formulas:
            self.reader.store.catalog.confirm(dataset.name, staleness.fresh(dataset), staleness.version)

    def _market(
        self, version: int, last: date, symbols: Sequence[str] | None = None, tail: "Tail | None" = None
    ) -> "Market":
        return market_at(self.reader, self.settings.benchmark, self.clock.calendar, version, last, symbols, tail)

    def _fits_in_memory(self, last: date) -> bool:
        """If the bars do not fit, each year is computed from its own tail, which gives the same and reads more."""
        bars = sum(self.reader.store.catalog.rows_by_day(primary().name, last=last).values())
        return bars * BYTES_FOR_A_BAR < self.settings.memory_mb * 10**6

    def _computed(self, dataset: Dataset, staleness: Staleness, scope: Scope, span: list[date]) -> Iterator[pa.Table]:
        calendar = self.clock.calendar
        version = staleness.version
        if dataset.is_users_asset:
            yield self._from_asset(dataset, span, version)
            return
        if dataset.is_of_accounts:
            yield from (on_days(rows, "trade_date", span) for rows in self._from_ledgers(dataset, version))
            return
        start = FIRST_TRADING_DAY if dataset.lookback == ALL_HISTORY else calendar.shift(span[0], -dataset.lookback)
        window = calendar.days(start, span[-1])
        inputs = Inputs(
            self.reader.over(window[0], window[-1], version),
            CachedReader(self.reader, version, span[-1]),
            window,
            span,
            self.settings.amended_rulebook,
            self.settings,
            lambda tail: scope.market() if scope.market else self._market(version, span[-1], tail=tail),
            is_loaded=bool(scope.market),
        )
        if dataset.formulas and scope.symbols is None:
            from stock_assets.pipeline.recursion_state import carried

            with carried(self.reader, dataset, span, staleness) as carry:
                yield from compute(dataset, replace(inputs, carry=carry))
        elif scope.symbols != []:
            yield from compute(dataset, inputs)

    def ledgers(self, version: int) -> "dict[str, Ledger]":
        from stock_assets.analyzer.trading.accounts.tables import ledgers_of_accounts

        stamp = self.reader.store.catalog.stamp(LEDGER_INPUTS, version)
        if stamp not in self._ledgers:
            self._ledgers.clear()
            self._rows_of_accounts.clear()
            self._ledgers[stamp] = ledgers_of_accounts(self.reader.over(version=version), self.clock.calendar)
        return self._ledgers[stamp]

    def _from_ledgers(self, dataset: Dataset, version: int) -> list[pa.Table]:
        from stock_assets.analyzer.trading.accounts.tables import table_of_account

        ledgers = self.ledgers(version).values()
        if dataset.name not in self._rows_of_accounts:
            self._rows_of_accounts[dataset.name] = [table_of_account(dataset.name, ledger) for ledger in ledgers]
        return self._rows_of_accounts[dataset.name]

    def _from_asset(self, dataset: Dataset, days: list[date], version: int) -> pa.Table:
        """A day's rows must not depend on which other days are computed with it, so one day is also computed alone."""

        def rows_for(wanted: list[date]) -> pa.Table:
            frame = self.call_asset(self.reader.store, self.clock.calendar, dataset, wanted, version)
            return rows_of_frame(dataset, frame, wanted)

        rows = rows_for(days)
        middle = days[len(days) // 2]
        if len(days) > 2:
            difference = first_difference(dataset, rows, rows_for([middle]), middle)
            if difference:
                self.progress.say(
                    Message(
                        "Warning: {dataset} has {difference} on {middle} when that day is computed alone. Its asset "
                        "may look ahead, or read more days than its lookback.",
                        dataset=dataset.name,
                        difference=difference,
                        middle=middle,
                    )
                )
        return rows

    def _others_warnings(
        self, dataset: Dataset, span: list[date], staleness: Staleness, scope: Scope
    ) -> dict[date, Counter[str]]:
        """Counts the warnings on the stocks that are not computed again."""
        if not dataset.rules or scope.symbols is None:
            return {}
        rows = f"FROM {dataset.name} WHERE {of_symbols(scope.symbols)}"
        theirs = count_warnings(dataset, self.reader.over(span[0], span[-1], staleness.version)(rows, {}))
        verdicts = self.reader.store.catalog.verdicts(dataset.name, span[0], span[-1])
        return {day: Counter(verdicts[day].detail.warnings) - Counter(theirs.get(day)) for day in span}
