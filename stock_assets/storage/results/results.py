"""Saved results. Their files are made durable first, and a row in the catalog then publishes them."""

import json
import math
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import date
from hashlib import sha256
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stock_assets.datasets.batches.columns import decoded
from stock_assets.storage.catalog.database import insert
from stock_assets.storage.catalog.messages import AgentMessage, send
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.files import replacing
from stock_assets.storage.results import result_files
from stock_assets.storage.results.result_files import (
    CHECKSUMS,
    PAPER_DAY,
    damage_of,
    folder_of,
    record_checksums,
    table_path,
)
from stock_assets.storage.results.upgrading import upgraded_options
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, counted
from stock_assets.text.templates import Templates, read_templates, templates_of, with_templates

LONGEST_NAME = 100
_JSON = ("parameters", "settings", "summary", "cautions", "tables")


@dataclass(frozen=True)
class SavedResult:
    id: str
    kind: str
    name: str | None
    version: int
    parameters: dict[str, Any]
    settings: dict[str, Any]
    summary: dict[str, Any]
    cautions: list[str]
    tables: list[str]
    # These are the messages among its cautions and in its tables' cells, which pages translate.
    templates: Templates = field(default_factory=dict, compare=False, kw_only=True)


@dataclass(frozen=True)
class UnsavedResult(SavedResult):
    """A read-only home cannot keep a result, so this holds its tables."""

    held: dict[str, pa.Table]


def impact_headline(version: int, summary: dict[str, Any]) -> str:
    changes = counted("{count:,} change", "{count:,} changes", summary["changes"])
    return Message(
        "Version {version} made {changes} to {dataset}. {values_moved:,} values moved, and {screens_changed} of "
        "{screens_checked} screens and {backtests_changed} of {backtests_checked} backtests changed.",
        **summary | {"version": version, "changes": changes},
    )


