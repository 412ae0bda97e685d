import csv
import json
from datetime import timedelta
from unittest.mock import patch

import pytest

import stock_assets
from stock_assets.corrections.replay import replay
from stock_assets.storage.maintenance.retention import prune, sweep
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, ig50_bar
from stock_assets_tests.support.messages import has_message

A, B = STOCKS[:2]
pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")


def ok(bench, *arguments):
    result = bench.cli(*arguments)
    assert result.exit_code == 0, result.stderr
    return result


def rows(bench, *arguments):
    return json.loads(ok(bench, *arguments, "--format", "json").stdout)


def close(bench, symbol=A, day=WEEK[2], as_of=None):
    return [
        c for (c,) in bench.sql(f"SELECT close FROM kline WHERE symbol = '{symbol}' AND trade_date = '{day}'", as_of)
    ]


def collect(bench, **faults):
    """The faults are in the first stock's bar of Wednesday."""
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, **(faults if (symbol, day) == (A, WEEK[2]) else {})))
    bench.collect()


def test_a_correction_survives_collection_until_it_is_undone(bench):
    collect(bench)
    bench.refresh()
    said = ok(bench, "correct", "kline", "600000", WEEK[2], "close=10.2", "--reason", "exchange notice").stderr
    assert close(bench) == [10.2]
    assert "stock-assets impact" in said
    collect(bench, c=10.1)
    assert close(bench) == [10.2]
    assert bench.sql("SELECT symbol, action, reason FROM corrections") == [(A, "correct", "exchange notice")]
    ok(bench, "correct", "kline", A, WEEK[2], "--undo")
    assert close(bench) == [10.1]
    assert not bench.sql("FROM corrections")
    ok(bench, "correct", "kline", A, WEEK[2], "--remove", "--reason", "it was suspended")
    collect(bench)
    assert close(bench) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["kline", A, WEEK[2], "close=11"], "prices_ordered"),
        (["kline", A, WEEK[2], "close=ten"], "readable"),
        (["kline", A, WEEK[2], "price=10"], "no column 'price'"),
        (["kline", A, WEEK[2], "trade_date=2026-08-18"], "no such row"),
        (["kline", A, "2026-08-14", "close=10"], "no such row"),
        (["technical", A, WEEK[2], "ma5=1"], "worked out"),
        (["kline", A, WEEK[2], "close=10", "close=9.9"], "each column once"),
        (["0123456789", "close=10"], "No quarantined row"),
    ],
)
def test_a_wrong_correction_is_refused(bench, words, message):
    bench.import_bars(csv_bar(A, WEEK[2]))
    version = bench.version
    result = bench.cli("correct", *words, "--reason", "x")
    assert result.exit_code
    assert message in result.stderr
    assert bench.version == version


@pytest.mark.parametrize(("words", "stored"), [(["release"], 9.0), (["correct", "high=10.5"], 10.5)])
def test_a_quarantined_row_is_settled_for_good(bench, words, stored):
    collect(bench, h=9.0)
    (rejected,) = rows(bench, "quarantine")
    ok(bench, words[0], rejected["id"], *words[1:], "--reason", "checked")
    collect(bench, h=9.0)
    assert bench.sql(f"SELECT high FROM kline WHERE symbol = '{A}' AND trade_date = '{WEEK[2]}'") == [(stored,)]
    assert rows(bench, "quarantine") == []


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_row_that_a_sound_delivery_mends_leaves_the_quarantine(bench, is_imported):
    collect(bench, h=9.0)
    before = bench.version
    assert len(rows(bench, "quarantine")) == 1
    if is_imported:
        bench.import_bars(csv_bar(A, WEEK[2]))
    else:
        collect(bench)
    assert (rows(bench, "quarantine"), close(bench)) == ([], [10])
    assert bench.sql("SELECT symbol FROM quarantine", before) == [(A,)]


def test_quarantine_is_safe_in_a_spreadsheet(bench):
    bench.import_bars(csv_bar(), csv_bar("=1+1"))
    (row,) = csv.DictReader(ok(bench, "quarantine", "--format", "csv").stdout.splitlines())
    assert row["symbol"] == "'=1+1"


def test_a_held_day_is_published_on_purpose(bench):
    bench.write_market(bar=lambda symbol, day: None if day == WEEK[2] and symbol > STOCKS[9] else ig50_bar(day))
    bench.run()
    assert close(bench) == []
    assert "not held" in bench.cli("publish", "kline", WEEK[1], "--reason", "x").stderr
    ok(bench, "publish", "kline", WEEK[2], "--reason", "half the market was suspended")
    bench.run()
    assert bench.verdict(WEEK[2]).state == "published"
    assert bench.sql(f"SELECT stocks FROM daily_summary WHERE trade_date = '{WEEK[2]}'") == [(10,)]


