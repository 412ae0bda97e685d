"""Running a study on one version of the store, and saving its result."""

import importlib
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from stock_assets.analyzer.formula.fields import field_named, text_of
from stock_assets.analyzer.formula.graph import ancestry, fields_of
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL
from stock_assets.analyzer.panel.instruments import INSTRUMENTS, STOCKS
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.panel.tail import tail_of_screen
from stock_assets.analyzer.requirements import cautions_of, nodes_of, tables_of
from stock_assets.analyzer.studies.context import Findings, StudyContext
from stock_assets.analyzer.studies.screen import evaluated_nodes
from stock_assets.config.settings import Settings
from stock_assets.config.studies import Correlation, Screen, Strategy, Study, Values
from stock_assets.datasets import dataset_named, origins
from stock_assets.extensions.registry import active_extensions
from stock_assets.market.calendar import describe_days
from stock_assets.pipeline.analysis import market_at
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.pipeline.workers.task_folder import shared
from stock_assets.research.doubts import known_doubts
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.results import results
from stock_assets.storage.store import Store
from stock_assets.text.caution import VOIDS, Caution, worst_first
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.analyzer.trading.account import Account

# A helper must load the bars first, which a few variants do not repay.
MANY_VARIANTS = 16


@contextmanager
def _with_help(
    store: Store, settings: Settings, study: Study, version: int, extras: dict[str, Any], has_frame: bool
) -> Iterator[dict[str, Any]]:
    variants = math.prod(map(len, getattr(study, "sweep", {}).values()))
    # A helper has no frame of ours, and would read other versions than a trial's under the same numbers.
    if variants < MANY_VARIANTS or not settings.workers.broker_url or "spread" in extras or store.is_trial or has_frame:
        yield extras
        return
    task = {"study": study.model_dump(mode="json"), "version": version, "settings": settings.of_studies}
    with shared(store.home, settings.workers, "sweep", task) as task_folder:
        yield extras | {"spread": task_folder.spread}


# This has the market that was loaded last, with the cautions about it, under what it was loaded for.
MarketCache = dict[object, tuple[Market, list[str]]]


