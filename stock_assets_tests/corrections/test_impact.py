import json

import numpy as np
import pandas as pd
import pytest

from stock_assets.corrections.revisions import revisions_after
from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import Dataset
from stock_assets.operations.alerts import announce
from stock_assets.storage.writing import draft
from stock_assets_tests.support.bench import STOCKS, WEEK, Bench, csv_bar

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
MOUTAI = "600519.SH"
SCREEN = "FILL(ROE_PCT, 0) > 20 OR (C > 1000 AND C > 0.988 * REF(C, 1)) OR RANK(RETURNS) > 0.998"
BACKTEST = {"rank": "reversal_5 - FILL(ROE_PCT, 0) / 100", "where": "C > 900", "top": 2, "every": 1, "cash": 1e8}


def outputs(bench):
    store = bench.connect()
    tables = {d.name: store.sql(f"FROM {d.name}").set_index(list(d.key)).sort_index() for d in in_layer("analysis")}
    return tables, set(store.screen(SCREEN)["hits"].symbol), store.backtest(**BACKTEST)


def moved_cells(before, after):
    found = set()
    for name, old in before.items():
        for column in old:
            a = old[column]
            b = after[name][column]
            same = (a == b).fillna(False) | (a.isna() & b.isna())
            if a.dtype == float:
                same |= (a - b).abs() <= 1e-6 * np.maximum(1, a.abs())
            keys = old.index[~same].to_frame(index=False)
            found |= {(name, row.get("symbol"), row.trade_date, column) for _, row in keys.iterrows()}
    return found


def test_rows_that_a_release_stored_with_more_decimals_have_not_moved_for_that(bench, monkeypatch):
    def bar(symbol, place, close=10.07):
        lots = 1000 + 37 * place
        return csv_bar(symbol, WEEK[place], close, vol=lots, amount=lots)

    bench.import_bars(*(bar(symbol, place) for symbol in STOCKS[:3] for place in range(5)))
    with monkeypatch.context() as patch:
        patch.setattr(Dataset, "decimals", property(lambda self: dict.fromkeys(self.names, 8)))
        patch.setattr(draft, "packed", lambda dataset, table: table)
        bench.refresh()
    assert bench.sql("SELECT max(volume_change_pct), min(volume_change_pct) FROM basic_stats") == [(3.7, 3.33033303)]
    bench.import_bars(bar(STOCKS[0], 2, 10.08))
    cells = bench.connect().impact(bench.version)["cells"]
    assert cells.query("dataset == 'basic_stats'")[["symbol", "column"]].to_numpy().tolist() == [
        [STOCKS[0], "return_pct"]
    ]


@pytest.mark.slow
def test_impact_lists_what_two_rebuilds_show(tmp_path, real_data):
    folders = sorted((real_data / "tushare_by_day_2026").glob("202606[12]*"))[:-1]
    # Without the reference price, as in TDX's files, only a corporate action tells of an ex-date.
    bars = pd.concat(pd.read_csv(f / "daily.csv") for f in folders).drop(
        columns=["pre_close", "pct_chg", "change"], errors="ignore"
    )
    bars = bars.reset_index(drop=True)
    own = f"ts_code == '{MOUTAI}'"
    assert bars.trade_date.max() == 20260626
    dividend = round(bars.query(own).close.iloc[-2] - 1184.08, 2)
    report = f"ts_code,ann_date,end_date,roe\n{MOUTAI},20260425,20260331,10.6\n"
    wrong = bars.query("close > 1000 and trade_date == 20260626 and ts_code != @MOUTAI").head(1)
    wrong = wrong.assign(close=(wrong.close * 1.09).round(2), high=(wrong.high * 1.2).round(2))
    files = {
        "daily.csv": wrong.combine_first(bars).to_csv(index=False),
        "dividend.csv": "ts_code,ex_date,cash_div_tax,stk_div\n600000.SH,20250716,0.41,0\n",
        "fina_indicator.csv": report,
    }
    corrections = {
        "daily.csv": bars.to_csv(index=False),
        "dividend.csv": files["dividend.csv"] + f"{MOUTAI},20260626,{dividend},0\n",
        "fina_indicator.csv": report + f"{MOUTAI},20260617,20260331,60.1\n",
    }

    def built(name):
        bench = Bench(tmp_path / name)
        assert not bench.import_(*(bench.write(*each) for each in files.items())).file_report.refused
        bench.refresh()
        return bench

    bench = built("kept")
    before = outputs(bench)
    versions = []
    rebuilds = []
    for number, (name, text) in enumerate(corrections.items()):
        files[name] = text
        with bench.writing() as opened:
            earlier = bench.version
            bench.import_(bench.write(name, text))
            versions += revisions_after(opened.reader, earlier)
        rebuilds.append((before, before := outputs(built(f"rebuilt{number}"))))
        if number == 1:
            bench.refresh()

    # Each is asked for after all three, and the store is stale.
    stored = bench.version
    screens = []
    backtests = []
    for version, (old, new) in zip(versions, rebuilds, strict=True):
        found = bench.connect().impact(version)
        cells = found["cells"].astype({"symbol": object}).replace({np.nan: None})
        assert (
            set(zip(cells.dataset, cells.symbol, cells.day, cells.column, strict=True))
            == moved_cells(old[0], new[0])
            != set()
        )
        screens.append(set(zip(found["screens"].change, found["screens"].symbol, strict=True)))
        assert screens[-1] == {("entered", s) for s in new[1] - old[1]} | {("left", s) for s in old[1] - new[1]}
        returns = [each[2].summary["total_return_pct"] for each in (old, new)]
        shown = found["backtests"][["return_before_pct", "return_after_pct"]].to_numpy().tolist()
        backtests += shown
        assert shown == ([] if old[2]["equity"].equals(new[2]["equity"]) else [returns])
        columns = ["trade_date", "symbol", "action", "shares", "price"]
        trades = old[2]["trades"][columns].merge(new[2]["trades"][columns], "outer", indicator=True)
        assert sorted(found["trades"].only) == sorted(
            trades._merge.map({"left_only": "before", "right_only": "after"}).dropna()
        )
    assert any(screens)
    assert len(backtests) > 1
    assert bench.version == stored


