"""All that we use of Dagster's private interface. Check each function when Dagster's pin is raised."""

import time
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import dagster as dg
import sqlalchemy as sql
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.definitions.assets.graph.asset_graph_subset import AssetGraphSubset
from dagster._core.definitions.events import AssetKeyPartitionKey
from dagster._core.errors import DagsterUserCodeUnreachableError as CodeUnreachableError
from dagster._core.events import AssetMaterializationPlannedData, StepMaterializationData
from dagster._core.execution.api import create_execution_plan
from dagster._core.execution.plan.objects import StepSuccessData
from dagster._core.snap import snapshot_from_execution_plan
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable, AssetKeyTable, SqlEventLogStorageTable
from dagster._core.storage.partition_status_cache import AssetStatusCacheValue, get_and_update_asset_status_cache_value
from dagster._record import replace
from dagster._utils.error import SerializableErrorInfo

__all__ = ["CodeUnreachableError"]

_COMMAND_STEP = "command"
_EVENTS = SqlEventLogStorageTable
_CHECKS = AssetCheckExecutionsTable
_MATERIALIZED = "ASSET_MATERIALIZATION"
_PLANNED = "ASSET_MATERIALIZATION_PLANNED"
# SQLite limits the number of values in one statement.
_IDS_AT_ONCE = 500

NO_STREAM_CAPTURE = b"""# On Windows, Dagster captures nothing of a step's streams. It would still start two processes
# to watch them, which it cannot end where there is no console.
compute_logs: {module: dagster._core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
"""


class PlainFailure(dg.Failure):
    """A failure with no stack trace. The log opens at its end, where a trace would push the message out of view."""


class PlainCancellation(dg.DagsterExecutionInterruptedError):
    """A cancellation with no stack trace."""


_with_stack_trace = SerializableErrorInfo.from_traceback


def _error_info(error: traceback.TracebackException) -> SerializableErrorInfo:
    info = _with_stack_trace(error)
    plain = (PlainFailure.__name__, PlainCancellation.__name__)
    if info.cls_name in plain:
        return SerializableErrorInfo(f"{error}\n", [], info.cls_name)
    # Dagster wraps the failure of a resource in an error of its own.
    return info.cause if info.cause and info.cause.cls_name in plain else info


SerializableErrorInfo.from_traceback = _error_info  # type: ignore[method-assign, assignment]


def take_over_materializations(context: dg.OutputContext) -> Callable[[str | None], dict[str, Any]]:
    """Stops Dagster from marking every partition of the run as materialized, whether it was stored or not.

    Returns a function that gives the metadata which the asset itself attached to a partition.
    """
    key = context.asset_key
    step = context.step_context
    shared = {**(context.output_metadata or {}), **(step.get_asset_metadata(key) or {})}
    context._asset_key = None
    return lambda partition: shared | dict((partition and step.get_asset_metadata(key, partition)) or {})


def run_of(context: dg.OutputContext) -> tuple[dg.DagsterInstance, dg.DagsterRun]:
    return context.step_context.instance, context.step_context.dagster_run


def steps_of_run(context: dg.AssetExecutionContext) -> set[str]:
    return set(context.get_step_execution_context().execution_plan.step_keys_to_execute)


def assets_of_run(context: dg.AssetExecutionContext) -> set[dg.AssetKey]:
    return set(context.job_def.asset_layer.executable_asset_keys)


def without_results(context: dg.AssetExecutionContext, checks: Collection[str]) -> Iterator[dg.Output[None]]:
    """Lets a step end without giving a result for these checks. Dagster takes each for an output that is owed."""
    for output, spec in context.assets_def.check_specs_by_output_name.items():
        if spec.name in checks and output in context.op_execution_context.selected_output_names:
            yield dg.Output(None, output)


def _backfill_of(context: dg.AssetExecutionContext) -> Any:
    identity = context.run.tags.get("dagster/backfill")
    return context.instance.get_backfill(identity) if identity else None


def assets_of_backfill(context: dg.AssetExecutionContext) -> set[dg.AssetKey]:
    backfill = _backfill_of(context)
    return set(backfill.asset_selection or ()) if backfill else set()


