"""The sensors, which react to what has happened: a late source, a gap, a request, a change.

A sensor is handed its home. As a resource, the home would open Dagster's instance on each tick, which is slow.
"""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

import dagster as dg

from stock_assets.config import intervals
from stock_assets.config.home import Home
from stock_assets.datasets import collected, in_layer, primary
from stock_assets.operations.open_home import OpenHome
from stock_assets.operations.setup.state import awaits_first_fill, saved_state
from stock_assets.orchestrator import compat, jobs
from stock_assets.orchestrator.impact import impact_requests, trace_impact
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.run_history import FINISHED, running_jobs, unfinished_runs
from stock_assets.orchestrator.schedules import NOT_A_PARTITION_YET, collection_request, is_partition
from stock_assets.orchestrator.tags import CORRELATION_TAG, PRIORITY_TAG, REQUEST_TAG, RERUN_TAG, UNPUBLISHED_TAG
from stock_assets.pipeline.data_requests import close_request, open_requests
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.minute_requests import MINUTE_BARS, feeds_for_requests
from stock_assets.pipeline.planning.attempts import WAITS, Attempts, attempts_at, may_attempt
from stock_assets.pipeline.planning.due import Due, what_is_due
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.pipeline.planning.timetable import DAILY_JOB, RETRY_SENSOR, job_name, schedule_name
from stock_assets.pipeline.recheck import history_feed
from stock_assets.pipeline.run import collection_order
from stock_assets.pipeline.sources import Sources
from stock_assets.research.lacking_minutes import lacked_by, of_named_strategies
from stock_assets.storage.catalog.journal import Journal
from stock_assets.storage.maintenance.integrity import in_standby
from stock_assets.storage.store import Store

# A refresh waits for other runs, but not for one that has gone on this long.
PATIENCE = timedelta(minutes=30)
# After this, the machine must have been off at the time of the nightly housekeeping.
HOUSEKEEPING_OVERDUE = timedelta(hours=25)


def sensor_options(seconds: int | None = None) -> dict[str, Any]:
    return {
        "minimum_interval_seconds": seconds or intervals.SENSOR_SECONDS,
        "default_status": dg.DefaultSensorStatus.RUNNING,
    }