@pytest.fixture
def corrected(bench):
    """Friday's close of one stock falls from 10.4 to 9.9, which takes it out of the screen."""
    bench.configure(screens={"dear": "C > 10.2"})
    bench.import_bars(
        *(csv_bar(s, day, 10.4 if (s, day) == (STOCKS[0], WEEK[4]) else 10) for s in STOCKS for day in WEEK)
    )
    bench.refresh()
    bench.import_bars(csv_bar(STOCKS[0], WEEK[4], 10.4).replace(",10.4,10.0,", ",9.9,10.0,"))
    return bench.version


@pytest.mark.slow
def test_it_comes_as_a_table_json_a_page_and_an_alert(bench, corrected, webhook):
    files = set(bench.home.path.glob("data/*/*"))
    table = bench.cli("impact", corrected)
    assert "1 of 1 screens" in table.stdout
    assert "left" in table.stdout
    assert set(bench.home.path.glob("data/*/*")) == files
    assert "Stocks that entered or left" in next(bench.home.path.glob("reports/*.html")).read_text(encoding="utf-8")
    found = json.loads(bench.cli("impact", corrected, "--format", "json", "--tolerance", 0.005).stdout)
    # A fifth of the fall moves the average by 1%. It moves the slow one by less than the tolerance.
    moved = {
        cell["column"]: (cell["before"], cell["after"]) for cell in found["cells"] if cell["dataset"] == "technical"
    }
    assert moved["ma5"] == ("10.08", "9.98")
    assert "ema26" not in moved
    announce(bench.sources, {})
    assert len(webhook.lines) == 1
    assert f"impact {corrected}" in webhook.lines[0]
    assert "is of raw/kline" in bench.cli("impact", corrected - 1).stderr


@pytest.mark.slow
def test_the_ui_shows_the_days_stale_then_fresh_and_then_the_impact(bench, corrected, dagster, time_machine):
    time_machine.move_to(bench.now)
    dagster.report()
    assert not dagster.checks("up_to_date", "analysis/technical")[str(WEEK[4])].passed
    (refresh,) = dagster.tick("refresh_when_stale")
    assert refresh.job_name == "refresh_analyses"
    assert dagster.launch(refresh).success
    assert dagster.checks("up_to_date", "analysis/technical")[str(WEEK[4])].passed
    (trace,) = dagster.tick("refresh_when_stale")
    assert trace.job_name == "trace_impact"
    (metadata,) = (
        event.metadata for event in dagster.launch(trace).asset_materializations_for_node("analysis__impact")
    )
    assert metadata["screens_changed"].value == 1
    assert STOCKS[0] in metadata["screens"].value
