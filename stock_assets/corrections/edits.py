"""The user's own decisions: correcting, releasing and removing rows, and publishing held days."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import pyarrow as pa

from stock_assets.cleaner.engine import Cleaner
from stock_assets.cleaner.quarantine import originals
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.columns import on_days
from stock_assets.datasets.batches.layouts import Field, Piece
from stock_assets.datasets.common import BY_USER, READABLE
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.symbols import required_symbol
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.deliveries import raw_rows
from stock_assets.pipeline.overrides import identity_of, typed
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.sqltext import identifier
from stock_assets.storage.writing.merge import Change
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

Row = dict[str, Any]
CORRECTIONS = dataset_named("corrections")
QUARANTINE = dataset_named("quarantine")


@dataclass(frozen=True)
class Target:
    dataset: Dataset
    row: Row
    # This is its row in `quarantine`, if that is where it is.
    rejected: Row | None = None

    @property
    def day(self) -> date:
        day: date = self.row[str(self.dataset.day_column)]
        return day

    @property
    def key(self) -> str:
        return json.dumps({name: self.row[name] for name in identity_of(self.dataset)}, default=str)


def _mendable(name: str) -> Dataset:
    dataset = dataset_named(name)
    if dataset.layer != "clean":
        raise StockAssetsError(Message("{name} is worked out from other tables. Correct those.", name=name))
    if not dataset.is_correctable:
        raise StockAssetsError(Message("Rows of {name} cannot be corrected by hand. Import a mended file.", name=name))
    return dataset


def stored_row(reader: Reader, name: str, symbol: str, day: date, values: Mapping[str, str]) -> Target:
    """Where a security has several rows on the day, the values of key columns choose one."""
    dataset = _mendable(name)
    query = f"FROM {name} WHERE symbol = $symbol AND {identifier(str(dataset.day_column))} = $day"
    rows = reader.over(day, day)(query, {"symbol": (symbol := required_symbol(symbol)), "day": day}).to_pylist()
    rows = [row for row in rows if all(str(row[key]) == values[key] for key in dataset.key if key in values)]
    if not rows:
        raise StockAssetsError(
            Message(
                "{name} has no such row of {symbol} on {day}. If it was rejected, give its id in `quarantine`.",
                name=name,
                symbol=symbol,
                day=day,
            )
        )
    if len(rows) > 1:
        rest = joined(
            " and ", (f"{key}={rows[0][key]}" for key in dataset.key if key not in ("symbol", dataset.day_column))
        )
        raise StockAssetsError(
            Message(
                "{name} has {count:,} rows of {symbol} on {day}. Choose one, as with {rest}.",
                name=name,
                count=len(rows),
                symbol=symbol,
                day=day,
                rest=rest,
            )
        )
    return Target(dataset, rows[0])


def quarantined_row(cleaning: CleaningStage, identity: str) -> Target:
    """Finds a rejected row, and maps it to its dataset's columns."""
    query = f"SELECT * EXCLUDE (id) FROM ({sql_text('cleaning/quarantine_ids')}) WHERE id = $id"
    matching = cleaning.reader.query(query, {"id": identity.strip().lower()}).to_pylist()
    if not matching:
        raise StockAssetsError(
            Message(
                "No quarantined row has the id {identity!r}. `stock-assets quarantine` lists them.", identity=identity
            )
        )
    rejected = matching[0]
    dataset = _mendable(matching[0]["dataset"])
    if {"valid_symbol", "trading_day"} & set(rejected["reasons"].split(",")) or not rejected["trade_date"]:
        raise StockAssetsError(
            Message("The row {identity} has no valid symbol or day. Import a mended file.", identity=identity)
        )
    cleaner = replace(cleaning.cleaner(dataset), rules=[])
    store = cleaning.reader.store
    for _, piece in raw_rows(store, dataset, rejected["symbol"], rejected["trade_date"], store.catalog.version()):
        texts = originals(piece.table)
        if rejected["original"] in texts:
            rows, _ = cleaner.clean([Piece(piece.layout, piece.table.slice(texts.index(rejected["original"]), 1))])
            return Target(dataset, rows.to_pylist()[0], rejected)
    raise StockAssetsError(
        Message("The raw row behind {identity} is no longer kept. Import a mended file.", identity=identity)
    )


