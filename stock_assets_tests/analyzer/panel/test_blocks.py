"""Columns that were extended day by day are those made afresh, to the bit."""

import shutil
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stock_assets.analyzer.panel.blocks import Block
from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.layout import Layout
from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.panel.tradability import blocked_at_open
from stock_assets.analyzer.trading.style_model import style_model
from stock_assets.corrections import edits
from stock_assets.datasets import dataset_named
from stock_assets.pipeline.analysis import market_at
from stock_assets.storage import cache
from stock_assets.storage.maintenance.compaction import compact
from stock_assets.storage.maintenance.rollback import roll_back
from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.history import DAYS, feed, history

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
TABLES = history()
BARS = TABLES["daily"]
# These stocks are stored only when a step lists them. They sort before, among and after the others.
UNLISTED = sorted(BARS.ts_code.unique())[:: BARS.ts_code.nunique() // 2 - 1][:3]
# New days then cross into another month and year.
STORED_THROUGH = date(2025, 12, 29)
FIELDS = (
    *("OPEN", "HIGH", "LOW", "CLOSE", "VOLUME", "AMOUNT", "RETURNS", "ADJ_FACTOR", "BARS", "BARS_SINCE_GAP"),
    *("UP_LIMIT", "DOWN_LIMIT", "LIMIT_UP", "IS_ST", "LIMITS_KNOWN", "FLOW_MAIN_NET", "TOTAL_SHARES", "REVENUE"),
)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("filled"))
    feed(bench, TABLES | {"daily": BARS[~BARS.ts_code.isin(UNLISTED)]}, last=STORED_THROUGH)
    return bench


class Evenings:
    """Each step takes a number, from which it chooses what to change."""

    def __init__(self, bench):
        self.bench = bench
        self.unlisted = list(UNLISTED)
        self.versions = [bench.version]

    @property
    def days(self):
        return sorted(self.bench.store.catalog.rows_by_day("kline"))

    def new_day(self, _):
        later = [day for day in DAYS if day > self.days[-1]]
        if later:
            feed(self.bench, TABLES | {"daily": BARS[~BARS.ts_code.isin(self.unlisted)]}, later[0], later[0])

    def listing(self, number):
        """Its bars can start on the newest day, or reach back into blocks that are cached."""
        if self.unlisted:
            bars = BARS[BARS.ts_code == self.unlisted.pop(number % len(self.unlisted))]
            bars = bars[bars.day <= self.days[-1]]
            feed(self.bench, {"daily": bars.tail(1 + number % 40)})

    def correction(self, number, action="correct"):
        query = f"SELECT symbol, trade_date, low FROM kline ORDER BY trade_date DESC, symbol LIMIT 1 OFFSET {number}"
        ((symbol, day, low),) = self.bench.sql(query)
        with self.bench.writing() as opened:
            row = edits.stored_row(opened.reader, "kline", symbol, day, {})
            edits.decide(opened.cleaning, row, action, "a test", {"close": str(low)})

    def removal(self, number):
        self.correction(number, "remove")

    def dividend(self, number):
        bar = BARS[BARS.day <= self.days[-1]].iloc[[-1 - number]]
        feed(self.bench, {"dividend": bar[["ts_code", "day"]].assign(ex_date=bar.day, cash_div_tax=0, stk_div=0.5)})

    def rollback(self, number):
        with self.bench.writing() as opened:
            roll_back(opened.store, self.versions[number % len(self.versions)], opened.writer.by)

    def compaction(self, _):
        with self.bench.writing() as opened:
            for name in ("kline", "reference_prices", "price_limits", "factors"):
                compact(opened.store, opened.reader.duck, dataset_named(name), self.bench.now, limit=1)


def columns_of(bench, version, last, tail=None):
    with bench.opened as opened:
        market = market_at(opened.reader, "000300.SH", opened.clock.calendar, version, last, tail=tail)
        panel = market.panel
        columns = {name: market.field(name) for name in FIELDS}
        columns |= {
            "dates": panel.days[panel.day],
            "symbols": np.take(panel.symbols, panel.stock),
            "edges": panel.edges,
        }
        columns |= {"step": market.step, "follows_gap": market.follows_gap, "blocked": blocked_at_open(market)}
        if tail is None:
            model = style_model(market, range(len(panel.days) - 1), "000300.SH")
            styles = model.styles_of(*np.nonzero(market.row_at[:-1] >= 0))
            columns |= {name: array for name, array in (vars(model) | vars(styles)).items() if name != "_parts"}
            assert model.is_fitted.any()
        # A NaN's sign means nothing.
        return {name: np.where(array == array, array, np.nan).tobytes() if array.dtype.kind == "f" else array.tobytes()
                for name, array in columns.items()}  # fmt: skip


