import os
import subprocess
import sys
import zipfile
from pathlib import Path

from stock_assets.dictionary import dictionary

REPOSITORY = Path(__file__).parents[1]


def test_the_data_dictionary_is_current():
    assert (REPOSITORY / "docs/data-dictionary.md").read_text(encoding="utf-8") == dictionary(), "Run `make docs`."


def test_the_wheel_works_away_from_the_checkout(bench):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", bench.folder], cwd=REPOSITORY, check=True
    )
    with zipfile.ZipFile(next(bench.folder.glob("*.whl"))) as wheel:
        wheel.extractall(bench.folder / "site")
    bench.write_market()
    code = "import stock_assets.cli as cli, sys; assert sys.argv.pop(1) in cli.__file__; cli.main()"
    arguments = [bench.folder / "site", "--home", bench.home.path, "run", "--to", "2026-08-21", "--dataset", "kline"]
    environment = {**os.environ, "PYTHONPATH": str(bench.folder / "site")}
    subprocess.run([sys.executable, "-c", code, *arguments], cwd=bench.root, env=environment, check=True)
    assert bench.sql("SELECT stocks FROM daily_summary") == [(20,)]
    assert (bench.home.dagster / "dagster.yaml").read_bytes() == (REPOSITORY / "dagster_home/dagster.yaml").read_bytes()
