from datetime import date

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stock_assets import StockAssetsError, StockAssetsWarning
from stock_assets.storage.files import unique_name
from stock_assets_tests.support.bench import STOCKS, WEEK, Bench, csv_bar, flat_bar
from stock_assets_tests.support.messages import has_message, message_with

pytestmark = pytest.mark.filterwarnings("error::stock_assets.StockAssetsWarning")
A, B = STOCKS[:2]
DIVIDENDS = "ts_code,ex_date,cash_div_tax,stk_div"


def closes(bench, **options):
    bench.refresh("reference_prices")
    return bench.connect().bars(A, **options).close.tolist()


def series(bench, *pairs, days=WEEK):
    bench.import_bars(*(flat_bar(A, day, *pair) for day, pair in zip(days, pairs, strict=False) if pair))


def test_f1_adjustment_is_by_ratio_from_corporate_actions(bench):
    bench.tidies = True
    series(bench, [2], [30], [27])
    bench.import_text("dividend.csv", DIVIDENDS, f"{A},{WEEK[2]},3,0")
    assert closes(bench, adjust="qfq") == pytest.approx([1.8, 27, 27])
    assert closes(bench, adjust="hfq") == pytest.approx([2, 30, 30])
    bench.refresh("price_limits", "basic_stats")
    assert bench.sql("SELECT return_pct, return_basis FROM basic_stats ORDER BY trade_date")[2] == (
        0,
        "corporate_actions",
    )
    with duckdb.connect(bench.home.path / "stock.duckdb", read_only=True) as client:
        assert client.sql("SELECT min(close) FROM kline_qfq").fetchall() == [(pytest.approx(1.8),)]


def test_f2_factors_compound_and_the_method_is_labelled(bench):
    factors = (1.119463, 1.021596, 1.015109, 1.01419)
    prices = [143.26, 1000, 1000, 1000, 1000]
    series(
        bench, [143.26], *([1000, round(before / factor, 2)] for before, factor in zip(prices, factors, strict=False))
    )
    assert closes(bench, adjust="qfq")[0] == pytest.approx(121.68, abs=0.01)
    assert bench.connect().bars(A, adjust="qfq").attrs["method"] == "ratio"


def test_f3_f4_the_anchor_is_explicit_and_never_the_end_of_the_query(bench):
    series(bench, [25.94], [21, 21.55], [5.08, 21], [5.1, 5.07])
    assert closes(bench, adjust="qfq", end=WEEK[0], anchor=WEEK[0]) == [25.94]
    assert closes(bench, adjust="qfq", end=WEEK[0], anchor=WEEK[1]) == pytest.approx([21.55])
    assert closes(bench, adjust="qfq", end=WEEK[0]) == pytest.approx([21.55 * 5.07 / 5.08])
    assert closes(bench, adjust="qfq", anchor=WEEK[2])[2:] == pytest.approx([5.08, 5.1 * 5.08 / 5.07])


def test_f5_a_factor_carries_over_a_long_suspension_that_holds_two_ex_dates(bench):
    days = bench.calendar.days(date(2025, 9, 1), date(2026, 3, 2))
    bench.import_bars(*(csv_bar(A, day, vol=0, amount=0) for day in days[2:-1]))
    series(bench, [20], [18, 10], [6], days=[*days[:2], days[-1]])
    bench.import_text("dividend.csv", DIVIDENDS, f"{A},{days[1]},0,1", f"{A},{days[9]},0,1", f"{A},{days[-1]},3,0")
    assert closes(bench, adjust="hfq") == pytest.approx([20, 36, 36])


def test_f6_an_announced_dividend_changes_nothing_before_its_ex_date(bench):
    series(bench, [30], [30])
    bench.import_text("dividend.csv", DIVIDENDS, f"{A},20260825,0.9,0")
    assert closes(bench, adjust="qfq") == [30, 30]


def test_f7_a_step_that_no_action_explains_is_flagged_and_the_exchange_wins(bench):
    series(bench, [10], [8, 8], [7, 7])
    bench.import_text("dividend.csv", DIVIDENDS, f"{A},{WEEK[2]},1,0")
    assert closes(bench, adjust="hfq") == pytest.approx([10, 10, 10])
    assert (
        "On 1 bars the reference price disagrees with the corporate actions, on 2026-08-18"
        in bench.cli("status").stdout
    )