def afresh(bench, *arguments):
    """Reads all the days at once, with no cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache.Cache, "__init__", lambda self, *folders: setattr(self, "_folder", None))
        patch.setattr(CachedReader, "blocks", lambda self, tables: [])
        return columns_of(bench, *arguments)


def check_evenings(filled, folder, steps):
    shutil.copytree(filled.home.path, folder / "home")
    bench = Bench(folder)
    evenings = Evenings(bench)
    for step, number in steps:
        getattr(evenings, step)(number)
        bench.refresh()
        evenings.versions.append(bench.version)
        days = evenings.days
        for read in (
            (bench.version, date.max),
            (bench.version, days[-1 - number % 30]),
            (evenings.versions[number % len(evenings.versions)], date.max),
            (bench.version, date.max, Tail(days[-1 - number % 30], [BARS.ts_code.iloc[number % 10]])),
        ):
            cached = columns_of(bench, *read)
            expected = afresh(bench, *read)
            assert [name for name in expected if cached[name] != expected[name]] == [], (step, read)
    closes = [close for (close,) in bench.sql("SELECT close FROM kline ORDER BY symbol, trade_date")]
    assert columns_of(bench, bench.version, date.max)["CLOSE"] == np.array(closes).tobytes()


def test_columns_follow_new_days_into_a_new_year_a_listing_a_correction_and_a_rollback(filled, tmp_path):
    steps = [("new_day", 0), ("listing", 0), ("new_day", 1), ("new_day", 2), ("correction", 700), ("rollback", 2)]
    check_evenings(filled, tmp_path, steps)


STEPS = ["new_day", "new_day", "listing", "correction", "removal", "dividend", "rollback", "compaction"]


@pytest.mark.slow
@settings(max_examples=5)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 3000)), min_size=7, max_size=7))
@example([(step, 1000 + place) for place, step in enumerate(["new_day", *STEPS])])
def test_columns_that_were_extended_equal_those_made_afresh(filled, tmp_path_factory, steps):
    check_evenings(filled, tmp_path_factory.mktemp("evenings"), steps)


def test_a_new_day_reads_only_its_month_again_and_other_end_dates_add_no_columns(filled, tmp_path, monkeypatch):
    shutil.copytree(filled.home.path, tmp_path / "home")
    bench = Bench(tmp_path)
    columns_of(bench, bench.version, date.max)
    first_days = set()
    read = Block._read_columns
    monkeypatch.setattr(
        Block, "_read_columns", lambda block, *rest: first_days.add(block.days[0]) or read(block, *rest)
    )
    Evenings(bench).new_day(0)
    columns_of(bench, bench.version, date.max)
    assert [str(np.datetime64(int(day), "D")) for day in first_days] == ["2025-12-01"]

    first_days.clear()
    columns_of(bench, bench.version, DAYS[100])
    files = set((bench.home.path / "cache").iterdir())
    for last in DAYS[101:200:20]:
        columns_of(bench, bench.version, last)
    assert not first_days
    assert set((bench.home.path / "cache").iterdir()) == files


SYMBOLS = ["000001.SZ", "600000.SH", "600519.SH", "920001.BJ"]


@given(
    st.sets(st.tuples(st.sampled_from(SYMBOLS), st.integers(1, 28)), max_size=60),
    st.sets(st.integers(2, 28), max_size=4),
    st.integers(1, 28),
    st.none() | st.tuples(st.integers(1, 28), st.lists(st.sampled_from(SYMBOLS), unique=True)),
    st.randoms(),
)
def test_blocks_are_joined_in_order_of_stock_and_day(bars, cuts, last, recent, random):
    def block_of(first, end):
        rows = [(symbol, day) for symbol, day in bars if first <= day < end]
        random.shuffle(rows)
        table = {
            "symbol": pa.array([symbol for symbol, _ in rows], pa.string()),
            "trade_date": pa.array([date(2026, 2, day) for _, day in rows], pa.date32()),
            "follows_gap": pa.array([False] * len(rows), pa.bool_()),
            "step": pa.array([100.0 * SYMBOLS.index(symbol) + day for symbol, day in rows], pa.float64()),
        }
        return Block(STOCKS, lambda query: pa.table(table))

    edges = [1, *sorted(cuts), 29]
    tail = recent and Tail(date(2026, 2, recent[0]), recent[1])
    layout = Layout(list(map(block_of, edges, edges[1:])), date(2026, 2, last), tail)
    panel, _ = layout.panel(None)
    wanted = sorted(
        (symbol, day) for symbol, day in bars if day <= last and (not recent or day >= recent[0] or symbol in recent[1])
    )
    found = [
        (panel.symbols[stock], panel.days[day].item().day) for stock, day in zip(panel.stock, panel.day, strict=True)
    ]
    assert found == wanted
    assert layout.steps().tolist() == [100.0 * SYMBOLS.index(symbol) + day for symbol, day in wanted]