def test_raw_rows_are_replayed_through_changed_rules(bench):
    collect(bench, c=10.4)
    (bench.root / "base/gplist").unlink()
    for rules, closes, rejects in (
        ([{"name": "dear", "when": "close > 10.3", "action": "reject"}], [], 1),
        ([], [10.4], 0),
    ):
        bench.configure(rules={"kline": rules})
        with bench.writing() as opened:
            replay(opened.cleaning, (), None, None)
        assert close(bench) == closes
        assert len(bench.sql("FROM quarantine")) == rejects
    version = bench.version
    assert "Nothing changed" in ok(bench, "replay").stderr
    assert bench.version == version


def test_diff_and_rollback(bench):
    bench.import_bars(csv_bar(A, WEEK[2]))
    ok(bench, "pin", "friday")
    first = bench.version
    bench.import_bars(csv_bar(A, WEEK[2], high=10.6), csv_bar(B, WEEK[3]))
    bench.refresh()
    second = bench.version
    changed, added = rows(bench, "diff", "friday", second)
    assert [changed[name] for name in ("symbol", "column", "before", "after")] == [A, "high", "10.5", "10.6"]
    assert (added["change"], json.loads(added["after"])["volume"]) == ("added", 100_000)
    assert list(bench.connect().diff(second, first).change) == ["changed", "removed"]
    assert has_message(bench.cli("diff", 1, 2, "--dataset", "kline_qfq").stderr, "is a view")

    ok(bench, "rollback", "friday")
    bench.refresh()
    assert bench.version > second
    assert rows(bench, "diff", first, bench.version) == []
    assert bench.sql("SELECT symbol FROM technical") == [(A,)]
    assert close(bench, B, WEEK[3], second) == [10]


@pytest.mark.slow
def test_pinned_versions_and_those_of_results_survive_pruning(bench):
    versions = []
    for price in (10.0, 10.1, 10.2, 10.3):
        bench.import_bars(
            *(csv_bar(s, day, price + n / 10, pre_close="") for s in (A, B) for n, day in enumerate(WEEK))
        )
        bench.refresh()
        versions.append(bench.version)
    ok(bench, "pin", "first", versions[0])
    bench.configure(factors={"mine": "-C"})
    result = stock_assets.connect(bench.home.path, versions[1]).backtest("mine", top=1)
    bench.configure(factors={})
    for days in (30, 60):
        prune(bench.store, bench.now + timedelta(days), 1, None)
        sweep(bench.store, bench.now + timedelta(days))
    assert close(bench, day=WEEK[0], as_of="first") == [10.0]
    assert "pruned" in bench.cli("sql", "FROM kline", "--as-of", versions[2]).stderr
    assert len(result["trades"])
    assert "identical" in ok(bench, "rerun", result.id).stderr

    with patch("stock_assets.storage.results.results.is_same", lambda saved, found: "cash" not in saved.column_names):
        assert "differently: equity" in bench.cli("rerun", result.id).stderr
    result["equity"].assign(cash=0.0).to_parquet(bench.home.path / f"results/{result.id}/equity.parquet")
    assert "checksum differs" in bench.cli("rerun", result.id).stderr
    assert "already names" in bench.cli("pin", "first").stderr
    assert "cannot name" in bench.cli("pin", "12").stderr
    ok(bench, "pin", "first", "--remove")
    assert rows(bench, "pin") == []


@pytest.mark.slow
def test_explain_follows_a_number_to_its_raw_row(bench):
    collect(bench)
    bench.refresh()
    collect(bench, c=10.5)
    bench.refresh()
    lines = rows(bench, "explain", "technical", "sh600000", WEEK[4], "--column", "ma5")
    found = {(line["dataset"], line["aspect"], line["name"]): line for line in lines}
    assert (found["technical", "value", "ma5"]["detail"], found["technical", "earlier", "ma5"]["value"]) == (
        "= MA(C, 5)",
        10,
    )
    assert (
        found["technical", "input", "kline"]["version"]
        == bench.sql("SELECT max(version) FROM versions WHERE dataset = 'kline'")[0][0]
    )

    found = {(line["aspect"], line["name"]): line for line in rows(bench, "explain", "kline", A, WEEK[2])}
    assert (found["value", "close"]["value"], found["earlier", "close"]["value"]) == (10.5, 10)
    assert json.loads(found["raw", "ig50"]["detail"])["c"] in (10.5, "10.5")
    assert found["rule", "units"]["value"] == "passed"
    assert rows(bench, "explain", "daily_summary", WEEK[2], "--column", "stocks")[0]["value"] == 20
    assert rows(bench, "explain", "kline_hfq", A, WEEK[0], "--column", "close")[0]["value"] == 10
    bench.import_bars(csv_bar("600100.SH", WEEK[0], high=1))
    assert "rejected: prices_ordered" in bench.cli("explain", "kline", "600100", WEEK[0]).stderr
