"""What JoinQuant's calls answer, against values worked by hand."""

import pytest

from stock_assets import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS
from stock_assets_tests.support.messages import message_with
from stock_assets_tests.support.scripts import assert_answers, run_script
from stock_assets_tests.support.trading import DAYS, bars, hourly_bars, listed, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B, C = STOCKS[:3]
FIRST = "'600000.XSHG'"
SECOND = "'600001.XSHG'"
BOTH = f"[{FIRST}, {SECOND}]"
TODAY = DAYS[4]


@pytest.fixture
def market(bench):
    """A doubles its shares on the 12th. B is halted on the 12th and the 13th. C is first traded after the 14th."""
    listed(bench, A, B, C)
    bench.import_bars(
        *bars(A, 20, 21, 10.6, 10.8, (11, 11.5, 10.9, 11.2), 11.2, references={DAYS[2]: 10.5}),
        *bars(B, 5, 5.2, None, None, (5.3, 5.5, 5.2, 5.4), 5.4),
        *bars(C, None, None, None, None, None, 8),
    )
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{A},{DAYS[2]},0,1")
    bench.refresh(*FOR_STUDIES)
    return bench


def test_prices_are_adjusted_to_today_and_a_halt_repeats_the_last_close(market):
    assert_answers(
        market,
        TODAY,
        {
            "before_open": {
                f"attribute_history({FIRST}, 4, '1d', 'close').close": [10, 10.5, 10.6, 10.8],
                f"attribute_history({FIRST}, 3, '1d', 'close', fq=None).close": [21, 10.6, 10.8],
                f"attribute_history({FIRST}, 3, '1d', 'volume').volume": [2e7, 1e7, 1e7],
                f"attribute_history({SECOND}, 2, '1d', 'close').close": [5, 5.2],
                f"history(2, '1d', 'close', {BOTH})": [[10.6, 5.2], [10.8, 5.2]],
                f"history(3, '1d', 'paused', {BOTH}, df=False)[{SECOND}]": [0, 1, 1],
                f"get_price({BOTH}, end_date='2026-08-11', count=1, panel=False).close": [10.5, 5.2],
                f"get_price({BOTH}, '2026-08-12', '2026-08-13')['close'][{FIRST}]": [10.6, 10.8],
                f"get_bars({FIRST}, 1, '2d', ['open', 'close'])[0].tolist()": [10.6, 10.8],
                f"get_current_data()[{FIRST}].last_price": 10.8,
                f"get_current_data()[{FIRST}].high_limit": 11.88,
                "get_all_securities().index": ["600000.XSHG", "600001.XSHG"],
                "get_trade_days(count=2)": ["2026-08-13", "2026-08-14"],
                "context.previous_date": "2026-08-13",
                "get_formula('MA(C, 2)').to_dict()": {"600000.XSHG": 10.7},
                f"MA({FIRST}, context.previous_date, 2)": {"600000.XSHG": 10.7},
            },
            "9:30": {f"get_current_data()[{FIRST}].day_open": 11, f"get_current_data()[{FIRST}].last_price": 11},
            "11:00": {f"history(1, '1m', 'close', {BOTH})": [[11, 5.3]]},
            "14:50": {f"get_current_data()[{FIRST}].last_price": 11.2},
            "after_close": {
                f"attribute_history({FIRST}, 1, '1d', 'close').close": [10.8],
                f"get_price({FIRST}, end_date=context.current_dt, count=1).close": [11.2],
            },
        },
    )


