"""Remembering what a Dagster instance has been told of, in its own key-value store."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import dagster as dg

from stock_assets.orchestrator import compat
from stock_assets.orchestrator.statuses import Partition

# SQLite limits the number of values in one statement.
KEYS_AT_ONCE = 500


@dataclass(frozen=True)
class Marks:
    """Each mark of one subject, such as an asset's materializations, says what was last shown for a partition."""

    instance: dg.DagsterInstance
    subject: str

    def read(self, partitions: Iterable[Partition]) -> dict[Partition, str]:
        by_key = {self._key(partition): partition for partition in partitions}
        keys = list(by_key)
        marks: dict[str, str] = {}
        for start in range(0, len(keys), KEYS_AT_ONCE):
            marks |= compat.stored_values(self.instance, set(keys[start : start + KEYS_AT_ONCE]))
        return {by_key[key]: mark for key, mark in marks.items()}

    def write(self, marks: Mapping[Partition, str]) -> None:
        # Dagster's SQLite storage drops the new keys of a call that also has a known one.
        known = self.read(marks)
        changed = [partition for partition in known if known[partition] != marks[partition]]
        new = [partition for partition in marks if partition not in known]
        for partitions in (changed, new):
            for start in range(0, len(partitions), KEYS_AT_ONCE):
                values = {
                    self._key(partition): marks[partition] for partition in partitions[start : start + KEYS_AT_ONCE]
                }
                compat.store_values(self.instance, values)

    def _key(self, partition: Partition) -> str:
        return f"stock_assets/{self.subject}/{partition or ''}"


def show_if_changed(instance: dg.DagsterInstance, key: dg.AssetKey, state: str) -> bool:
    """Tells whether an asset without partitions must be shown again, and notes that it is. A wipe counts."""
    marks = Marks(instance, key.to_user_string())
    if marks.read([None]).get(None) == state and instance.get_latest_materialization_event(key):
        return False
    marks.write({None: state})
    return True