def partitions_of_backfill(context: dg.AssetExecutionContext, key: dg.AssetKey) -> Sequence[str]:
    """Returns an asset's partitions in the whole backfill that this run is a part of, if it is part of one."""
    backfill = _backfill_of(context)
    if backfill is None:
        return []
    if not backfill.is_asset_backfill:
        return backfill.partition_names or []
    target = backfill.get_asset_backfill_data(context.repository_def.asset_graph).target_subset
    subset = target.partitions_subsets_by_asset_key.get(key)
    return list(subset.get_partition_keys()) if subset else []


def leave_out_of_backfill(context: dg.AssetExecutionContext, partitions: Mapping[dg.AssetKey, Sequence[str]]) -> bool:
    """Takes partitions out of this run's backfill, and tells whether it had any. An asset without any goes whole."""
    if not partitions or not (backfill := _backfill_of(context)) or not backfill.is_asset_backfill:
        return False
    graph = context.repository_def.asset_graph
    pairs: set[AssetKeyPartitionKey] = set()
    for key, asset_partitions in partitions.items():
        pairs |= {
            AssetKeyPartitionKey(key, partition if graph.get(key).is_partitioned else None)
            for partition in asset_partitions
        }
    left_out = AssetGraphSubset.from_asset_partition_set(pairs, graph)
    # The daemon writes this record too, so it is read as late as can be.
    backfill = _backfill_of(context)
    data = backfill.get_asset_backfill_data(graph)
    if (data.target_subset & left_out).is_empty:
        return False
    data = data._replace(target_subset=data.target_subset - left_out, requested_subset=data.requested_subset - left_out)
    context.instance.update_backfill(backfill.with_asset_backfill_data(data, context.instance, graph))
    return True


class AssetEvent(NamedTuple):
    """A materialization, or a run's plan to make one."""

    id: int
    partition: str | None
    run_id: str
    is_plan: bool
    moment: datetime


def asset_events(instance: dg.DagsterInstance, key: dg.AssetKey) -> list[AssetEvent]:
    """Returns the asset's events since its last wipe, oldest first. The public way unpacks each, which is slow."""
    storage: Any = instance.event_log_storage
    column = _EVENTS.c
    query = (
        sql.select(column.id, column.partition, column.run_id, column.dagster_event_type == _PLANNED, column.timestamp)
        .where(column.asset_key == key.to_string(), column.dagster_event_type.in_([_MATERIALIZED, _PLANNED]))
        .order_by(column.id)
    )
    query = storage._add_assets_wipe_filter_to_query(query, storage._get_assets_details([key]), [key])
    with storage.index_connection() as connection:
        return [AssetEvent(*row) for row in connection.execute(query)]


def withdraw_events(
    instance: dg.DagsterInstance, key: dg.AssetKey, events: Sequence[AssetEvent], is_cached: bool
) -> None:
    """Makes events count for nothing in the asset's status. Their runs' logs keep them.

    `is_cached` says that Dagster may have counted them already, as it has those of a finished run.
    """
    if not events:
        return
    storage: Any = instance.event_log_storage
    with storage.index_transaction() as connection:
        for ids in _in_chunks([event.id for event in events]):
            connection.execute(_EVENTS.update().where(_EVENTS.c.id.in_(ids)).values(asset_key=None))
    if is_cached:
        drop_colour_cache(instance, key)


class Colours(NamedTuple):
    """An asset's partitions. One that failed after it was materialized is in both sets."""

    materialized: set[str]
    failed: set[str]


def colour_caches(
    instance: dg.DagsterInstance, partitions: dg.PartitionsDefinition
) -> dict[dg.AssetKey, AssetStatusCacheValue]:
    """Returns the caches that were made for these partitions, as they are stored. Dagster trusts no others."""
    storage: Any = instance.event_log_storage
    column = AssetKeyTable.c
    query = sql.select(column.asset_key, column.cached_status_data).where(column.cached_status_data.is_not(None))
    with storage.index_connection() as connection:
        rows = connection.execute(query).all()
    partitions_id = partitions.get_serializable_unique_identifier()
    caches = {}
    for stored_key, stored_cache in rows:
        key = dg.AssetKey.from_db_string(stored_key)
        cache = AssetStatusCacheValue.from_db_string(stored_cache)
        if key and cache and cache.partitions_def_id == partitions_id:
            caches[key] = cache
    return caches


