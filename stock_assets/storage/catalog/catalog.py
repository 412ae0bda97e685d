"""The catalog: which segments make up each dataset at each version, and each day's verdict."""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from numbers import Integral
from typing import Any

from stock_assets.datasets.outcome import Detail
from stock_assets.storage.catalog.database import Connection, Database, DatabaseError
from stock_assets.storage.catalog.records import Computed, Part, Provenance, Stamp, State, Verdict
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.text.templates import read_templates, templates_of, with_templates

# This number covers the whole home: the catalog, the segments and their columns. `sql/catalog/NNN.sql` migrates a
# catalog to format NNN.
FORMAT_VERSION = 3
_FIRST_FORMAT_WITH_TEMPLATES = 3
HISTORY_TABLES = (
    *("versions", "parts", "verdicts", "cleaning_reports", "results", "messages", "pins", "prunings", "experience"),
)
TABLES = (*HISTORY_TABLES, "segments", "observed_days")
NEWEST = 2**62
# This query lists the versions that pruning leaves readable, however old they are.
KEPT = "SELECT version FROM pins UNION SELECT version FROM results"
_encode = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode

_SAVE_VERDICT = """
INSERT INTO verdicts AS old VALUES (?, ?, (SELECT coalesce(max(sequence), 0) + 1 FROM verdicts), ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (dataset, day) DO UPDATE SET
    sequence = CASE WHEN ? OR (old.state, old.reason, old.detail) != (excluded.state, excluded.reason, excluded.detail)
        THEN excluded.sequence ELSE old.sequence END,
    state = excluded.state, reason = excluded.reason, detail = excluded.detail, templates = excluded.templates,
    read_version = excluded.read_version, correlation_id = excluded.correlation_id, decided_at = excluded.decided_at
"""


def _placeholders(values: Collection[object]) -> str:
    return ", ".join("?" * len(values)) or "NULL"


def stamp_of(connection: Connection, tables: Iterable[str] | None, version: int) -> Stamp:
    """Returns the stamp of these stored tables at a version. With None, it is the whole store's."""
    names = [] if tables is None else list(tables)
    among = "true" if tables is None else f"dataset IN ({_placeholders(names)})"
    newest = f"SELECT max(version) FROM versions WHERE {among} AND version <= ?"
    query = f"SELECT version, dataset, created_at, correlation_id, rows FROM versions WHERE version = ({newest})"
    row = connection.execute(query, [*names, version]).fetchone()
    return Stamp(row[0], repr(row[1:])) if row else Stamp()


