"""A script agrees with the same formula, with its own orders, and with itself on other later data."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, Bench
from stock_assets_tests.support.scripts import run_script, write_script
from stock_assets_tests.support.trading import listed
from stock_assets_tests.support.wild_market import SPAN, fed_day_by_day, wild_bars

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
ORDER = ["symbol", "side", "shares", "type", "price"]
TRADE = ["trade_date", "symbol", "action", "shares", "price", "commission", "stamp_duty", "transfer_fee", "tax", "cash"]

BUYING_THE_FALLEN = """
def initialize(context):
    run_daily(trade, "9:30")

def trade(context):
    held = context.portfolio.positions
    before = list(held)
    value = context.portfolio.total_value / 10
    for code in sorted(held):
        if len(get_trade_days(held[code].init_time, context.previous_date)) >= 3:
            order_target(code, 0)
    places = 10 - len(held)
    falls = get_formula("REF(C, 5) / C").sort_values(ascending=False, kind="stable")
    for code in falls[falls > 1.15].index:
        if places and code not in before:
            places -= bool(order_value(code, value))
"""
# It has state, limit orders, and calls before the open, at it and after the close.
WITH_STATE = """
def initialize(context):
    g.sold = {}
    run_daily(sell, "before_open")
    run_daily(buy, "9:30")
    run_daily(note_sales, "after_close")

def sell(context):
    for code, position in context.portfolio.positions.items():
        if abs(position.price / position.avg_cost - 1) > 0.03:
            order_target(code, 0)

def buy(context):
    closes = history(2, "1d", "close", get_all_securities(date=context.previous_date).index)
    for code in (closes.iloc[1] / closes.iloc[0]).dropna().sort_values(kind="stable").index[:2]:
        if g.sold.get(code) != context.previous_date:
            style = LimitOrderStyle(round(closes[code][-1] * 0.99, 2)) if code[5] in "02468" else None
            order_value(code, context.portfolio.available_cash / 4, style)

def note_sales(context):
    g.sold |= {trade.security: context.current_dt.date() for trade in get_trades().values()}
"""


@pytest.fixture(scope="module")
def arriving(tmp_path_factory):
    return fed_day_by_day(tmp_path_factory.mktemp("arriving"))


@pytest.mark.slow
def test_a_script_and_a_formula_that_state_one_strategy_make_the_same_trades(real_data, bench):
    bench.import_(*sorted((real_data / "tushare_by_day_2026").glob("20260[45]*/daily.csv")))
    bench.refresh(*FOR_STUDIES)
    options = {"details": False, "allow_unknown": True}
    by_formula = bench.connect().backtest(
        entry="REF(C, 5) / C > 1.15", rank="REF(C, 5) / C", hold_days=3, top=10, **options
    )
    start = by_formula["trades"].trade_date[0]
    by_script = bench.connect().backtest(write_script(bench, BUYING_THE_FALLEN), start=start, sizing="close", **options)
    trades = [result["trades"][TRADE].sort_values(TRADE, ignore_index=True) for result in (by_formula, by_script)]
    pd.testing.assert_frame_equal(*trades, check_exact=True)
    assert by_formula["equity"].equity.tolist() == by_script["equity"].equity.tolist()
    assert len(trades[0]) > 150


@pytest.mark.slow
def test_orders_day_by_day_on_the_data_of_the_time_are_the_backtests(arriving):
    bench, versions = arriving
    path = write_script(bench, WITH_STATE)
    options = {"start": SPAN[2], "sizing": "close"}
    whole = bench.connect().backtest(path, details=False, **options)["orders"]
    for day in SPAN[1:-1]:
        orders = versions[day].orders(path, date=day, **options)["orders"]
        expected = whole[whole.decided == pd.Timestamp(day)].reset_index(drop=True)
        pd.testing.assert_frame_equal(orders[ORDER], expected[ORDER], check_exact=True)
    assert set(whole.side) == {"buy", "sell"}
    assert len(whole) > 15


@pytest.mark.slow
def test_a_named_scripts_paper_account_makes_its_backtests_trades(arriving):
    bench = arriving[0]
    bench.write("home/scripts/mine.py", WITH_STATE)
    bench.configure(strategies={"mine": {"script": "mine.py"}})
    bench.connect().paper("mine", SPAN[1])
    paper = bench.connect().paper("mine", SPAN[-1])
    tested = bench.connect().backtest("mine", start=SPAN[2])
    pd.testing.assert_frame_equal(paper["trades"][TRADE], tested["trades"][TRADE])
    assert paper["equity"].paper.tolist() == tested["equity"].equity.tolist()
    assert paper["differences"].empty


# It notes all that it can read in the morning, and trades on it.
READING_EVERYTHING = """
from jqfactor import get_factor_values