def cached_colours(instance: dg.DagsterInstance, key: dg.AssetKey, partitions: dg.PartitionsDefinition) -> Colours:
    """Returns what a page would show now. The public way asks for each partition in turn, which is slow."""
    cache = get_and_update_asset_status_cache_value(instance, key, partitions)
    if cache is None:
        return Colours(set(), set())
    materialized = cache.deserialize_materialized_partition_subsets(partitions)
    failed = cache.deserialize_failed_partition_subsets(partitions)
    return Colours(set(materialized.get_partition_keys()), set(failed.get_partition_keys()))


def drop_colour_cache(instance: dg.DagsterInstance, key: dg.AssetKey) -> None:
    instance.event_log_storage.wipe_asset_cached_status(key)


def _in_chunks(ids: Sequence[int]) -> list[Sequence[int]]:
    return [ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE)]


def event_counts(instance: dg.DagsterInstance) -> dict[dg.AssetKey, list[object]]:
    """Returns, for each asset, values that change whenever its events or check results do."""
    storage: Any = instance.event_log_storage
    queries = [
        sql.select(table.c.asset_key, sql.func.count(), sql.func.max(table.c.id))
        .where(table.c.asset_key.is_not(None))
        .group_by(table.c.asset_key)
        for table in (_EVENTS, _CHECKS)
    ]
    queries.append(sql.select(AssetKeyTable.c.asset_key, AssetKeyTable.c.wipe_timestamp))
    counts: dict[str, list[object]] = {}
    with storage.index_connection() as connection:
        for query in queries:
            for key, *values in connection.execute(query):
                counts.setdefault(key, []).append(values)
    return {asset: values for key, values in counts.items() if (asset := dg.AssetKey.from_db_string(key))}


def report_materializations(instance: dg.DagsterInstance, made: Sequence[dg.AssetMaterialization]) -> None:
    """Records materializations of one asset that belong to no run."""
    events = [
        dg.DagsterEvent("ASSET_MATERIALIZATION", "", event_specific_data=StepMaterializationData(m)) for m in made
    ]
    _report_in_bulk(instance, "", events)


def log_materializations(context: dg.OutputContext, made: Sequence[dg.AssetMaterialization]) -> None:
    """Records a step's materializations in one transaction. The step must then yield a later one of the same asset."""
    if not made:
        return
    instance, run = run_of(context)
    storage: Any = instance.event_log_storage
    step = context.step_key
    rows = []
    for materialization in made:
        data = StepMaterializationData(materialization)
        text = f"Materialized value {' '.join(materialization.asset_key.path)}."
        event = dg.DagsterEvent(_MATERIALIZED, run.job_name, step_key=step, event_specific_data=data, message=text)
        entry = dg.EventLogEntry(None, 10, text, run.run_id, time.time(), step, run.job_name, event)
        rows.append(storage._event_to_row(entry))
    with storage.index_transaction() as connection:
        connection.execute(_EVENTS.insert(), rows)
    # SQLite has each run's log in a file of its own.
    if storage.is_run_sharded:
        with storage.run_connection(run.run_id) as connection:
            connection.execute(_EVENTS.insert(), rows)


def report_planned(
    instance: dg.DagsterInstance, run: dg.DagsterRun, key: dg.AssetKey, partitions: Sequence[str | None]
) -> None:
    """Adds partitions to those that a run is to materialize. They show as failed if the run fails without them."""
    planned = (AssetMaterializationPlannedData(key, partition=partition) for partition in partitions)
    events = [
        dg.DagsterEvent("ASSET_MATERIALIZATION_PLANNED", run.job_name, event_specific_data=plan) for plan in planned
    ]
    _report_in_bulk(instance, run.run_id, events)


def _report_in_bulk(instance: dg.DagsterInstance, run_id: str, events: Sequence[dg.DagsterEvent]) -> None:
    """An event takes 10 ms by the public way. Only the last goes that way, to update the asset's record."""
    storage: Any = instance.event_log_storage
    rows = [
        storage._event_to_row(dg.EventLogEntry(None, 20, "", run_id, time.time(), None, event.job_name, event))
        for event in events[:-1]
    ]
    if rows:
        with storage.index_transaction() as connection:
            connection.execute(_EVENTS.insert(), rows)
    if events:
        instance.report_dagster_event(events[-1], run_id)


