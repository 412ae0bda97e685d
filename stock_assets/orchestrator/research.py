"""Studies as assets: one of each kind that takes its parameters at launch, and those that the settings name."""

from typing import Any
from urllib.parse import urlencode

import dagster as dg

from stock_assets.analyzer.requirements import days_of, known_tables_of
from stock_assets.config.home import Home
from stock_assets.config.settings import Settings
from stock_assets.config.studies import KINDS, Study, study_of
from stock_assets.datasets import dataset_named, in_layer
from stock_assets.market.calendar import describe_days
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.lineage import asset_key, model_key
from stock_assets.orchestrator.metadata import PREVIEW_COLUMNS, SYNTHETIC, AssetMetadata
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.outcomes import cancel
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.sensors import is_writing, sensor_options
from stock_assets.orchestrator.tags import CORRELATION_TAG, PRIORITY_TAG, RERUN_TAG, correlation_id, priority_of
from stock_assets.pipeline.data_requests import request_bars
from stock_assets.research import studies
from stock_assets.research.requests import request_for
from stock_assets.storage.results.results import SavedResult, read_table
from stock_assets.text import markdown
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

GROUP = "research"
NAMED_JOB = "screens_and_strategies"
PREVIEW_ROWS = 20
_TYPES: dict[str, Any] = {
    "integer": int,
    "number": float,
    "boolean": bool,
    # YAML reads 600519 and 20260821 as numbers.
    "string": dg.Any,
    "array": [dg.Any],
    "object": dg.Permissive(),
}


def _config(model: type[Study]) -> dict[str, dg.Field]:
    """No field has a default here, because Dagster would pass it as given, in place of a named strategy's value."""
    fields = {}
    for name, schema in model.model_json_schema()["properties"].items():
        if model.options()[name].is_run:
            continue
        default = f" By default {schema['default']}." if schema.get("default") else ""
        types = [alternative["type"] for alternative in schema.get("anyOf", [schema]) if alternative["type"] != "null"]
        config_type = dg.Any if "string" in types else _TYPES[types[0]]
        fields[name] = dg.Field(config_type, is_required=False, description=schema["description"] + default)
    return fields


def _require_quoted_codes(kind: str, options: dict[str, Any]) -> None:
    """YAML reads 000651 as the octal number 425, which would be taken for another stock."""
    for name, traits in KINDS[kind].options().items():
        codes = options.get(name) if traits.takes_symbols else None
        for code in codes if isinstance(codes, list) else [codes]:
            if isinstance(code, int) and code < 100_000:
                raise StockAssetsError(
                    Message(
                        "`{name}` has the number {code}, which may be how YAML has read the code {octal}. "
                        'Put each code in quotes, as in "{octal}".',
                        name=name,
                        code=code,
                        octal=format(code, "06o"),
                    )
                )


def result_metadata(
    context: dg.AssetExecutionContext, opened: OpenHome, saved: SavedResult, preview: str
) -> dict[str, Any]:
    for caution in saved.cautions:
        context.log.warning(caution)
    table = read_table(opened.store, saved, preview or saved.tables[0])
    head = table.select(range(min(PREVIEW_COLUMNS, table.num_columns))).slice(0, PREVIEW_ROWS)
    options = [(name, value) for name, value in saved.parameters.items() if value not in (None, {})]
    return {
        **AssetMetadata(opened.reader, opened.settings, opened.clock).of_result(saved, opened.writer.correlation_id),
        "parameters": dg.MetadataValue.md(markdown.table(["parameter", "value"], options)),
        "preview": dg.MetadataValue.md(markdown.of_arrow(head)),
    }


def _run(context: dg.AssetExecutionContext, home: HomeResource, kind: str, options: dict[str, Any]) -> dict[str, Any]:
    with home.step(context.log) as opened:
        runner = opened.studies()
        saved = studies.run(runner, opened.writer, request_for(runner, kind, options))
    return result_metadata(context, opened, saved, KINDS[kind].preview_table)


