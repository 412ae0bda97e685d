"""Rows written with --output, and paths as Windows' shells hand them over."""

import csv
from datetime import date, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

from stock_assets.cli import files
from stock_assets_tests.support.bench import HEADER, WEEK, csv_bar
from stock_assets_tests.support.messages import has_message

TEXTS = ["000001", "绿发电力", "=1+1", "1-2", "1E5", "600519.SH", 'a"b,c', "http://example.org"]
QUERY = f"SELECT unnest({TEXTS}) AS text, -1.5::DOUBLE AS number, DATE '2026-08-21' AS day, NULL::INT AS text"


def test_each_kind_of_file_keeps_codes_text_numbers_and_days(bench, tmp_path):
    for suffix in files.SUFFIXES:
        result = bench.cli("sql", QUERY, "--output", tmp_path / f"行情{suffix}")
        assert (result.exit_code, result.stdout) == (0, "")
    with (tmp_path / "行情.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "\ufefftext"
    assert rows[0] == ['="000001"', "-1.5", "2026-08-21", ""]
    assert [row[0] for row in rows[1:]] == ["绿发电力", "'=1+1", '="1-2"', '="1E5"', *TEXTS[5:]]
    sheet = openpyxl.load_workbook(tmp_path / "行情.xlsx").active
    assert list(sheet.values)[1:] == [(text, -1.5, datetime(2026, 8, 21), None) for text in TEXTS]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    expected = [{"text": text, "number": -1.5, "day": date(2026, 8, 21), "text_3": None} for text in TEXTS]
    assert pq.read_table(tmp_path / "行情.parquet").to_pylist() == expected


@pytest.mark.parametrize(
    "command", [["status"], ["screen", "C > 1"], ["explain", "kline", "600000", "20260821"], ["backtest", "C"]], ids=str
)
def test_a_command_writes_the_rows_that_it_would_print(bench, tmp_path, command):
    bench.import_bars(*(csv_bar(day=day) for day in WEEK))
    bench.refresh()
    header, *rows = csv.reader(bench.cli(*command, "--format", "csv").stdout.splitlines())
    bench.cli(*command, "--output", tmp_path / "rows.parquet")
    written = pq.read_table(tmp_path / "rows.parquet")
    assert (written.column_names, written.num_rows) == (header, len(rows))
    assert rows


def test_a_file_that_cannot_be_written_whole_leaves_the_old_one(bench, tmp_path):
    path = bench.write("old.xlsx", "old")
    assert has_message(bench.cli("sql", "SELECT repeat('x', 40000)", "--output", path).stderr, "A sheet holds")
    assert path.read_text() == "old"
    assert has_message(bench.cli("sql", "SELECT 1", "--output", tmp_path / "rows.xls").stderr, "must end in one of")
    assert has_message(bench.cli("sql", "SELECT 1", "--output", tmp_path / "no/rows.csv").stderr, "There is no folder")


def test_import_expands_a_pattern_unless_a_file_has_that_name(bench, tmp_path):
    for name, day in (("a1.csv", WEEK[0]), ("a2.csv", WEEK[1]), ("b[1].csv", WEEK[2]), ("b1.csv", WEEK[3])):
        bench.write(name, f"{HEADER}\n{csv_bar(day=day)}\n")
    assert bench.cli("import", tmp_path / "a*.csv", tmp_path / "b[1].csv").exit_code == 0
    assert bench.sql("SELECT trade_date FROM kline ORDER BY 1") == [(day,) for day in WEEK[:3]]
    assert "does not exist" in bench.cli("import", tmp_path / "c*.csv").stderr