def initialize(context):
    for time in ("before_open", "9:30", "11:00"):
        run_daily(read, time)

def read(context):
    stocks = get_all_securities()
    codes = list(stocks.index)
    quotes = get_current_data()
    print(stocks.to_csv())
    for fq in ("pre", "post", None):
        print(history(3, "1d", "close", codes, fq=fq).round(6).to_csv())
    print(get_price(codes, end_date=context.current_dt, count=2, fields=["high_limit", "paused"], panel=False).to_csv())
    print([get_bars(code, 2, "1w", ["high", "volume"], include_now=True).tolist() for code in codes])
    print([(quotes[code].last_price, quotes[code].is_st, quotes[code].name) for code in codes])
    print(get_fundamentals(query(income.code, income.np_parent_company_owners), statDate="2025q1").to_csv())
    print(get_formula("RANK(REF(C, 1) / C)").to_csv(), get_extras("is_st", codes, count=2).to_csv())
    for code in codes:
        order_target_value(code, 5000 * (quotes[code].last_price * 100 % 7))
    print(context.portfolio)
"""


def market_with_a_future(folder, seed, cut, seed_of_future):
    """Everything after the open of the day `cut` comes from the second seed, and so do the listings after it."""
    bench = Bench(folder)
    future = np.random.default_rng(seed_of_future)
    later = [day for day in SPAN if day > cut]
    gone = STOCKS[future.integers(6)]
    listed(bench, *STOCKS[:6], delisted={gone: f"{later[1]:%Y%m%d}"})
    random = np.random.default_rng(seed)
    lines = []
    for symbol in [*STOCKS[:6], STOCKS[6 + future.integers(9)]]:
        past = wild_bars(symbol, random) if symbol in STOCKS[:6] else []
        lines += [line for line in past if line.split(",")[1] < f"{cut:%Y%m%d}"]
        lines += [_with_another_close(line, future) for line in past if f",{cut:%Y%m%d}," in line]
        last = later[0] if symbol == gone else later[-1]
        rest = wild_bars(symbol, future)
        lines += [line for line in rest if f"{cut:%Y%m%d}" < line.split(",")[1] <= f"{last:%Y%m%d}"]
    bench.import_bars(*lines)
    reports = [f"{symbol},20250425,20250331,{random.integers(1, 99)}" for symbol in STOCKS[:3]]
    reports += [f"{symbol},{cut:%Y%m%d},20250331,{future.integers(1, 99)}" for symbol in STOCKS[:6]]
    bench.import_text("income.csv", "ts_code,ann_date,end_date,n_income_attr_p", *reports)
    warned = f"{STOCKS[future.integers(6)]},ST模拟,{cut + timedelta(days=1):%Y%m%d},"
    bench.import_text("namechange.csv", "ts_code,name,start_date,end_date", warned)
    bench.refresh(*FOR_STUDIES)
    return bench


def _with_another_close(line, random):
    cells = line.split(",")
    cells[5] = cells[random.integers(3, 5)]
    return ",".join(cells)


@settings(max_examples=2, phases=[Phase.generate])
@given(st.integers(0, 999), st.sampled_from(SPAN[3:8]))
def test_changing_later_data_never_changes_an_earlier_decision(tmp_path_factory, seed, cut):
    results = [
        run_script(market_with_a_future(tmp_path_factory.mktemp("future"), seed, cut, future), READING_EVERYTHING)
        for future in (seed + 1000, seed + 2000)
    ]
    logs = [result["log"] for result in results]
    evening = pd.Timestamp(cut) + pd.Timedelta(hours=15)
    assert logs[0][logs[0].time < evening].text.tolist() == logs[1][logs[1].time < evening].text.tolist()
    assert logs[0].text.tolist() != logs[1].text.tolist()
    orders = [result["orders"].query("trade_date <= @cut", local_dict={"cut": evening}) for result in results]
    pd.testing.assert_frame_equal(*orders)
    assert len(orders[0]) > 5
