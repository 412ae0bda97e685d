"""Run as a module, it keeps a small synthetic home of today's format in `homes/`. It rewrites none."""

import json
import re
import shutil
import sys
import tarfile
import tempfile
import warnings
from datetime import date, time, timedelta
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from stock_assets.datasets import all_datasets
from stock_assets.demo.details import FUND, INDEX
from stock_assets.demo.home import days_to_collect, demo_home, prepare
from stock_assets.demo.market import synthetic_market
from stock_assets.demo.tables import BOND, daily_tables, reference_tables
from stock_assets.market.clock import at
from stock_assets.pipeline.run import Plan
from stock_assets.pipeline.synthetic_tables import store_synthetic
from stock_assets.storage.catalog.catalog import FORMAT_VERSION
from stock_assets.storage.catalog.ledger import LEDGER_TABLES
from stock_assets.storage.writing import patching
from stock_assets_tests.support.bench import Bench

HOMES = Path(__file__).with_name("homes")
LAST = date(2026, 8, 21)
PIN = "before"
CODES = {BOND[:6], INDEX[:6], FUND[:6], *(f"{first + n:06}" for first in (600000, 300001, 920001) for n in range(4))}
_KEPT = ("SYNTHETIC.txt", "config.json", "catalog.db", "stock.db", "data", "results", "expected.json")


def digest(bench, table, columns, version):
    rows = bench.sql(f"SELECT {', '.join(map(json.dumps, columns))} FROM {table} ORDER BY ALL", version)
    return [len(rows), sha256(json.dumps(rows, default=str).encode()).hexdigest()[:16]]


def _demo_of_a_few_stocks(folder):
    home = demo_home(str(folder / "home"))
    days = days_to_collect(prepare(home, at(LAST + timedelta(days=3), time(23))).first_year)
    config = json.loads(home.config.read_bytes())
    root = home.path / "ig50"
    listed = [each for each in json.loads((root / "base/gplist").read_bytes()) if each["dm"] in CODES]
    (root / "base/gplist").write_text(json.dumps(listed))
    for path in list(root.rglob("*")):
        if path.exists() and re.fullmatch(r"\d{6}", path.name) and path.name not in CODES:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    bench = Bench(folder)
    bench.now = at(LAST.replace(day=22), time(12))
    bench.configure(**config | {"watchlist": ["600000.SH", FUND]})
    return bench, {name: own[-30:] if name != "stock_list" else [bench.now.date()] for name, own in days.items()}


def make(folder):
    """It has every collected table, a held day, a pin, a correction that masks a stock, and a saved result."""
    bench, days = _demo_of_a_few_stocks(folder)
    with bench.writing() as opened:
        market = synthetic_market(days["kline"])
        frames = reference_tables(market) | daily_tables(market, len(market.days))
        few = {
            name: rows[rows.symbol.str[:6].isin(CODES)] if "symbol" in rows else rows for name, rows in frames.items()
        }
        store_synthetic(opened.cleaning, few)
        assert not opened.run(Plan(days)).errors
    bench.cli("pin", PIN)
    with patch.object(patching, "LEAST_SYMBOLS_A_DAY", 1):
        ((middle,),) = bench.sql(
            f"SELECT round((low + high) / 2, 2) FROM kline WHERE symbol = '600001.SH' AND trade_date = '{LAST}'"
        )
        assert bench.cli("correct", "kline", "600001", LAST, f"close={middle}", "--reason", "synthetic").exit_code == 0
    assert bench.refresh()["technical"]
    assert any(part.masked for part in bench.store.catalog.parts("kline"))
    result = bench.connect().backtest("reversal_5", top=3)
    stored = {name: table for name, table in all_datasets().items() if not table.query} | LEDGER_TABLES
    columns = {name: [column.name for column in table.columns] for name, table in stored.items()}
    expected = {
        "tables": {
            name: {"columns": own, "digests": [digest(bench, name, own, version) for version in (PIN, bench.version)]}
            for name, own in columns.items()
        },
        "version": bench.version,
        "result": {"id": result.id, "trades": len(result["trades"]), "summary": result.summary},
    }
    (bench.home.path / "expected.json").write_text(json.dumps(expected))
    bench.configure(sources={})
    return bench.home.path


def _anonymous(member):
    member.uid = 0
    member.gid = 0
    member.uname = ""
    member.gname = ""
    return member


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    archive = HOMES / f"synthetic-format-{FORMAT_VERSION}.tar.xz"
    if archive.exists():
        sys.exit(f"{archive.name} exists, and stands for the homes that users have.")
    with tempfile.TemporaryDirectory() as scratch:
        home = make(Path(scratch))
        with tarfile.open(archive, "w:xz") as tar:
            for name in _KEPT:
                tar.add(home / name, name, filter=_anonymous)
