"""Importing a whole TDX folder into a new home, and then reading one stock's history from it."""

import shutil
import tempfile
from pathlib import Path

from harness import compare, product, python, real_data, verdict

PEERS = Path(__file__).parent / "peers"
QUERY = "SELECT * FROM {} WHERE symbol = '600519.SH' ORDER BY trade_date"
BARE = "import csv, duckdb, sys; csv.writer(sys.stdout).writerows(duckdb.execute(sys.argv[1]).fetchall())"
COPY = """import duckdb, sys
duckdb.connect(sys.argv[1], True).sql("FROM kline ORDER BY 1, 2").to_parquet(sys.argv[2], compression="zstd")"""

with tempfile.TemporaryDirectory() as scratch:
    vipdoc = real_data() / "tdx_vipdoc_2023"
    home = Path(scratch, "home")
    one_file = Path(scratch, "bars.parquet")

    def fresh_import():
        shutil.rmtree(home, ignore_errors=True)
        return product(home, "import", vipdoc, "--format", "csv")

    ours, floor, pytdx = compare(
        {
            "stock-assets import": fresh_import,
            "numpy + Arrow, unchecked": lambda: python(PEERS / "vipdoc_floor.py", vipdoc, one_file),
            "pytdx + pandas, unchecked": lambda: python(PEERS / "vipdoc_pytdx.py", vipdoc, one_file),
        },
        repeats=3,
    ).values()
    assert floor.output == pytdx.output and f"kline,{floor.output.strip()}," in ours.output
    verdict("import / floor", ours.cpu / floor.cpu, 4)
    verdict("import / pytdx", ours.cpu / pytdx.cpu, 1)
    verdict("import peak, GB", ours.peak_mb / 1024, 2)

    # The peer's file is written by DuckDB from the same rows, sorted by symbol, which is its best case.
    python("-c", COPY, home / "stock.duckdb", one_file)
    ours, bare = compare(
        {
            "stock-assets sql, one stock": lambda: product(home, "sql", QUERY.format("kline"), "--format", "csv"),
            "Python + DuckDB on one Parquet file": lambda: python("-c", BARE, QUERY.format(f"'{one_file}'")),
        },
        repeats=15,
    ).values()
    assert ours.output.splitlines()[1:] == bare.output.splitlines()
    verdict("sql / bare", ours.cpu / bare.cpu, 2)
