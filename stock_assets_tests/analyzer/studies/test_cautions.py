"""What the store knows against a stock or a day reaches every study that uses it, however the study is started."""

import pandas as pd
import pytest

from stock_assets.pipeline.analysis import market_at
from stock_assets.research import runner
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, WEEK, csv_bar, flat_bar
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.orchestration import QUIET

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B = STOCKS[:2]
DOUBTS = (
    "It starts on 2026-08-13, and not on 2026-08-10",
    "1 purchases were of 1 stocks in their delisting period",
    "1 holdings were forced off the exchange",
    "The store has no bar of the benchmark",
    "The store has no bars on 2026-08-18",
    "1 bars closed beyond their limit",
    "kline got rows that disagree for 600000.SH",
    "kline is held on 2026-08-18",
    "reference_prices fails `actions_agree` in 1 row",
    "Of the 2 that have since been delisted, 1 have none (600019.SH), and 1 of those went",
)


@pytest.fixture
def doubtful(bench):
    days = [*bench.calendar.days(WEEK[0].replace(day=13), WEEK[0]), *WEEK[2:]]
    listed = (f"{s},模拟,20200102,{WEEK[4] if s in (A, STOCKS[19]) else ''}" for s in (*STOCKS[:6], STOCKS[19]))
    bench.import_text("list.csv", "ts_code,name,list_date,delist_date", *listed)
    bench.import_text("names.csv", "ts_code,name,start_date", f"{A},退市模拟,20260803")
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{A},{days[1]},1,0")
    bench.import_bars(
        *map(flat_bar, [A] * 5, days, (4, 4, 2, 2, 2), (4, 4, "", 2, 2)),
        *(flat_bar(symbol, day, 10, 10) for symbol in STOCKS[1:6] for day in days),
    )
    bench.import_bars(flat_bar(A, days[3], 2.1, 2), flat_bar(A, days[3], 2.2, 2))
    bench.import_bars(*(csv_bar(symbol, WEEK[1], close=-1) for symbol in STOCKS[:12]))
    bench.refresh(*FOR_STUDIES)
    return bench


def warnings_in(printed):
    return [line.removeprefix("Warning: ") for line in printed.splitlines() if line.startswith("Warning: ")]


def lacking(text):
    return [doubt for doubt in DOUBTS if doubt not in text]


def test_every_caution_reaches_a_backtest_by_formula_by_weights_from_the_cli_and_from_the_ui(doubtful, dagster):
    store = doubtful.connect()
    options = {"start": "2026-08-10", "cash": 3000, "trade_delisting": True}
    by_formula = store.backtest("-C", top=1, every=20, **options)
    by_weights = store.backtest(weights=pd.DataFrame({A: [1.0]}, ["2026-08-13"]), **options)
    assert by_weights["trades"].equals(by_formula["trades"])
    assert lacking(" ".join(by_formula.cautions)) == lacking(" ".join(by_weights.cautions)) == []

    flags = ("--top", 1, "--every", 20, "--from", "2026-08-10", "--cash", 3000, "--trade-delisting")
    printed = doubtful.cli("backtest", "-C", *flags).stderr
    assert warnings_in(printed)[:3] == by_formula.cautions[:3]
    assert warnings_in(doubtful.cli("results", by_formula.id).stderr) == by_formula.cautions
    page = by_formula.report().read_text(encoding="utf-8")
    assert "1 holdings were forced off" in page
    assert "kline is held on 2026-08-18" in page

    doubtful.configure(sources={})
    config = {"ops": {"analysis__backtest": {"config": {"rank": "-C", "top": 1, "every": 20, **options}}}}
    assert dagster.run("run_backtest", config=QUIET | config).success
    shown = dagster.metadata("analysis/backtest")
    assert store.result(shown["result"]).cautions == by_formula.cautions
    assert lacking(shown["cautions"].replace("\\", "")) == []


def test_a_doubt_about_one_stock_stays_with_the_studies_that_use_it(doubtful):
    def warned(symbol):
        with pytest.warns(Warning) as caught:
            doubtful.connect().compute("MA(C, 2)", symbol)
        return " ".join(str(each.message) for each in caught)

    assert all(text in warned(A) for text in ("rows that disagree", "actions_agree", "beyond their limit", "is held"))
    assert "is held" in warned(B)
    assert A not in warned(B)
    assert "actions_agree" not in warned(B)
    assert "kline got rows that disagree for 600000.SH" in doubtful.cli("status").stdout


def test_a_commit_while_the_bars_load_takes_no_doubt_away(doubtful, monkeypatch):
    def load(*arguments, **options):
        doubtful.import_bars(csv_bar("510300.SH"))
        return market_at(*arguments, **options)

    monkeypatch.setattr(runner, "market_at", load)
    assert has_message(" ".join(doubtful.connect().screen("MA(C, 3) > 0").cautions), "rows that disagree")


def test_a_thin_day_and_a_stock_that_could_not_be_read_are_told_to_a_screen(bench):
    bench.write_market(WEEK[:4])
    (bench.root / f"time/history/trade/{B[:6]}/Day").write_text("[{")
    bench.collect(WEEK[:4])
    bench.import_bars(csv_bar(A, WEEK[4]))
    bench.refresh(*FOR_STUDIES)
    cautions = " ".join(bench.connect().screen("C >= MA(C, 2)").cautions)
    assert f"less than half its usual stocks on {WEEK[4]}" in cautions
    assert f"could not be read: {B}" in cautions
