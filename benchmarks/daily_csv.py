"""Importing 140 daily CSV files of the whole market, into a new home and into one whose Dagster instance exists."""

import shutil
import tempfile
from pathlib import Path

from harness import compare, product, python, real_data, verdict

with tempfile.TemporaryDirectory() as scratch:
    files = sorted(real_data().glob("tushare_by_day_2026/*/daily.csv"))
    home = Path(scratch, "home")

    def imported(is_new):
        shutil.rmtree(home, ignore_errors=True)
        if not is_new:
            product(home, "refresh")
        return product(home, "import", *files, "--format", "csv")

    peer_script = Path(__file__).parent / "peers/csv_pandas.py"
    new, used, peer = compare(
        {
            "stock-assets import, new home": lambda: imported(True),
            "stock-assets import, home in use": lambda: imported(False),
            "pandas to Parquet, unchecked": lambda: python(peer_script, *files, Path(scratch, "bars.parquet")),
        },
        repeats=5,
    ).values()
    assert f"kline,{peer.output.strip()},{peer.output.strip()}," in new.output
    verdict("new home / pandas", new.cpu / peer.cpu, 2)
    verdict("home in use / pandas", used.cpu / peer.cpu, 2)
