"""The asset that shows how the sources have served, and what the collector makes of that."""

from typing import Any

import dagster as dg

from stock_assets import markdown
from stock_assets.datasets import dataset_named
from stock_assets.orchestrator.metadata import column_docs
from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.steps.learning import explanations
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.ledger import LEDGER_TABLES

KEY = dg.AssetKey(["analysis", "source_scorecard"])


def _metadata(work: Work) -> dict[str, Any]:
    scores = work.reader()("FROM source_scorecard ORDER BY dataset, source", {})
    lessons = "\n\n".join(map(markdown.escape, explanations(work.platform))) or "The settings stand as they are."
    shown = {"scorecard": markdown.of_arrow(scores), "lessons": lessons}
    return {"dagster/row_count": scores.num_rows} | {name: dg.MetadataValue.md(text) for name, text in shown.items()}


@dg.asset(
    key=KEY,
    description=LEDGER_TABLES["source_scorecard"].description,
    group_name="collector",
    metadata={"dagster/column_schema": column_docs(LEDGER_TABLES["source_scorecard"])},
    deps=[asset_key(dataset_named("kline"))],
)
def scorecard_asset(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
    with home.work(context.run) as work:
        return dg.MaterializeResult(metadata=_metadata(work))


def report_scorecard(instance: dg.DagsterInstance, work: Work) -> None:
    """If there is new experience."""
    mark, storage = "stock_assets/scorecard", instance.daemon_cursor_storage
    state = work.platform.store.catalog.value("SELECT max(noted_at) || count(*) FROM experience")
    if state and storage.get_cursor_values({mark}).get(mark) != state:
        instance.report_runless_asset_event(dg.AssetMaterialization(KEY, metadata=_metadata(work)))
        storage.set_cursor_values({mark: state})