def _checked(cleaner: Cleaner, target: Target, values: Mapping[str, str]) -> pa.Table:
    dataset = target.dataset
    settable = [column.name for column in dataset.compared if not column.derive]
    unknown = [name for name in values if name not in settable]
    if unknown:
        raise StockAssetsError(
            Message(
                "{dataset} has no column {unknown!r} to set. It has: {settable}.",
                dataset=dataset.name,
                unknown=unknown[0],
                settable=", ".join(settable),
            )
        )
    cells = {name: None if target.row[name] is None else str(target.row[name]) for name in settable} | dict(values)
    raw = {"_symbol": [target.row["symbol"]], "_day": [target.day]}
    table = pa.table(raw | {name: pa.array([cell], pa.string()) for name, cell in cells.items()})
    cleaner = replace(cleaner, layout_named=lambda _: {name: Field(name) for name in settable})
    rows, rejected = cleaner.clean([Piece(BY_USER, table)])
    if rejected is not None:
        broken = [rule for rule in cleaner.rules if rule.name in rejected["reasons"][0].as_py().split(",")]
        raise StockAssetsError(
            Message("The row would break ")
            + joined(
                "; ",
                (Message("{rule} ({description})", rule=r.name, description=Message(r.description)) for r in broken),
            )
            + "."
        )
    moved = [name for name in dataset.key if rows[name][0].as_py() != target.row[name]]
    if moved:
        raise StockAssetsError(
            Message("{moved} is a part of the key. Remove the row, and import the right one.", moved=moved[0])
        )
    return rows


def _change(
    writer: Writer, dataset: Dataset, day: date, rows: pa.Table | None, without: pa.Table | None = None
) -> Change:
    draft = writer.draft(dataset)
    if rows is not None:
        draft.add(rows)
    return Change(draft, [day], "merge", BY_USER, without=without)


def _noted(reader: Reader, writer: Writer, dataset: Dataset, day: date, reason: str, **fields: str | None) -> Change:
    if not reason.strip():
        raise StockAssetsError(Message("Give a reason. It is kept in the table `corrections`."))
    row = {"dataset": dataset.name, "day": str(day), "reason": reason.strip(), "made_at": writer.by.timestamp, **fields}
    note = typed(reader, CORRECTIONS, CORRECTIONS.names, [json.dumps(row)])
    return _change(writer, CORRECTIONS, day, note, note.select(CORRECTIONS.key))


def decide(cleaning: CleaningStage, target: Target, action: str, reason: str, values: Mapping[str, str]) -> Batch:
    """`correct` must satisfy the rules, `release` overrules them, and `remove` leaves no row."""
    dataset = target.dataset
    day = target.day
    rejected = target.rejected
    cleaning.progress.working_as("cleaner")
    verdict = cleaning.reader.store.catalog.verdicts(dataset.name, day, day).get(day) if dataset.is_by_day else None
    if verdict and verdict.state == "held":
        raise StockAssetsError(
            Message(
                "{dataset} is held on {day}. Mend the day, or `stock-assets publish` it, first.",
                dataset=dataset.name,
                day=day,
            )
        )
    if action == "release" and rejected and READABLE.name in rejected["reasons"].split(","):
        raise StockAssetsError(
            Message("The row has a value that cannot be read. Give the right one with `stock-assets correct`.")
        )
    cleaner = cleaning.lenient_cleaner(dataset) if action == "release" else cleaning.cleaner(dataset)
    rows = None if action == "remove" else _checked(cleaner, target, values)
    fields = json.dumps(rows.to_pylist()[0], default=str, ensure_ascii=False) if rows else None
    earlier = _corrections_of(cleaning.reader, dataset, target.row["symbol"], day).to_pylist()
    original = (
        rejected["original"] if rejected else next((e["original"] for e in earlier if e["row_key"] == target.key), None)
    )
    note = {
        "symbol": target.row["symbol"],
        "row_key": target.key,
        "action": action,
        "fields": fields,
        "original": original,
    }
    noted = _noted(cleaning.reader, cleaning.writer, dataset, day, reason, **note)
    changes = [
        _change(
            cleaning.writer, dataset, day, rows, typed(cleaning.reader, dataset, identity_of(dataset), [target.key])
        ),
        noted,
    ]
    if rejected:
        settled = pa.Table.from_pylist([rejected]).select(["dataset", "trade_date", "symbol", "original"])
        changes.append(_change(cleaning.writer, QUARANTINE, rejected["trade_date"], None, settled))
    is_first = dataset.is_by_day and rows is not None and not (verdict and verdict.state == "published")
    if is_first:
        verdicts = [Verdict(dataset.name, day, "published")]
    elif verdict:
        verdicts = [verdict]
    else:
        verdicts = []
    return cleaning.writer.commit(Batch(dataset, changes, verdicts))


