import json
import subprocess

import pytest

from stock_assets_tests.support.bench import HEADER, STOCKS, WEEK, csv_bar, python


def test_import_exit_codes(bench):
    one_bad = bench.write("files/a.csv", "\n".join([HEADER, csv_bar(), csv_bar(STOCKS[1], high=1)]))
    unknown = bench.write("files/notes.csv", "a,b\n1,2\n")
    wrong_unit = bench.write("b.csv", "\n".join([HEADER, *(csv_bar(symbol, WEEK[0], vol=10) for symbol in STOCKS)]))
    folder = bench.cli("import", one_bad.parent)
    assert folder.exit_code == 0
    assert "1 not understood" in folder.stderr
    assert "notes.csv" in folder.stderr
    assert bench.cli("import", one_bad, unknown).exit_code == 1
    held = bench.cli("import", wrong_unit)
    assert held.exit_code == 1
    assert "kline is held on 2026-08-17" in held.stderr
    assert len(json.loads(bench.cli("quarantine", "--date", WEEK[0], "--format", "json").stdout)) == 20


@pytest.mark.slow
def test_run_over_a_range(bench):
    bench.write_market(days=WEEK[:4])
    done = bench.cli("run", "--from", "2026-08-15", "--to", WEEK[3], "--dataset", "kline", "--format", "json")
    assert done.exit_code == 0
    assert json.loads(done.stdout)[-1]["kept"] == 80
    late = bench.cli("run", "--to", WEEK[4], "--dataset", "kline")
    assert late.exit_code == 1
    assert "kline is missing on 2026-08-21" in late.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--from", "2026-08-21", "--to", "2026-08-20"], "is after --to"),
        (["run", "--from", "2026-08-15", "--to", "2026-08-16"], "market was closed"),
        (["run", "--from", "2099-01-05"], "after the last finished trading day"),
        (["run", "--from", "8/21"], "not a date"),
        (["run", "--dataset", "klin"], "cannot be collected"),
        (["sql", "FROM klin"], "The tables are"),
        (["sql", "SELECT 'x'::INT"], "Could not convert"),
        (["versions", "--dataset", "klin"], "no dataset"),
    ],
)
def test_mistakes_are_named(bench, arguments, message):
    result = bench.cli(*arguments)
    assert result.exit_code
    assert message in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"gate": ', "line 1"),
        ("[]", "JSON object"),
        ('{"gate": {}, "gate": {}}', "twice"),
        (r'{"a": "C:\ig50"}', "Windows"),
    ],
)
def test_a_broken_config_is_explained_and_left_alone(bench, text, message):
    bench.home.config.write_text(text)
    assert message in bench.cli("status").stderr
    assert bench.home.config.read_text() == text


def test_history_start_is_written_once(bench):
    bench.home.config.write_bytes(b'\xef\xbb\xbf{"sources": {}}')
    first = bench.opened.settings.history_start
    bench.now = bench.now.replace(year=2028)
    assert str(first) == str(bench.opened.settings.history_start) == "2023-08-21"


def test_text_stays_text_in_every_format(bench):
    query = "SELECT '=1+1' AS a, -1 AS b, chr(27) || '[2J' AS c, 'nan'::DOUBLE AS d, '名' AS e"
    assert bench.cli("sql", query, "--format", "csv").stdout.splitlines()[1].startswith("'=1+1,-1,")
    assert json.loads(bench.cli("sql", query, "--format", "json").stdout) == [
        {"a": "=1+1", "b": -1, "c": "\x1b[2J", "d": None, "e": "名"}
    ]
    assert r"\x1b[2J" in bench.cli("sql", query).stdout


def test_reading_loads_no_dagster(bench):
    code = """
import sys
from stock_assets.cli import commands
for command in (["sql", "FROM kline, stock_list"], ["versions"], ["quarantine"], ["status"]):
    commands([*command, "--home", sys.argv[1]], standalone_mode=False)
sys.exit("dagster" in sys.modules or "numba" in sys.modules)"""
    assert python(code, bench.home.path, stdout=subprocess.DEVNULL).wait() == 0
