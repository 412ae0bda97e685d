"""The asset of the live quotes, which the Redis I/O manager stores."""

import dagster as dg
import pyarrow as pa

from stock_assets.datasets import collected, security_list
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.lineage import asset_key
from stock_assets.orchestrator.marks import show_if_changed
from stock_assets.orchestrator.metadata import SYNTHETIC, column_docs
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.pipeline.live_quotes import Poller, is_quoting, stock_names
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.storage.engines.redis import JournalQuotes
from stock_assets.storage.store import Store


def _key(dataset: Dataset) -> dg.AssetKey:
    return dg.AssetKey(["live", dataset.name])


def live_asset(dataset: Dataset, is_synthetic: bool) -> dg.AssetsDefinition:
    description = f"The newest quote of each stock, which `up` polls in trading hours. `{dataset.name}` shows them."

    @dg.asset(
        key=_key(dataset),
        description=(SYNTHETIC if is_synthetic else "") + description,
        group_name="collector",
        kinds={"redis"},
        metadata={"dagster/column_schema": column_docs(dataset)},
        deps=[asset_key(security_list())],
        io_manager_key="redis_store",
    )
    def poll(context: dg.AssetExecutionContext, home: HomeResource) -> pa.Table:
        with home.step(context.log) as opened:
            symbols = dict.fromkeys((*opened.settings.watchlist, *stock_names(opened.store)))
            quotes = Poller(opened.sources).fetch(list(symbols))
        if not quotes:
            raise compat.PlainFailure(opened.home.named_in("No source gave a quote. See `stock-assets doctor`."))
        return pa.Table.from_pylist(list(quotes.values()))

    return poll


def report_live_quotes(instance: dg.DagsterInstance, store: Store, clock: MarketClock) -> None:
    """The poller stores quotes without a run, so the asset is shown as materialized once on each day that it does."""
    if not is_quoting(clock) or not JournalQuotes(store.home).all():
        return
    for key in (_key(dataset) for dataset in collected() if dataset.is_live):
        if show_if_changed(instance, key, str(clock.today)):
            instance.report_runless_asset_event(dg.AssetMaterialization(key, "The poller is storing quotes."))