def test_f8_a_new_ex_date_reaches_the_whole_history_and_is_never_read_stale(bench):
    series(bench, [10, 10])
    assert closes(bench, adjust="qfq") == [10]
    series(bench, None, [5, 5])
    with pytest.raises(StockAssetsError, match="refresh"):
        bench.connect().bars(A, adjust="qfq")
    assert has_message(bench.cli("sql", "FROM kline_qfq").stderr, "newer than the adjustment factors")
    assert closes(bench, adjust="qfq") == [5, 5]


def test_a_day_missing_from_the_store_is_no_ex_date(bench):
    series(bench, [10, 10], None, [9, 9])
    with pytest.warns(StockAssetsWarning, match="1 bars"):
        assert closes(bench, adjust="hfq") == [10, 9]
    assert closes(bench, adjust="qfq", start=WEEK[2]) == [9]
    bench.import_text("dividend.csv", DIVIDENDS, f"{A},{WEEK[2]},3,0")
    assert closes(bench, adjust="hfq") == pytest.approx([10, 12])


def test_prices_with_no_adjustment_data_come_with_a_warning(bench):
    series(bench, [10], [5])
    with pytest.warns(StockAssetsWarning, match=message_with("no adjustment data")):
        assert closes(bench, adjust="qfq") == [10, 5]
    with pytest.warns(StockAssetsWarning, match=message_with("no adjustment data")):
        bench.connect().sql("FROM kline_hfq")


@settings(max_examples=5)
@given(st.lists(st.tuples(st.integers(500, 3000), st.integers(0, 200)), min_size=5, max_size=5))
def test_adjusted_returns_are_the_exchanges(tmp_path, days):
    bench = Bench(tmp_path / unique_name())
    prices = [fen / 100 for fen, _ in days]
    references = [round(before - cash / 100, 2) for before, (_, cash) in zip([prices[0], *prices], days, strict=False)]
    series(bench, *zip(prices, references, strict=True))
    adjusted = closes(bench, adjust="qfq")
    assert adjusted[-1] == prices[-1]
    for n in range(1, 5):
        assert adjusted[n] / adjusted[n - 1] == pytest.approx(prices[n] / references[n])


@pytest.mark.parametrize(
    ("market", "that_day", "basis", "step"),
    [(1200, 1200, "pre_close", 2), (1200, 1100, "gap", 1), (5, 5, "suspension", 2)],
)
def test_a_gap_holds_an_ex_date_only_if_the_store_has_the_whole_day(bench, market, that_day, basis, step):
    others = [f"{300001 + n}.SZ" for n in range(market)]
    sizes = zip(WEEK, (market, that_day, market), strict=False)
    bench.import_bars(*(flat_bar(symbol, day, 5, 5) for day, size in sizes for symbol in others[:size]))
    series(bench, [10, 10], None, [5, 5])
    bench.refresh("reference_prices")
    assert bench.sql(f"SELECT basis, step FROM reference_prices WHERE symbol = '{A}' ORDER BY trade_date")[1] == (
        basis,
        step,
    )


def test_a_placeholder_that_comes_later_makes_the_factor_stale(bench):
    series(bench, [10, 10], None, [5, 5])
    bench.refresh("reference_prices")
    bench.import_bars(csv_bar(A, WEEK[1], vol=0, amount=0))
    assert closes(bench, adjust="hfq") == [10, 10]


def test_f7_a_factor_that_falls_is_flagged_with_no_actions_stored(bench):
    series(bench, [10, 10], [30, 30])
    bench.refresh("reference_prices")
    assert "check reference_prices step_explained --date" in bench.cli("status").stdout


def test_one_years_dividends_do_not_vouch_for_earlier_years(bench):
    series(bench, [20], [10], days=[date(2017, 5, 2), date(2017, 5, 3)])
    bench.import_text("dividend.csv", DIVIDENDS, f"{A},{WEEK[2]},3,0")
    with pytest.warns(StockAssetsWarning, match=message_with("no adjustment data")):
        closes(bench, adjust="hfq")
