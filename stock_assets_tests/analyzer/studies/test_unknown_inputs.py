"""What a study does about data that it lacks, and about names that are taken."""

import shutil
import struct
from datetime import date

import pytest

from stock_assets import StockAssetsError
from stock_assets.research.naming import name_study
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, flat_bar
from stock_assets_tests.support.history import feed, history
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.trading import DAYS, bars, listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B, C = STOCKS[:3]
FUND = "159901.SZ"


@pytest.fixture
def thin(bench):
    """Six stocks, of which two have a valuation."""
    bench.import_bars(
        *(
            bar
            for place, symbol in enumerate(STOCKS[:6])
            for bar in bars(symbol, *[10 + place + n / 50 for n in range(7)])
        )
    )
    valued = (f"{symbol},{day:%Y%m%d},{20 + n},100" for n, symbol in enumerate((A, B)) for day in DAYS)
    bench.import_text("daily_basic.csv", "ts_code,trade_date,pe_ttm,total_share", *valued)
    bench.refresh(*FOR_STUDIES)
    return bench.connect()


@pytest.mark.parametrize(
    ("study", "formula", "options"),
    [
        ("screen", "PE_TTM > 0", {}),
        ("backtest", "PE_TTM", {}),
        ("backtest", "C", {"where": "PE_TTM > 0"}),
        ("orders", "PE_TTM", {"date": DAYS[-1]}),
        ("factor", "PE_TTM", {}),
    ],
)
def test_a_formula_that_lacks_its_data_for_most_of_the_pool_stops_the_study(thin, study, formula, options):
    with pytest.raises(StockAssetsError, match=r"unknown for 67%.*PE_TTM, from published_valuation.*--allow-unknown"):
        getattr(thin, study)(formula, **options)


def test_it_goes_on_if_asked_or_if_the_pool_has_the_data(thin):
    regardless = thin.backtest("PE_TTM", top=1, allow_unknown=True)
    assert regardless["holdings"].symbol.tolist() == [B]
    assert "has a value on only 33% of the bars" in regardless.cautions[0]
    for pool in ({"symbols": [A, B]}, {"where": "C < 11.5"}):
        assert thin.backtest("PE_TTM", top=1, **pool)["holdings"].symbol.tolist() == [B]


def test_a_window_that_is_still_filling_is_no_lack_of_data(thin):
    assert thin.backtest("MA(C, 6)").summary["first_day"] == str(DAYS[5])


def test_no_fund_is_st_and_a_figure_that_no_fund_has_does_not_drop_them_unseen(bench):
    listed(bench, A, B, C)
    bench.import_text("names.csv", "ts_code,name,start_date", f"{C},模拟丙,20260820")
    bench.import_bars(*(bar for symbol in (A, B, C, FUND) for bar in bars(symbol, 10, 10, 10)))
    bench.refresh(*FOR_STUDIES)
    options = {"market": "mixed", "top": 4}
    result = bench.connect().backtest("C", where="NOT IS_ST AND NOT IS_DELISTING", **options)
    assert result["holdings"].symbol.tolist() == [FUND, A, B, C]
    with pytest.raises(StockAssetsError, match="unknown for 100% of the bars of the funds"):
        bench.connect().backtest("C", where="LIST_DAYS > 90", **options)


@pytest.mark.parametrize(("others", "is_whole"), [(1000, True), (10, False)])
def test_a_whole_file_of_former_names_speaks_for_the_stocks_that_it_lacks(bench, others, is_whole):
    def record(code, name, ended):
        return struct.pack("<x6sx8sxI43x", code.encode(), name.encode("gbk"), ended)

    records = [record(f"{2000 + number:06}", "旧名", 20260814) for number in range(others)]
    records += [record(B[:6], "旧乙", 20200102), record(C[:6], "旧丙", 20200102)]
    # B rises by more than an ST stock can, and C never does.
    bench.import_bars(*bars(A, *[10] * 6), *bars(B, 10, 10, *[10.8] * 4), *bars(C, 10, 10, *[10.5] * 4))
    bench.refresh(*FOR_STUDIES)
    bench.import_(bench.write("profile.dat", b"".join(records)))
    bench.refresh(*FOR_STUDIES)
    known = bench.sql("SELECT symbol, day(trade_date) FROM price_limits WHERE NOT is_st ORDER BY ALL")
    expected = [(A, day) for day in range(10, 15)] + [(B, day) for day in (12, 13, 14)]
    assert known == (expected if is_whole else [])


