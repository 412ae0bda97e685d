"""Holding Dagster's cache of each asset's colours against the asset's events.

Dagster only ever adds to that cache. So a deleted run leaves its colours there, and SQLite gives the ids of its events
to later ones, which the cache then takes to have been counted.
"""

from hashlib import sha256

import dagster as dg

from stock_assets.orchestrator import compat
from stock_assets.orchestrator.marks import Marks
from stock_assets.orchestrator.shown_days import Runs, shown_days


def drop_wrong_caches(instance: dg.DagsterInstance, partitions: dg.PartitionsDefinition) -> None:
    """Dagster makes a dropped cache again from the events, when a page next needs it."""
    caches = compat.colour_caches(instance, partitions)
    counts = compat.event_counts(instance) if caches else {}
    for key, cache in caches.items():
        last_right = Marks(instance, f"cached/{key.to_user_string()}")
        digest = sha256(repr([cache, counts.get(key)]).encode()).hexdigest()
        if last_right.read([None]).get(None) == digest:
            continue
        if compat.cached_colours(instance, key, partitions) == _colours_by_events(instance, key, partitions):
            last_right.write({None: digest})
        else:
            compat.drop_colour_cache(instance, key)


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
