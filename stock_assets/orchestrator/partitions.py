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