@dataclass(frozen=True)
class StudyRunner:
    """Runs studies. It caches the market that it loaded last, for the next study of the same version and last day."""

    reader: Reader
    settings: Settings
    clock: MarketClock
    as_of: int | str | None = None
    loaded: MarketCache = field(default_factory=dict)
    say: Callable[[str], None] = lambda message: None
    # Studies that end on different days up to this one can share its market, as the days of a backtest do.
    through: date | None = None

    def _is_newest(self, version: int) -> bool:
        """Verdicts have no versions, so they say nothing about an earlier one. A commit may come at any moment."""
        return self.as_of is None or version == self.reader.store.catalog.version()

    def context(self, study: Study, version: int, signal: pa.Table | None = None) -> tuple[StudyContext, list[str]]:
        """Loads the study's market at a version. Returns what a study is handed, and the cautions about that market."""
        settings = self.settings
        last = self.through or study.last_day or date.max
        calendar = self.clock.calendar
        nodes = ancestry(nodes_of(study, settings))
        rulebook = settings.amended_rulebook
        whole: tuple[object, ...] = (
            version,
            last,
            study.market_name,
            settings.benchmark,
            str(rulebook),
            active_extensions(),
            calendar.digest_through(last),
        )
        key = whole
        few = study.symbols if isinstance(study, Values | Correlation) else None
        if few and whole not in self.loaded and all(node.op < FIRST_CROSS_SECTIONAL for node in nodes):
            few = [*few, *filter(None, [getattr(study, "similar_to", None)])]
            key = (*whole, *few)
        else:
            few = None
        tail = None
        if isinstance(study, Screen) and study.market_name == "stock" and whole not in self.loaded:
            days = sorted(self.reader.store.catalog.rows_by_day("reference_prices", last=last, version=version))
            cache = CachedReader(self.reader, version, last)
            tail = tail_of_screen(cache, days, evaluated_nodes(Library(settings.factors), study))
            if tail:
                key = (*whole, tail.since)
        if key not in self.loaded:
            self.loaded.clear()
            staleness = Staleness(self.reader.store, settings, self.clock, version)
            cautions = _freshness(staleness, study, self._is_newest(version))
            market = market_at(self.reader, settings.benchmark, calendar, version, last, few, tail, study.market_name)
            self.loaded[key] = (market, cautions)
            market.rulebook = rulebook
        market, cautions = self.loaded[key]
        market.give(signal)
        allows_unknown = getattr(study, "allow_unknown", False)
        context = StudyContext(
            market, settings.factors, rulebook, calendar, allows_unknown=allows_unknown, say=self.say
        )
        if self._is_newest(version):
            indices = [settings.benchmark, *filter(None, [getattr(study, "index", None)])]
            indices += filter(None, (text_of(name)[1] for name in fields_of(nodes) if name.startswith("INDEX_")))
            reads_reports = any(field_named(name).origin is origins.REPORTS for name in fields_of(nodes))
            doubts = partial(known_doubts, self.reader, calendar, tables_of(study, settings), indices, reads_reports)
            context = replace(context, doubts=doubts)
        return context, cautions

    def find(self, study: Study, signal: pa.Table | None = None, **extras: Any) -> tuple[int, Findings]:
        """`signal` has the values of a frame that was given in place of a formula."""
        if isinstance(study, Strategy) and study.script:
            return self._find_by_script(study, **extras)
        store = self.reader.store
        settings = self.settings
        last = study.last_day or date.max
        version = store.catalog.checked_version(self.as_of)
        staleness = Staleness(store, settings, self.clock, version)
        is_newest = self._is_newest(version)
        # A slip of the pen is told at once, before the bars are loaded.
        nodes = nodes_of(study, settings)
        with store.kept_open(), _with_help(store, settings, study, version, extras, signal is not None) as extras:
            context, cautions = self.context(study, version, signal)
            module = importlib.import_module(f"stock_assets.analyzer.{study.module}")
            findings: Findings = module.run(context, study, **extras)
        findings.tables |= {} if signal is None else {"signal": signal}
        findings.cautions += cautions + cautions_of(study, settings)
        if is_newest:
            findings.cautions += _stale_fields(staleness, fields_of(nodes), last)
        if isinstance(study, Screen) and not study.date and findings.summary["day"] < self.clock.last_finished_day:
            newest = findings.summary["day"]
            finished = self.clock.last_finished_day
            findings.cautions.append(
                Caution(
                    Message(
                        "The newest bars are of {newest}. The last finished day is {finished}.",
                        newest=newest,
                        finished=finished,
                    ),
                    VOIDS,
                )
            )
        findings.cautions = worst_first(findings.cautions)
        return version, findings

    def _find_by_script(
        self,
        study: Strategy,
        script: pa.Table | None = None,
        earlier: "tuple[date, Account] | None" = None,
        **tables: Any,
    ) -> tuple[int, Findings]:
        """`script` has the text that a result kept. Without it, the file is read."""
        from stock_assets.analyzer.trading.scripts.source import Script
        from stock_assets.research.scripts import read_script, run_apart, with_market

        store = self.reader.store
        if "weights" in tables:
            raise StockAssetsError(Message("Give a script or weights, and not both."))
        path = str(study.script)
        source = read_script(store.home, path) if script is None else Script.of_table(path, script)
        version = store.catalog.checked_version(self.as_of)
        task = {
            "kind": study.kind,
            "options": with_market(store.home, study, source).model_dump(mode="json"),
            "settings": self.settings.of_studies,
            "version": version,
            "as_of": None if self.as_of is None else version,
            "now": self.clock.now().isoformat(),
            "trial": str(store.folder) if store.is_trial else None,
            "earlier": earlier and (str(earlier[0]), earlier[1].cash),
        }
        tables["script"] = source.table
        if earlier:
            tables |= {"holdings": earlier[1].holdings, "lots": earlier[1].lots}
        inputs = {name: table for name, table in tables.items() if table is not None}
        findings = run_apart(store.home, task, inputs, self.settings.scripts, self.say)
        findings.tables["script"] = source.table
        findings.cautions = worst_first(findings.cautions)
        return version, findings

    def run(self, study: Study, name: str | None, by: Provenance, **extras: Any) -> results.SavedResult:
        return self.save(study, name, by, *self.find(study, **extras))

    def save(
        self, study: Study, name: str | None, by: Provenance, version: int, findings: Findings, kind: str | None = None
    ) -> results.SavedResult:
        return self.save_as(kind or study.kind, study.model_dump(mode="json"), name, by, version, findings)

    def save_as(
        self, kind: str, parameters: dict[str, Any], name: str | None, by: Provenance, version: int, findings: Findings
    ) -> results.SavedResult:
        result = results.SavedResult(
            "",
            kind,
            name,
            version,
            parameters,
            self.settings.of_studies,
            {key: results.plain(value) for key, value in findings.summary.items()},
            findings.cautions,
            list(findings.tables),
            templates=findings.templates,
        )
        return results.save(self.reader.store, result, findings.tables, replace(by, now=self.clock.now()))


