"""The jobs that read history again and trace a correction, and showing which days a correction has made stale."""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import dagster as dg

from stock_assets import markdown
from stock_assets.datasets import dataset_named, in_layer
from stock_assets.market.calendar import ONE_DAY
from stock_assets.orchestrator.checks import FRESH, Finding
from stock_assets.orchestrator.instance import IN_BACKGROUND
from stock_assets.orchestrator.metadata import result_metadata
from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.reporting import report_findings, reporting_run
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.steps.attempts import attempts_at, take_attempt
from stock_assets.orchestrator.steps.rechecking import BARS, history_offer, recheck
from stock_assets.orchestrator.steps.revisions import revisions_after
from stock_assets.orchestrator.steps.staleness import Staleness
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.results import impact_headline, of_kinds, read_table
from stock_assets.storage.retention import version_at

# Each day marked costs Dagster two events.
DAYS_MARKED, MOST_IMPACTS, ROWS_SHOWN = 30, 5, 20
_MARKED = "stock_assets/stale_days"


@dg.op
def recheck_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with home.work(context.run) as work:
        work.say = context.log.info
        recheck(work, work.platform.last_finished_day - ONE_DAY)


@dg.job(description="Reads the last days' bars again, and some stocks' whole history.", tags=IN_BACKGROUND)
def recheck_history() -> None:
    recheck_step()


def is_recheck_due(platform: Platform) -> bool:
    """Once for each day, after its bars."""
    day = platform.last_finished_day
    if platform.home.is_synthetic or str(day) in attempts_at(platform, "recheck") or not history_offer(platform):
        return False
    return Supply(platform, BARS).is_collected(day) and take_attempt(platform, "recheck", str(day))


@dg.asset(
    key=["analysis", "impact"],
    description="What a correction changed: indicators and factors, screens, and backtests. It runs after each one.",
    group_name="research",
    deps=[asset_key(dataset_named(name)) for name in ("kline", "technical", "factors")],
    config_schema={"version": dg.Field(int, is_required=False, description="By default the newest correction.")},
    output_required=False,
)
def impact_asset(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
    from stock_assets.orchestrator.steps.impact import TooLarge, impact

    with home.work(context.run) as work:
        work.say, store = context.log.info, work.platform.store
        version = context.op_execution_context.op_config.get("version") or max(revisions_after(work, 0), default=0)
        if not version:
            context.log.warning("No version rewrites stored history.")
            return
        try:
            saved = impact(work, version)
        except TooLarge as error:
            context.log.warning(str(error))
            return
    tables = {name: read_table(store, saved, name).slice(0, ROWS_SHOWN) for name in ("screens", "backtests", "values")}
    shown = {name: dg.MetadataValue.md(markdown.of_arrow(table)) for name, table in tables.items()}
    headline = {"headline": impact_headline(version, saved.summary)}
    yield dg.MaterializeResult(metadata=headline | result_metadata(work, saved) | shown)


trace_impact = dg.define_asset_job(
    "trace_impact", [impact_asset], description=impact_asset.get_asset_spec().description, tags=IN_BACKGROUND
)


def impact_requests(work: Work, after: int) -> list[dg.RunRequest]:
    """For the newest corrections since a version, and of the last three days."""
    store = work.platform.store
    found = revisions_after(work, max(after, version_at(store, work.platform.clock() - timedelta(days=3))))
    traced = (
        {saved.version for saved in of_kinds(store, "impact")}
        if found and not work.platform.home.is_synthetic
        else set()
    )
    return [
        dg.RunRequest(
            f"impact:{version}",
            {"ops": {impact_asset.op.name: {"config": {"version": version}}}},
            job_name=trace_impact.name,
        )
        for version in found[-MOST_IMPACTS:]
        if version not in traced
    ]


def mark_stale_days(instance: dg.DagsterInstance, staleness: Staleness) -> None:
    """Fails the check on the newest days that were computed and have become stale, and passes it when they are not."""
    platform, storage = staleness.platform, instance.daemon_cursor_storage
    marked = json.loads(storage.get_cursor_values({_MARKED}).get(_MARKED, "{}"))
    for dataset in in_layer("analysis"):
        stale, verdicts = staleness.days(dataset), staleness.verdicts(dataset)
        shown = [day for day in sorted(stale) if day in verdicts and day >= platform.settings.history_start]
        before = set(map(date.fromisoformat, marked.get(dataset.name, ())))
        now = {day for day in shown[-DAYS_MARKED:] if verdicts[day].is_usable} | (before & stale)
        for day in sorted(before ^ now):
            finding = Finding(False, "stale: what it read has changed") if day in now else Finding(True, "fresh")
            report_findings(instance, reporting_run(instance), dataset, verdicts[day], {FRESH: finding})
        marked[dataset.name] = sorted(map(str, now))
    storage.set_cursor_values({_MARKED: json.dumps(marked)})
