"""Follows docs/extending.md to the letter, in a copy of the package."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.vendors import with_reports

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[1]
ASSETS = """from stock_assets.definitions import defs
graph = defs.resolve_asset_graph()
print(*(key.to_user_string() for key in (*graph.get_all_asset_keys(), *graph.asset_check_keys)))
print(*(job.name for job in defs.jobs))"""


def test_a_new_dataset_takes_two_files(bench, serve):
    page, copy = (REPOSITORY / "docs/extending.md").read_text(encoding="utf-8"), bench.folder / "checkout"
    for folder in ("stock_assets", "sql", "dagster_home"):
        shutil.copytree(REPOSITORY / folder, copy / folder)
    edits = re.findall(r"`(stock_assets/\S+\.py)`:\n\n```python\n(.*?)```", page, re.S)
    assert len(edits) == 2
    for name, code in edits:
        with (copy / name).open("a", encoding="utf-8") as file:
            file.write(code)

    market = with_reports(synthetic_market(5))
    market.reports["RPTA_WEB_RZRQ_GGMX"] = [
        {"SCODE": "600000", "DATE": f"{day} 00:00:00", "RZYE": balance, "RQYL": 300}
        for day, balance in zip(WEEK[2:], (1.5, 2.5, 3.5), strict=True)
    ] + [{"SCODE": "600001", "DATE": f"{WEEK[4]} 00:00:00", "RZYE": -1, "RQYL": 0}]
    serve(market, "eastmoney")

    def python(*arguments):
        environment = {**os.environ, "STOCK_ASSETS_HOME": str(bench.home.path)}
        return subprocess.check_output([sys.executable, *arguments], cwd=copy, env=environment, text=True)

    python("-m", "stock_assets", *shlex.split(re.search(r"```sh\nstock-assets (.*)", page)[1]))
    assert python("-m", "stock_assets", "sql", "FROM margin ORDER BY ALL", "--format", "csv").splitlines()[1:] == [
        "600000.SH,2026-08-20,2.5,300,eastmoney",
        "600000.SH,2026-08-21,3.5,300,eastmoney",
    ]
    assert bench.sql("SELECT dataset, symbol, reasons FROM quarantine") == [("margin", "600001.SH", "owed")]
    assert {"raw/margin", "clean/margin", "clean/margin:owed", "daily_margin"} <= set(python("-c", ASSETS).split())