def _wait_for_bars(context: dg.AssetExecutionContext, home: HomeResource, kind: str, options: dict[str, Any]) -> None:
    """Ends the run if the study lacks days that can be collected. `keep_up` collects them, and runs it again."""
    with home.step(context.log) as opened:
        _require_quoted_codes(kind, options)
        span = days_of(opened.settings.study(kind, options)[0], opened.settings, opened.clock.calendar)
        if span is None or RERUN_TAG in context.run.tags:
            return
        days = request_bars(opened.sources, opened.writer, *span, priority_of(context.run), kind, options)
    if days:
        identity = correlation_id(context.run)
        context.instance.add_run_tags(context.run.run_id, {CORRELATION_TAG: identity})
        reason = (
            f"The study is waiting for the bars of {describe_days(days, 2)}. It runs again when they are collected."
        )
        link = dg.MetadataValue.url("/runs?" + urlencode({"q[0]": f"tag:{CORRELATION_TAG}={identity}"}))
        waiting = dg.AssetObservation(
            context.asset_key, reason, {"waiting_for": describe_days(days, 2), "its_runs": link}
        )
        context.log_event(waiting)
        cancel(context, reason)


def described_as(home: Home, description: str, tables: list[str]) -> dict[str, Any]:
    return {
        "description": (SYNTHETIC if home.is_synthetic else "") + description,
        "group_name": GROUP,
        "deps": [asset_key(dataset_named(name)) for name in tables],
    }


def _launched(home: Home, settings: Settings, model: type[Study]) -> dg.AssetsDefinition:
    kind = model.kind
    example = model.example
    description = (
        f"{model.summary} Give its parameters in the launchpad of the job `run_{kind}`. With none, it runs `{example}`."
    )
    described = described_as(home, description, known_tables_of(study_of(kind, example), settings))

    @dg.asset(key=["analysis", kind], config_schema=_config(model), **described)
    def study(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
        options = context.op_execution_context.op_config
        options = example | options if options.keys().isdisjoint(model.subjects) else options
        _wait_for_bars(context, home, kind, options)
        return dg.MaterializeResult(metadata=_run(context, home, kind, options))

    return study


def _named(home: Home, settings: Settings, key: str, name: str) -> dg.AssetsDefinition:
    configured = settings.studies[key][name]
    table = markdown.table(["parameter", "value"], configured.model_dump(mode="json", exclude_unset=True).items())
    tables = known_tables_of(configured, settings)
    described = described_as(home, f"From `{key}` in config.json.\n\n{table}", tables)
    # A signal's own asset is not in the job, so this is what makes its model run first.
    described["deps"] += [model_key(table) for table in tables if table in settings.models]

    @dg.asset(key=[key, name], **described)
    def study(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
        if name not in home.opened.settings.studies[key]:
            raise compat.PlainFailure(f"config.json no longer has {key}.{name}. Reload the definitions.")
        return dg.MaterializeResult(metadata=_run(context, home, configured.kind, {configured.subjects[0]: name}))

    return study


def _rerun_sensor(home: Home, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        job=job,
        description="Runs the screens, strategies and models again when they, or the tables they read, have changed.",
        **sensor_options(),
    )
    def rerun_when_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        staleness = open_home(home).staleness()
        settings = staleness.settings
        catalog = staleness.store.catalog
        studies = [study for named in settings.studies.values() for study in named.values()]
        tables = {table for study in studies for table in known_tables_of(study, settings)}
        changed = catalog.stamp(tables, staleness.version).version
        state = f"{changed}:{settings.analysis_digest}:{studies}"
        if context.cursor == state or not catalog.is_written("reference_prices", staleness.version):
            return dg.SkipReason("Nothing has changed.")
        if is_writing(context.instance) or any(staleness.days(d) for d in in_layer("analysis") if d.name in tables):
            return dg.SkipReason("The analyses are not up to date yet.")
        context.update_cursor(state)
        return dg.RunRequest()

    return rerun_when_changed


def launched_studies(home: Home, settings: Settings) -> dg.Definitions:
    assets = {model: _launched(home, settings, model) for model in KINDS.values() if model.summary}
    jobs = [
        dg.define_asset_job(
            f"run_{model.kind}",
            [asset],
            config={"ops": {asset.op.name: {"config": model.example}}},
            description=f"{model.summary} The tag `dagster/priority` sets its place in the queue.",
            tags={PRIORITY_TAG: "1"},
        )
        for model, asset in assets.items()
    ]
    return dg.Definitions(list(assets.values()), jobs=jobs)


def named_studies(home: Home, settings: Settings) -> dg.Definitions:
    assets = [_named(home, settings, key, name) for key, studies in settings.studies.items() for name in studies]
    if not assets:
        return dg.Definitions()
    job = dg.define_asset_job(
        NAMED_JOB, assets, description="Runs the screens, strategies and models that config.json names."
    )
    return dg.Definitions(assets, jobs=[job], sensors=[_rerun_sensor(home, job)])