def test_fundamentals_are_in_joinquants_units_by_single_quarter_and_as_first_known(market):
    header = "ts_code,ann_date,end_date,total_revenue,n_income_attr_p,total_hldr_eqy_exc_min_int,total_share"
    reports = [
        ("20250425", "20250331", 100, 10, 900),
        ("20250820", "20250630", 220, 25, 920),
        ("20251025", "20250930", 330, 40, 940),
        ("20260320", "20251231", 500, 60, 960),
        ("20260424", "20260331", 130, 14, 980),
        ("20260810", "20260630", 280, 34, 1020),
        # This restatement comes too late to be seen.
        ("20260817", "20260630", 999, 99, 1020),
    ]
    lines = [f"{A},{day},{end},{sales}e6,{profit}e6,{equity}e6,1e8" for day, end, sales, profit, equity in reports]
    lines += [f"{B},20260424,20260331,10e6,-1e6,50e6,1e8"]
    assert not market.import_text("income.csv", header, *lines).unpublished
    shares = (f"{symbol},20260813,{count}" for symbol, count in ((A, 20_000), (B, 10_000)))
    market.import_text("daily_basic.csv", "ts_code,trade_date,total_share", *shares, f"{B},20260811,10000")

    def of_first(columns, options=""):
        return f"get_fundamentals(query({columns}).filter(valuation.code == {FIRST}){options}).iloc[0]"

    assert_answers(
        market,
        TODAY,
        {
            "before_open": {
                of_first("valuation.market_cap, valuation.capitalization"): [21.6, 20_000],
                # The last four quarters made 15 + 20 + 14 + 20 million.
                of_first("valuation.pe_ratio"): [round(2160 / 69, 6)],
                of_first("income.np_parent_company_owners, income.statDate"): [20e6, "2026-06-30"],
                of_first("indicator.roe, indicator.inc_revenue_year_on_year"): [2, 25],
                of_first("income.total_operating_revenue", ", statDate='2025'"): [500e6],
                of_first("income.total_operating_revenue", ", statDate='2025q4'"): [170e6],
                of_first("income.total_operating_revenue", ", date='2026-08-10'"): [130e6],
                "get_fundamentals(query(valuation.code).order_by(valuation.market_cap).limit(1)).code": ["600001.XSHG"],
                "get_fundamentals(query(income.code).filter(indicator.eps > 0)).code": ["600000.XSHG"],
                f"get_factor_values({FIRST}, 'roe_ttm', count=1)['roe_ttm']": [[round(69 / 1020, 6)]],
            }
        },
    )


def test_orders_are_in_lots_under_t_plus_1_and_pay_the_costs_that_the_script_sets(market):
    result = run_script(
        market,
        """
        def initialize(context):
            cost = OrderCost(close_tax=0.001, open_commission=0.0003, close_commission=0.0003, min_commission=5)
            set_order_cost(cost, type="stock")
            set_slippage(FixedSlippage(0.02))

        def handle_data(context, data):
            if context.current_dt.day == 11:
                bought = order_value("600000.XSHG", 32000)
                print(bought.filled, bought.status, order_target("600000.XSHG", 0))
                cancel_order(order("600001.XSHG", 100, LimitOrderStyle(5)))
            if context.current_dt.day == 12:
                position = context.portfolio.positions["600000.XSHG"]
                print(position.closeable_amount, position.avg_cost, order("600001.XSHG", 100))
                order_target("600000.XSHG", 0)
        """,
        dividend_tax_pct=0,
    )
    assert result["log"].text.tolist() == ["1500 held None", "3000 10.505 None"]
    assert rows(result, "trades", "shares", "commission", "stamp_duty", "cash") == [
        (11, 1500, 9.45, 0, -31_524.45),
        (12, 1500, 0, 0, 0),
        (12, -3000, 9.53, 31.77, 31_728.70),
    ]
    assert [reason for _, reason in rows(result, "refused", "reason")] == ["not_sellable", "suspended"]


def test_a_call_in_the_session_uses_minute_bars_and_otherwise_moves_and_says_so(market):
    hourly_bars(
        market,
        A,
        TODAY,
        (11, 11.3, 11, 11.3),
        (11.3, 11.5, 11.3, 11.4),
        (11.4, 11.4, 10.9, 11.1),
        (11.1, 11.2, 11.1, 11.2),
    )
    result = run_script(
        market,
        """
        def initialize(context):
            for time in ("10:30", "14:00"):
                run_daily(buy, time)

        def buy(context):
            for code in ("600001.XSHG", "600000.XSHG", "600001.XSHG")[: 2 + (context.current_dt.hour == 10)]:
                order(code, 100)
        """,
        start=TODAY,
        end=TODAY,
    )
    trades = result["trades"][["symbol", "time", "price", "is_moved"]]
    assert list(trades.itertuples(index=False, name=None)) == [
        (B, "09:30", 5.3, True),
        (A, "10:30", 11.3, False),
        # No fill is earlier than a price that the script has seen.
        (B, "15:00", 5.4, True),
        (B, "15:00", 5.4, True),
        (A, "15:00", 11.2, True),
    ]
    assert rows(result, "lacking_minutes", "symbol") == [(14, B)]
    assert result.cautions[0].startswith("4 of 5 fills")


