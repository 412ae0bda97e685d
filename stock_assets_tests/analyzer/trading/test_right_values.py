"""Values that were once wrong with nothing to say so. The expected ones are worked by hand."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from stock_assets import StockAssetsError
from stock_assets.analyzer.formula.library import Library
from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, csv_bar, flat_bar
from stock_assets_tests.support.messages import has_message

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
DAYS = Calendar(*published_holidays()).days(date(2026, 8, 3), date(2026, 8, 14))
A, B, C = STOCKS[:3]
FREE = {"slippage_pct": 0, "commission_pct": 0, "min_commission": 0}


def listed(bench, *rows):
    bench.import_text("stock_basic.csv", "ts_code,name,list_date,delist_date", *rows)


def values(bench, formula, symbol):
    column = bench.connect().compute({"value": formula}, symbol).value
    return [None if value != value else round(value, 6) for value in column]


def hold(bench, symbol, **options):
    bench.refresh(*FOR_STUDIES)
    return bench.connect().backtest(weights=pd.DataFrame({symbol: [1.0]}, [DAYS[0]]), **options)


def said(result):
    return " ".join(result.cautions)


@pytest.fixture
def halted(bench):
    """B is halted for three days. The index starts two days before the stocks, and rises by 100 a day."""
    bench.import_bars(
        *(flat_bar(A, day, 10 + n, 10 + n) for n, day in enumerate(DAYS[2:8])),
        *(flat_bar(B, DAYS[n], 20, 20) for n in (2, 3, 7)),
        *(flat_bar("000300.SH", day, 1000 + 100 * n) for n, day in enumerate(DAYS[:8])),
    )
    bench.refresh(*FOR_STUDIES)
    return bench


def test_what_is_the_same_for_all_stocks_runs_on_the_markets_days(halted):
    assert values(halted, "MA(INDEXC, 3)", B) == [1100, 1200, 1600]
    assert values(halted, "REF(MA(INDEXC, 2), 1) - C", B) == [1030, 1130, 1530]
    assert values(halted, "EMA(DELTA(INDEXC, 1), 3)", B) == [100, 100, 100]
    assert values(halted, "INDEX_RETURNS", B)[-1] == round(1700 / 1600 - 1, 6)
    # The means of the last three days are 13, 14 and (15 + 20) / 2.
    assert values(halted, "SUM(CS_MEAN(C), 3)", B) == [None, None, 44.5]
    assert halted.connect().screen("MA(CS_MEAN(C), 2) > 15.7")["hits"].symbol.tolist() == [A, B]


def test_a_function_of_a_stock_and_the_index_keeps_both_on_the_stocks_bars(halted):
    own = np.corrcoef([1200, 1300, 1700], [0, 0, 1])[0, 1]
    assert values(halted, "CORR(INDEXC, BARS > 2, 3)", B) == [None, None, round(own, 6)]


def test_a_return_after_a_missing_day_is_the_same_everywhere(bench):
    bench.import_bars(flat_bar(A, DAYS[0], 10, 10), flat_bar(A, DAYS[2], 10.5, 10.6), flat_bar(B, DAYS[0], 10, 10))
    bench.import_bars(flat_bar(B, DAYS[2], 10.5))
    bench.refresh(*FOR_STUDIES, "basic_stats")
    assert values(bench, "100 * RETURNS", A) == [0, -0.943396]
    assert values(bench, "RETURNS", B) == [0, None]
    assert bench.sql(
        f"SELECT round(return_pct, 6) FROM basic_stats WHERE trade_date = '{DAYS[2]}' ORDER BY symbol"
    ) == [
        (-0.943396,),
        (None,),
    ]
    assert "-0.94" in bench.connect().report(A).read_text(encoding="utf-8")


def test_a_window_of_the_index_does_not_pass_over_a_day_that_it_lacks(bench):
    bench.import_bars(*(flat_bar(A, day, 10, 10) for day in DAYS[3:6]))
    bench.import_bars(*(flat_bar("000300.SH", DAYS[n], 1000 + 100 * n) for n in (0, 1, 3, 4, 5)))
    bench.import_bars(flat_bar("000300.SH", DAYS[4], 1500), flat_bar("000300.SH", DAYS[4], 1501))
    bench.refresh(*FOR_STUDIES)
    assert values(bench, "MA(INDEXC, 3)", A) == [None, None, 1400]
    assert "index_kline got rows that disagree" in said(bench.connect().screen("INDEXC > MA(INDEXC, 3)"))


def test_a_first_days_rise_stays_out_of_the_stored_factors_and_a_window_with_it_is_warned_of(bench):
    days = bench.calendar.days(date(2026, 7, 1), DAYS[0])[:21]
    bench.import_bars(flat_bar(A, days[0], 40, 10), *(flat_bar(A, day, 40, 40) for day in days[1:]))
    bench.refresh(*FOR_STUDIES)
    assert values(bench, "RETURNS", A)[0] == 3
    assert values(bench, "volatility_20", A)[-2:] == [None, 0]
    assert "1 first days' rises" in said(bench.connect().screen("STD(RETURNS, 21) > 0"))


def test_a_listings_first_days_and_a_delisting_periods_first_are_no_unseen_ex_dates(bench):
    new = "688001.SH"
    listed(bench, f"{new},模拟,{DAYS[0]},", f"{A},退市模拟,20200102,", f"{B},模拟,20200102,")
    bench.import_text("names.csv", "ts_code,name,start_date", f"{A},退市模拟,{DAYS[2]}")
    bench.import_bars(
        *map(flat_bar, [new] * 3, DAYS, (100, 70, 70)),
        *map(flat_bar, [A] * 2, DAYS[::2], (10, 1)),
        *map(flat_bar, [B] * 3, DAYS, (10, 5, 5)),
    )
    bench.refresh(*FOR_STUDIES)
    assert [values(bench, "RETURNS", symbol)[1] for symbol in (new, A, B)] == [-0.3, -0.9, None]
    assert f"shows as a loss or a gain: {B} on {DAYS[1]}. " in said(bench.connect().screen("MA(C, 3) > 0"))


def test_a_count_that_the_store_cuts_short_is_no_age(bench):
    listed(bench, f"{A},模拟,20200102,", f"{B},模拟,{DAYS[1]},")
    bench.import_bars(*(flat_bar(A, day, 10, 10) for day in DAYS[:6]), *(flat_bar(B, day, 10, 10) for day in DAYS[1:6]))
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().screen("BARSCOUNT(C) > 200")
    assert (result.summary["hits"], result.summary["undecided"]) == (0, 1)
    assert "Use LIST_DAYS" in said(result)
    assert values(bench, "BARSCOUNT(C) > 4", A) == [None, None, None, None, 1, 1]
    assert values(bench, "BARSCOUNT(C) < 3", A) == [None, None, 0, 0, 0, 0]
    assert values(bench, "BARSCOUNT(C) = 1", A) == [None, 0, 0, 0, 0, 0]
    assert values(bench, "BARSCOUNT(C) = 1", B) == [1, 0, 0, 0, 0]
    assert values(bench, "EVERY(C > 0, BARSCOUNT(C))", A) == [1] * 6
    assert "use LIST_DAYS" in said(bench.connect().screen("BARS > 200"))
    assert values(bench, "LIST_DAYS", B) == [0, 1, 2, 3, 6]
    assert values(bench, "LIST_DAYS", A)[0] == 2405
    assert "1 stocks were listed before their first stored bar" in said(bench.connect().screen("C >= HHV(H, 0)"))


def test_a_delisting_period_is_known_by_the_name_and_a_backtest_says_what_rests_on_it(bench):
    listed(bench, f"{A},模拟,20200102,", f"{B},退市模拟,20200102,{DAYS[5]}", f"{C},模拟退,20200102,{DAYS[9]}")
    bench.import_text("names.csv", "ts_code,name,start_date", f"{B},*ST模拟,20250102", f"{B},退市模拟,{DAYS[1]}")
    bench.import_bars(
        *(flat_bar(symbol, day, 10, 10) for symbol in (A, C) for day in DAYS[:7]),
        *map(flat_bar, [B] * 4, DAYS, (2, 2, 2, 1.9), (2, 2, 2, 2)),
    )
    result = hold(bench, B, cash=10_000, volume_cap_pct=100, trade_delisting=True, **FREE)
    assert [values(bench, "IS_DELISTING", symbol)[:3] for symbol in (A, B, C)] == [[0, 0, 0], [0, 1, 1], [None] * 3]
    # It buys 4,900 shares for 9,800.10 with the transfer fee, and they are paid out at a fifth of 1.90, which is 1,862.
    assert "1 purchases were of 1 stocks in their delisting period, and took 100.0%" in said(result)
    assert "made -79.4% of the starting cash" in said(result)
    assert "CNY 9,310, or 93.1% of the starting" in said(result)
    assert "may have been of 1 stocks" in said(hold(bench, C))
    assert "1 of the hits are in their delisting period" in said(bench.connect().screen("C < 5", DAYS[2]))
    assert bench.connect().screen("C < 5 AND NOT IS_DELISTING", DAYS[2]).summary["hits"] == 0


def test_survivorship_is_measured_against_the_list_for_formulas_and_weights(bench):
    gone = [f"{symbol},模拟,20100104,20261010" for symbol in STOCKS[1:5]]
    listed(bench, f"{A},模拟,20200102,", f"{STOCKS[5]},模拟,20100104,20200102", *gone)
    # B stops trading early, which says nothing of the three that have no bars at all.
    bench.import_bars(*(flat_bar(A, day, 10, 10) for day in DAYS), flat_bar(B, DAYS[0], 10, 10))
    figure = "bars of 2 of the 5 stocks that were listed on these days. Of the 4 that have since been delisted, 3 have"
    assert figure in said(hold(bench, A))
    assert figure in said(bench.connect().backtest("C"))


def test_a_study_says_when_it_covers_less_than_was_asked(bench):
    bench.import_bars(
        *(flat_bar(s, day, 10 + n * m / 50, 10) for m, s in enumerate(STOCKS[:6]) for n, day in enumerate(DAYS))
    )
    bench.refresh(*FOR_STUDIES)
    store = bench.connect()
    late = store.backtest("MA(C, 4)", start=DAYS[1], end="2026-08-20")
    assert {caution for caution in late.cautions if "as you asked" in caution} == {
        f"It starts on {DAYS[3]}, and not on {DAYS[1]} as you asked, because 'MA(C, 4)' has no value before.",
        f"It ends on {DAYS[-1]}, and not on 2026-08-20 as you asked, because the stored bars end then.",
    }
    assert f"It starts on {DAYS[3]}, and not" in said(store.factor("MA(C, 4)", start=DAYS[1], quantiles=2))
    assert "because the store has no bars in between" in said(store.backtest("C", start="2026-07-01"))
    assert not has_message(said(store.backtest("C", start="2026-08-01", end="2026-08-16")), "as you asked")


def test_an_order_over_the_exchanges_largest_goes_as_several(bench):
    star = "688001.SH"
    bench.import_bars(*(csv_bar(star, day, vol=50_000, amount=50_000) for day in DAYS[:3]))
    weights = pd.DataFrame({star: [0.2001, 0]}, DAYS[:2])
    bench.refresh(*FOR_STUDIES)
    trades = bench.connect().backtest(weights=weights, cash=10**7, slippage_pct=0, volume_cap_pct=10)["trades"]
    # An order with no price may have 50,000 shares, and the last one must still have the least, 200.
    purchases = [50_000, 50_000, 50_000, 49_900, 200]
    assert trades.shares.tolist() == purchases + [-shares for shares in purchases]
    assert trades.commission.tolist()[2:5] == [125, 124.75, 5]


@pytest.mark.parametrize("is_known", [True, False])
def test_slippage_takes_no_fill_past_a_limit(bench, is_known):
    if is_known:
        listed(bench, f"{A},模拟,20200102,")
    bench.import_bars(
        flat_bar(A, DAYS[0], 10, 10),
        csv_bar(A, DAYS[1], 11, open=10.99, high=11, low=10.9),
        csv_bar(A, DAYS[2], 9.9, open=9.91, high=10, low=9.9, pre_close=11),
    )
    bench.refresh(*FOR_STUDIES)
    assert bench.sql("SELECT count(up_limit) FROM price_limits") == [(3 if is_known else 0,)]
    result = bench.connect().backtest(weights=pd.DataFrame({A: [0.05, 0]}, DAYS[:2]), slippage_pct=1)
    assert result["trades"].price.tolist() == [11, 9.9]


def test_a_fall_beyond_the_limit_is_an_unseen_ex_date_though_a_whole_market_source_has_none(bench):
    others = [f"{603000 + n}.SH,{DAYS[0] if n % 2 else DAYS[-1]},0.1,0" for n in range(1000)]
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", *others)
    new = "688001.SH"
    bench.import_bars(
        *map(flat_bar, [A] * 4, DAYS, (10, 10, 5, 5)),
        *map(flat_bar, [B] * 4, DAYS, (10, 10, 9, 9)),
        *map(flat_bar, [new] * 3, DAYS[1:], (80, 50, 50)),
    )
    result = hold(bench, A)
    assert bench.sql(
        f"SELECT basis, reference FROM reference_prices WHERE trade_date = '{DAYS[2]}' ORDER BY symbol"
    ) == [
        ("beyond_limit", None),
        ("corporate_actions", 10),
        ("corporate_actions", 80),
    ]
    assert values(bench, "RETURNS", A) == [None, 0, None, 0]
    assert "It held 1 stocks when they closed beyond" in said(result)
    assert f"{A} on {DAYS[2]}" in said(result)
    other = bench.connect().backtest("-ABS(C - 9.5) + BARS * IS_MAIN_BOARD", top=1, start=DAYS[2])
    assert A not in set(other["trades"].symbol)
    assert "beyond" not in said(other)
    assert "1 bars closed beyond their limit" in said(bench.connect().screen("MA(C, 3) > 0"))
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{A},{DAYS[2]},0,1")
    mended = hold(bench, A, **FREE)
    assert "beyond" not in said(mended)
    assert mended.summary["total_return_pct"] == pytest.approx(0, abs=0.001)


def test_a_bonus_issue_that_the_reference_price_contradicts_is_not_paid(bench):
    bench.import_bars(*map(flat_bar, [A] * 5, DAYS, (10, 10, 10, 8, 8), (10, 10, 10, 8, 8)))
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{A},{DAYS[3]},0,1.2")
    result = hold(bench, A, cash=100_000, **FREE)
    assert result.summary["total_return_pct"] == pytest.approx(0, abs=0.002)
    assert f"disagrees with the exchange's reference price, so the price was followed: {A} on {DAYS[3]}" in said(result)


def test_a_bound_that_looks_like_a_window_and_a_rank_full_of_ties_are_warned_of(bench):
    bench.import_bars(*(flat_bar(symbol, day, 10, 10) for symbol in STOCKS[:6] for day in DAYS[:6]))
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().backtest("MAX(DELTA(VWAP, 3), 5)", top=2)
    assert "MAX(DELTA(VWAP, 3), 5) means at least 5, and is no window. Write HHV" in said(result)
    assert "On 1 of 1 rebalances, at least half of the stocks chosen tied" in said(result)
    assert "no window" not in said(bench.connect().backtest("GREATER(C, 5) + MAX(C, 0) + MIN(C, 1) + MAX(C, O)"))


@pytest.mark.parametrize(
    ("formula", "ending"),
    [
        ("SHIFT(C, 1)", "SHIFT. Write REF"),
        ("PE", "Write 1 / ep"),
        ("ma30", "Write MA(C, 30)"),
        ("AMUONT", "Did you mean AMOUNT?"),
        ("FORECAST(C, 5)", "Did you mean FORCAST?"),
        ("ROA_PCT", "is unknown"),
        ("INDEXADV", "is unknown"),
        ("rsi14", "is unknown"),
        ("momentum_20", "is unknown"),
        ("PWINNER(5, C)", "no function PWINNER"),
        ("TTFILTER(C > O, 5)", "no function TTFILTER"),
    ],
)
def test_no_name_is_suggested_that_means_something_else(formula, ending):
    with pytest.raises(StockAssetsError) as raised:
        Library().node(formula)
    said = str(raised.value).splitlines()[0]
    assert ending in said
    assert ("Did you mean" in said) == ("Did you mean" in ending)
