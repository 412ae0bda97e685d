"""The sensor and jobs that fill gaps, serve requests for data and keep house."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from stock_assets.datasets import collected, dataset_named
from stock_assets.orchestrator import pace
from stock_assets.orchestrator.instance import CORRELATION_TAG, IN_BACKGROUND, PRIORITY_TAG
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.reporting import UNPUBLISHED_JOB
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.run_history import FINISHED, delete_old_runs
from stock_assets.orchestrator.sensors import running_jobs
from stock_assets.orchestrator.steps.attempts import WAITS, attempts_at, take_attempt
from stock_assets.orchestrator.steps.bulk import haste
from stock_assets.orchestrator.steps.catching_up import close_request, fill, open_requests, serve_request
from stock_assets.orchestrator.steps.gaps import Gaps
from stock_assets.orchestrator.steps.housekeeping import keep_house
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.tracing import is_recheck_due, recheck_history
from stock_assets.storage.integrity import in_standby

REQUEST_TAG, RERUN_TAG = "stock_assets/request", "stock_assets/rerun_of"


@dg.op(config_schema={"dataset": dg.Field(str, default_value="kline")})
def catch_up_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with home.work(context.run) as work:
        work.say, dataset = context.log.info, dataset_named(context.op_config["dataset"])
        gaps = Gaps(Supply(work.platform, dataset))
        # A retry, or a launch by hand, does not wait.
        is_routine = "dagster/sensor_name" in context.run.tags and not context.run.parent_run_id
        fill(work, dataset, gaps.due() if is_routine else gaps.days, is_retry=bool(context.run.parent_run_id))


@dg.job(description="Collects the past days that a dataset lacks.", tags=IN_BACKGROUND)
def catch_up() -> None:
    catch_up_step()


@dg.op
def collect_requested_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with home.work(context.run) as work:
        work.say = context.log.info
        for request in open_requests(work.platform):
            if request.id == context.run.tags.get(REQUEST_TAG, request.id):
                serve_request(work, request)


@dg.job(description="Collects the bars that an analysis has asked for, and refreshes the analyses.")
def collect_requested() -> None:
    collect_requested_step()


@dg.op
def housekeeping_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with home.work(context.run) as work:
        work.say = context.log.info
        keep_house(work)
        if days := work.platform.settings.retention.run_days:
            work.say(f"Deleted {delete_old_runs(context.instance, work, days):,} old runs")


@dg.job(description="Checks and mends files, compacts, and lets go of what is old.", tags={PRIORITY_TAG: "1"})
def housekeeping() -> None:
    housekeeping_step()


def _for_requests(instance: dg.DagsterInstance, platform: Platform) -> Iterator[dg.RunRequest]:
    for request in open_requests(platform):
        tags = {PRIORITY_TAG: str(request.priority), CORRELATION_TAG: request.correlation_id or request.id}
        runs = instance.get_runs(dg.RunsFilter(tags={REQUEST_TAG: request.id}), limit=1)
        if not runs:
            yield dg.RunRequest(request.id, job_name=collect_requested.name, tags=tags | {REQUEST_TAG: request.id})
        elif runs[0].status not in FINISHED or runs[0].tags.get("dagster/will_retry") == "true":
            continue
        elif request.study and not instance.get_runs(dg.RunsFilter(tags={RERUN_TAG: request.id}), limit=1):
            config = {"ops": {f"analysis__{request.study}": {"config": request.options}}}
            yield dg.RunRequest(
                f"{request.id}:again", config, tags | {RERUN_TAG: request.id}, job_name=f"run_{request.study}"
            )
        else:
            close_request(platform, request)


def _needs_housekeeping(instance: dg.DagsterInstance, platform: Platform) -> bool:
    """Daily, when the data folder is back, and after a failure, which a damaged file may have caused."""
    try:
        platform.store.require_folder()
    except OSError:
        return False
    now = platform.clock()
    last = max((each.last_at for each in attempts_at(platform, "housekeeping").values() if each.last_at), default=None)
    if last and last.date() == now.date() and not in_standby(platform.store):
        failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=datetime.now(UTC) - (now - last))
        if all(run.job_name == UNPUBLISHED_JOB for run in instance.get_runs(failed)):
            return False
    return take_attempt(platform, "housekeeping", str(now.date()))


def _for_gaps(platform: Platform) -> list[dg.RunRequest]:
    period = int(platform.clock().timestamp() // WAITS[0].total_seconds())
    for dataset in sorted(collected(), key=haste):
        if Gaps(Supply(platform, dataset)).due():
            name = dataset.name
            config = {"ops": {catch_up_step.name: {"config": {"dataset": name}}}}
            return [dg.RunRequest(f"{name}:{period}", config, {"stock_assets/dataset": name}, job_name=catch_up.name)]
    return []


def upkeep_definitions(home: HomeResource, study_jobs: list[Any]) -> dg.Definitions:
    jobs = [catch_up, collect_requested, housekeeping, recheck_history]

    @dg.sensor(
        jobs=[*jobs, *study_jobs],
        minimum_interval_seconds=pace.SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def keep_up(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Serves requests for data, collects missed days, reads history again, and starts housekeeping."""
        instance, platform = context.instance, home.platform()
        requests = list(_for_requests(instance, platform))
        running = running_jobs(instance)
        if housekeeping.name not in running and _needs_housekeeping(instance, platform):
            requests.append(dg.RunRequest(job_name=housekeeping.name))
        # Looking for gaps reads every verdict, so it is not done again while nothing changes.
        state = (
            f"{platform.store.catalog.verdict_sequence()}:{platform.clock().timestamp() // WAITS[1].total_seconds()}"
        )
        if context.cursor != state and running.isdisjoint((catch_up.name, collect_requested.name)):
            gaps = _for_gaps(platform)
            requests += gaps or [dg.RunRequest(job_name=recheck_history.name)] * is_recheck_due(platform)
            context.update_cursor(None if gaps else state)
        return requests or dg.SkipReason("Nothing is due.")

    return dg.Definitions(jobs=jobs, sensors=[keep_up])
