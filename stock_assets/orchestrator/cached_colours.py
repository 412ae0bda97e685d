"""Holding Dagster's cache of each asset's colours against the asset's events.

Dagster only ever adds to that cache. So a deleted run leaves its colours there, and SQLite gives the ids of its events
to later ones, which the cache then takes to have been counted.
"""

import dagster as dg

from stock_assets.orchestrator import compat
from stock_assets.orchestrator.shown_days import Runs, shown_days


def is_cache_right(instance: dg.DagsterInstance, key: dg.AssetKey, partitions: dg.PartitionsDefinition) -> bool:
    return compat.cached_colours(instance, key, partitions) == _colours_by_events(instance, key, partitions)


def _colours_by_events(
    instance: dg.DagsterInstance, key: dg.AssetKey, partitions: dg.PartitionsDefinition
) -> compat.Colours:
    shown = shown_days(instance, key)
    days = {partition: shown[partition] for partition in partitions.get_partition_keys() if partition in shown}
    last_runs = {partition: day.plans[-1].run_id for partition, day in days.items() if day.plans}
    runs = Runs.read(instance, last_runs.values(), own_run=None, own_fails=False)
    return compat.Colours(
        materialized={partition for partition, day in days.items() if day.materializations},
        failed={partition for partition, run_id in last_runs.items() if run_id in runs.failed},
    )