def period(clock: MarketClock, length: timedelta = WAITS[0]) -> int:
    """A run's key has this in it, so that a run which never starts is asked for again, but not on every tick."""
    return int(clock.now().timestamp() // length.total_seconds())


def is_writing(instance: dg.DagsterInstance) -> bool:
    recent = {run.job_name for run in unfinished_runs(instance, datetime.now(UTC) - PATIENCE)}
    return bool(recent - {jobs.report_partitions.name}) or jobs.refresh_analyses.name in running_jobs(instance)


def retry_sensor(home: Home, daily_jobs: Mapping[str, Any], partitions: dg.PartitionsDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=RETRY_SENSOR,
        jobs=list(daily_jobs.values()),
        description="Starts a dataset's job after its scheduled time, if the source was late or `up` was off.",
        **sensor_options(),
    )
    def retry(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        sources = open_home(home).sources
        due_by_name = {
            dataset.name: (dataset, what_is_due(sources.feeds(dataset)))
            for dataset in collected()
            if dataset.name in daily_jobs
        }
        waiting = [f"{name}: {why}." for name, (_, why) in due_by_name.items() if not isinstance(why, Due)]
        due = {name: (dataset, attempt) for name, (dataset, attempt) in due_by_name.items() if isinstance(attempt, Due)}
        # What has only just fallen due is left to its schedule.
        overdue = set(due) if context.cursor is None else set(context.cursor.split())
        context.update_cursor(" ".join(["due:", *due]))
        running = running_jobs(context.instance) if due else set()
        turned_off = compat.stopped_schedules_and_sensors(context.instance) if due else set()
        requests = []
        for dataset, attempt in sorted(
            due.values(), key=lambda entry: (not entry[0].is_primary, collection_order(entry[0]))
        ):
            if schedule_name(dataset) in turned_off:
                waiting.append(f"{dataset.name}: its schedule is turned off.")
            # The bars' job collects the list too.
            elif job_name(dataset) in running or (dataset.is_security_list and DAILY_JOB in running):
                waiting.append(f"{dataset.name}: its job is running.")
            elif not is_partition(partitions, attempt):
                waiting.append(f"{dataset.name}: {NOT_A_PARTITION_YET}.")
            elif dataset.name in overdue:
                running.add(job_name(dataset))
                requests.append(collection_request(dataset, attempt))
        return requests or dg.SkipReason(" ".join(waiting) or "The schedules are about to start what is due.")

    return retry


def refresh_sensor(home: Home) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=[jobs.refresh_analyses, trace_impact],
        description="Refreshes the analyses when what they read has changed, and traces each correction.",
        **sensor_options(),
    )
    def refresh_when_stale(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        with open_home(home) as opened:
            staleness = opened.staleness()
            clock = opened.clock
            revisions = sum(dataset.revision for dataset in in_layer("analysis"))
            calendar = clock.calendar.digest_through(date.max)
            state = f"{staleness.version}:{opened.settings.analysis_digest}:{revisions}:{calendar}"
            if context.cursor == state:
                return dg.SkipReason("Nothing has changed.")
            if is_writing(context.instance):
                return dg.SkipReason("A run is still writing.")
            if not any(map(staleness.days, in_layer("analysis"))):
                requests = impact_requests(opened.reader, clock, int((context.cursor or "0").partition(":")[0]))
                context.update_cursor(state)
                return requests or dg.SkipReason("Nothing is stale.")
            attempt = f"{state}:{clock.today}"
            if not may_attempt(opened.store.journal, "refresh", attempt, clock.now()):
                return dg.SkipReason("The last refresh left some days stale. It is tried again later.")
            key = f"{attempt}:{period(clock)}"
            tags = {jobs.ATTEMPT_TAG: attempt}
            return [dg.RunRequest(key, tags=tags, job_name=jobs.refresh_analyses.name)]

    return refresh_when_stale


def upkeep_sensor(home: Home, study_jobs: list[Any]) -> dg.SensorDefinition:
    own_jobs = [
        jobs.first_fill,
        jobs.catch_up,
        jobs.collect_requested,
        jobs.housekeeping,
        jobs.recheck_history,
        jobs.collect_lacking_minutes,
    ]

    @dg.sensor(
        jobs=[*own_jobs, *study_jobs],
        description="Fills a new home, serves requests for data, collects missed days, rereads history, and mends.",
        **sensor_options(),
    )
    def keep_up(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        instance = context.instance
        opened = open_home(home)
        store = opened.store
        clock = opened.clock
        running = running_jobs(instance)
        requests = list(_for_requests(instance, store.journal))
        if jobs.housekeeping.name not in running and _needs_housekeeping(instance, store, clock):
            requests.append(dg.RunRequest(f"housekeeping:{period(clock)}", job_name=jobs.housekeeping.name))
        if not running and _lacks_minutes(opened):
            requests.append(dg.RunRequest(f"minutes:{period(clock)}", job_name=jobs.collect_lacking_minutes.name))
        # Looking for gaps reads every verdict, so it is not done again while nothing changes.
        state = f"{store.catalog.verdicts_stamp()}:{period(clock, WAITS[1])}"
        collecting = (jobs.first_fill.name, jobs.catch_up.name, jobs.collect_requested.name)
        if context.cursor != state and running.isdisjoint(collecting):
            gaps = _for_gaps(opened.sources)
            if gaps:
                requests += gaps
            elif jobs.recheck_history.name not in running and _is_recheck_due(opened.sources):
                requests.append(dg.RunRequest(f"recheck:{period(clock)}", job_name=jobs.recheck_history.name))
            context.update_cursor(None if gaps else state)
        return requests or dg.SkipReason("Nothing is due.")

    return keep_up


def _lacks_minutes(opened: OpenHome) -> bool:
    """They are asked for once a day, since some will never come."""
    store = opened.store
    if not any(strategy.script or strategy.at for strategy in opened.settings.strategies.values()):
        return False
    if str(opened.clock.today) in attempts_at(store.journal, "minutes"):
        return False
    lacking = lacked_by(store, of_named_strategies(store, opened.settings))
    return bool(lacking.num_rows and feeds_for_requests(opened.sources.feeds(MINUTE_BARS)))


def _for_requests(instance: dg.DagsterInstance, journal: Journal) -> Iterator[dg.RunRequest]:
    for request in open_requests(journal):
        tags = {PRIORITY_TAG: str(request.priority), CORRELATION_TAG: request.correlation_id or request.id}
        runs = instance.get_runs(dg.RunsFilter(tags={REQUEST_TAG: request.id}), limit=1)
        if not runs:
            yield dg.RunRequest(request.id, job_name=jobs.collect_requested.name, tags=tags | {REQUEST_TAG: request.id})
        elif runs[0].status not in FINISHED or runs[0].tags.get("dagster/will_retry") == "true":
            continue
        elif request.study and not instance.get_runs(dg.RunsFilter(tags={RERUN_TAG: request.id}), limit=1):
            config = {"ops": {f"analysis__{request.study}": {"config": request.options}}}
            tags |= {RERUN_TAG: request.id}
            yield dg.RunRequest(f"{request.id}:again", config, tags, job_name=f"run_{request.study}")
        else:
            close_request(journal, request)


def _needs_housekeeping(instance: dg.DagsterInstance, store: Store, clock: MarketClock) -> bool:
    """It is due after a missed night, when the data folder is back, and after a failure, which may mean damage."""
    try:
        store.require_folder()
    except OSError:
        return False
    now = clock.now()
    attempts = attempts_at(store.journal, "housekeeping").values()
    last = max((attempt.last_at for attempt in attempts if attempt.last_at), default=None)
    if last is None or now - last >= HOUSEKEEPING_OVERDUE:
        return "nightly_housekeeping" not in compat.stopped_schedules_and_sensors(instance)
    failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=datetime.now(UTC) - (now - last))
    has_cause = in_standby(store) or any(UNPUBLISHED_TAG not in run.tags for run in instance.get_runs(failed))
    return bool(has_cause) and may_attempt(store.journal, "housekeeping", str(now.date()), now)


def _for_gaps(sources: Sources) -> list[dg.RunRequest]:
    is_new = awaits_first_fill(sources)
    state = saved_state(sources.store.home)
    tried = attempts_at(sources.store.journal, "setup").get("", Attempts())
    if (is_new or (state and state.failed)) and tried.allow_another(sources.clock.now()):
        return [dg.RunRequest(f"setup:{period(sources.clock)}", job_name=jobs.first_fill.name)]
    if is_new and not tried.are_spent:
        return []
    for dataset in sorted(collected(), key=collection_order):
        if Gaps(sources.feeds(dataset)).due():
            config = {"ops": {jobs.catch_up_step.name: {"config": {"dataset": dataset.name}}}}
            key = f"{dataset.name}:{period(sources.clock)}"
            tags = {"stock_assets/dataset": dataset.name}
            return [dg.RunRequest(key, config, tags, job_name=jobs.catch_up.name)]
    return []


def _is_recheck_due(sources: Sources) -> bool:
    """A recheck is due once for each day, after the day's bars."""
    day = sources.clock.last_finished_day
    feeds = sources.feeds(primary())
    if sources.store.home.is_synthetic or str(day) in attempts_at(sources.store.journal, "recheck"):
        return False
    return bool(history_feed(feeds)) and feeds.is_collected(day)