def enter_successful_run(
    instance: dg.DagsterInstance,
    name: str,
    run_id: str,
    tags: Mapping[str, str],
    times: tuple[float, float],
    log: Sequence[tuple[float, str]],
) -> None:
    """Records a run that has ended, with the times at which it started and ended and said each line."""
    if instance.has_run(run_id):
        # Entering it was cut short.
        instance.delete_run(run_id)
    started, ended = times
    job_id, plan_id = _add_job_of_one_step(instance, name)
    status = dg.DagsterRunStatus.SUCCESS
    run = dg.DagsterRun(
        name, run_id, tags=tags, status=status, job_snapshot_id=job_id, execution_plan_snapshot_id=plan_id
    )
    instance.run_storage.add_historical_run(run, datetime.fromtimestamp(started, UTC))
    duration = StepSuccessData(duration_ms=1000 * (ended - started))
    entries = [
        (started, "", dg.DagsterEvent("PIPELINE_START", name, message="The command started.")),
        (started, "", dg.DagsterEvent("STEP_START", name, step_key=_COMMAND_STEP)),
        *((moment, text, None) for moment, text in log),
        (ended, "", dg.DagsterEvent("STEP_SUCCESS", name, step_key=_COMMAND_STEP, event_specific_data=duration)),
        (ended, "", dg.DagsterEvent("PIPELINE_SUCCESS", name, message="The command finished.")),
    ]
    for moment, text, event in entries:
        step = event.step_key if event else _COMMAND_STEP
        instance.handle_new_event(dg.EventLogEntry(None, 20, text, run_id, moment, step, name, event))


def _add_job_of_one_step(instance: dg.DagsterInstance, name: str) -> tuple[str, str]:
    """Returns the ids of the job and of its plan. Without them, a run's page shows an error."""
    step = dg.op(name=_COMMAND_STEP)(lambda: None)
    job = dg.GraphDefinition(name, node_defs=[step]).to_job()
    job_id = instance.run_storage.add_job_snapshot(job.get_job_snapshot())
    plan = snapshot_from_execution_plan(create_execution_plan(job), job_id)
    return job_id, instance.run_storage.add_execution_plan_snapshot(plan)


class CheckRecord(NamedTuple):
    id: int
    name: str
    partition: str | None
    run_id: str
    status: str
    # This is the materialization that was checked. The UI ignores the result once there is a later one.
    target: int | None

    @property
    def is_plan(self) -> bool:
        return self.status == "PLANNED"

    @property
    def passed(self) -> bool:
        return self.status == "SUCCEEDED"


def check_records(instance: dg.DagsterInstance, key: dg.AssetKey) -> list[CheckRecord]:
    """Returns the results of the asset's checks, and the plans to run them, oldest first."""
    storage: Any = instance.event_log_storage
    column = _CHECKS.c
    query = sql.select(
        column.id,
        column.check_name,
        column.partition,
        column.run_id,
        column.execution_status,
        column.materialization_event_storage_id,
    )
    with storage.index_connection() as connection:
        rows = connection.execute(query.where(column.asset_key == key.to_string()).order_by(column.id))
        return [CheckRecord(*row) for row in rows]


def replace_checks(
    instance: dg.DagsterInstance,
    run: dg.DagsterRun,
    old: Sequence[CheckRecord],
    new: Sequence[tuple[dg.AssetCheckEvaluation, AssetEvent | None]],
) -> None:
    """Deletes records, and adds results that each come with the materialization that they are about.

    A step can give only one result for all its partitions, and the public way takes 15 ms for each.
    """
    if not old and not new:
        return
    storage: Any = instance.event_log_storage
    newest_event = storage.get_maximum_record_id() or 1
    rows = [_check_row(run, evaluation, target, newest_event) for evaluation, target in new]
    # Dagster allows one record for a check, a run and a partition.
    unique = ("asset_key", "check_name", "run_id", "partition")
    is_same = [_CHECKS.c[name].is_not_distinct_from(sql.bindparam(f"own_{name}")) for name in unique[3:]]
    is_same += [_CHECKS.c[name] == sql.bindparam(f"own_{name}") for name in unique[:3]]
    with storage.index_transaction() as connection:
        for ids in _in_chunks([record.id for record in old]):
            connection.execute(_CHECKS.delete().where(_CHECKS.c.id.in_(ids)))
        if rows:
            keys = [{f"own_{name}": row[name] for name in unique} for row in rows]
            connection.execute(_CHECKS.delete().where(*is_same), keys)
            connection.execute(_CHECKS.insert(), rows)


