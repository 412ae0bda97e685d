"""The I/O managers, which are the storage agent. A dataset's declaration says which of them it has."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, cast

import dagster as dg
import pandas as pd
import pyarrow as pa

from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.asset_inputs import input_value
from stock_assets.orchestrator.lineage import dataset_at
from stock_assets.orchestrator.partitions import days_of
from stock_assets.orchestrator.reporting import RECENT_DAYS, Reporter
from stock_assets.orchestrator.resources import HomeResource, as_failure
from stock_assets.orchestrator.tags import UNPUBLISHED_TAG
from stock_assets.pipeline.coverage_notes import describe_unpublished
from stock_assets.pipeline.writer import Batch
from stock_assets.reports.pages import OVERVIEW
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.live import current_quotes, quotes_of
from stock_assets.storage.reading.table_reader import TableReader


def manager_key(dataset: Dataset) -> str:
    return f"{dataset.engine}_store"


@dataclass
class VersionedIOManager(dg.IOManager):
    """Commits an asset's output as a new version of the store, and marks only the stored days as materialized."""

    # This manager itself takes any table, and leaves the engine to the table's declaration.
    engine: ClassVar[str | None] = None
    home: HomeResource

    def _dataset(self, key: dg.AssetKey) -> Dataset:
        dataset = dataset_at(key)
        if dataset is None:
            raise compat.PlainFailure(
                f"No table is declared for the asset {key.to_user_string()}. Add a `Dataset` to its extension, and "
                f'give the asset the key ["analysis", NAME]. An asset that stores nothing should return None.'
            )
        if self.engine not in (None, dataset.engine):
            raise compat.PlainFailure(
                f"{dataset.name} is declared for {dataset.engine}. Its I/O manager is `{manager_key(dataset)}`."
            )
        return dataset

    def handle_output(self, context: dg.OutputContext, obj: object) -> Iterator[Any]:  # type: ignore[override]
        """Our own assets return batches, and a user's returns a frame."""
        if obj is None and not (context.has_asset_key and dataset_at(context.asset_key)):
            return
        dataset = self._dataset(context.asset_key)
        instance, run = compat.run_of(context)
        keys = context.asset_partition_keys if context.has_asset_partitions else []
        own_metadata = compat.take_over_materializations(context)
        with self.home.step(context.log) as opened:
            if dataset.is_users_asset:
                days = days_of(keys, opened.clock.calendar)
                obj = [opened.analysis.batch_of_frame(dataset, days, self.home.version, obj)]
            verdicts: list[Verdict] = []
            for batch in cast(Iterable[Batch], obj):
                opened.progress.working_as("storage")
                verdicts += [
                    verdict for verdict in opened.writer.commit(batch).verdicts if verdict.dataset == dataset.name
                ]
            self.home.move_on()
            stored = sorted((verdict for verdict in verdicts if verdict.is_usable), key=lambda verdict: verdict.day)
            days = [verdict.day for verdict in stored]
            reporter = Reporter.of(instance, opened)
            made = reporter.metadata.materializations(dataset, stored, days if dataset.page == OVERVIEW else days[-1:])
        made = [each.with_metadata({**each.metadata, **own_metadata(each.partition)}) for each in made]
        compat.log_materializations(context, made[:-RECENT_DAYS])
        yield from made[-RECENT_DAYS:]
        reporter.note_materialized(dataset, [materialization.partition for materialization in made])
        # Our own assets say this themselves, after their checks.
        if dataset.is_users_asset:
            lacking = [verdict for verdict in verdicts if not verdict.is_usable]
            if lacking:
                instance.add_run_tags(run.run_id, {UNPUBLISHED_TAG: "true"})
                raise compat.PlainFailure(opened.home.named_in("\n".join(describe_unpublished(lacking))))

    def load_input(self, context: dg.InputContext) -> pd.DataFrame | TableReader:
        dataset = self._dataset(context.asset_key)
        opened = self.home.opened
        keys = context.asset_partition_keys if context.has_asset_partitions else []
        days = sorted(map(date.fromisoformat, keys))
        options = context.definition_metadata or {}
        with as_failure(self.home.opened.home):
            return input_value(opened.store, opened.clock.calendar, dataset, days, self.home.version, options)


class DuckDBIOManager(VersionedIOManager):
    """Keeps history and analyses as Parquet files, which DuckDB reads in place."""

    engine = "duckdb"


class SqliteIOManager(VersionedIOManager):
    """Keeps reference data as rows of SQLite tables."""

    engine = "sqlite"


@dataclass
class RedisIOManager(dg.IOManager):
    """Keeps the newest quote of each security until it expires. Without a Redis in config.json, it uses SQLite."""

    home: HomeResource

    def handle_output(self, context: dg.OutputContext, obj: pd.DataFrame | pa.Table) -> None:
        opened = self.home.opened
        with as_failure(self.home.opened.home):
            quotes = {quote["symbol"]: quote for quote in pa.table(obj).to_pylist()}
            store = quotes_of(opened.home)
            store.put(quotes, opened.settings.live.expire_seconds)
        engine = "Redis" if store.redis and not store.trouble else opened.store.database_name
        context.add_output_metadata({"dagster/row_count": len(quotes), "engine": engine})

    def load_input(self, context: dg.InputContext) -> pd.DataFrame:
        dataset = self.home.opened.store.dataset_of(context.asset_key.path[-1])
        columns = dict.fromkeys((*dataset.key, *((context.definition_metadata or {}).get("columns") or dataset.names)))
        with as_failure(self.home.opened.home):
            frame = pd.DataFrame(current_quotes(quotes_of(self.home.opened.home)), columns=list(columns))
        moments = [column.name for column in dataset.columns if column.type in ("DATE", "TIMESTAMP")]
        return frame.astype({name: "datetime64[us]" for name in moments if name in columns})


def io_managers() -> dict[str, dg.IOManagerDefinition]:
    """The I/O managers take the home by its key, because a nested resource would be opened once for each."""

    def defined(manager: type[VersionedIOManager | RedisIOManager]) -> dg.IOManagerDefinition:
        return dg.IOManagerDefinition(
            lambda context: manager(context.resources.home),
            description=manager.__doc__,
            required_resource_keys={"home"},
        )

    return {
        "duckdb_store": defined(DuckDBIOManager),
        "sqlite_store": defined(SqliteIOManager),
        "redis_store": defined(RedisIOManager),
        # An asset that names no manager has this one.
        "io_manager": defined(VersionedIOManager),
    }
