"""The steps of a first fill: today's bars first, then whole files, and last what costs a request for each day."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from filelock import FileLock, Timeout

from stock_assets.collector.remote import RemoteSource
from stock_assets.collector.source import FetchError, SourceFeed
from stock_assets.collector.sources.tdx.site import Tdx
from stock_assets.datasets import dataset_named, primary, security_list
from stock_assets.market.calendar import describe_days
from stock_assets.market.disclosure import periods_reported
from stock_assets.operations.setup.discovery import tdx_files
from stock_assets.operations.setup.state import SetupState
from stock_assets.pipeline.catch_up import DAYS_BY_DAY, fill
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.coverage_notes import describe_unpublished
from stock_assets.pipeline.imports import import_options, import_paths
from stock_assets.pipeline.ingest import Ingest
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.pipeline.run import Outcome
from stock_assets.pipeline.sources import Sources
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

RECENT_DAYS = 5
# The plan's times assume these: a download's speed, and the seconds that a source takes over a day of the market.
MB_A_SECOND = 2
SECONDS_FOR_A_DAY = {"baostock": 2.0, "tushare": 1.0, "eastmoney": 1.0, "tdx": 1.0}
_ALL_BARS_MB = 550
_ACTIONS_MB = 7
_STATEMENTS_MB = 5
# Cleaning and analysing take about this long for each day of the market.
_CPU_SECONDS_FOR_A_DAY = 0.15
_ACTIONS = {
    "corporate_actions": Message("Dividends and bonus issues"),
    "share_changes": Message("Share counts"),
    "fund_actions": Message("Funds' splits and distributions"),
}
_WITHOUT_BEIJING = """SELECT trade_date FROM kline
    WHERE trade_date >= (SELECT greatest(min(list_date), DATE '2020-07-27') FROM stock_list WHERE symbol LIKE '%.BJ'
        HAVING count(*) > 0)
    GROUP BY trade_date HAVING NOT bool_or(symbol LIKE '%.BJ') ORDER BY trade_date"""
# Each has a dataset, what it is, and about how many requests it takes.
_RECORDS = (
    ("name_changes", Message("Former names"), 5),
    ("industry_names", Message("The names of industries"), 1),
    ("industry_changes", Message("Shenwan's industries"), 1),
    ("index_weights", Message("Index weights"), 4),
    ("index_lists", Message("Index members"), 500),
    ("bond_terms", Message("Convertibles' terms"), 3),
    ("bond_calls", Message("Calls of convertibles"), 2),
    ("conversion_prices", Message("Conversion prices"), 25),
)


@dataclass(frozen=True)
class Step:
    name: str
    what: str
    # These are asked in turn, until one has served.
    sources: Sequence[str]
    action: Callable[[], object]
    requests: int = 0
    megabytes: int = 0
    seconds: float = 0
    # It is done each time, because what it has to do depends on the day and on the other steps.
    is_repeated: bool = False


@dataclass
class Setup:
    ingest: Ingest
    refresh: Callable[[], object]
    state: SetupState

    @property
    def sources(self) -> Sources:
        return self.ingest.collection.sources

    @property
    def cleaning(self) -> CleaningStage:
        return self.ingest.cleaning

    @cached_property
    def days(self) -> list[date]:
        clock = self.sources.clock
        return clock.calendar.days(min(self.state.start, clock.last_finished_day), clock.last_finished_day)

    def plan(self) -> list[Step]:
        """Returns the steps that are still to do, and that some source can serve."""
        days = len(self.days)
        bars = primary().name
        tdx = ["tdx"] if self._tdx else []
        cpu = days * _CPU_SECONDS_FOR_A_DAY
        periods = len(periods_reported(self.days[0], self.days[-1]))
        analyses = Step("analyses", "Analyses", [Message("this machine")], self.refresh, seconds=cpu, is_repeated=True)
        beijing = [ranked.source.name for ranked in self._feeds_of_beijing()]
        steps = [
            replace(self._record_step(security_list().name, Message("The list of stocks"), 20), is_repeated=True),
            Step(
                "recent", Message("The last days' bars"), self._sources(bars), self._recent, 80, 0, 90, is_repeated=True
            ),
            Step(
                "tdx_install",
                Message("TDX's files"),
                ([str(self.state.tdx)] if self.state.tdx else []),
                self._install,
                seconds=cpu / 3,
            ),
            Step("all_bars", Message("All daily bars"), tdx, self._all_bars, 1, _ALL_BARS_MB, cpu / 3),
            Step(
                "indices",
                Message("Index bars"),
                self._sources("index_kline"),
                partial(self._lacking, "index_kline"),
                40,
                0,
                20,
            ),
            *(
                self._record_step(name, what, int(name == "corporate_actions"), "tdx")
                for name, what in _ACTIONS.items()
            ),
            replace(analyses, what=Message("Analyses, after which the bars are usable")),
            *(self._record_step(*record) for record in _RECORDS),
            self._record_step("finance", "Statements", periods, "tushare", "tdx"),
            self._by_day_step(Message("Reference prices, ST flags and valuations"), bars, "published_valuation"),
            Step(
                "beijing",
                Message("Beijing's bars, if they are still lacking"),
                beijing,
                self._beijing,
                is_repeated=True,
            ),
            self._by_day_step(Message("Margin trading"), "margin"),
            self._by_day_step(Message("Details of limit days"), "limit_details"),
            analyses,
        ]
        return [step for step in steps if step.sources and step.name not in self.state.done]

    def run(self) -> Outcome:
        """Carries out the plan. A step that fails is noted, and does not stop the others."""
        home = self.sources.store.home
        say = self.cleaning.progress.say
        try:
            lock = FileLock(home.path / "setup.lock").acquire(blocking=False)
        except Timeout:
            raise StockAssetsError(Message("This home is being filled already, by `setup` or by `up`.")) from None
        with lock:
            self.state.failed = {}
            self.state.has_ended = False
            self.state.save(home)
            for source in self.sources.configured:
                with suppress(FetchError):
                    source.find_out(self.days[0])
            steps = self.plan()
            for number, step in enumerate(steps, 1):
                say(Message("Step {number} of {count}: {what}", number=number, count=len(steps), what=step.what))
                try:
                    step.action()
                    self.state.done += [] if step.is_repeated else [step.name]
                except (StockAssetsError, FetchError) as error:
                    self.state.failed[step.what] = str(error).removesuffix(".")
                    say(Message("Warning: {failed}.", failed=self.state.failed[step.what]))
                self.state.save(home)
            self.state.has_ended = True
            self.state.save(home)
        return Outcome(
            errors=[Message("{what} failed: {why}.", what=what, why=why) for what, why in self.state.failed.items()]
        )

    @cached_property
    def _tdx(self) -> Tdx | None:
        return next((source for source in self.sources.configured if isinstance(source, Tdx)), None)

    def _feeds(self, name: str) -> list[SourceFeed]:
        feeds = self.sources.feeds(dataset_named(name))
        return [] if feeds.why_not else feeds.ranked

    def _sources(self, name: str) -> list[str]:
        return list(dict.fromkeys(ranked.source.name for ranked in self._feeds(name)))

    def _record_step(self, name: str, what: str, requests: int, *preferred: str) -> Step:
        others = self._sources(name)
        order = [
            *(
                source_name
                for source_name in preferred
                if any(f.source.name == source_name and f.feed.is_bulk for f in self._feeds(name))
            )
        ]
        order += [other for other in others if other not in order]
        megabytes = {"corporate_actions": _ACTIONS_MB, "finance": requests * _STATEMENTS_MB}.get(name, 0)
        action = partial(self._records, name, order[0] if preferred and order else None)
        # With a token the step has more to give. Statements are not done again, as the first that come count as the
        # ones first published.
        key = Message("{name} with a token", name=name) if "tushare" in order and name != "finance" else name
        return Step(key, what, order, action, requests, megabytes if order[:1] == ["tdx"] else 0, max(2, requests))

    def _records(self, name: str, first: str | None) -> None:
        """Collects the records of the whole span: from the source `first`, or else from all in their usual order."""

        def collect(is_wanted: Callable[[SourceFeed], bool]) -> None:
            with self.sources.only(is_wanted):
                ingested = self.ingest.run(dataset_named(name), [self.sources.clock.today], self.days[0])
            if ingested.shortfalls:
                raise StockAssetsError(describe_unpublished(ingested.shortfalls)[0])

        try:
            collect(lambda ranked: first in (None, ranked.source.name))
        except StockAssetsError as error:
            if first is None or self._sources(name) == [first]:
                raise
            self.cleaning.progress.say(Message("Warning: {error}", error=error))
            collect(lambda ranked: ranked.source.name != first)

    def _recent(self) -> None:
        """Without a source of whole days, only the last is collected here, from the batch quotes."""
        bars = primary()
        with self.sources.only(lambda ranked: ranked.feed.is_bulk or not ranked.source.is_remote):
            days = Gaps(self.sources.feeds(bars)).between(self.days[-RECENT_DAYS:][0], self.days[-1])
            fill(self.ingest, bars, days)
        self.refresh()

    def _lacking(self, name: str) -> None:
        dataset = dataset_named(name)
        days = Gaps(self.sources.feeds(dataset)).between(self.days[0], self.days[-1])
        fill(self.ingest, dataset, days)

    def _import(self, paths: Sequence[Path]) -> None:
        report = import_paths(
            self.cleaning, paths, replace(import_options(self.sources.clock), since=self.days[0])
        ).file_report
        assert report
        refused = [
            Message("{path} is refused: {reason}", path=path, reason=reason) for path, reason in report.refused.items()
        ]
        if not report.files_read:
            raise StockAssetsError(
                refused[0] if refused else Message("{paths} has no file that can be read.", paths=paths[0])
            )
        for line in refused[:10]:
            self.cleaning.progress.say(Message("Warning: {line}.", line=line))

    def _install(self) -> None:
        assert self.state.tdx
        self._import(tdx_files(self.state.tdx))

    def _all_bars(self) -> None:
        assert self._tdx
        lacking = Gaps(self.sources.feeds(primary())).between(self.days[0], self.days[-1])
        if "tdx_install" in self.state.done and len(lacking) <= RECENT_DAYS:
            return
        try:
            path = self._tdx.all_bars.fetch(
                progress=self.cleaning.progress.counter(Message("Downloading hsjday.zip, in MB"))
            )
        except FetchError as error:
            raise StockAssetsError(
                Message("Could not download all daily bars from tdx: {error}.", error=error)
            ) from None
        self._import([path])
        path.unlink()

    def _by_day_sources(self, name: str) -> list[SourceFeed]:
        feeds = [ranked for ranked in self._feeds(name) if ranked.feed.is_by_day]
        # One of BaoStock's replies has the bars, the ST flags and the ratios. It has no share counts, though.
        has_counts = bool(self.sources.store.catalog.parts("share_changes"))
        if name == primary().name or (has_counts and all(feed.source.name != "tushare" for feed in feeds)):
            feeds.sort(key=lambda ranked: ranked.source.name != "baostock")
        return feeds

    def _by_day_step(self, what: str, *names: str) -> Step:
        feeds = self._by_day_sources(names[0])
        requests = sum(day >= feeds[0].feed.since for day in self.days) if feeds else 0
        seconds = 0.0
        if feeds:
            source = feeds[0].source
            if isinstance(source, RemoteSource):
                pace = 1 / source.rate_of(list(source.budgets)[-1])
                seconds = requests * (max(SECONDS_FOR_A_DAY.get(source.name, 1), pace) + _CPU_SECONDS_FOR_A_DAY)
        order = [feed.source.name for feed in feeds]
        return Step(
            Message("{names} by day", names=names[0]) + (Message(" with a token") if "tushare" in order else ""),
            what,
            order,
            partial(self._by_day, names),
            requests,
            0,
            seconds,
        )

    def _by_day(self, names: Sequence[str]) -> None:
        """Collects the datasets side by side, newest first, so that a reply which serves two is asked for once."""
        working = {name: self._by_day_sources(name) for name in names}
        errors: list[str] = []
        left_out: dict[str, list[date]] = {name: [] for name in names if working[name]}
        for end in range(len(self.days), 0, -DAYS_BY_DAY):
            block = self.days[max(0, end - DAYS_BY_DAY) : end]
            for name in left_out:
                for source_feed in list(working[name]):
                    try:
                        self._from_one_feed(source_feed, block)
                    except StockAssetsError as error:
                        working[name].remove(source_feed)
                        errors.append(str(error))
                left_out[name] += self._wanted(self._by_day_sources(name)[0], block)
        lacking = [
            Message("{name} on {days}", name=name, days=describe_days(days, 2))
            for name, days in left_out.items()
            if days
        ]
        if lacking:
            raise StockAssetsError(
                Message(
                    "No source gave {lacking}. {errors}",
                    lacking=joined(", or ", lacking),
                    errors=joined(" ", errors[:2]),
                ).strip()
            )

    def _feeds_of_beijing(self) -> list[SourceFeed]:
        return [ranked for ranked in self._by_day_sources(primary().name) if "BJ" in ranked.feed.exchanges]

    def _beijing(self) -> None:
        """BaoStock lacks that exchange, so without TDX's file of all bars it is asked for day by day."""
        errors = []
        for source_feed in self._feeds_of_beijing():
            days = self.cleaning.reader.over(self.days[0])(_WITHOUT_BEIJING, {})["trade_date"].to_pylist()
            last = self.sources.feeds(primary()).span_of(source_feed)[1]
            try:
                with self.sources.only(source_feed.__eq__):
                    return fill(self.ingest, primary(), [day for day in days if day <= last])
            except StockAssetsError as error:
                errors.append(error)
        raise errors[0]

    def _wanted(self, source_feed: SourceFeed, days: list[date]) -> list[date]:
        """Returns the days that the feed can serve and that have not been collected.

        Imported bars are collected again only from a feed that adds the reference price.
        """
        name = source_feed.feed.dataset
        first, last = self.sources.feeds(dataset_named(name)).span_of(source_feed)
        verdicts = self.sources.store.catalog.verdicts(name, days[0], days[-1])
        is_richer = "pre_close" in source_feed.feed.layout
        done = {
            day for day, verdict in verdicts.items() if verdict.is_usable and (verdict.is_collected or not is_richer)
        }
        return [day for day in days if first <= day <= last and day not in done]

    def _from_one_feed(self, source_feed: SourceFeed, block: list[date]) -> None:
        days = self._wanted(source_feed, block)
        with self.sources.only(source_feed.__eq__):
            fill(self.ingest, dataset_named(source_feed.feed.dataset), days)
