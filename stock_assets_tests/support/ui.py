"""Dagster's UI without the browser: its GraphQL calls, its backfill daemon and its queue, all in this process."""

import logging
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime

import dagster as dg
from dagster._core.execution.api import execute_run
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import InProcessTestWorkspaceLoadTarget
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._daemon.backfill import execute_backfill_iteration
from dagster._daemon.sensor import execute_sensor_iteration
from dagster._scheduler.scheduler import launch_scheduled_runs
from dagster._utils.hosted_user_process import recon_job_from_origin
from dagster_graphql.test.utils import execute_dagster_graphql

from stock_assets.server.services import LOCATION
from stock_assets_tests.support.orchestration import QUIET, Dagster, key, over

DEFINITIONS = """from pathlib import Path
from stock_assets.config.home import Home
from stock_assets.orchestrator.build import build_definitions
defs = build_definitions(Home(Path({home!r})))
"""
RANGES = "ranges { status startKey endKey }"
ASSET = f"""query($key: AssetKeyInput!) {{ assetNodeOrError(assetKey: $key) {{ ... on AssetNode {{
    partitionKeys
    assetPartitionStatuses {{ ... on TimePartitionStatuses {{ {RANGES} }} }}
    assetChecksOrError {{ ... on AssetChecks {{ checks {{
        name
        executionForLatestMaterialization {{ status evaluation {{ partition }} }}
        partitionStatuses {{ ... on AssetCheckTimePartitionStatuses {{ {RANGES} }} }}
    }} }} }}
}} }} }}"""
RUN_OF_DAY = """query($key: AssetKeyInput!, $day: String!) { assetNodeOrError(assetKey: $key) { ... on AssetNode {
    latestRunForPartition(partition: $day) { id }
} } }"""
LAUNCH = """mutation($given: ExecutionParams!) { launchRun(executionParams: $given) {
    __typename ... on LaunchRunSuccess { run { id } } ... on PythonError { message }
} }"""
RETRY = """mutation($given: ReexecutionParams!) { launchRunReexecution(reexecutionParams: $given) {
    ... on LaunchRunSuccess { run { id } }
} }"""
BACKFILL = """mutation($given: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $given) {
    __typename ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message }
} }"""
WIPE = """mutation($key: AssetKeyInput!) { wipeAssets(assetPartitionRanges: [{assetKey: $key}]) { __typename } }"""
STEP_FAILURE = dg.DagsterEventType.STEP_FAILURE
COLOURS = {"MATERIALIZED": "green", "FAILED": "red", "MATERIALIZING": "blue"}


def path_of(asset):
    return {"path": asset.split("/")}


