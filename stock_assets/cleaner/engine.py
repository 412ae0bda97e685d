"""The rule engine: splits raw rows into kept and rejected, and tallies each day."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.conditions import evaluate, rows_where
from stock_assets.cleaner.context import Context
from stock_assets.cleaner.disputes import with_agreed_rows
from stock_assets.cleaner.facts import Facts
from stock_assets.cleaner.keys import key_numbers
from stock_assets.cleaner.mapping import map_piece
from stock_assets.cleaner.quarantine import quarantined
from stock_assets.cleaner.reference_price import has_reference_price, on_ticks, with_pre_close
from stock_assets.datasets.batches.columns import count_days, day_numbers, where
from stock_assets.datasets.batches.experience import Experience
from stock_assets.datasets.batches.layouts import Layout, LayoutFor, Piece
from stock_assets.datasets.common import KEY_UNIQUE, NOT_REPEATED
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.datasets.outcome import DayTally, Tallies

EXAMPLES = 5


@dataclass
class Cleaner:
    """A cleaner cleans one batch, in as many chunks as memory needs. Rows that share a key must be in one chunk."""

    dataset: Dataset
    rules: Sequence[Rule]
    layout_named: Callable[[str], Layout | LayoutFor]
    context: Context
    correlation_id: str | None = None
    # If this is set, it replaces each piece's source, to label synthetic rows.
    source_label: str | None = None
    # A repeat is only counted, unless someone asks to see it. The row that it repeats says all that it does.
    quarantines_repeats: bool = False
    tallies: Tallies = field(default_factory=dict)
    # These count, by source, the rows that it sent and those of them that count against their day.
    sent: Counter[str] = field(default_factory=Counter)
    faulty: Counter[str] = field(default_factory=Counter)

    def clean(self, pieces: Sequence[Piece]) -> tuple[pa.Table, pa.Table | None]:
        """Returns the kept rows in key order, and the rows for quarantine."""
        sources = [self.source_label or piece.source for piece in pieces]
        mapped = [
            map_piece(self.dataset, piece, self.layout_named(piece.layout), source)
            for piece, source in zip(pieces, sources, strict=True)
        ]
        table = pa.concat_tables(mapped).combine_chunks()
        keys = key_numbers(table, self.dataset.key)
        origins = np.arange(table.num_rows)
        if np.any(keys[1:] <= keys[:-1]):
            origins = _order(self.dataset, table, keys)
            table = table.take(origins)
            keys = keys[origins]
        if has_reference_price(self.dataset):
            table = on_ticks(self.dataset, table)
            table = with_pre_close(self.dataset, table, keys)
        table = self._completed(table, keys)

        facts = self._facts(table, keys)
        rejected = np.zeros(len(keys), bool)
        faulty = np.zeros(len(keys), bool)
        fired: dict[str, np.ndarray] = {}
        for rule in self.rules:
            rows = rows_where(rule.when, facts) & ~facts.set_aside
            if rows.any():
                fired[rule.name] = rows
                if rule.action == "reject":
                    (faulty if rule.counts_against_day else facts.set_aside)[rows & ~rejected] = True
                    rejected |= rows
        reasons = {rule.name: fired[rule.name] for rule in self.rules if rule.action == "reject" and rule.name in fired}
        warnings = {name: rows & ~rejected for name, rows in fired.items() if name not in reasons}
        self._tally(table, rejected, faulty, reasons | warnings)

        self._tally_sources(pieces, origins[faulty])
        accepted = where(table.select(self.dataset.names), ~rejected)
        if self.dataset.keeps_agreed and KEY_UNIQUE.name in reasons:
            accepted = with_agreed_rows(facts, rejected, reasons)
        if NOT_REPEATED.name in reasons and not self.quarantines_repeats:
            # The first of the repeated rows may itself be rejected, and is then in quarantine for them all.
            rejected = rejected & ~reasons.pop(NOT_REPEATED.name)
        if not rejected.any():
            return accepted, None
        why = {name: rows[rejected] for name, rows in reasons.items()}
        return accepted, quarantined(self.dataset, pieces, sources, origins[rejected], why, self.correlation_id)

    def _facts(self, table: pa.Table, keys: np.ndarray) -> Facts:
        return Facts(self.dataset, table, keys, self.context)

    def _completed(self, table: pa.Table, keys: np.ndarray) -> pa.Table:
        """Works out the declared `derive` and `null_when` expressions, in the columns' order."""
        for column in self.dataset.columns:
            if column.derive:
                values = evaluate(column.derive, self._facts(table, keys))
                values = pa.repeat(values, len(keys)) if isinstance(values, pa.Scalar) else values
            elif column.null_when:
                values = pc.if_else(rows_where(column.null_when, self._facts(table, keys)), None, table[column.name])
            else:
                continue
            table = table.set_column(table.column_names.index(column.name), column.name, values)
        return table

    def _tally_sources(self, pieces: Sequence[Piece], faulty: np.ndarray) -> None:
        sizes = [piece.table.num_rows for piece in pieces]
        faults = np.bincount(np.searchsorted(np.cumsum(sizes), faulty, "right"), minlength=len(pieces))
        for piece, rows, bad in zip(pieces, sizes, faults.tolist(), strict=True):
            self.sent[piece.vendor] += rows
            self.faulty[piece.vendor] += bad

    def experience(self, kind: str, noted_at: str) -> list[Experience]:
        name = self.dataset.name
        return [
            Experience(source, name, kind, noted_at, rows, self.faulty[source]) for source, rows in self.sent.items()
        ]

    def _tally(self, table: pa.Table, rejected: np.ndarray, faulty: np.ndarray, fired: dict[str, np.ndarray]) -> None:
        days = day_numbers(table["_day"])
        rejections = count_days(days[rejected])
        faults = count_days(days[faulty])
        for day, rows in count_days(days).items():
            tally = self.tallies.setdefault(day, DayTally())
            tally.rows += rows
            tally.kept += rows - rejections.get(day, 0)
            tally.faulty += faults.get(day, 0)
        for name, marked in fired.items():
            for day, rows in count_days(days[marked]).items():
                self.tallies[day].fired[name] = self.tallies[day].fired.get(name, 0) + rows
            if "symbol" in self.dataset.names:
                self._note_examples(name, table.select(["_day", "symbol"]).filter(marked))

    def _note_examples(self, rule: str, rows: pa.Table) -> None:
        rows = rows.cast(pa.schema({"_day": pa.date32(), "symbol": pa.string()})).drop_null()
        by_day = rows.group_by("_day", use_threads=False).aggregate([("symbol", "distinct")])
        firsts = pc.list_slice(by_day["symbol_distinct"], 0, EXAMPLES)
        for day, symbols in zip(by_day["_day"].to_pylist(), firsts.to_pylist(), strict=True):
            tally = self.tallies.get(day)
            if tally:
                tally.examples[rule] = sorted({*tally.examples.get(rule, ()), *symbols})[:EXAMPLES]


