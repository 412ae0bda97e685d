from datetime import date

import pandas as pd
import pytest
import xlsxwriter

from stock_assets import StockAssetsError
from stock_assets.collector.files.signals import signal_in_file
from stock_assets.collector.files.weights import read_weights
from stock_assets_tests.support.messages import message_with

LONG = "trade_date,symbol,weight"
WIDE = "date,600519,000001,600036"


def weights(bench, *lines):
    table = read_weights(bench.write("weights.csv", "\n".join(lines)))
    return [(day.day, symbol[:6], weight) for day, symbol, weight in zip(*table.to_pydict().values(), strict=True)]


def workbook(path, header, cell):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["trade_date", "symbol", header])
        sheet.write_row(1, 0, ["2026-08-14", "000001", 0.4])
        sheet.write_row(2, 0, ["2026-08-14", "600519"])
        if isinstance(cell, str):
            sheet.write_formula(2, 2, "=NA()", None, cell)
        else:
            sheet.write(2, 2, cell)
    return path


@pytest.mark.parametrize(
    ("header", "cell"),
    [("weight", "0.005"), ("weight", "0.5%"), ("weight", "5E-3"), ("权重(%)", "0.5"), ("weight_pct", "0.5%")],
)
def test_half_a_percent_is_half_a_percent(bench, header, cell):
    assert weights(bench, f"trade_date,symbol,{header}", f"2026-08-14,600519,{cell}") == [(14, "600519", 0.005)]


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!"])
def test_an_error_is_refused_by_its_cell_in_text_and_in_a_workbook(bench, tmp_path, cell):
    with pytest.raises(StockAssetsError, match=f"{cell}.*2026-08-14 600519"):
        weights(bench, LONG, f"2026-08-14,600519,{cell}", "2026-08-14,000001,0.4")
    with pytest.raises(StockAssetsError, match="2026-08-14 600519"):
        read_weights(workbook(tmp_path / "weights.xlsx", "weight", cell))


@pytest.mark.parametrize(
    "lines",
    [
        (LONG, "2026-08-14,600519,", "2026-08-14,000001,0.4"),
        (WIDE, "2026-08-13,0.5,0.4,0.1", "2026-08-14,,0.4,0.1"),
        (WIDE, "2026-08-14,,0.4,0.1"),
    ],
)
def test_a_blank_that_may_be_a_lost_weight_is_refused(bench, lines):
    with pytest.raises(StockAssetsError, match="SH has a blank weight"):
        weights(bench, *lines)


def test_a_failed_merge_in_a_long_frame_sells_nothing():
    frame = pd.DataFrame({"trade_date": "2026-08-14", "symbol": ["600519", "000001"], "weight": [None, 0.4]})
    with pytest.raises(StockAssetsError, match=message_with("blank weight")):
        read_weights(frame)


def test_a_pivoted_table_keeps_its_blanks_and_a_blank_row_changes_nothing(bench):
    rows = "2026-08-12,0.4,0.4,", "2026-08-13,,,", "2026-08-14,,0.4,0.4"
    assert weights(bench, WIDE, *rows) == [
        (12, "000001", 0.4),
        (12, "600519", 0.4),
        (14, "000001", 0.4),
        (14, "600036", 0.4),
    ]


def test_a_signal_reads_a_percentage_as_a_spreadsheet_holds_it(bench):
    path = bench.write("signal.csv", "date,symbol,value\n46248,600519,5%\n46248,000001,1.5万\n")
    assert signal_in_file(path, "mine", None).to_pydict() == {
        "symbol": ["600519.SH", "000001.SZ"],
        "trade_date": [date(2026, 8, 14)] * 2,
        "value": [0.05, 15_000],
    }


def test_a_tiny_signal_in_a_workbook_keeps_its_digits(tmp_path):
    path = workbook(tmp_path / "signal.xlsx", "value", 1.2345e-12)
    assert signal_in_file(path, "mine", None)["value"].to_pylist() == [0.4, 1.2345e-12]