def plain(value: Any) -> Any:
    """Returns the value in a form that JSON can hold."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, date) else value


def save(store: Store, result: SavedResult, tables: dict[str, pa.Table], by: Provenance) -> SavedResult:
    """Saves a result, and returns it with its id.

    The id depends on the summary too, so that a corrected result never replaces an earlier one.
    """
    row = {name: json.dumps(v, ensure_ascii=False) if name in _JSON else v for name, v in asdict(result).items()}
    del row["templates"]
    digest = sha256(json.dumps(row).encode())
    # These tables can differ between results whose rows are the same, so they count towards the id too.
    for name in ("weights", "given_holdings", "screens", "backtests"):
        if name in tables:
            digest.update(tables[name].to_pandas().to_csv().encode())
    if "script" in tables:
        digest.update(json.dumps(tables["script"].to_pydict()).encode())
    if "signal" in tables:
        from pandas.util import hash_pandas_object

        digest.update(hash_pandas_object(tables["signal"].to_pandas(date_as_object=False)).to_numpy().tobytes())
    identity = digest.hexdigest()[:10]
    if store.home.is_read_only:
        return UnsavedResult(**vars(replace(result, id=identity)), held=tables)
    folder_of(store, identity).mkdir(parents=True, exist_ok=True)
    # The files of a result that is saved again may differ in their bytes.
    (folder_of(store, identity) / CHECKSUMS).unlink(missing_ok=True)
    for name, table in tables.items():
        with replacing(table_path(store, identity, name)) as temporary:
            pq.write_table(table, temporary, compression="zstd", use_dictionary=["symbol"], write_statistics=False)
    record_checksums(store, identity, tables)
    result_files.keep_reserve(store)
    with store.catalog.writing() as connection:
        if not connection.execute("SELECT 1 FROM results WHERE id = ?", [identity]).fetchone():
            templates = templates_of([result.cautions, dict(result.templates)])
            insert(connection, "results", row | by.columns | {"id": identity, "templates": templates})
        text = Message("The {kind} is saved as {identity}.", kind=result.kind, identity=identity)
        send(connection, AgentMessage("TASK_COMPLETE", "analyzer", "orchestrator", text, version=result.version), by)
    return load(store, identity)


def _loaded(store: Store, condition: str, *parameters: object) -> list[SavedResult]:
    names = [column.name for column in fields(SavedResult)]
    columns = [store.catalog.templates_column if name == "templates" else name for name in names]
    with store.catalog.reading() as connection:
        query = f"SELECT {', '.join(columns)} FROM results WHERE {condition} ORDER BY created_at DESC, version DESC, id"
        rows = connection.execute(query, parameters).fetchall()
    return [_of_row(dict(zip(names, row, strict=True))) for row in rows]


def _of_row(row: dict[str, Any]) -> SavedResult:
    row |= {name: json.loads(row[name]) for name in _JSON}
    row["parameters"] = upgraded_options(row["kind"], row["parameters"])
    row["templates"] = read_templates(row["templates"])
    row["cautions"] = with_templates(row["cautions"], row["templates"])
    return SavedResult(**row)


def load(store: Store, identity: str) -> SavedResult:
    loaded = _loaded(store, "id = ?", identity)
    if not loaded:
        raise StockAssetsError(
            Message("There is no result {identity!r}. `stock-assets results` lists them.", identity=identity)
        )
    return loaded[0]


def all_results(store: Store) -> list[SavedResult]:
    """Returns every saved result, newest first."""
    return _loaded(store, "1 = 1")


def of_kinds(store: Store, *kinds: str) -> list[SavedResult]:
    """Returns the saved results of these kinds, newest first."""
    return _loaded(store, f"kind IN ({', '.join('?' * len(kinds))})", *kinds)


def rename(store: Store, saved: SavedResult, name: str) -> None:
    if saved.kind.startswith("paper"):
        raise StockAssetsError(Message("A paper account has the name of its strategy."))
    name = name.strip()
    if len(name) > LONGEST_NAME:
        raise StockAssetsError(
            Message("The name is longer than the limit of {longest_name} characters.", longest_name=LONGEST_NAME)
        )
    with store.catalog.writing() as connection:
        connection.execute("UPDATE results SET name = ? WHERE id = ?", [name or None, saved.id])


def times_of(store: Store) -> dict[str, str]:
    """Returns when each result was first saved."""
    with store.catalog.reading() as connection:
        return dict(connection.execute("SELECT id, created_at FROM results"))


def delete(store: Store, saved: list[SavedResult]) -> None:
    record = next((result for result in saved if result.kind == PAPER_DAY), None)
    if record:
        raise StockAssetsError(
            Message(
                "{id} is a day of a paper account, whose record is never changed. See `--close` and `--delete` in "
                "`stock-assets paper --help`.",
                id=record.id,
            )
        )
    result_files.delete(store, [result.id for result in saved])


def read_table(store: Store, result: SavedResult, name: str) -> pa.Table:
    if name not in result.tables:
        raise StockAssetsError(
            Message("This result has no table {name!r}. It has: {tables}.", name=name, tables=", ".join(result.tables))
        )
    if isinstance(result, UnsavedResult):
        return decoded(result.held[name])
    damage = damage_of(store, result.id, name)
    if not damage:
        with suppress(pa.ArrowInvalid), pq.ParquetFile(table_path(store, result.id, name)) as file:
            return decoded(file.read())
    deleting = f"stock-assets results --delete {result.id}"
    advice = Message(
        "Run the study again as of version {version}, or delete it with `{deleting}`",
        version=result.version,
        deleting=deleting,
    )
    if result.kind == PAPER_DAY:
        advice = Message(
            "Restore a backup, or start anew with `stock-assets paper {result} --close`", result=result.name
        )
    raise StockAssetsError(
        Message(
            "The table {name} of the result {id} is damaged: {damage}. {advice}.",
            name=name,
            id=result.id,
            damage=damage or Message("it cannot be read"),
            advice=advice,
        )
    )


def is_same(stored: pa.Table, made: pa.Table) -> bool:
    """Tells whether `made` has the stored columns, with the same values. Parquet has fewer types than Arrow."""
    names = stored.column_names
    return bool(names == made.column_names[: len(names)] and stored.equals(made.select(names).cast(stored.schema)))
