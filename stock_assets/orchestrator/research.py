"""Studies as assets: one of each kind that takes its parameters at launch, and those that the settings name."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from stock_assets import markdown
from stock_assets.analyzer.configured import days_of, tables_of
from stock_assets.datasets import dataset_named, in_layer
from stock_assets.market.calendar import describe_days
from stock_assets.orchestrator import pace
from stock_assets.orchestrator.instance import PRIORITY_TAG, priority_of
from stock_assets.orchestrator.metadata import PREVIEW_COLUMNS, result_metadata
from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.sensors import is_writing
from stock_assets.orchestrator.steps.catching_up import request_bars
from stock_assets.orchestrator.steps.staleness import Staleness
from stock_assets.orchestrator.upkeep import RERUN_TAG
from stock_assets.storage.results import read_table
from stock_assets.studies import KINDS, study_of

GROUP, NAMED_JOB, PREVIEW_ROWS = "research", "screens_and_strategies", 20
# What each kind does, and what it runs when it is launched with no parameters.
_KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "screen": ("The stocks that meet a condition on a day.", {"formula": "RANK(RETURNS) > 0.99"}),
    "factor": ("Rank IC, its decay, quantile returns and turnover.", {"formula": "reversal_5"}),
    "backtest": ("A strategy traded under the A-share rules.", {"rank": "reversal_5"}),
    "correlation": ("How stocks or factors move together.", {"factors": ["reversal_5", "RETURNS", "AMOUNT"]}),
}
_TYPES: dict[str, Any] = {
    "integer": int,
    "number": float,
    "boolean": bool,
    # YAML reads 600519 and 20260821 as numbers.
    "string": dg.Any,
    "array": [dg.Any],
    "object": dg.Permissive(),
}


def _config(kind: str) -> dict[str, dg.Field]:
    fields = {}
    for name, schema in KINDS[kind].model_json_schema()["properties"].items():
        default = {"default_value": schema["default"]} if schema.get("default") else {}
        own = _TYPES[schema.get("anyOf", [schema])[0]["type"]]
        fields[name] = dg.Field(own, is_required=False, description=schema["description"], **default)
    return fields


def _run(context: dg.AssetExecutionContext, home: HomeResource, kind: str, options: dict[str, Any]) -> dict[str, Any]:
    from stock_assets.orchestrator.steps.studying import Researcher

    with home.work(context.run) as work:
        platform = work.platform
        saved = Researcher().run(work, *platform.settings.study(kind, options))
    for caution in saved.cautions:
        context.log.warning(caution)
    table = read_table(platform.store, saved, "holdings" if kind == "backtest" else saved.tables[0])
    head = table.select(range(min(PREVIEW_COLUMNS, table.num_columns))).slice(0, PREVIEW_ROWS)
    given = [(name, value) for name, value in saved.parameters.items() if value not in (None, {})]
    return {
        **result_metadata(work, saved),
        "parameters": dg.MetadataValue.md(markdown.table(["parameter", "value"], given)),
        "preview": dg.MetadataValue.md(markdown.of_arrow(head)),
    }


def _waits_for_bars(context: dg.AssetExecutionContext, home: HomeResource, kind: str, options: dict[str, Any]) -> bool:
    with home.work(context.run) as work:
        settings = work.platform.settings
        span = days_of(settings.study(kind, options)[0], settings, work.platform.calendar)
        if span is None or RERUN_TAG in context.run.tags:
            return False
        if days := request_bars(work, *span, priority_of(context.run), kind, options):
            context.log.warning(f"The store lacks {describe_days(days, 2)}. This runs again when they are collected.")
        return bool(days)


def _described(platform: Platform, description: str, tables: list[str]) -> dict[str, Any]:
    return {
        "description": ("Synthetic demo data. " if platform.home.is_synthetic else "") + description,
        "group_name": GROUP,
        "deps": [asset_key(dataset_named(name)) for name in tables],
    }


def _launched(platform: Platform, kind: str) -> dg.AssetsDefinition:
    description, example = _KINDS[kind]
    description += f" Give its parameters in the launchpad of the job `run_{kind}`. With none, it runs `{example}`."
    tables = tables_of(study_of(kind, example), platform.settings)

    @dg.asset(
        key=["analysis", kind],
        config_schema=_config(kind),
        output_required=False,
        **_described(platform, description, tables),
    )
    def study(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
        options = context.op_execution_context.op_config
        is_asked = options.keys() & {"formula", "rank", "entry", "symbols", "factors", "similar_to", "beta"}
        options = options if is_asked else example | options
        if not _waits_for_bars(context, home, kind, options):
            yield dg.MaterializeResult(metadata=_run(context, home, kind, options))

    return study


def _named(platform: Platform, key: str, name: str) -> dg.AssetsDefinition:
    configured = platform.settings.studies[key][name]
    description = markdown.table(["parameter", "value"], configured.model_dump(mode="json", exclude_unset=True).items())
    tables = tables_of(configured, platform.settings)

    @dg.asset(key=[key, name], **_described(platform, f"From `{key}` in config.json.\n\n{description}", tables))
    def study(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
        if name not in home.platform().settings.studies[key]:
            raise dg.Failure(f"config.json no longer has {key}.{name}. Reload the definitions.")
        options = {"formula" if key == "screens" else "rank": name}
        return dg.MaterializeResult(metadata=_run(context, home, configured.kind, options))

    return study


def _rerun_sensor(home: HomeResource, job: Any) -> dg.SensorDefinition:
    @dg.sensor(job=job, minimum_interval_seconds=pace.SENSOR_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING)
    def rerun_when_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs the screens and strategies again when they, or the tables that they read, have changed."""
        staleness = Staleness.now(home.platform())
        settings, catalog = staleness.platform.settings, staleness.platform.store.catalog
        studies = [study for named in settings.studies.values() for study in named.values()]
        tables = {table for study in studies for table in tables_of(study, settings)}
        changed = max((catalog.changed_at(table, staleness.version) for table in tables), default=0)
        state = f"{changed}:{settings.analysis_digest}:{studies}"
        if context.cursor == state or not catalog.changed_at("reference_prices", staleness.version):
            return dg.SkipReason("Nothing has changed.")
        if is_writing(context.instance) or any(staleness.days(d) for d in in_layer("analysis") if d.name in tables):
            return dg.SkipReason("The analyses are not up to date yet.")
        context.update_cursor(state)
        return dg.RunRequest()

    return rerun_when_changed


def research_definitions(platform: Platform, home: HomeResource) -> dg.Definitions:
    launched = {kind: _launched(platform, kind) for kind in _KINDS}
    jobs = [
        dg.define_asset_job(
            f"run_{kind}",
            [asset],
            config={"ops": {asset.op.name: {"config": _KINDS[kind][1]}}},
            description=f"{_KINDS[kind][0]} The tag `dagster/priority` sets its place in the queue.",
            tags={PRIORITY_TAG: "1"},
        )
        for kind, asset in launched.items()
    ]
    named = [_named(platform, key, name) for key, studies in platform.settings.studies.items() for name in studies]
    if named:
        jobs.append(dg.define_asset_job(NAMED_JOB, named, description="Runs those that config.json names."))
    return dg.Definitions(
        [*launched.values(), *named], jobs=jobs, sensors=[_rerun_sensor(home, jobs[-1])] if named else []
    )
