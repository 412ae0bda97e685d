import csv
import io
import json
from pathlib import Path

import pytest

from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, python


@pytest.fixture
def week(bench):
    bench.import_bars(
        *(
            csv_bar(s, day, 10 + n * d % 7 / 20, pre_close="")
            for n, s in enumerate(STOCKS)
            for d, day in enumerate(WEEK)
        )
    )
    bench.configure(screens={"dear": "C > 10.25"}, strategies={"cheap": {"rank": "-C", "top": 2}})
    bench.refresh()
    return bench


def rows(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_screen_takes_a_formula_that_starts_with_a_minus_or_a_name(week):
    hits = rows(week.cli("screen", "-high < -10.75", "--date", "20260818", "--format", "csv"))
    assert [(hit["symbol"], hit["'-high"]) for hit in hits] == [(STOCKS[6], "-10.8"), (STOCKS[13], "-10.8")]
    assert [hit["symbol"] for hit in rows(week.cli("screen", "dear", "--format", "csv"))] == STOCKS[5::7]
    mistake = week.cli("screen", "CLOES > 1")
    assert mistake.exit_code == 1
    assert "Did you mean CLOSE" in mistake.stderr
    assert "  ^^^^^" in mistake.stderr


def test_backtest_prints_its_statistics_and_writes_its_page(week):
    result = week.cli("backtest", "cheap", "--every", "1", "--no-rules", "--format", "json")
    (summary,) = json.loads(result.stdout)
    saved = week.connect().result(summary["id"])
    assert [saved.parameters[name] for name in ("rank", "top", "every", "rules")] == ["-C", 2, 1, False]
    assert summary["final_equity"] == round(saved["equity"].equity.iloc[-1], 2)
    assert "<title>Backtest cheap" in Path(result.stderr.split("Its page: ")[1].strip()).read_text("utf-8")
    swept = rows(
        week.cli("backtest", "C * K", "--sweep", "K=1,-1", "--sweep", "top=2，3", "--table", "sweep", "--format", "csv")
    )
    assert [(row["K"], row["top"]) for row in swept] == [
        ("1.0", "2.0"),
        ("1.0", "3.0"),
        ("-1.0", "2.0"),
        ("-1.0", "3.0"),
    ]


def test_factor_and_correlate(week):
    assert [row["horizon"] for row in rows(week.cli("factor", "C", "--horizons", "1,2", "--format", "csv"))] == [
        "1",
        "2",
    ]
    matrix = rows(week.cli("correlate", "--factor", "C", "--factor", "-C", "--format", "csv"))
    assert float(matrix[0]["'-C"]) == pytest.approx(-1)
    similar = rows(
        week.cli("correlate", "--similar-to", "600001", "--min-overlap", "3", "--top", "2", "--format", "csv")
    )
    assert [row["symbol"] for row in similar] == [STOCKS[8], STOCKS[15]]


def test_studies_load_no_dagster(week):
    code = (
        "import sys, stock_assets.cli as cli; cli.commands(standalone_mode=False); assert 'dagster' not in sys.modules"
    )
    assert python(code, "--home", week.home.path, "screen", "dear").wait() == 0