def _check_row(
    run: dg.DagsterRun, evaluation: dg.AssetCheckEvaluation, target: AssetEvent | None, newest_event: int
) -> dict[str, Any]:
    if target:
        timestamp = target.moment.replace(tzinfo=UTC).timestamp()
        checked = AssetCheckEvaluationTargetMaterializationData(
            storage_id=target.id, run_id=target.run_id, timestamp=timestamp
        )
        evaluation = replace(evaluation, target_materialization_data=checked)
    event = dg.DagsterEvent("ASSET_CHECK_EVALUATION", run.job_name, event_specific_data=evaluation)
    entry = dg.EventLogEntry(None, 20, "", run.run_id, time.time(), None, run.job_name, event)
    return {
        "asset_key": evaluation.asset_key.to_string(),
        "check_name": evaluation.check_name,
        "partition": evaluation.partition,
        "run_id": run.run_id,
        "execution_status": "SUCCEEDED" if evaluation.passed else "FAILED",
        "evaluation_event": dg.serialize_value(entry),
        "evaluation_event_timestamp": datetime.now(UTC).replace(tzinfo=None),
        "evaluation_event_storage_id": newest_event,
        "materialization_event_storage_id": target.id if target else None,
    }


def record_again(instance: dg.DagsterInstance, records: Sequence[CheckRecord]) -> None:
    """Makes these the last records of their checks."""
    if not records:
        return
    storage: Any = instance.event_log_storage
    are_these = _CHECKS.c.id.in_([record.id for record in records])
    columns = [column for column in _CHECKS.c if column.name != "id"]
    with storage.index_transaction() as connection:
        rows = [dict(row) for row in connection.execute(sql.select(*columns).where(are_these)).mappings()]
        connection.execute(_CHECKS.delete().where(are_these))
        if rows:
            connection.execute(_CHECKS.insert(), rows)


def loaded_inputs(asset: dg.AssetsDefinition) -> dict[str, tuple[dg.AssetKey, Mapping[str, Any]]]:
    """Returns the asset key and the metadata behind each argument of the asset's function."""
    ins = asset.op.ins
    return {
        name: (key, ins[name].metadata or {})
        for name, key in asset.keys_by_input_name.items()
        if not asset.op.input_dict[name].dagster_type.is_nothing
    }


def call_asset(asset: dg.AssetsDefinition, partitions: dg.PartitionKeyRange, inputs: Mapping[str, Any]) -> object:
    """Calls the asset's function outside any run, and returns its value."""
    function: Any = asset.op.compute_fn
    with dg.build_asset_context(partition_key_range=partitions) as context:
        result = asset(context, **inputs) if function.has_context_arg() else asset(**inputs)
        results = list(result) if isinstance(result, Iterator) else [result]
    outputs = (result.value for result in results if isinstance(result, dg.Output | dg.MaterializeResult))
    return next(outputs, result)


def with_backfill_policy(asset: dg.AssetsDefinition, policy: dg.BackfillPolicy) -> dg.AssetsDefinition:
    """Gives the asset this policy, unless it has one."""
    return asset if asset.backfill_policy else asset.with_attributes(backfill_policy=policy)


def stopped_schedules_and_sensors(instance: dg.DagsterInstance) -> set[str]:
    return {state.instigator_name for state in instance.all_instigator_state() if not state.is_running}


def code_server(address: Mapping[str, Any]) -> Any:
    """Returns a client that can `ping` the server of the definitions, and have it `reload_code`."""
    from dagster._grpc.client import DagsterGrpcClient

    return DagsterGrpcClient(**address)


def run_id_of_task(arguments: Mapping[str, Any]) -> str:
    """Reads it from the arguments of the Celery task that executes a run."""
    from dagster._grpc.types import ExecuteRunArgs
    from dagster._serdes import unpack_value

    return unpack_value(arguments["execute_job_args_packed"], ExecuteRunArgs).run_id


def run_daemon(reload_seconds: int) -> None:
    from dagster._daemon import cli, controller

    controller.RELOAD_WORKSPACE_INTERVAL = reload_seconds
    cli.main()


def stored_values(instance: dg.DagsterInstance, keys: set[str]) -> Mapping[str, str]:
    return instance.daemon_cursor_storage.get_cursor_values(keys)


def store_values(instance: dg.DagsterInstance, values: Mapping[str, str]) -> None:
    instance.daemon_cursor_storage.set_cursor_values(values)


def open_storages(instance: dg.DagsterInstance) -> None:
    """Dagster makes each storage's tables when it is first used."""
    _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
