"""The daily job, and the sensors that start it and that keep partition status true."""

from datetime import time
from typing import Any

import dagster as dg

from stock_assets.collector.source import FetchError
from stock_assets.datasets import dataset_named, in_layer
from stock_assets.market.clock import at
from stock_assets.orchestrator.instance import CORRELATION_TAG
from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.reporting import catch_up, unreported
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.steps.collecting import collectable, source_for

DAILY_JOB = "daily"
# After this, the job runs once even though the source is not ready, so that the day gets a verdict.
PATIENCE_ENDS = time(22, 0)
# Dagster ends a sensor's tick after a minute.
REPORTING_SECONDS = 20


def daily_job() -> Any:
    datasets = [*(dataset.raw for dataset in collectable()), *collectable(), *in_layer("analysis")]
    description = "Collects, cleans, stores and analyses a trading day."
    return dg.define_asset_job(DAILY_JOB, [asset_key(dataset) for dataset in datasets], description=description)


@dg.sensor(job_name=DAILY_JOB, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
def daily_after_close(home: HomeResource) -> dg.RunRequest | dg.SkipReason:
    """Starts the daily job from 15:30 Shanghai time on a trading day, once the source really has the day."""
    platform = home.platform()
    day = platform.last_finished_day
    verdict = platform.store.catalog.verdicts("kline", day, day).get(day)
    if verdict and verdict.is_usable and "coverage" in verdict.detail:
        return dg.SkipReason(f"{day} has been collected.")
    if day < platform.settings.history_start:
        return dg.SkipReason(f"{day} is before history_start.")
    try:
        waiting = source_for(platform, dataset_named("kline")).why_not_ready(
            day, platform.calendar.last_certain_before(day)
        )
    except FetchError as error:
        return dg.SkipReason(f"Cannot collect kline: {error}.")
    if waiting and (platform.clock() < at(day, PATIENCE_ENDS) or platform.home.is_synthetic or verdict):
        return dg.SkipReason(f"Waiting: {waiting}.")
    return dg.RunRequest(
        run_key=f"{day}:{'late' if waiting else 'ready'}",
        partition_key=str(day),
        tags={CORRELATION_TAG: f"daily-{day}", "dagster/priority": "5"},
    )


@dg.sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def partition_status(context: dg.SensorEvaluationContext, home: HomeResource) -> dg.SkipReason:
    """Brings partition status and checks up to date after `import`, `run` and `refresh`, newest days first."""
    with home.work() as work:
        reported, newest = int(context.cursor or 0), work.platform.store.catalog.verdict_sequence()
        if reported == newest:
            return dg.SkipReason("Up to date.")
        left = catch_up(
            context.instance, work, unreported(context.instance, work.platform, reported), REPORTING_SECONDS
        )
    if not left:
        context.update_cursor(str(newest))
    return dg.SkipReason(f"{left:,} days of assets are still to be reported." if left else "Brought up to date.")
