"""Whatever is done to a store in whatever order, it holds what a rebuild would, and its kept versions stay as made."""

import random
from datetime import timedelta

import pandas as pd
import pytest

from stock_assets.corrections import edits
from stock_assets.datasets import dataset_named, in_layer
from stock_assets.storage.catalog import pins
from stock_assets.storage.maintenance.compaction import compact
from stock_assets.storage.maintenance.retention import prune, sweep
from stock_assets.storage.maintenance.rollback import roll_back
from stock_assets.storage.writing import patching
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.history import DAYS, feed, history

pytestmark = pytest.mark.slow

TABLES = ["kline", "corporate_actions", *(dataset.name for dataset in in_layer("analysis"))]
FIRST = DAYS[-70]


def contents(bench, version=None):
    return {
        name: bench.sql(f"SELECT COLUMNS(lambda c: c != 'source') FROM {name} ORDER BY ALL", version) for name in TABLES
    }


class Machine:
    """`bars` and `dividends` say what the store should hold, and are kept apart from it."""

    def __init__(self, bench, seed):
        self.bench = bench
        self.random = random.Random(seed)
        self.market = history()
        self.bars = self.market["daily"].query("@FIRST <= day <= @DAYS[-6]")
        self.dividends = self.market["dividend"].query("day >= @FIRST")
        self.mine = frozenset()
        self.kept = {}
        self.pinned = set()
        feed(bench, {"daily": self.bars, "dividend": self.dividends})
        self.note()

    def note(self):
        self.kept[self.bench.version] = contents(self.bench), (self.bars, self.dividends, self.mine)

    def _moved_bar(self):
        row = self.bars.sample(random_state=self.random.randrange(10**6))
        return row.assign(close=row.low if self.random.random() < 0.5 else row.high)

    def _take(self, rows):
        self.bars = rows.combine_first(self.bars)

    def new_day(self):
        later = self.market["daily"].query("day > @self.bars.day.max()")
        if len(later):
            rows = later[later.day == later.day.min()]
            feed(self.bench, {"daily": rows})
            self._take(rows)

    def vendor_rewrites(self):
        row = self._moved_bar()
        feed(self.bench, {"daily": row})
        self._take(row.drop(index=list(self.mine), errors="ignore"))

    def late_dividend(self):
        row = self._moved_bar()[["ts_code", "day"]].assign(cash_div_tax=0.1, stk_div=0, ex_date=lambda t: t.day)
        feed(self.bench, {"dividend": row})
        self.dividends = pd.concat([self.dividends, row]).drop_duplicates(["ts_code", "day"], keep="last")

    def user_corrects(self):
        row = self._moved_bar()
        removes = self.random.random() < 0.3
        with self.bench.writing() as opened:
            target = edits.stored_row(opened.reader, "kline", row.ts_code.item(), row.day.item(), {})
            edits.decide(
                opened.cleaning, target, "remove" if removes else "correct", "test", {"close": str(row.close.item())}
            )
        self._take(row)
        self.bars = self.bars.drop(index=row.index if removes else [])
        self.mine = self.mine | set(row.index)

    def rollback(self):
        version = self.random.choice(list(self.kept))
        with self.bench.writing() as opened:
            roll_back(opened.store, version, opened.writer.by)
        self.bars, self.dividends, self.mine = self.kept[version][1]

    def compaction(self):
        with self.bench.writing() as opened:
            for name in TABLES:
                compact(opened.store, opened.reader.duck, dataset_named(name), self.bench.now, limit=1)

    def pruning(self):
        version = self.random.choice(list(self.kept))
        self.pinned.add(version)
        with self.bench.writing() as opened:
            pins.pin(opened.store.catalog, f"v{version}", version, opened.writer.by)
        self.bench.now += timedelta(days=2)
        prune(self.bench.store, self.bench.now, 1, None)
        sweep(self.bench.store, self.bench.now + timedelta(days=9))
        self.kept = {v: each for v, each in self.kept.items() if v in self.pinned or v == self.bench.version}


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_equals_a_rebuild(bench, seed, monkeypatch):
    monkeypatch.setattr(patching, "LEAST_SYMBOLS_A_DAY", 1 if seed else 200)
    machine = Machine(bench, seed)
    steps = [
        "new_day",
        "new_day",
        "vendor_rewrites",
        "late_dividend",
        "user_corrects",
        "rollback",
        "compaction",
        "pruning",
    ]
    steps += machine.random.sample(steps, 3)
    for number, step in enumerate(machine.random.sample(steps, len(steps))):
        getattr(machine, step)()
        bench.refresh()
        machine.note()
        if number % 5 == 0:
            rebuilt = Bench(bench.folder / f"rebuilt{number}")
            feed(rebuilt, {"daily": machine.bars, "dividend": machine.dividends})
            assert contents(bench) == contents(rebuilt), step
    for version, (made, _) in machine.kept.items():
        assert contents(bench, version) == made


def test_a_damaged_file_of_carried_states_only_costs_time(bench):
    tables = {"daily": history()["daily"]}
    feed(bench, tables, last=DAYS[-4])
    for day in DAYS[-3:]:
        feed(bench, tables, day, day)
        saved = bench.home.path / "carry/technical.npz"
        assert saved.exists()
        if day == DAYS[-2]:
            saved.write_bytes(saved.read_bytes()[:999])
    rebuilt = Bench(bench.folder / "rebuilt")
    feed(rebuilt, tables)
    assert contents(bench) == contents(rebuilt)
