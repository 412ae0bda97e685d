"""Running a study on one version of the store, and saving its result."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from stock_assets.analyzer.configured import cautions_of, nodes_of
from stock_assets.analyzer.formula.graph import ancestry, fields_of
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL
from stock_assets.analyzer.market import Market
from stock_assets.analyzer.study import Desk, Findings
from stock_assets.datasets import dataset_named
from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import describe_days
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.analysing import market_at
from stock_assets.orchestrator.steps.sharing import shared
from stock_assets.orchestrator.steps.staleness import Staleness
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage import results
from stock_assets.studies import Correlation, Screen, Study, Values

# A helper must load the bars first, which a few variants do not repay.
MANY_VARIANTS = 16


@contextmanager
def _with_help(work: Work, study: Study, version: int, extras: dict[str, Any]) -> Iterator[dict[str, Any]]:
    settings, variants = work.platform.settings, math.prod(map(len, getattr(study, "sweep", {}).values()))
    # A trial's versions are not those that a helper would read under the same numbers.
    if (
        variants < MANY_VARIANTS
        or not settings.workers.broker_url
        or "spread" in extras
        or work.platform.store.is_trial
    ):
        yield extras
        return
    task = {"study": study.model_dump(mode="json"), "version": version, "settings": settings.of_studies}
    with shared(work, "sweep", task) as board:
        yield extras | {"spread": board.spread}


@dataclass
class Researcher:
    """Keeps the market that it loaded last, for the next study of the same version and last day."""

    as_of: int | str | None = None
    _loaded: dict[object, tuple[Market, list[str]]] = field(default_factory=dict)

    def find(self, work: Work, study: Study, **extras: Any) -> tuple[int, Findings]:
        work.pulse.agent = "analyzer"
        platform, last = work.platform, study.last_day or date.max
        version, settings = platform.store.catalog.checked_version(self.as_of), platform.settings
        # A slip of the pen is told at once, before the bars are loaded.
        nodes = ancestry(nodes_of(study, settings))
        whole: tuple[object, ...] = (version, last, settings.benchmark, str(platform.rulebook))
        key, few = whole, study.symbols if isinstance(study, Values | Correlation) else None
        if few and whole not in self._loaded and all(node.op < FIRST_CROSS_SECTIONAL for node in nodes):
            few = [*few, *filter(None, [getattr(study, "similar_to", None)])]
            key = (*whole, *few)
        with _with_help(work, study, version, extras) as extras:
            if key not in self._loaded:
                self._loaded.clear()
                cautions = self._freshness(platform, version, last)
                self._loaded[key] = market_at(work, version, last, None if key == whole else few), cautions
            market, cautions = self._loaded[key]
            desk = Desk(market, settings.factors, platform.rulebook, platform.calendar)
            module = importlib.import_module(f"stock_assets.analyzer.{study.kind}")
            findings: Findings = module.run(desk, study, **extras)
        findings.cautions[:0] = cautions + cautions_of(study, settings)
        if "MODEL_CHOICE" in fields_of(nodes) and version == platform.store.catalog.version():
            stale = [day for day in Staleness(platform, version).days(dataset_named("model_choice")) if day <= last]
            findings.cautions += [f"MODEL_CHOICE is stale on {len(stale):,} days. Run `stock-assets refresh`."] * bool(
                stale
            )
        if isinstance(study, Screen) and not study.date and findings.summary["day"] < platform.last_finished_day:
            newest, finished = findings.summary["day"], platform.last_finished_day
            findings.cautions.append(f"The newest bars are of {newest}. The last finished day is {finished}.")
        return version, findings

    def run(self, work: Work, study: Study, name: str | None = None, **extras: Any) -> results.Saved:
        version, findings = self.find(work, study, **extras)
        result = results.Saved(
            "",
            study.kind,
            name,
            version,
            study.model_dump(mode="json"),
            work.platform.settings.of_studies,
            {key: results.plain(value) for key, value in findings.summary.items()},
            findings.cautions,
            list(findings.tables),
        )
        return results.save(work.platform.store, result, findings.tables, work.by)

    def _freshness(self, platform: Platform, version: int, last: date) -> list[str]:
        """Bars are read through their adjustment steps, so those must be as new as they are."""
        catalog = platform.store.catalog
        bars, steps = (catalog.rows_by_day(name, last=last, version=version) for name in ("kline", "reference_prices"))
        if not bars:
            first = min(catalog.rows_by_day("kline", version=version), default=None)
            until = f" up to {last}. Its first are of {first}" if first else ""
            raise StockAssetsError(f"The store has no bars{until}. See `stock-assets run` and `stock-assets import`.")
        held = {day for day, verdict in catalog.verdicts("kline", last=last).items() if verdict.state == "held"}
        is_newest = version == catalog.version()
        if any(rows != steps.get(day) for day, rows in bars.items() if day not in held):
            advice = "Run `stock-assets refresh`" if is_newest else "Choose a version that a refresh made"
            raise StockAssetsError(f"At version {version}, some bars have no adjustment factor yet. {advice}.")
        if not is_newest:
            changed = max(catalog.changed_at(name, version) for name in ("kline", "corporate_actions"))
            is_behind = changed > max(catalog.changed_at(name, version) for name in ("reference_prices", "technical"))
            return ["This version's adjustment factors may be older than its bars or corporate actions."] * is_behind
        stale = [day for day in Staleness(platform, version).days(dataset_named("price_limits")) if day <= last]
        advice = "Run `stock-assets refresh`"
        return [f"Adjustment factors or limits are stale on {describe_days(stale, 2)}. {advice}."] if stale else []