def rows_warned(dataset: Dataset, rule: Rule, table: pa.Table) -> np.ndarray:
    """Marks the rows of an analysis on which one of its rules fires."""
    return rows_where(rule.when, Facts(dataset, table, np.arange(table.num_rows), Context()))


def count_warnings(dataset: Dataset, table: pa.Table) -> dict[date, dict[str, int]]:
    """Counts, by day, the rows of an analysis on which each of its rules fires."""
    counts: dict[date, dict[str, int]] = {}
    for rule in dataset.rules:
        for day, rows in count_days(day_numbers(table["trade_date"])[rows_warned(dataset, rule, table)]).items():
            counts.setdefault(day, {})[rule.name] = rows
    return counts


def _order(dataset: Dataset, table: pa.Table, keys: np.ndarray) -> np.ndarray:
    """Orders the rows by key. Within a key the fullest and finest comes first, because it is kept when rows repeat."""
    gaps = np.zeros(len(keys), np.int64)
    for name in (*dataset.names, "_change_pct"):
        if 0 < table[name].null_count < len(keys):
            gaps += table[name].is_null().to_numpy()
    is_coarse = np.zeros(len(keys), bool)
    if "amount" in dataset.names and pa.types.is_floating(table["amount"].type):
        amounts = table["amount"].to_numpy()
        is_coarse = amounts == amounts.astype(np.float32)
    return np.lexsort((2 * gaps + is_coarse, keys))
