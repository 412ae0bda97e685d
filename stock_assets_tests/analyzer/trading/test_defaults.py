"""What a backtest does when it is given no options, in cases that are worked by hand."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from stock_assets.config.studies import Backtest, study_of
from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.storage.results.upgrading import upgraded_options
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, csv_bar
from stock_assets_tests.support.downloads import gbbq
from stock_assets_tests.support.trading import DAYS, FREE, backtest, bars, listed, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B, C = STOCKS[:3]
BOND = "113001.SH"
WEEKS = Calendar(*published_holidays()).days(date(2026, 7, 1), date(2026, 8, 18))


def index_bars(symbol, *closes):
    return [
        csv_bar(symbol, day, close, high=close, low=close, pre_close="")
        for day, close in zip(DAYS, closes, strict=False)
    ]


def events(result, action, *columns):
    return [row[1:] for row in rows(result, "trades", "action", *columns) if row[1] == action]


@pytest.mark.parametrize("options", [{}, {"dividend_tax_pct": 10}])
def test_the_cash_for_rights_is_not_taxed_and_a_dividend_beside_them_is(bench, options):
    # One yuan and three rights for ten at 7.00 take 11.90 to (11.90 - 1 + 2.10) / 1.3 = 10.
    bench.import_bars(*bars(A, 11.9, 11.9, 10, 10, references={DAYS[2]: 10}))
    bench.import_(bench.write("gbbq", gbbq([(A, DAYS[2], 1, 10, 7, 0, 3)])))
    result = backtest(bench, {DAYS[0]: {A: 0.119}, DAYS[2]: {A: 0}}, cash=100_000, **FREE, **options)
    assert events(result, "dividend", "price") == [("dividend", pytest.approx(1.9))]
    assert result["trades"].tax.sum() == (100 if options else 200)


def test_a_stock_in_its_delisting_period_is_sold_and_not_bought(bench):
    listed(bench, A, B)
    bench.import_text("names.csv", "ts_code,name,start_date", f"{A},退市模拟,{DAYS[2]}")
    bench.import_bars(*bars(A, 20, 20, 19, 18, 17), *bars(B, *[10] * 5))
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().backtest("C", top=1, every=1, cash=10_000)
    assert rows(result, "trades", "symbol", "action", "reason") == [
        (11, A, "buy", "rebalance"),
        (13, A, "sell", "delisting"),
        (13, B, "buy", "rebalance"),
    ]
    kept = bench.connect().backtest("C", top=1, every=1, cash=10_000, trade_delisting=True)
    assert kept["holdings"].symbol.tolist() == [A]


@pytest.mark.parametrize(("name", "close", "paid"), [("模拟", 10, 10), ("*ST模拟", 10, 2), ("模拟", 0.9, 0.18)])
def test_a_takeover_pays_in_full_and_a_forced_delisting_a_fifth(bench, name, close, paid):
    listed(bench, A, B, delisted={A: DAYS[4]})
    bench.import_text("names.csv", "ts_code,name,start_date", f"{A},{name},20260803", f"{B},模拟乙,20260820")
    bench.import_bars(*bars(A, close, close, close), *bars(B, *[10] * 6))
    result = backtest(bench, {DAYS[0]: {A: 0.01}})
    assert events(result, "delisted", "price") == [("delisted", pytest.approx(paid))]


@pytest.mark.parametrize(("name", "close", "silence"), [("退市模拟", 5, 6), ("*ST模拟", 0.9, 21), ("*ST模拟", 5, None)])
def test_a_stock_that_has_plainly_gone_is_delisted_without_a_date(bench, name, close, silence):
    listed(bench, A, B)
    bench.import_text("names.csv", "ts_code,name,start_date", f"{A},{name},{WEEKS[2]}")
    bench.import_bars(*bars(A, close, close, close, days=WEEKS), *bars(B, *[10] * len(WEEKS), days=WEEKS))
    trades = backtest(bench, {WEEKS[0]: {A: 0.01}})["trades"].query("action == 'delisted'")
    assert trades.trade_date.dt.date.tolist() == ([WEEKS[2 + silence]] if silence else [])


def test_a_stock_that_comes_back_from_a_long_halt_under_par_has_not_gone(bench):
    prices = [0.9] * 3 + [None] * 25 + [0.9, None, 0.9]
    bench.import_bars(*bars(A, *prices, days=WEEKS), *bars(B, *[10] * len(prices), days=WEEKS))
    assert backtest(bench, {WEEKS[0]: {A: 0.01}})["trades"].action.tolist() == ["buy"]


def test_a_stock_that_a_whole_list_lacks_has_gone(bench):
    others = [
        f"{symbol},模拟,20200102"
        for symbol in (B, *(f"{code}.SH" for code in (*range(600100, 601000), *range(603000, 603200))))
    ]
    bench.import_text("first.csv", "ts_code,name,list_date", *others, f"{A},模拟,20200102", day=DAYS[0])
    bench.import_text("later.csv", "ts_code,name,list_date", *others, day=DAYS[4])
    bench.import_bars(*bars(A, 10, 10, 10), *bars(B, *[10] * 6))
    assert rows(backtest(bench, {DAYS[0]: {A: 0.01}}), "trades", "action") == [(11, "buy"), (14, "delisted")]


@pytest.mark.parametrize(
    "coupons",
    [
        "20240812-20250811,票面利率:0.30%;20250812-20260811,票面利率:1.50%;20260812-20270811,票面利率:2%",
        "0.3%、1.5%、2%",
    ],
)
def test_a_coupon_comes_from_the_terms_if_the_bars_do_not_show_it(bench, coupons):
    terms = f'{BOND},{A},10,20240902,20270812,"{coupons}"'
    bench.import_text("cb_basic.csv", "ts_code,stk_code,first_conv_price,list_date,maturity_date,rate_clause", terms)
    bench.import_bars(*bars(BOND, 101.5, 101.5, 100, 100, references=dict.fromkeys(DAYS, "")))
    result = backtest(bench, {DAYS[0]: {BOND: 0.0102}}, **FREE)
    # 100 bonds get 1.50 each, less a fifth.
    assert rows(result, "trades", "action", "cash")[1:] == [(12, "dividend", 120)]


def test_a_matured_bond_is_paid_out(bench):
    header = "ts_code,stk_code,first_conv_price,list_date,maturity_date"
    bench.import_text("cb_basic.csv", header, f"{BOND},{A},10,20200902,{DAYS[3]}")
    bench.import_bars(*bars(BOND, 110, 110, 110), *bars("113002.SH", *[100] * 6))
    result = backtest(bench, {DAYS[0]: {BOND: 0.011}}, **FREE)
    assert rows(result, "trades", "action", "cash")[1:] == [(14, "delisted", 11_000)]


def test_a_money_fund_earns_on_every_calendar_day(bench):
    bench.import_bars(*bars("511990.SH", *[100] * 7))
    result = backtest(bench, {DAYS[0]: {"511990.SH": 0.5}}, risk_free_pct=3.65, **FREE)
    # 500,000 earns 50 a night from the 11th to the 18th.
    assert result.summary["final_equity"] == 1_000_350


def test_a_trade_that_would_only_pay_the_least_commission_is_left_out(bench):
    bench.import_bars(*bars(A, *[10] * 6))
    weights = {day: {A: weight} for day, weight in zip(DAYS, (0.02, 0.0215, 0.0225, 0.004, 0.0029), strict=False)}
    # The top-up of 100 shares is too small. The last trim is no larger, but it is a quarter of the holding.
    assert backtest(bench, weights, **FREE)["trades"].shares.tolist() == [2000, 200, -1800, -100]
    assert backtest(bench, weights, min_trade=0, **FREE)["trades"].shares.tolist() == [2000, 100, 100, -1800, -100]


@pytest.mark.parametrize(
    ("options", "shares"),
    [({}, 100_000), ({"fill": "close"}, 100_000), ({"fill": "vwap"}, 1_000_000), ({"volume_cap_pct": 5}, 500_000)],
)
def test_the_volume_cap_follows_the_time_of_the_fill(bench, options, shares):
    bench.import_bars(*bars(A, 10, 10))
    result = backtest(bench, {DAYS[0]: {A: 0.5}}, cash=1e8, **options)
    assert result["trades"].shares.sum() == shares
    assert result.summary["capacity"] == 2 * 10 * shares


@pytest.mark.parametrize(("opened", "bought"), [(0, 0), (2, 1)])
def test_a_board_that_is_known_to_have_reopened_fills_the_order(bench, opened, bought):
    listed(bench, A)
    bench.import_bars(*bars(A, 10, (10.5, 11, 10.5, 11)))
    header = "trade_date,ts_code,limit,first_time,last_time,open_times,fd_amount"
    bench.import_text("limit_list_d.csv", header, f"{DAYS[1]:%Y%m%d},{A},U,100000,140000,{opened},1000000")
    bench.refresh(*FOR_STUDIES)
    summary = bench.connect().backtest("C", buy_trigger="C * 1.1", top=2).summary
    assert (summary["trades"], summary["assumed"]) == (bought, 1 - bought)


@pytest.fixture
def paying(bench):
    """A is the whole index, and pays 5% on the third day."""
    bench.import_bars(*bars(A, 10, 10, 9.5, 9.5, references={DAYS[2]: 9.5}))
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{A},{DAYS[2]},0.5,0")
    for symbol in ("000300.SH", "399006.SZ"):
        bench.import_bars(*index_bars(symbol, 1000, 1000, 950, 950))

    def summary(**options):
        # The transfer fee is paid from the last 10 yuan.
        return backtest(bench, {DAYS[0]: {A: 1}}, cash=1_000_010, dividend_tax_pct=0, **FREE, **options).summary

    return summary


def test_the_benchmark_gets_its_members_dividends(bench, paying):
    bench.import_text("index_weight.csv", "index_code,con_code,trade_date,weight", f"000300.SH,{A},20260807,100")
    summary = paying()
    assert summary["benchmark_return_pct"] == pytest.approx(0, abs=1e-9)
    assert summary["excess_return_pct"] == pytest.approx(0, abs=0.002)
    assert summary["benchmark_dividend_days_pct"] == 100
    assert paying(total_return=False)["excess_return_pct"] == pytest.approx(5, abs=0.002)


def test_a_published_total_return_index_is_taken(bench, paying):
    bench.import_bars(*index_bars("399606.SZ", 2000, 2000, 1990, 1990))
    assert paying(benchmark="399006.SZ")["benchmark_return_pct"] == pytest.approx(-0.5)


@pytest.mark.parametrize("rules", [True, False])
def test_dividends_that_the_benchmark_lacks_are_left_out_of_both_sides(paying, rules):
    summary = paying(rules=rules)
    assert summary["total_return_pct"] == pytest.approx(0, abs=0.002)
    assert summary["benchmark_return_pct"] == pytest.approx(-5)
    assert summary["excess_return_pct"] == pytest.approx(0, abs=0.002)
    assert summary["benchmark_dividend_days_pct"] == 0


def test_a_few_months_are_not_annualised(year):
    short = year.connect().backtest("reversal_5", top=5, start="2025-07-01", details=False).summary
    assert (short["annual_return_pct"], short["annual_excess_pct"], short["calmar"]) == (None, None, None)


def test_each_timing_is_the_strategy_with_its_rebalances_put_off(year):
    connection = year.connect()
    result = connection.backtest("reversal_5", top=4, rules=False, invested="0.8")
    scores = connection.compute("reversal_5").pivot(index="trade_date", columns="symbol", values="reversal_5")
    scores = scores.dropna(how="all")
    expected = []
    for delay in range(5):
        decided = scores.iloc[np.union1d(0, np.arange(delay, len(scores), 5))]
        weights = (decided.rank(axis=1, ascending=False, method="first") <= 4) * 0.2
        expected.append(connection.backtest(weights=weights, rules=False, details=False).summary["total_return_pct"])
    assert result["by_timing"].total_return_pct.tolist() == pytest.approx(expected)
    assert result.summary["worst_timing_return_pct"] == pytest.approx(min(expected))
    assert result.summary["best_timing_return_pct"] == pytest.approx(max(expected))


@pytest.mark.parametrize("invested", ["DAY <> 12", "WITHIN(CS_MEAN(DAY), C > 15) <> 12"])
def test_invested_takes_any_formula_that_is_the_same_for_the_stocks_that_have_it(bench, invested):
    bench.import_bars(*bars(A, *[20] * 5), *bars(B, *[10] * 5))
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().backtest("C", top=1, invested=invested, cash=10_000)
    assert rows(result, "trades", "action") == [(11, "buy"), (13, "sell"), (14, "buy")]


def test_no_industry_is_shown_where_none_is_known(year):
    result = year.connect().backtest("reversal_5", top=5)
    assert "by_industry" not in result.tables
    assert pd.isna(result["by_style"].set_index("source").contribution_pct["industries"])


@pytest.mark.parametrize(("saved", "sizing"), [({}, "open"), ({"fill": "vwap"}, "close"), ({"rules": False}, "open")])
def test_a_result_of_the_last_release_is_repeated_with_the_defaults_of_its_time(saved, sizing):
    then = {"rank": "C", "sizing": None, "volume_cap_pct": 10, "recovery_pct": 100}
    then |= {"dividend_tax": "flat", "dividend_tax_pct": 10}
    study = study_of("backtest", upgraded_options("backtest", then | saved))
    assert (study.sizing, study.flat_tax_pct, study.fill_cap_pct) == (sizing, 10, 10)
    assert (study.total_return, study.risk_free_pct, study.min_trade) == (False, 0, 0)
    assert study.trade_delisting == study.rules
    assert study.allow_unknown


def test_a_result_of_the_defaults_is_repeated_as_it_is():
    saved = Backtest(rank="C").model_dump(mode="json")
    assert upgraded_options("backtest", saved) == saved