def test_one_stocks_stray_old_bars_do_not_count(bench):
    stray = [flat_bar(A, day, 10, 10) for day in (date(2010, 6, 28), date(2010, 6, 29), date(2010, 9, 2))]
    symbols = [f"{600000 + number}.SH" for number in range(30)]
    bench.import_bars(*stray, *(bar for symbol in symbols for bar in bars(symbol, 10, 10, 10)))
    bench.refresh(*FOR_STUDIES)
    for options in ({}, {"symbols": [A]}):
        assert bench.connect().backtest("C", **options).summary["first_day"] == str(DAYS[0])
    assert bench.connect().orders("C", date=DAYS[2], top=2).summary["purchases"] == 2


def test_a_study_cannot_take_the_name_of_a_factor(bench):
    study = bench.opened.settings.study("backtest", {"rank": "C"})[0]
    with pytest.raises(StockAssetsError, match="reversal_20 already has a meaning in formulas"):
        name_study(bench.store, bench.opened.settings, study, "reversal_20")
    bench.configure(strategies={"reversal_20": {"rank": "C"}})
    with pytest.raises(StockAssetsError, match="reversal_20 already has a meaning in formulas"):
        bench.connect().backtest("reversal_20")


def test_another_model_does_not_replace_the_default_signal_unasked(bench):
    feed(bench, history(), last=date(2025, 4, 30))
    connection = bench.connect()
    options = {"train": 20, "test": 20}
    first = connection.train(["reversal_5", "RETURNS"], **options)
    with pytest.raises(StockAssetsError, match=f"predictions of another model, {first.id}"):
        connection.train(["AMOUNT", "RETURNS"], **options)
    assert connection.train(["reversal_5", "RETURNS"], **options).summary["signal"] == "prediction"
    assert connection.train(["AMOUNT", "RETURNS"], signal="prediction", **options).summary["signal"] == "prediction"


@pytest.mark.parametrize("study", ["factor", "backtest", "factor_set"])
def test_a_study_gives_the_same_bits_without_the_cache(year, study):
    result = getattr(year.connect(), study)("reversal_5")
    shutil.rmtree(year.home.path / "cache")
    assert year.cli("rerun", result.id).exit_code == 0


def test_cautions_are_ranked_by_their_effect_and_three_are_shown(bench):
    listed(bench, A, B, C)
    # A and B tie, a day is missing, and C, which is never bought, has no adjustment data.
    days = [*DAYS[:3], *DAYS[4:]]
    unadjusted = dict.fromkeys(DAYS, "")
    bench.import_bars(
        *bars(A, *[10] * 6, days=days),
        *bars(B, *[10] * 6, days=days),
        *bars(C, *[5] * 6, days=days, references=unadjusted),
    )
    bench.refresh(*FOR_STUDIES)
    printed = bench.cli("backtest", "C", "--top", 1, "--every", 1, "--to", "2026-08-21").stderr
    warnings = [line for line in printed.splitlines() if line.startswith("Warning")]
    assert len(warnings) == 4
    assert has_message(warnings[0], "tied with others")
    assert "(1 more)" in warnings[3]
    (identity,) = bench.sql("SELECT id FROM results")[0]
    everything = bench.cli("results", identity).stderr
    assert everything.count("Warning") == 4
    assert "adjustment data" not in everything
