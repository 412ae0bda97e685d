"""The asset and the job that trace what a correction has changed."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import dagster as dg

from stock_assets.corrections.revisions import revisions_after
from stock_assets.datasets import dataset_named
from stock_assets.orchestrator.lineage import asset_key
from stock_assets.orchestrator.metadata import AssetMetadata
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.tags import IN_BACKGROUND
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.storage.maintenance.retention import version_at
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.results.results import impact_headline, of_kinds, read_table
from stock_assets.text import markdown

MOST_IMPACTS = 5
ROWS_SHOWN = 20


@dg.asset(
    key=["analysis", "impact"],
    description="What a correction changed: indicators and factors, screens, and backtests. It runs after each one.",
    group_name="research",
    deps=[asset_key(dataset_named(name)) for name in ("kline", "technical", "factors")],
    config_schema={"version": dg.Field(int, is_required=False, description="By default the newest correction.")},
    output_required=False,
)
def impact_asset(context: dg.AssetExecutionContext, home: HomeResource) -> Iterator[Any]:
    from stock_assets.corrections.impact import TooLarge, impact

    with home.step(context.log) as opened:
        configured = context.op_execution_context.op_config.get("version")
        version = configured or max(revisions_after(opened.reader, 0), default=0)
        if not version:
            context.log.warning("No version rewrites stored history.")
            return
        try:
            saved = impact(opened.analysis, version)
        except TooLarge as error:
            context.log.warning(str(error))
            return
    metadata = {"headline": impact_headline(version, saved.summary)}
    metadata |= AssetMetadata(opened.reader, opened.settings, opened.clock).of_result(
        saved, opened.writer.correlation_id
    )
    tables = {name: read_table(opened.store, saved, name) for name in ("screens", "backtests", "values")}
    shown = {name: dg.MetadataValue.md(markdown.of_arrow(table.slice(0, ROWS_SHOWN))) for name, table in tables.items()}
    yield dg.MaterializeResult(metadata=metadata | shown)


trace_impact = dg.define_asset_job(
    "trace_impact", [impact_asset], description=impact_asset.get_asset_spec().description, tags=IN_BACKGROUND
)


def impact_requests(reader: Reader, clock: MarketClock, after: int) -> list[dg.RunRequest]:
    """Asks for a run for each of the newest corrections that came after a version, and in the last three days."""
    store = reader.store
    revisions = revisions_after(reader, max(after, version_at(store, clock.now() - timedelta(days=3))))
    # The demo has traced its own correction, but only a run shows that in the UI.
    traced = (
        {saved.version for saved in of_kinds(store, "impact")} if revisions and not store.home.is_synthetic else set()
    )
    return [
        dg.RunRequest(
            f"impact:{version}",
            {"ops": {impact_asset.op.name: {"config": {"version": version}}}},
            job_name=trace_impact.name,
        )
        for version in revisions[-MOST_IMPACTS:]
        if version not in traced
    ]
