"""Running a bench's Dagster jobs, sensors and schedules here, and reading what the UI would show."""

from functools import cached_property

import dagster as dg

from stock_assets.orchestrator.build import build_definitions
from stock_assets_tests.support.bench import WEEK

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def key(text):
    return dg.AssetKey.from_user_string(text)


def over(first, last=None):
    if last is None:
        return {"dagster/partition": str(first)} if first else {}
    return {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(last)}


def failure(result):
    return "\n".join(event.step_failure_data.error.to_string() for event in result.get_step_failure_events())


class Dagster:
    def __init__(self, bench, instance):
        self.bench = bench
        self.instance = instance
        self._cursors = {}

    @cached_property
    def definitions(self):
        return build_definitions(self.bench.home)

    def reload(self):
        del self.definitions

    def run(self, name, first=None, last=None, config=None, tags=None, assets=None):
        job = self.definitions.resolve_job_def(name)
        return job.execute_in_process(
            QUIET | (config or {}),
            instance=self.instance,
            tags=over(first, last) | (tags or {}),
            raise_on_error=False,
            asset_selection=assets and list(map(key, assets)),
        )

    def materialize(self, assets, first=None, last=None):
        return self.run("__ASSET_JOB", first, last, assets=assets)

    def launch(self, request, job=None):
        return self.run(job or request.job_name, request.partition_key, config=request.run_config, tags=request.tags)

    def tick(self, name, remembers=True):
        """Returns the sensor's requests."""
        cursor = self._cursors.get(name) if remembers else None
        with dg.build_sensor_context(self.instance, cursor, definitions=self.definitions) as context:
            result = self.definitions.resolve_sensor_def(name).evaluate_tick(context)
        self._cursors[name] = result.cursor
        return result.run_requests

    def tick_schedule(self, name, moment):
        repository = self.definitions.get_repository_def()
        with dg.build_schedule_context(self.instance, moment, repository_def=repository) as context:
            return self.definitions.resolve_schedule_def(name).evaluate_tick(context)

    def report(self):
        """Does what `up` would after a command."""
        return [self.launch(request, "report_partitions") for request in self.tick("partition_status")]

    @property
    def partitions(self):
        return self.definitions.resolve_asset_graph().get(key("clean/kline")).partitions_def

    def colours(self, asset="clean/kline", days=WEEK):
        found = self.instance.get_status_by_partition(key(asset), list(map(str, days)), self.partitions)
        names = {"MATERIALIZED": "green", "FAILED": "red"}
        return [found[str(day)] and names[found[str(day)].name] for day in days]

    def checks(self, name, asset="clean/kline"):
        """Returns each day's newest result."""
        history = self.instance.event_log_storage.get_asset_check_execution_history(
            dg.AssetCheckKey(key(asset), name), 100
        )
        return {record.partition: record.evaluation for record in reversed(history) if record.partition}

    def metadata(self, asset, day=None):
        wanted = dg.AssetRecordsFilter(key(asset), asset_partitions=day and [str(day)])
        (record,) = self.instance.fetch_materializations(wanted, limit=1).records
        return {name: each.value for name, each in record.asset_materialization.metadata.items()}