def test_a_stock_in_its_delisting_period_is_not_bought(market):
    market.import_text("names.csv", "ts_code,name,start_date,end_date", f"{A},退市模拟,20260813,20260821")
    market.refresh(*FOR_STUDIES)
    result = run_script(market, "def handle_data(context, data): order('600000.XSHG', 100)", start=TODAY, end=TODAY)
    assert rows(result, "refused", "reason") == [(14, "delisting")]
    assert result["trades"].empty


def test_schedules_count_trading_days(market):
    result = run_script(
        market,
        """
        def initialize(context):
            run_daily(lambda context: context.current_dt.day == 14 and print("daily"), "open")
            run_weekly(lambda context: print("last"), -1, "open")
            run_weekly(lambda context: print("second"), 2, "14:00")
            run_monthly(lambda context: print("monthly"), 1, "close-10m")
        """,
    )
    # The run starts on Tuesday the 11th, and its first week and month count from there.
    log = result["log"]
    assert list(zip(log.time.dt.strftime("%d %H:%M"), log.text, strict=True)) == [
        ("11 14:50", "monthly"),
        ("12 14:00", "second"),
        ("14 09:30", "last"),
        ("14 09:30", "daily"),
    ]


def test_a_script_that_waits_for_a_time_of_day_is_run_by_the_minute(market):
    text = """
        def handle_data(context, data):
            if context.current_dt.hour == 14 and context.current_dt.minute == 58:
                order("600000.XSHG", 100)
        """
    assert rows(run_script(market, text, start=TODAY), "trades", "price") == [(14, 11.2), (17, 11.2)]


def test_dividends_flows_and_lists_are_known_only_once_they_are_out(market):
    later = f"{A},{DAYS[5]},0.3,0"
    market.import_text("later.csv", "ts_code,ex_date,cash_div_tax,stk_div", later)
    market.import_text("hsgt.csv", "trade_date,hgt,sgt,north_money", "20260813,2500,-500,2000", "20260814,1,1,2")
    header = "ts_code,trade_date,reason,l_buy,l_sell"
    market.import_text("top_list.csv", header, f"{A},20260813,模拟,9,1", f"{B},20260814,模拟,9,1")
    market.refresh(*FOR_STUDIES)
    quota = "finance.STK_ML_QUOTA"
    assert_answers(
        market,
        TODAY,
        {
            "14:50": {
                "finance.run_query(query(finance.STK_XR_XD)).a_xr_date": ["2026-08-12"],
                f"finance.run_query(query({quota}).filter({quota}.day >= '2026-08-13')).day": ["2026-08-13"],
                "get_billboard_list(count=3).code": ["600000.XSHG"],
                f"get_money_flow({BOTH}, count=1, fields='change_pct')": [[round(100 * 0.2 / 10.6, 6)]],
                # The last two closes are 10.8 and, so far, 11.2.
                f"MA({FIRST}, context.current_dt, 2)": {"600000.XSHG": 11},
            },
        },
    )


def test_old_habits_work(market):
    result = run_script(
        market,
        """
        from pandas.stats.api import ols

        def initialize(context):
            closes = attribute_history('600000.XSHG', 2, '1d', ['close'])
            print closes['close'][-1], closes.ix[0, 'close'], 7 / 2
            closes['close'][0] = 1
            print closes.append(closes).sort('close')['close'].tolist()
            for key, value in {'a': 1}.iteritems(): print key, range(2) + [value]
            print np.mean(closes)['close'], sum(closes)[0], float(closes.values[0])
        """,
        start=TODAY,
    )
    assert result["log"].text.tolist() == ["10.8 10.6 3", "[1.0, 1.0, 10.8, 10.8]", "a [0, 1, 1]", "5.9 11.8 1.0"]


@pytest.mark.parametrize(
    "question",
    [
        f"get_price({FIRST}, end_date=context.current_dt, count=1)",
        "get_fundamentals(query(valuation.market_cap), date=context.current_dt)",
        "get_index_stocks('000001.XSHG', '2026-08-17')",
    ],
)
def test_asking_for_the_future_ends_the_run_even_if_the_script_catches_everything(market, question):
    text = f"""
        def handle_data(context, data):
            try:
                {question}
            except:
                pass
        """
    with pytest.raises(StockAssetsError, match=r"strategy\.py, line 4, at 2026-08-14 09:30") as raised:
        run_script(market, text, start=TODAY)
    assert raised.match(message_with("which is not known yet"))
