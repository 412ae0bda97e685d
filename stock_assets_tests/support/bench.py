"""A home in a temporary folder, with a fixed clock and ways to feed it synthetic rows."""

import json
import subprocess
import sys
from contextlib import contextmanager
from datetime import date, time

import pytest
from click.testing import CliRunner

import stock_assets
from stock_assets.cli import commands
from stock_assets.config.home import Home
from stock_assets.datasets import dataset_named
from stock_assets.market.clock import at
from stock_assets.orchestrator.opening import open_home
from stock_assets.pipeline import imports, run
from stock_assets.storage.files import unique_name
from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.storage.store import Store

# For what only a home in SQLite has.
in_sqlite = pytest.mark.parametrize("catalog", ["sqlite"])
WEEK = [date(2026, 8, day) for day in (17, 18, 19, 20, 21)]
# A study of bars needs only these analyses.
FOR_STUDIES = ("reference_prices", "price_limits")
STOCKS = [f"{600000 + n}.SH" for n in range(20)]
HEADER = "ts_code,trade_date,open,high,low,close,pre_close,vol,amount"


def csv_bar(symbol="600000.SH", day=WEEK[-1], close=10.0, **fields):
    """A sound Tushare row: 1,000 lots at the close."""
    prices = {"open": close, "high": round(close + 0.5, 2), "low": round(close - 0.5, 2), "close": close}
    row = {**prices, "pre_close": 10.0, "vol": 1000, "amount": round(close * 100, 3), **fields}
    return ",".join(map(str, (symbol, str(day).replace("-", ""), *row.values())))


def flat_bar(symbol, day, close, pre_close=""):
    """A Tushare row that traded at one price."""
    return csv_bar(symbol, day, close, high=close, low=close, pre_close=pre_close)


def ig50_bar(day, close=10.0, **fields):
    prices = {"o": close, "h": close + 0.5, "l": close - 0.5, "c": close, "zs": 10.0}
    return {"d": str(day), **prices, "v": 100_000, "e": close * 100_000, "ud": f"{day} 15:40:00", **fields}


class Bench:
    # Compacting and publishing `stock.duckdb` would be most of a small test's time.
    tidies = False

    def __init__(self, folder, **keys):
        self.folder = folder
        self.home = Home(folder / "home").create()
        self.root = folder / "ig50"
        self.now = at(WEEK[-1], time(23, 0))
        if self.home.config.exists():
            keys = {key: value for key, value in json.loads(self.home.config.read_bytes()).items() if key == "postgres"}
        self.config = {"history_start": "2026-08-03", "sources": {"ig50": {"root": str(self.root)}}}
        self.configure(**keys)

    def configure(self, **keys):
        self.config |= keys
        self.home.config.write_text(json.dumps(self.config), encoding="utf-8")

    @property
    def opened(self):
        """The home as it is now, with its config read afresh."""
        return open_home(self.home, lambda: self.now)

    @property
    def store(self):
        return Store(self.home)

    @property
    def calendar(self):
        return self.opened.clock.calendar

    @property
    def sources(self):
        return self.opened.sources

    def feeds(self, name="kline"):
        return self.sources.feeds(dataset_named(name))

    @property
    def version(self):
        return self.store.catalog.version()

    def open_instance(self):
        from stock_assets.orchestrator.instance import open_instance

        return open_instance(self.store, self.opened.settings.workers)

    @contextmanager
    def writing(self):
        with self.opened as opened:
            opened.writer.run_id = "test-run"
            opened.writer.correlation_id = f"test-{unique_name()}"
            yield opened
            if self.tidies:
                opened.writer.tidy()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_ig50(self, name, records):
        return self.write(f"ig50/{name}", json.dumps(records, ensure_ascii=False))

    def write_market(self, days=WEEK, stocks=STOCKS, bar=lambda symbol, day: ig50_bar(day)):
        self.write_ig50("base/gplist", [{"dm": s[:6], "mc": f"模拟{s[3:6]}", "jys": s[7:].lower()} for s in stocks])
        for symbol in stocks:
            self.write_ig50(f"time/history/trade/{symbol[:6]}/Day", [b for day in days if (b := bar(symbol, day))])

    def import_(self, *paths, **flags):
        with self.writing() as opened:
            return imports.import_paths(opened.cleaning, paths, imports.import_options(opened.clock, **flags))

    def import_bars(self, *rows, header=HEADER, replaces=True):
        """By default it stores the bars even if they contradict those that are stored."""
        return self.import_(self.write("daily.csv", "\n".join((header, *rows)) + "\n"), replaces=replaces)

    def import_text(self, name, *lines, **flags):
        return self.import_(self.write(name, "\n".join(lines) + "\n"), **flags)

    def connect(self):
        return stock_assets.connect(self.home.path)

    def run(self, days=WEEK, datasets=("kline",)):
        with self.writing() as opened:
            return opened.run(run.plan_run(opened.sources, days[0], days[-1], datasets))

    def collect(self, days=WEEK, datasets=("kline",)):
        """Does what `run` does, without the analyses, which take most of its time."""
        with self.writing() as opened:
            plan = run.plan_run(opened.sources, days[0], days[-1], datasets)
            return run.carry_out(opened.ingest, plan)

    def refresh(self, *only):
        """Computes all the analyses, or only those named, in that order."""
        with self.writing() as opened:
            if only:
                return {name: opened.analysis.refresh_one(dataset_named(name)) for name in only}
            return opened.refresh()

    def sql(self, query, as_of=None):
        store = Store(self.home)
        with store.connect() as duck:
            return Snapshot(store, duck, as_of).query(query).fetchall()

    def verdict(self, day, dataset="kline"):
        return Store(self.home).catalog.verdicts(dataset)[day]

    def cli(self, *arguments):
        return CliRunner().invoke(
            commands, ["--home", str(self.home.path), *map(str, arguments)], catch_exceptions=False
        )


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], text=True, **options)