class Catalog:
    def __init__(self, database: Database, is_read_only: bool = False) -> None:
        self.database = database
        self._is_read_only = is_read_only
        self.reading = database.reading
        self.writing = database.writing
        # Queries read this in place of the column's name, since an older home that is read-only lacks the column.
        self.templates_column = "templates"
        try:
            self._migrate()
        except DatabaseError as error:
            raise StockAssetsError(
                Message("Cannot open the catalog {database}: {error}.", database=database, error=error)
            ) from error

    def _migrate(self) -> None:
        with self.reading() as connection:
            # No migration so far changes what is stored, so a home that cannot be written is read as it is.
            stored_format = self._format(connection)
            if stored_format == FORMAT_VERSION:
                return
            if stored_format and self._is_read_only:
                self.templates_column = "templates" if stored_format >= _FIRST_FORMAT_WITH_TEMPLATES else "NULL"
                return
        self.database.create()
        with self.writing() as connection:
            for number in range(self._format(connection) + 1, FORMAT_VERSION + 1):
                self.database.define(connection, sql_text(f"catalog/{number:03}"))
                self.database.set_format(connection, number)

    def _format(self, connection: Connection) -> int:
        stored_format = self.database.format(connection)
        if stored_format > FORMAT_VERSION:
            raise StockAssetsError(
                Message(
                    "The catalog {database} has format version {number}, which is newer than this release reads "
                    "({format_version}). Upgrade stock-assets. Nothing was changed.",
                    database=self.database,
                    number=stored_format,
                    format_version=FORMAT_VERSION,
                )
            )
        return stored_format

    def value(self, query: str, *parameters: object) -> Any:
        with self.reading() as connection:
            row = connection.execute(query, parameters).fetchone()
        return row[0] if row else None

    def version(self) -> int:
        with self.reading() as connection:
            return int(connection.execute("SELECT coalesce(max(version), 0) FROM versions").fetchone()[0])

    def stamp(self, tables: Iterable[str] | None = None, version: int = NEWEST) -> Stamp:
        with self.reading() as connection:
            return stamp_of(connection, tables, version)

    def stamp_of_days(self, tables: Collection[str], first: date, last: date, version: int) -> Stamp:
        """Returns a stamp that only a change to these days of the tables moves."""
        among = f"dataset IN ({_placeholders(tables)})"
        query = f"SELECT max(version) FROM parts WHERE {among} AND day BETWEEN ? AND ? AND version <= ?"
        with self.reading() as connection:
            (newest,) = connection.execute(query, [*tables, str(first), str(last), version]).fetchone()
            return stamp_of(connection, tables, newest or 0)

    def days_written(self, tables: Collection[str], version: int) -> tuple[date, date] | None:
        """Returns the first and the last day that any commit to these tables has changed."""
        among = f"dataset IN ({_placeholders(tables)})"
        query = f"SELECT min(first_day), max(last_day) FROM versions WHERE {among} AND version <= ?"
        with self.reading() as connection:
            first, last = connection.execute(query, [*tables, version]).fetchone()
        return (date.fromisoformat(first), date.fromisoformat(last)) if first else None

    def verdicts_stamp(self, dataset: str | None = None) -> str:
        """Verdicts have no versions. This changes whenever one of the dataset's does, or with None, any at all."""
        query = "SELECT count(*), max(sequence), sum(read_version), max(decided_at) FROM verdicts"
        with self.reading() as connection:
            rows = connection.execute(f"{query} WHERE dataset = ?", [dataset]) if dataset else connection.execute(query)
            return repr(tuple(rows.fetchone()))

    def extends(self, other: "Catalog") -> bool:
        return self.stamp(version=other.version()) == other.stamp()

    def oldest_version(self) -> int:
        return self.value("SELECT max(version) FROM prunings") or 0

    def checked_version(self, wanted: int | str | None) -> int:
        """Returns the number of a readable version, given its number or a pin's name. None means the newest."""
        if isinstance(wanted, str):
            text = wanted.strip()
            is_number = text.isdecimal() and len(text) < 20
            wanted = int(text) if is_number else self.value("SELECT version FROM pins WHERE name = ?", text)
            if wanted is None:
                raise StockAssetsError(
                    Message(
                        "There is no version {text!r}. See `stock-assets versions` and `stock-assets pin`.",
                        text=text[:60],
                    )
                )
        newest = self.version()
        if wanted is not None and not (isinstance(wanted, Integral) and 0 <= int(wanted) <= newest):
            raise StockAssetsError(
                Message(
                    "There is no version {wanted!r}. The newest is {newest}: see `stock-assets versions`.",
                    wanted=wanted,
                    newest=newest,
                )
            )
        if wanted:
            oldest = self.oldest_version()
            if wanted < oldest and not self.value(f"SELECT ? IN ({KEPT})", int(wanted)):
                raise StockAssetsError(
                    Message(
                        "Version {wanted} was pruned. The oldest is {oldest}: see `retention` in config.json.",
                        wanted=wanted,
                        oldest=oldest,
                    )
                )
        return newest if wanted is None else int(wanted)

    def datasets(self, version: int) -> set[str]:
        """Returns the names of the datasets that had been written to by this version."""
        with self.reading() as connection:
            rows = connection.execute("SELECT DISTINCT dataset FROM versions WHERE version <= ?", [version])
            return {name for (name,) in rows}

    def parts(self, dataset: str, first: date = date.min, last: date = date.max, version: int = NEWEST) -> list[Part]:
        with self.reading() as connection:
            return live_parts(connection, dataset, first, last, version)

    def days_changed(self, dataset: str, after: int, through: int) -> tuple[date, date] | None:
        """Returns the first and the last day that the versions after one, and through another, have changed."""
        query = "SELECT min(day), max(day) FROM parts WHERE dataset = ? AND version > ? AND version <= ?"
        with self.reading() as connection:
            first, last = connection.execute(query, [dataset, after, through]).fetchone()
        return (date.fromisoformat(first), date.fromisoformat(last)) if first else None

    def damaged_days(self, dataset: str) -> set[date]:
        has_any = self.value("SELECT 1 FROM segments WHERE damage IS NOT NULL AND dataset = ? LIMIT 1", dataset)
        return {part.day for part in self.parts(dataset) if part.damage} if has_any else set()

    def is_written(self, dataset: str, version: int = NEWEST) -> bool:
        return self.stamp([dataset], version).version > 0

    def versions_of(self, dataset: str, first: date, last: date, version: int) -> list[int]:
        """Returns the versions, up to `version`, that changed any of these days and have not been pruned."""
        query = (
            "SELECT DISTINCT version FROM parts WHERE dataset = ? AND day BETWEEN ? AND ? AND version <= ? ORDER BY 1"
        )
        with self.reading() as connection:
            return [number for (number,) in connection.execute(query, [dataset, str(first), str(last), version])]

    def versions_by_day(self, datasets: list[str], version: int) -> dict[date, int]:
        """Returns for each day the newest version, up to `version`, that changed it in any of the datasets."""
        among = _placeholders(datasets)
        query = f"SELECT day, max(version) FROM parts WHERE dataset IN ({among}) AND version <= ? GROUP BY day"
        with self.reading() as connection:
            return {date.fromisoformat(day): newest for day, newest in connection.execute(query, [*datasets, version])}

    def rows_by_day(
        self, dataset: str, first: date = date.min, last: date = date.max, version: int = NEWEST
    ) -> dict[date, int]:
        values = {"dataset": dataset, "first": str(first), "last": str(last), "version": version}
        with self.reading() as connection:
            rows = connection.execute(sql_text("views/rows_by_day"), values)
            return {date.fromisoformat(day): int(count) for day, count in rows}

    def verdicts(self, dataset: str, first: date = date.min, last: date = date.max) -> dict[date, Verdict]:
        verdicts = self._verdicts("dataset = ? AND day BETWEEN ? AND ? ORDER BY day", dataset, str(first), str(last))
        return {verdict.day: verdict for verdict in verdicts}

    def computed_days(self, dataset: str, first: date = date.min) -> dict[date, Computed]:
        """Staleness needs this of every day, and whole verdicts take five times as long to read."""
        columns = "day, state, sequence, coalesce(read_version, 0), detail"
        query = f"SELECT {columns} FROM verdicts WHERE dataset = ? AND day >= ?"
        with self.reading() as connection:
            rows = connection.execute(query, [dataset, str(first)]).fetchall()
        return {
            date.fromisoformat(day): Computed(
                state, sequence, read_version, detail.get("revision"), detail.get("settings"), detail.get("facts")
            )
            for (day, state, sequence, read_version, _), detail in zip(rows, _details(rows), strict=True)
        }

    def warnings(self, dataset: str, first: date, last: date) -> dict[date, dict[str, int]]:
        """Returns, for the days of an analysis that have any, the rows on which each of its rules fired."""
        query = (
            "SELECT day, detail FROM verdicts WHERE dataset = ? AND day BETWEEN ? AND ? AND detail LIKE ? ORDER BY day"
        )
        with self.reading() as connection:
            rows = connection.execute(query, [dataset, str(first), str(last), '%"warnings": {"%']).fetchall()
        return {
            date.fromisoformat(row[0]): detail["warnings"] for row, detail in zip(rows, _details(rows), strict=True)
        }

    def doubtful_verdicts(self, dataset: str, first: date, last: date) -> list[Verdict]:
        """Returns those that may say something against their day. Most of a long history's say nothing."""
        marks = ('%"coverage"%', '%"waived"%')
        doubtful = "(state = 'held' OR detail LIKE ? OR detail LIKE ?)"
        condition = f"dataset = ? AND day BETWEEN ? AND ? AND {doubtful} ORDER BY day"
        return self._verdicts(condition, dataset, str(first), str(last), *marks)

    def states(self, dataset: str, first: date = date.min, last: date = date.max) -> dict[date, str]:
        """Returns the verdicts' states, which is much quicker than reading their details."""
        query = "SELECT day, state FROM verdicts WHERE dataset = ? AND day BETWEEN ? AND ? ORDER BY day"
        with self.reading() as connection:
            rows = connection.execute(query, [dataset, str(first), str(last)])
            return {date.fromisoformat(day): state for day, state in rows}

    def newest_verdict(self, dataset: str, state: str | None = None) -> Verdict | None:
        verdicts = self._verdicts(
            "dataset = ? AND state = coalesce(?, state) ORDER BY day DESC LIMIT 1", dataset, state
        )
        return verdicts[0] if verdicts else None

    def datasets_decided_by(self, correlation_ids: Collection[str]) -> set[str]:
        among = _placeholders(correlation_ids)
        query = f"SELECT DISTINCT dataset FROM verdicts WHERE correlation_id IN ({among})"
        with self.reading() as connection:
            return {name for (name,) in connection.execute(query, list(correlation_ids))}

    def _verdicts(self, condition: str, *parameters: object) -> list[Verdict]:
        columns = "dataset, day, state, reason, detail, read_version, sequence, correlation_id, decided_at"
        query = f"SELECT {self.templates_column}, {columns} FROM verdicts WHERE {condition}"
        with self.reading() as connection:
            rows = connection.execute(query, parameters).fetchall()
        return [_verdict(*row) for row in rows]

    def confirm(self, dataset: str, days: Mapping[date, Computed], version: int) -> None:
        """Notes that computing these days at this version would give what is stored."""
        query = "UPDATE verdicts SET read_version = ? WHERE (dataset, day, sequence, read_version) = (?, ?, ?, ?)"
        rows = [
            (version, dataset, str(day), computed.sequence, computed.read_version) for day, computed in days.items()
        ]
        with self.writing() as connection:
            connection.executemany(query, rows)

    def note_not_renewed(self, attempts: Iterable[Verdict]) -> None:
        """Notes why days that stay stored could not be collected again. The rest of their verdicts stands."""
        with self.writing() as connection:
            for attempt in attempts:
                values = [attempt.reason, templates_of(attempt.reason), attempt.dataset, str(attempt.day)]
                connection.execute(
                    "UPDATE verdicts SET reason = ?, templates = ? WHERE dataset = ? AND day = ?", values
                )

    def forget_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        with self.writing() as connection:
            keys = [(verdict.dataset, str(verdict.day)) for verdict in verdicts]
            connection.executemany("DELETE FROM verdicts WHERE dataset = ? AND day = ?", keys)

    def observed_days(self) -> dict[date, bool]:
        with self.reading() as connection:
            rows = connection.execute("SELECT day, is_open FROM observed_days").fetchall()
        return {date.fromisoformat(day): bool(is_open) for day, is_open in rows}

    def observe_days(self, days: dict[date, bool]) -> None:
        """Records whether the market was open on each day. A day that was once seen open stays open."""
        with self.writing() as connection:
            connection.executemany(
                "INSERT INTO observed_days AS old VALUES (?, ?) "
                "ON CONFLICT (day) DO UPDATE SET is_open = old.is_open | excluded.is_open",
                [(str(day), int(is_open)) for day, is_open in days.items()],
            )


