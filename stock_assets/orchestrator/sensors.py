"""The jobs, and the sensors that start them and that keep analyses and partition status true.

Sensors are handed their home. As a resource, it would open Dagster's instance on each tick, which is slow.
"""

from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import dagster as dg

from stock_assets.datasets import collected, dataset_named, in_layer
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator import pace
from stock_assets.orchestrator.instance import PRIORITY_TAG
from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.reporting import catch_up, unreported
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.scorecard import report_scorecard
from stock_assets.orchestrator.steps.analysing import refresh
from stock_assets.orchestrator.steps.attempts import take_attempt
from stock_assets.orchestrator.steps.bulk import haste
from stock_assets.orchestrator.steps.schedule import Due, what_is_due
from stock_assets.orchestrator.steps.staleness import Staleness
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.tracing import impact_requests, mark_stale_days, trace_impact

DAILY_JOB = "daily"
# Dagster ends a sensor's tick after a minute.
REPORTING_SECONDS = 20
# A refresh waits for other runs, but not for one that has gone on this long.
PATIENCE = timedelta(minutes=30)
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


def job_name(dataset: Dataset) -> str:
    return DAILY_JOB if dataset.name == "kline" else f"{DAILY_JOB}_{dataset.name}"


def daily_jobs() -> list[Any]:
    """One for each dataset, because each is published at its own time and fails on its own."""

    def job(dataset: Dataset) -> Any:
        own, description = [dataset], f"Collects, cleans and stores {dataset.name}."
        if dataset.name == "kline":
            own, description = (
                [dataset_named("stock_list"), dataset],
                "Collects, cleans, stores and analyses a day's bars.",
            )
        layers = [
            *(each.raw for each in own),
            *own,
            *(in_layer("analysis") if dataset.name == "kline" else ()),
        ]
        return dg.define_asset_job(job_name(dataset), list(map(asset_key, layers)), description=description)

    return list(map(job, collected()))


def running_jobs(instance: dg.DagsterInstance) -> set[str]:
    return {run.job_name for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))}


def daily_sensor(home: HomeResource, jobs: list[Any]) -> dg.SensorDefinition:
    @dg.sensor(jobs=jobs, minimum_interval_seconds=pace.SENSOR_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING)
    def daily_after_close(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Starts each dataset's job at its source's publication time, and again later if the day did not publish."""
        platform = home.platform()
        if platform.home.is_synthetic:
            return dg.SkipReason("The demo's market has no new days.")
        running = cache(lambda: running_jobs(context.instance))
        requests, waiting = [], []
        for dataset in sorted(collected(), key=lambda each: (each.name != "kline", haste(each))):
            due = what_is_due(Supply(platform, dataset))
            if not isinstance(due, Due):
                waiting.append(f"{dataset.name}: {due}.")
            # The bars' job collects the list too.
            elif job_name(dataset) in running() or (dataset.name == "stock_list" and DAILY_JOB in running()):
                waiting.append(f"{dataset.name}: its job is running.")
            else:
                running().add(job_name(dataset))
                priority = 5 if dataset.name == "kline" or dataset.history == "snapshot" else 2
                requests.append(
                    dg.RunRequest(
                        due.attempt,
                        job_name=job_name(dataset),
                        partition_key=str(due.day) if due.day else None,
                        tags={PRIORITY_TAG: str(priority)},
                    )
                )
        return requests or dg.SkipReason(" ".join(waiting))

    return daily_after_close


def is_writing(instance: dg.DagsterInstance) -> bool:
    recent = instance.get_runs(dg.RunsFilter(statuses=UNFINISHED, created_after=datetime.now(UTC) - PATIENCE), limit=1)
    return bool(recent) or refresh_analyses.name in running_jobs(instance)


@dg.op
def refresh_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with home.work(context.run) as work:
        work.say = context.log.info
        refresh(work)


@dg.job(description="Recomputes the analyses that are missing or stale.", tags={PRIORITY_TAG: "3"})
def refresh_analyses() -> None:
    refresh_step()


def refresh_sensor(home: HomeResource) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=[refresh_analyses, trace_impact],
        minimum_interval_seconds=pace.SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def refresh_when_stale(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Limits, names and corporate actions come later than the bars, and change what was computed from them."""
        staleness = Staleness.now(home.platform())
        state = f"{staleness.version}:{staleness.platform.settings.analysis_digest}"
        if context.cursor == state:
            return dg.SkipReason("Nothing has changed.")
        if is_writing(context.instance):
            return dg.SkipReason("A run is still writing.")
        mark_stale_days(context.instance, staleness)
        if not any(map(staleness.days, in_layer("analysis"))):
            with home.work() as work:
                requests = impact_requests(work, int((context.cursor or "0").partition(":")[0]))
            context.update_cursor(state)
            return requests or dg.SkipReason("Nothing is stale.")
        if take_attempt(staleness.platform, "refresh", f"{state}:{staleness.platform.clock().date()}"):
            return [dg.RunRequest(job_name=refresh_analyses.name)]
        return dg.SkipReason("The last refresh left some days stale. It is tried again later.")

    return refresh_when_stale


def status_sensor(home: HomeResource) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=pace.SENSOR_SECONDS // 2, default_status=dg.DefaultSensorStatus.RUNNING)
    def partition_status(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Brings partition status and checks up to date after `import`, `run` and `refresh`, newest days first."""
        reported, newest = int(context.cursor or 0), home.platform().store.catalog.verdict_sequence()
        if reported == newest:
            return dg.SkipReason("Up to date.")
        with home.work() as work:
            report_scorecard(context.instance, work)
            left = catch_up(
                context.instance, work, unreported(context.instance, work.platform, reported), REPORTING_SECONDS
            )
        if not left:
            context.update_cursor(str(newest))
        return dg.SkipReason(f"{left:,} days of assets are still to be reported." if left else "Brought up to date.")

    return partition_status
