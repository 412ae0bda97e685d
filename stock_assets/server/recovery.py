"""Failing the runs that are dead or hung, so that they are retried. Dagster would count them as running for ever."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache

import dagster as dg
import psutil

from stock_assets.config import intervals
from stock_assets.config.settings import Settings, WorkerSettings
from stock_assets.market.clock import exchange_now
from stock_assets.orchestrator.tags import (
    PROCESS_TAG,
    REPORTED_AGAIN_TAG,
    UNPUBLISHED_TAG,
    correlation_id,
    is_automatic,
)
from stock_assets.pipeline.workers.broker import waiting_runs
from stock_assets.pipeline.workers.heartbeat import beats
from stock_assets.pipeline.workers.processes import is_alive, is_elsewhere, pid_of, runs_here
from stock_assets.storage.catalog.messages import AgentMessage, send
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# A run whose launch was cut short never starts, and would keep its job's later runs waiting.
_RUNNING = [dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
_TRIED_AGAIN = ("daily", "first_fill", "catch_up", "refresh_analyses")
DEAD = Message("Its process ended before the run did.")


@dataclass
class SilenceTimer:
    """Measures how long each sign of life has stayed the same. The caller counts the time, and leaves out sleep."""

    _seen: dict[str, tuple[object, float]] = field(default_factory=dict)

    def of(self, name: str, sign: object, awake: float) -> float:
        if name not in self._seen or self._seen[name][0] != sign:
            self._seen[name] = sign, awake
        return awake - self._seen[name][1]


def _end(instance: dg.DagsterInstance, store: Store, run_id: str, why: str) -> None:
    # It may have finished since it was listed.
    run = instance.get_run_by_id(run_id)
    if not run or run.status not in _RUNNING:
        return
    if run.status == dg.DagsterRunStatus.CANCELING:
        instance.report_run_canceled(run, why)
    else:
        instance.report_run_failed(run, why)
    with store.catalog.writing() as connection:
        message = AgentMessage(
            "ERROR",
            "orchestrator",
            "orchestrator",
            Message("The run of {job_name} was stopped. {why}", job_name=run.job_name, why=why),
        )
        send(connection, message, Provenance(exchange_now(), run_id, correlation_id(run)))


def fail_abandoned_runs(instance: dg.DagsterInstance, store: Store, workers: WorkerSettings) -> None:
    """Call it while nothing serves the home. Then only a command's own run, or a worker's, can be alive."""
    if workers.broker_url:
        return
    for run in instance.get_runs(dg.RunsFilter(statuses=_RUNNING)):
        if not is_alive(store, run.tags.get(PROCESS_TAG)):
            _end(instance, store, run.run_id, DEAD)


def reap(instance: dg.DagsterInstance, store: Store, settings: Settings, silences: SilenceTimer, awake: float) -> None:
    runs = instance.get_runs(dg.RunsFilter(statuses=_RUNNING))
    minutes = settings.hung_minutes
    heard = beats(store.journal) if runs else {}
    is_queued = cache(lambda: _may_be_queued(store, settings.workers))
    for run in runs:
        last = heard.get(run.run_id)
        mark = last.process if last else run.tags.get(PROCESS_TAG)
        # A run that waits for a worker is not silent, unless the broker has lost it.
        sign = awake if not mark and is_queued() else last
        is_gone = bool(mark) and not is_alive(store, mark)
        absent = silences.of(f"absent {run.run_id}", is_gone, awake)
        if is_gone and (absent >= intervals.ABSENT_SECONDS or not is_elsewhere(store, mark)):
            _stop(instance, store, run, mark)
            _end(instance, store, run.run_id, DEAD)
        # A command is its user's to stop.
        elif PROCESS_TAG not in run.tags and silences.of(run.run_id, sign, awake) > 60 * minutes:
            _stop(instance, store, run, mark)
            _end(instance, store, run.run_id, Message("It made no progress for {minutes:g} minutes.", minutes=minutes))


def _may_be_queued(store: Store, workers: WorkerSettings) -> bool:
    with suppress(StockAssetsError):
        return bool(workers.broker_url and waiting_runs(store.home, workers))
    return True


def _stop(instance: dg.DagsterInstance, store: Store, run: dg.DagsterRun, mark: str | None) -> None:
    if mark and runs_here(store, mark):
        with suppress(psutil.Error):
            psutil.Process(pid_of(mark)).kill()
    elif kill := getattr(instance.run_launcher, "kill", None):
        kill(run)


def _recent_failures() -> dg.RunsFilter:
    return dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=datetime.now(UTC) - timedelta(days=1))


def prompt_missed_retries(instance: dg.DagsterInstance) -> None:
    """Reports a failure again if its retry has not started.

    Dagster stores the event of a failure before it marks the run as failed. Its daemon reads each event once, and if
    that falls between the two, the retry never starts and the run's backfill waits for it for ever.
    """
    long_ago = datetime.now(UTC) - timedelta(seconds=intervals.RETRY_OVERDUE_SECONDS)
    for record in instance.get_run_records(_recent_failures()):
        run = record.dagster_run
        is_waiting = run.tags.get("dagster/will_retry") == "true" and "dagster/auto_retry_run_id" not in run.tags
        if is_waiting and REPORTED_AGAIN_TAG not in run.tags and record.update_timestamp <= long_ago:
            instance.report_run_failed(run, Message("Its retry has not started, so the failure is reported again."))
            instance.add_run_tags(run.run_id, {REPORTED_AGAIN_TAG: "true"})


def final_failures(instance: dg.DagsterInstance) -> dict[str, str]:
    """Returns alerts for the last day's failed runs that neither Dagster nor a sensor will try again."""
    alerts: dict[str, str] = {}
    for record in instance.get_run_records(_recent_failures()):
        run = record.dagster_run
        is_ours = run.job_name.startswith(_TRIED_AGAIN) and is_automatic(run)
        is_retried = run.tags.get("dagster/will_retry") == "true"
        if not (is_ours or is_retried or PROCESS_TAG in run.tags or UNPUBLISHED_TAG in run.tags):
            identity = correlation_id(run)
            # A failure starts housekeeping again, its own too.
            key = record.create_timestamp.date() if run.job_name == "housekeeping" else identity
            alerts[f"run:{run.job_name}:{key}"] = Message(
                "{job_name} failed. See `stock-assets trace {identity}`.", job_name=run.job_name, identity=identity
            )
    return alerts
