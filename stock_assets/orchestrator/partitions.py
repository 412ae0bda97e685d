"""Asset keys and trading-day partitions."""

from datetime import date, datetime, time

import dagster as dg

from stock_assets.datasets.declaration import Dataset
from stock_assets.market.clock import TIMEZONE
from stock_assets.orchestrator.platform import Platform


def asset_key(dataset: Dataset) -> dg.AssetKey:
    return dg.AssetKey([dataset.layer, dataset.name.removeprefix("raw/")])


def trading_days(platform: Platform) -> dg.TimeWindowPartitionsDefinition:
    start = platform.settings.history_start
    return dg.TimeWindowPartitionsDefinition(
        start=str(start),
        fmt="%Y-%m-%d",
        timezone=TIMEZONE,
        cron_schedule="0 0 * * 1-5",
        # Today's partition must exist today. During a holiday this also offers the next trading day.
        end_offset=1,
        exclusions=[datetime.combine(day, time()) for day in platform.calendar.closed_weekdays(start)],
    )


def days_of_run(context: dg.AssetExecutionContext, platform: Platform) -> list[date]:
    """Dagster hands over keys unsorted, and a day may have been closed since the definitions were loaded."""
    return sorted(filter(platform.calendar.is_open, map(date.fromisoformat, context.partition_keys)))


def days_of_backfill(context: dg.AssetExecutionContext, platform: Platform) -> tuple[date, date] | None:
    """The first and last day of the asset in the backfill that this run is a part of."""
    identity = context.run.tags.get("dagster/backfill")
    backfill = context.instance.get_backfill(identity) if identity else None
    if backfill is None or context.assets_def.partitions_def is None:
        return None
    keys = backfill.partition_names
    if backfill.is_asset_backfill:
        target = backfill.get_asset_backfill_data(context.repository_def.asset_graph).target_subset
        keys = list(target.get_partitions_subset(context.asset_key).get_partition_keys())
    days = [day for day in map(date.fromisoformat, keys or ()) if day <= platform.last_finished_day]
    return (min(days), max(days)) if days else None