def _corrections_of(reader: Reader, dataset: Dataset, symbol: str, day: date) -> pa.Table:
    query = "FROM corrections WHERE dataset = $name AND symbol = $symbol AND day = $day"
    return reader.over(day, day)(query, {"name": dataset.name, "symbol": symbol, "day": day})


def undo(cleaning: CleaningStage, name: str, symbol: str, day: date) -> Batch:
    """Takes back the user's corrections of a day, so that the source's newest rows take their place again."""
    dataset = _mendable(name)
    symbol = required_symbol(symbol)
    made = _corrections_of(cleaning.reader, dataset, symbol, day)
    if not made.num_rows:
        raise StockAssetsError(
            Message(
                "You have not corrected {name} for {symbol} on {day}. See the table `corrections`.",
                name=name,
                symbol=symbol,
                day=day,
            )
        )
    version = cleaning.reader.store.catalog.version()
    keys = typed(cleaning.reader, dataset, identity_of(dataset), made["row_key"].to_pylist())
    _, piece = next(raw_rows(cleaning.reader.store, dataset, symbol, day, version), (0, None))
    if piece is None:
        raise StockAssetsError(
            Message("The source's own row is no longer kept. Use `stock-assets rollback`, or correct it again.")
        )
    rows, rejected = cleaning.cleaner(dataset).clean([piece])
    changes = [
        _change(cleaning.writer, dataset, day, on_days(rows, str(dataset.day_column), [day]), keys),
        _change(cleaning.writer, CORRECTIONS, day, None, made.select(CORRECTIONS.key)),
        _change(cleaning.writer, QUARANTINE, day, rejected and on_days(rejected, "trade_date", [day])),
    ]
    return cleaning.writer.commit(Batch(dataset, changes, []))


def publish(cleaning: CleaningStage, name: str, day: date, reason: str) -> Batch:
    """Publishes a held day. Its rejected rows stay in quarantine."""
    dataset = dataset_named(name)
    catalog = cleaning.reader.store.catalog
    verdict = catalog.verdicts(name, day, day).get(day)
    if dataset.layer != "clean" or not verdict or verdict.state != "held":
        raise StockAssetsError(
            Message("{name} is not held on {day}. `stock-assets status` lists the held days.", name=name, day=day)
        )
    noted = _noted(cleaning.reader, cleaning.writer, dataset, day, reason, action="publish")
    batch = cleaning.clean_stored(dataset, [day], catalog.version(), reason.strip())
    batch.changes.append(noted)
    if not any(verdict.is_usable for verdict in batch.verdicts):
        for change in batch.changes:
            change.draft.discard()
        raise StockAssetsError(
            Message(
                "No row of {name} on {day} passes the rules. Change those, and `stock-assets replay` it.",
                name=name,
                day=day,
            )
        )
    return cleaning.writer.commit(batch)