def _stale_fields(staleness: Staleness, names: Iterable[str], last: date) -> Iterator[str]:
    """The adjustment factors and the limits have a caution of their own."""
    for name in names:
        for dataset in map(dataset_named, field_named(name).tables):
            if dataset.layer != "analysis" or dataset.name in ("reference_prices", "price_limits"):
                continue
            stale = [day for day in staleness.days(dataset) if day <= last]
            if stale:
                yield Caution(
                    Message(
                        "{name} is stale on {count:,} days. Run `stock-assets refresh`.", name=name, count=len(stale)
                    ),
                    VOIDS,
                )


def _freshness(staleness: Staleness, study: Study, is_newest: bool) -> list[str]:
    """Stocks' bars are read through their adjustment steps, so those must be as new as they are."""
    catalog = staleness.store.catalog
    version = staleness.version
    last = study.last_day or date.max
    # Of a mixed market, it is the stocks that can be stale.
    parts = INSTRUMENTS[study.market_name].parts
    instrument = next((part for part in parts if catalog.is_written(part.bars, version)), parts[0])
    bars, steps = (
        catalog.rows_by_day(name, last=last, version=version) for name in (instrument.bars, "reference_prices")
    )
    if not bars:
        first = min(catalog.rows_by_day(instrument.bars, version=version), default=None)
        whose = "" if instrument is STOCKS else Message(" of {securities}", securities=instrument.plural)
        until = Message(" up to {last}. Its first are of {first}", last=last, first=first) if first else ""
        raise StockAssetsError(
            Message(
                "The store has no bars{whose}{until}. See `stock-assets run` and `stock-assets import`.",
                whose=whose,
                until=until,
            )
        )
    if instrument is not STOCKS:
        return []
    held = {day for day, state in catalog.states("kline", last=last).items() if state == "held"}
    held |= {day for day in bars if not staleness.clock.calendar.is_open(day)}
    if any(rows != steps.get(day) for day, rows in bars.items() if day not in held):
        advice = Message("Run `stock-assets refresh`") if is_newest else Message("Choose a version that a refresh made")
        raise StockAssetsError(
            Message(
                "At version {version}, some bars have no adjustment factor yet. {advice}.",
                version=version,
                advice=advice,
            )
        )
    if not is_newest:
        facts = catalog.stamp(["kline", "corporate_actions"], version)
        is_behind = facts.version > catalog.stamp(["reference_prices", "technical"], version).version
        return (
            [Message("This version's adjustment factors may be older than its bars or corporate actions.")]
            if is_behind
            else []
        )
    stale = [day for day in staleness.days(dataset_named("price_limits")) if day <= last]
    if not stale:
        return []
    text = Message(
        "Adjustment factors or limits are stale on {days}. Run `stock-assets refresh`.", days=describe_days(stale, 2)
    )
    return [Caution(text, VOIDS)]
