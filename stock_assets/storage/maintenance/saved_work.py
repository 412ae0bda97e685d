"""Copying results and pins between a home and its backup. Neither side ever loses one by it."""

import shutil
from collections.abc import Callable
from pathlib import Path

from stock_assets.storage.catalog.database import Connection, insert
from stock_assets.storage.files import replacing
from stock_assets.storage.results import paper_days
from stock_assets.storage.results.result_files import damage_of, folder_of
from stock_assets.storage.results.results import all_results
from stock_assets.storage.store import Store

Row = dict[str, object]


def copy_file(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as temporary:
            shutil.copy(source, temporary)


def copy_result_files(listed_in: Store, source: Store, target: Store) -> list[str]:
    """Copies the results that the target lacks or has damaged. Returns those that neither side has whole."""

    def is_whole(store: Store, identity: str, tables: list[str]) -> bool:
        return not any(damage_of(store, identity, table) for table in tables)

    damaged = []
    for saved in all_results(listed_in):
        if is_whole(target, saved.id, saved.tables):
            continue
        if not is_whole(source, saved.id, saved.tables):
            damaged.append(saved.id)
        # A result is copied whole, so that its tables go with their own checksums.
        for path in folder_of(source, saved.id).glob("[!.]*"):
            copy_file(path, folder_of(target, saved.id) / path.name)
    return damaged


def _rows(connection: Connection, table: str, key: str) -> dict[str, Row]:
    cursor = connection.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in cursor.description]
    rows = (dict(zip(names, values, strict=True)) for values in cursor.fetchall())
    return {str(row[key]): row for row in rows}


def add_results(source: Connection, target: Connection, readable_as: Callable[[int], int]) -> int:
    """Adds the results that the target lacks, and returns how many those are.

    `readable_as` makes one of the source's versions readable in the target, and gives its number there.
    """
    present = _rows(target, "results", "id")
    lacking = [row for identity, row in _rows(source, "results", "id").items() if identity not in present]
    for row in sorted(lacking, key=lambda row: int(str(row["version"]))):
        insert(target, "results", row | {"version": readable_as(int(str(row["version"])))})
    return len(lacking)


def take_names(source: Connection, target: Connection) -> None:
    """Gives the target's results the names that they have in the source."""
    wanted = paper_days.paper_records(source)
    paper_days.give_names(target, wanted)
    names = source.execute("SELECT name, id FROM results").fetchall()
    target.executemany("UPDATE results SET name = ? WHERE id = ?", names)


def add_pins(source: Connection, target: Connection, readable_as: Callable[[int], int], source_wins: bool) -> int:
    """Adds the pins that the target lacks, and returns how many those are.

    If one name stands for two versions, the loser gets its version's number added, as in `june.v12`.
    """
    added = 0
    for name, pin in _rows(source, "pins", "name").items():
        pin["version"] = readable_as(int(str(pin["version"])))
        pins = _rows(target, "pins", "name")
        rival = pins.get(name)
        if rival and rival["version"] == pin["version"]:
            continue
        if rival and source_wins:
            target.execute("UPDATE pins SET version = ? WHERE name = ?", [pin["version"], name])
            pin = rival
        if rival:
            pin["name"] = f"{name}.v{pin['version']}"
        if pin["name"] not in pins:
            insert(target, "pins", pin)
            added += 1
    return added
