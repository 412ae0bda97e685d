"""One contract for every engine, under each catalog."""

import tempfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stock_assets.config.home import Home
from stock_assets.datasets.batches.columns import ARROW_TYPES
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.engines.json import editing_config
from stock_assets.storage.maintenance import compaction
from stock_assets.storage.maintenance.compaction import compact
from stock_assets.storage.maintenance.retention import GRACE, sweep
from stock_assets.storage.store import Store
from stock_assets.storage.writing.commit import commit
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import Change

NOW = datetime(2026, 8, 21)
DAYS = [date(2025, 12, 31), date(2026, 1, 5), date(2026, 1, 6)]
COLUMNS = (Column("symbol", "VARCHAR", ""), Column("trade_date", "DATE", ""), Column("value", "DOUBLE", ""))
pytestmark = pytest.mark.parametrize("engine", ["duckdb", "sqlite"])


@pytest.fixture
def new_table(tmp_path, engine, new_home_config):
    def make(columns=COLUMNS):
        home = Home(Path(tempfile.mkdtemp(dir=tmp_path)) / "it's [a] 家").create()
        with editing_config(home.config) as values:
            values |= new_home_config()
        return Table(home, engine, columns)

    return make


class Table:
    def __init__(self, home, engine, columns):
        self.store = Store(home)
        self.dataset = Dataset("sample", "", columns, ("symbol", "trade_date"), engine=engine)
        self.duck = self.store.connect()

    def write(self, rows, mode="merge", days=None):
        schema = pa.schema({column.name: ARROW_TYPES[column.type] for column in self.dataset.columns})
        with Draft(self.dataset, self.store.staging) as draft:
            draft.add(pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema))
            return commit(
                self.store, self.duck, [Change(draft, days or {row[1] for row in rows}, mode)], Provenance(NOW)
            )

    def read(self, version=2**40):
        rows = self.store.select(self.duck, self.dataset, self.store.catalog.parts("sample", version=version))
        return self.duck.execute(f"FROM ({rows}) ORDER BY symbol, trade_date").fetchall()


KEY = st.tuples(st.sampled_from("ab"), st.sampled_from(DAYS))
ROWS = st.dictionaries(KEY, st.sampled_from([None, 1.0, 0.1 + 0.2]), max_size=4)
STEP = st.tuples(
    st.sampled_from(["merge", "fill", "replace", "compact"]), ROWS, st.sets(st.sampled_from(DAYS), min_size=1)
)


@settings(max_examples=15)
@given(steps=st.lists(STEP, min_size=3, max_size=8))
@pytest.mark.slow
def test_every_version_reads_as_a_plain_dictionary_would(new_table, steps):
    table = new_table()
    model = {}
    history = {}
    for mode, rows, days in steps:
        before = dict(model)
        if mode == "compact":
            compact(table.store, table.duck, table.dataset, NOW, limit=1)
            sweep(table.store, NOW + GRACE + timedelta(1))
            continue
        if mode == "replace":
            model = {key: value for key, value in model.items() if key[1] not in days}
        for key, value in rows.items():
            if key[1] in days and (model.get(key) is None or (mode == "merge" and value is not None)):
                model[key] = value
        made = table.write([(*key, value) for key, value in rows.items()], mode, days)
        assert bool(made) == (model != before)
        history[table.store.catalog.version()] = sorted((*key, value) for key, value in model.items())
    assert {version: table.read(version) for version in history} == history


def test_every_type_and_any_text_comes_back(new_table):
    extra = tuple(Column(name.lower(), name, "") for name in ("BIGINT", "BOOLEAN", "TIME", "TIMESTAMP"))
    table = new_table(COLUMNS + extra)
    rows = [("000001", DAYS[0], 1e-7, 2**62 + 1, True, time(9, 30), NOW), ("'); DROP --\"名\\", DAYS[0], *[None] * 5)]
    table.write(rows)
    assert table.read() == sorted(rows, key=lambda row: row[0])


def test_a_column_declared_later_is_null_in_older_rows(new_table):
    table = new_table()
    table.write([("a", DAYS[1], 1.0)])
    table.dataset = replace(table.dataset, columns=(*COLUMNS, Column("added", "BIGINT", "")))
    assert table.read() == [("a", DAYS[1], 1.0, None)]
    table.write([("a", DAYS[2], 2.0, 7)])
    assert table.read() == [("a", DAYS[1], 1.0, None), ("a", DAYS[2], 2.0, 7)]


def test_compaction_cannot_undo_a_write_made_meanwhile(new_table, monkeypatch):
    table = new_table()
    put = compaction.put_segment
    table.write([("a", DAYS[1], 1.0)])
    table.write([("a", DAYS[2], 1.0)])
    monkeypatch.setattr(compaction, "put_segment", lambda *given: table.write([("a", DAYS[1], 2.0)]) and put(*given))
    assert compact(table.store, table.duck, table.dataset, NOW, limit=1) == 1
    assert table.read() == [("a", DAYS[1], 2.0), ("a", DAYS[2], 1.0)]
    assert table.read(2) == [("a", DAYS[1], 1.0), ("a", DAYS[2], 1.0)]


def test_a_reader_keeps_its_segments_through_compaction_until_the_grace_ends(new_table):
    table = new_table()
    table.write([("a", DAYS[1], 1.0)])
    table.write([("a", DAYS[2], 1.0)])
    parts = table.store.catalog.parts("sample")
    compact(table.store, table.duck, table.dataset, NOW, limit=1)
    sweep(table.store, NOW + timedelta(hours=1))
    assert len(table.duck.execute(table.store.select(table.duck, table.dataset, parts)).fetchall()) == 2
    sweep(table.store, NOW + GRACE + timedelta(1))
    assert table.store.catalog.value("SELECT count(*) FROM segments") == 1
    with pytest.raises(Exception, match=r"cannot be reached|lacks rows"):
        table.duck.execute(table.store.select(table.duck, table.dataset, parts))
