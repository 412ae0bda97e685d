"""Where a row came from."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from stock_assets.cleaner.quarantine import originals
from stock_assets.datasets import dataset_named, primary, stored_behind
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.deliveries import raw_rows
from stock_assets.storage.sqltext import identifier
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

Row = dict[str, Any]
MOST_VERSIONS = 50
MOST_ROWS = 20
_MADE = "SELECT created_at || coalesce(', batch ' || correlation_id, '') FROM versions WHERE version = ?"


class Line(NamedTuple):
    dataset: str
    aspect: str
    name: str
    value: object
    version: int | None = None
    detail: str = ""


class Explanation:
    def __init__(self, cleaning: CleaningStage, symbol: str | None, day: date, columns: tuple[str, ...] = ()) -> None:
        self.cleaning = cleaning
        self.symbol = symbol
        self.day = day
        self.columns = columns
        self.reader = cleaning.reader
        self.store = cleaning.reader.store
        self.catalog = cleaning.reader.store.catalog

    def lines(self, name: str, version: int) -> list[Line]:
        dataset = dataset_named(name)
        if ("symbol" in dataset.key) != bool(self.symbol):
            raise StockAssetsError(
                Message(
                    "{name} has {symbols}.",
                    name=name,
                    symbols=Message("no symbols") if self.symbol else Message("a row for each symbol"),
                )
            )
        if not dataset.day_column or dataset.day_column not in dataset.names or dataset.layer == "ledger":
            raise StockAssetsError(
                Message("{name} is not filed by day. See `stock-assets diff --dataset {name}`.", name=name)
            )
        lines = list(self._of(dataset, version))
        if not lines:
            rejected = joined(
                "", (Message(" It was rejected: {why}.", why=why) for why in self._rejections(dataset, version))
            )
            whose = Message(" of {symbol}", symbol=self.symbol) if self.symbol else ""
            raise StockAssetsError(
                Message(
                    "{name} has no row{whose} on {day}.{rejected}",
                    name=name,
                    whose=whose,
                    day=self.day,
                    rejected=rejected,
                )
            )
        return lines

    def _condition(self, dataset: Dataset) -> tuple[str, Row]:
        condition = f"{identifier(str(dataset.day_column))} = $day" + (" AND symbol = $symbol" if self.symbol else "")
        order = ", ".join(map(identifier, dataset.key))
        values = {"day": self.day} | ({"symbol": self.symbol} if self.symbol else {})
        return f"WHERE {condition} ORDER BY {order} LIMIT {MOST_ROWS}", values

    def _rows(self, dataset: Dataset, version: int) -> list[Row]:
        condition, values = self._condition(dataset)
        if dataset.query:
            return list(self.reader.over(version=version)(f"FROM {dataset.name} {condition}", values).to_pylist())
        rows = self.store.select(
            self.reader.duck, dataset, self.catalog.parts(dataset.name, self.day, self.day, version)
        )
        return list(self.reader.duck.sql(f"FROM ({rows}) {condition}", params=values).to_arrow_table().to_pylist())

    def _history(self, dataset: Dataset, version: int) -> list[tuple[int, list[Row]]]:
        """Returns each state of the rows, newest first, with the version that brought it."""
        states: list[tuple[int, list[Row]]] = []
        for earlier_version in self.catalog.versions_of(dataset.name, self.day, self.day, version)[-MOST_VERSIONS:]:
            rows = self._rows(dataset, earlier_version)
            if rows != (states[-1][1] if states else []):
                states.append((earlier_version, rows))
        return states[::-1]

    def _of(self, dataset: Dataset, version: int, is_asked: bool = True) -> Iterator[Line]:
        states = [(version, self._rows(dataset, version))] if dataset.query else self._history(dataset, version)
        if not states or not states[0][1]:
            return
        made, rows = states[0]
        name = dataset.name
        if is_asked:
            unknown = [column for column in self.columns if column not in rows[0]]
            if unknown:
                raise StockAssetsError(
                    Message(
                        "{name} has no column {unknown!r}. It has: {rows}.",
                        name=name,
                        unknown=unknown[0],
                        rows=", ".join(rows[0]),
                    )
                )
        shown = (is_asked and self.columns) or [c for c in rows[0] if c not in ("symbol", dataset.day_column, "source")]
        for row in rows:
            yield from (Line(name, "value", c, row[c], made, self._meaning(dataset, c)) for c in shown)
        for earlier, theirs in states[1:]:
            for was, now in zip(theirs, rows, strict=False):
                when = self.catalog.value(_MADE, earlier)
                yield from (Line(name, "earlier", c, was.get(c), earlier, when) for c in shown if was.get(c) != now[c])
        if dataset.layer == "clean":
            yield from self._origin(dataset, rows[0], made, version)
            return
        read = self.catalog.value("SELECT read_version FROM versions WHERE version = ?", made) or made
        read = version if dataset.query else read
        yield Line(name, "method", name, None, made, Message(dataset.description))
        for table in stored_behind(dataset.upstream):
            changed = self.catalog.stamp([table.name], read).version
            if changed:
                yield Line(name, "input", table.name, None, changed, self.catalog.value(_MADE, changed))
        if self.symbol and primary() in stored_behind(dataset.inputs):
            yield from self._of(primary(), read, is_asked=False)

    def _meaning(self, dataset: Dataset, name: str) -> str:
        column = next((column for column in dataset.columns if column.name == name), None)
        if column is None:
            from stock_assets.analyzer.formula.alpha158 import ALPHA158

            formula = (ALPHA158 | self.cleaning.settings.factors).get(name, "")
            column = Column(name, "DOUBLE", "No longer in config.json", formula=formula)
        formula = column.formula or column.derive
        if formula:
            return f"= {formula}"
        return (
            Message("{description} ({unit})", description=Message(column.description), unit=column.unit)
            if column.unit
            else Message(column.description)
        )

    def _origin(self, dataset: Dataset, row: Row, made: int, version: int) -> Iterator[Line]:
        name = dataset.name
        yield Line(name, "source", "source", row.get("source"), made, self.catalog.value(_MADE, made))
        query = "FROM corrections WHERE dataset = $name AND day = $day AND coalesce(symbol = $symbol, true)"
        decided = self.reader.over(version=version)(query, {"name": name, "day": self.day, "symbol": self.symbol})
        yield from (
            Line(name, "yours", decision["action"], None, None, decision["reason"]) for decision in decided.to_pylist()
        )
        if not self.symbol or not (raw_rows := self._raw(dataset, self.symbol, made)):
            yield Line(name, "raw", "", None, None, Message("No raw row of it is kept"))
            return
        delivery, piece = raw_rows
        yield from (Line(name, "raw", piece.layout, None, delivery, text) for text in originals(piece.table))
        cleaner = self.cleaning.cleaner(dataset)
        cleaner.clean([piece])
        fired = {rule for tally in cleaner.tallies.values() for rule in tally.fired}
        for rule in cleaner.rules:
            yield Line(
                name,
                "rule",
                rule.name,
                f"{rule.action}s" if rule.name in fired else "passed",
                None,
                Message(rule.description),
            )

    def _raw(self, dataset: Dataset, symbol: str, version: int) -> tuple[int, Piece] | None:
        cleaner = replace(self.cleaning.cleaner(dataset), rules=[])
        for delivery, piece in raw_rows(self.store, dataset, symbol, self.day, version):
            shown = piece.table.slice(0, MOST_ROWS)
            if not dataset.is_by_day:
                # Records are filed raw under the day of their delivery.
                singly = (Piece(piece.layout, piece.table.slice(n, 1)) for n in range(piece.table.num_rows))
                shown = piece.table.filter(
                    [cleaner.clean([p])[0][dataset.day_column][0].as_py() == self.day for p in singly]
                )
            if shown.num_rows:
                return delivery, Piece(piece.layout, shown)
        return None

    def _rejections(self, dataset: Dataset, version: int) -> list[str]:
        query = "SELECT DISTINCT reasons FROM quarantine WHERE dataset = $name AND symbol = $symbol"
        values = {"name": dataset.name if dataset.layer == "clean" else primary().name, "symbol": self.symbol}
        return list(self.reader.over(self.day, self.day, version)(query, values)["reasons"].to_pylist())