class UI:
    def __init__(self, bench):
        self.bench = bench
        self._stack = ExitStack()
        self.restart()

    def restart(self):
        """Nothing is kept but what is on disk, and not even the sensors' cursors."""
        self._stack.close()
        self._ticks = {}
        self.instance = self._stack.enter_context(self.bench.open_instance())
        self.dagster = Dagster(self.bench, self.instance)
        name = f"definitions_{uuid.uuid4().hex}.py"
        file = self.bench.write(name, DEFINITIONS.format(home=str(self.bench.home.path)))
        origin = InProcessCodeLocationOrigin(LoadableTargetOrigin(python_file=str(file)), location_name=LOCATION)
        target = InProcessTestWorkspaceLoadTarget(origin)
        self.workspace = self._stack.enter_context(WorkspaceProcessContext(self.instance, target, "", read_only=False))

    def close(self):
        self._stack.close()

    def ask(self, query, **variables):
        (answer,) = execute_dagster_graphql(self.workspace.create_request_context(), query, variables).data.values()
        return answer

    def queue(self, assets, first, last):
        selector = {"repositoryLocationName": LOCATION, "repositoryName": "__repository__", "jobName": "__ASSET_JOB"}
        tags = over(first, None if first == last else last)
        given = {
            "selector": selector | {"assetSelection": list(map(path_of, assets))},
            "executionMetadata": {"tags": [{"key": name, "value": value} for name, value in tags.items()]},
            "runConfigData": QUIET,
        }
        answer = self.ask(LAUNCH, given=given)
        assert answer["__typename"] == "LaunchRunSuccess", answer
        return self.instance.get_run_by_id(answer["run"]["id"])

    def execute(self, run):
        self.instance.report_dagster_event(dg.DagsterEvent("PIPELINE_STARTING", run.job_name), run.run_id)
        job = recon_job_from_origin(run.job_code_origin).get_subset(
            asset_selection=run.asset_selection, asset_check_selection=run.asset_check_selection
        )
        execute_run(job, self.instance.get_run_by_id(run.run_id), self.instance)
        return self.instance.get_run_by_id(run.run_id)

    def materialize(self, assets, first, last=None):
        return self.execute(self.queue(assets, first, last or first))

    def retry_from_failure(self, run):
        answer = self.ask(RETRY, given={"parentRunId": run.run_id, "strategy": "FROM_FAILURE"})
        return self.execute(self.instance.get_run_by_id(answer["run"]["id"]))

    def backfill(self, assets, days):
        """Returns the status that the backfill ends with."""
        given = {"assetSelection": list(map(path_of, assets)), "partitionNames": list(map(str, days))}
        answer = self.ask(BACKFILL, given=given | {"runConfigData": QUIET})
        assert answer["__typename"] == "LaunchBackfillSuccess", answer
        for _ in range(20):
            assert not any(execute_backfill_iteration(self.workspace, logging.getLogger("backfill")))
            status = self.instance.get_backfill(answer["backfillId"]).status.name
            if status != "REQUESTED":
                return status
            for run in self.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED]))[::-1]:
                self.execute(run)
        raise AssertionError("The backfill does not end.")

    def tick_schedules(self):
        """Lets Dagster's scheduler take one turn, and returns the runs that it queued."""
        return self._queued_by(
            launch_scheduled_runs(self.workspace, logging.getLogger("scheduler"), datetime.now(UTC), self._ticks)
        )

    def tick_sensors(self):
        return self._queued_by(execute_sensor_iteration(self.workspace, logging.getLogger("sensors"), None, None))

    def _queued_by(self, turn):
        before = {run.run_id for run in self.instance.get_runs()}
        assert not any(turn)
        return [run for run in self.instance.get_runs() if run.run_id not in before][::-1]

    def turn_off(self, *sensors):
        repository = (
            self.workspace.create_request_context().get_code_location(LOCATION).get_repository("__repository__")
        )
        for sensor in map(repository.get_sensor, sensors):
            self.instance.stop_sensor(sensor.get_remote_origin_id(), sensor.selector_id, sensor)

    def last_tick(self, name):
        (state,) = [each for each in self.instance.all_instigator_state() if each.instigator_name == name]
        return self.instance.get_ticks(state.instigator_origin_id, state.selector_id, limit=1)[0]

    def wipe(self, asset):
        assert self.ask(WIPE, key=path_of(asset)) == {"__typename": "AssetWipeSuccess"}

    def settle(self):
        """Lets the sensor put things right, which must take one run at most."""
        self.dagster.report()
        assert [request.run_config for request in self.dagster.tick("partition_status")] == []

    def view(self, asset):
        return AssetView(self.ask(ASSET, key=path_of(asset)))

    def reason_for(self, asset, day):
        """Returns all that the run behind a red day says."""
        run = self.ask(RUN_OF_DAY, key=path_of(asset), day=str(day))["latestRunForPartition"]
        return log_of(self.instance, run["id"])

    def materializations(self, asset):
        return len(self.instance.fetch_materializations(key(asset), limit=1000).records)


def log_of(instance, run_id):
    entries = instance.all_logs(run_id)
    errors = [each.get_dagster_event().step_failure_data.error for each in instance.all_logs(run_id, STEP_FAILURE)]
    return "\n".join([*(entry.user_message for entry in entries), *(error.to_string() for error in errors)])


class AssetView:
    """What an asset's pages show. A day that is in none of the dicts is grey."""

    def __init__(self, node):
        self.partitions = node["partitionKeys"]
        self.colours = {day: COLOURS[status] for day, status in self._by_day(node["assetPartitionStatuses"]).items()}
        checks = node["assetChecksOrError"]["checks"]
        self.checks = {check["name"]: self._by_day(check["partitionStatuses"]) for check in checks}
        self.opens_on = {check["name"]: check["executionForLatestMaterialization"] for check in checks}

    def _by_day(self, statuses):
        return {
            day: each["status"]
            for each in (statuses or {}).get("ranges", ())
            for day in self.partitions
            if each["startKey"] <= day <= each["endKey"]
        }