def _details(rows: list[Any]) -> list[dict[str, Any]]:
    """Reads the JSON in the rows' last column in one call."""
    return list(json.loads(f"[{','.join(row[-1] for row in rows)}]"))


def live_parts(connection: Connection, dataset: str, first: date, last: date, version: int = NEWEST) -> list[Part]:
    values = {"dataset": dataset, "first": str(first), "last": str(last), "version": version}
    rows = connection.execute(sql_text("views/live_parts"), values)
    return [Part(date.fromisoformat(row[0]), *row[1:]) for row in rows]


def save_verdicts(
    connection: Connection, verdicts: Iterable[Verdict], changed: set[tuple[str, date]], by: Provenance
) -> None:
    rows = []
    for verdict in verdicts:
        detail = verdict.detail.to_json()
        has_changed = (verdict.dataset, verdict.day) in changed
        # Only a collection's detail has messages.
        templates = templates_of([verdict.reason, detail.get("coverage")])
        outcome = (verdict.dataset, str(verdict.day), verdict.state, verdict.reason, _encode(detail))
        rows.append((*outcome, verdict.read_version, by.correlation_id, by.timestamp, templates, has_changed))
    connection.executemany(_SAVE_VERDICT, rows)


def _verdict(
    templates: str | None, dataset: str, day: str, state: State, reason: str, detail: str, *rest: Any
) -> Verdict:
    reason, detail_json = with_templates([reason, json.loads(detail)], read_templates(templates))
    return Verdict(dataset, date.fromisoformat(day), state, reason, Detail.from_json(detail_json), *rest)
