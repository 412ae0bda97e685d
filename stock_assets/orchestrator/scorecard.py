"""The asset that shows how the sources have served, and what the collector makes of that."""

from typing import Any

import dagster as dg

from stock_assets.datasets import primary
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator.lineage import asset_key
from stock_assets.orchestrator.marks import show_if_changed
from stock_assets.orchestrator.metadata import column_docs
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.pipeline.experience import explanations
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.catalog.ledger import LEDGER_TABLES
from stock_assets.storage.reading.reader import Reader
from stock_assets.text import markdown

KEY = dg.AssetKey(["analysis", "source_scorecard"])


def _metadata(reader: Reader, sources: Sources) -> dict[str, Any]:
    scores = reader.query("FROM source_scorecard ORDER BY dataset, source")
    tuning = "\n\n".join(map(markdown.escape, explanations(sources))) or "The settings stand as they are."
    shown = {"scorecard": markdown.of_arrow(scores), "lessons": tuning}
    return {"dagster/row_count": scores.num_rows} | {name: dg.MetadataValue.md(text) for name, text in shown.items()}


@dg.asset(
    key=KEY,
    description=LEDGER_TABLES["source_scorecard"].description,
    group_name="collector",
    metadata={"dagster/column_schema": column_docs(LEDGER_TABLES["source_scorecard"])},
    deps=[asset_key(primary())],
)
def scorecard_asset(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
    with home.step(context.log) as opened:
        return dg.MaterializeResult(metadata=_metadata(opened.reader, opened.sources))


def report_scorecard(instance: dg.DagsterInstance, opened: OpenHome) -> None:
    """Shows the scorecard again if there is new experience."""
    state = opened.store.catalog.value("SELECT max(noted_at) || count(*) FROM experience")
    if state and show_if_changed(instance, KEY, state):
        metadata = _metadata(opened.reader, opened.sources)
        instance.report_runless_asset_event(dg.AssetMaterialization(KEY, metadata=metadata))
