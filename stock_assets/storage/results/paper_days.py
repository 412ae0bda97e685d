"""Which saved days make up which paper account. Each day names the one that it follows."""

import json
from dataclasses import dataclass
from itertools import count

from stock_assets.storage.catalog.database import Connection
from stock_assets.storage.results.result_files import PAPER_DAY

# A strategy's name has no hyphen, so a closed account is never taken for an open one.
CLOSED = "-closed-"


@dataclass
class PaperRecord:
    name: str
    last_day: str
    # These are the results' ids, from the first day on.
    days: list[str]


def paper_records(connection: Connection) -> dict[str, PaperRecord]:
    """Returns every account, open or closed, under the id of its first day."""
    rows = connection.execute("SELECT id, name, summary FROM results WHERE kind = ?", [PAPER_DAY]).fetchall()
    days = [(json.loads(summary), identity, name) for identity, name, summary in rows]
    records: dict[str, PaperRecord] = {}
    first_days: dict[str, str] = {}
    for summary, identity, name in sorted(days, key=lambda day: day[0]["day"]):
        first = first_days[identity] = first_days.get(summary.get("follows"), identity)
        record = records.setdefault(first, PaperRecord(name, "", []))
        record.last_day = summary["day"]
        record.days.append(identity)
    return records


def rename(connection: Connection, record: PaperRecord, name: str) -> None:
    connection.executemany("UPDATE results SET name = ? WHERE id = ?", [(name, identity) for identity in record.days])


def close(connection: Connection, records: list[PaperRecord]) -> str:
    """Gives the records of one name the name of a closed account, and returns that."""
    strategy = records[0].name.partition(CLOSED)[0]
    last_day = max(record.last_day for record in records)
    taken = {record.name for record in paper_records(connection).values()}
    names = (f"{strategy}{CLOSED}{last_day}" + (f"-{number}" if number > 1 else "") for number in count(1))
    name = next(name for name in names if name not in taken)
    for record in records:
        rename(connection, record, name)
    return name


def give_names(connection: Connection, wanted: dict[str, PaperRecord]) -> None:
    """Gives accounts the names that they have in `wanted`. Any other account that has such a name is closed."""
    records = paper_records(connection)
    names = {record.name for record in wanted.values()}
    for first, record in records.items():
        if first not in wanted and record.name in names:
            close(connection, [record])
    for first in wanted.keys() & records.keys():
        rename(connection, records[first], wanted[first].name)
