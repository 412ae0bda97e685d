"""Tomorrow's orders and the paper account."""

from datetime import date, time

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import stock_assets
from stock_assets import StockAssetsError
from stock_assets.analyzer.trading.kernels import state
from stock_assets.collector.files.holdings import read_holdings
from stock_assets.market.clock import at
from stock_assets.research.orders import _WORDS
from stock_assets.research.paper import records_of
from stock_assets.storage.results import result_files
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, csv_bar, ig50_bar
from stock_assets_tests.support.messages import has_message, message_with
from stock_assets_tests.support.orchestration import failure
from stock_assets_tests.support.trading import DAYS, bars, listed, reconcile
from stock_assets_tests.support.wild_market import SPAN, fed_day_by_day

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B, C = STOCKS[:3]
ORDER = ["symbol", "side", "shares", "type", "price", "reason"]


@pytest.fixture(scope="module")
def arriving(tmp_path_factory):
    return fed_day_by_day(tmp_path_factory.mktemp("arriving"))


def maybe(**options):
    return st.fixed_dictionaries({}, optional={name: st.sampled_from(values) for name, values in options.items()})


BY_RANK = maybe(every=[1, 3, "week"], buffer=[2], weighting=["C"], max_weight_pct=[30], exit=["C < 0.93 * REF(C, 1)"])
BY_ENTRY = st.sampled_from(["C < O", "DAYS_HELD > 2 OR C < 0.9 * HIGH_SINCE_ENTRY"]).map(
    lambda text: {"entry": "C > O", "exit": text}
)
FILLS = st.sampled_from(
    [{}, {"sizing": "close"}, {"fill": "close"}, {"fill": "vwap"}, {"buy_limit": "C * 0.99"}, {"buy_trigger": "H"}]
)
STOPS = maybe(
    stop_loss_pct=[4], take_profit_pct=[6], trailing_stop_pct=[7], hold_days=[3], cash=[20_000], invested=["0.7"]
)


@pytest.mark.slow
@settings(max_examples=8)
@given(st.one_of(BY_RANK, BY_ENTRY), FILLS, STOPS)
@example(
    {"every": 3, "buffer": 2}, {"fill": "close"}, {"stop_loss_pct": 4, "take_profit_pct": 6, "trailing_stop_pct": 7}
)
@example({"entry": "C > O", "exit": "C < 0.95 * ENTRY_PRICE"}, {"buy_trigger": "H"}, {"hold_days": 3})
def test_orders_day_by_day_on_the_data_of_the_time_are_the_backtests(arriving, choice, fills, stops):
    bench, versions = arriving
    options = {"top": 3, "details": False} | choice | fills | stops
    whole = bench.connect().backtest("REF(C, 1) / C", **options)
    reconcile(whole, bench.connect().bars())
    for day in SPAN[2:]:
        so_far = versions[day].backtest("REF(C, 1) / C", **options)
        account = {"holdings": so_far["holdings"], "cash": so_far["equity"].cash.iloc[-1]}
        found = versions[day].orders("REF(C, 1) / C", date=day, **options | account)["orders"]
        expected = whole["orders"][whole["orders"].decided == pd.Timestamp(day)].reset_index(drop=True)
        pd.testing.assert_frame_equal(found[ORDER], expected[ORDER], check_exact=True)
    assert len(whole["orders"]) > 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"rank": "REF(C, 1) / C", "every": 2, "buffer": 1, "trailing_stop_pct": 7, "dividend_tax": "holding"},
        {"entry": "C > O", "exit": "C < ENTRY_PRICE", "rank": "REF(C, 1)", "buy_limit": "C", "take_profit_pct": 5},
    ],
)
def test_a_paper_account_makes_the_backtests_trades(arriving, options):
    bench = arriving[0]
    name = f"strategy_{len(options['rank'])}"
    bench.configure(strategies={name: {"top": 4, **options}})
    bench.connect().paper(name, SPAN[1])
    paper = bench.connect().paper(name, SPAN[-1])
    tested = bench.connect().backtest(name)
    pd.testing.assert_frame_equal(paper["trades"], tested["trades"])
    assert paper["equity"].paper.tolist() == tested["equity"].equity.tolist()
    assert paper["differences"].empty


@pytest.mark.slow
def test_a_paper_account_that_catches_up_has_the_records_of_one_that_was_kept_daily(arriving):
    bench = arriving[0]
    strategy = {"rank": "REF(C, 1) / C", "top": 4, "every": 2, "trailing_stop_pct": 7}
    bench.configure(strategies={"daily": strategy, "late": strategy})
    for name, days in (("daily", SPAN[1:]), ("late", (SPAN[1], SPAN[-1]))):
        for day in days:
            bench.connect().paper(name, day)
    for daily, late in zip(records_of(bench.store, "daily"), records_of(bench.store, "late"), strict=True):
        assert late.saved.cautions == daily.saved.cautions
        assert {name: late.table(name) for name in late.saved.tables} == {
            name: daily.table(name) for name in daily.saved.tables
        }


@pytest.fixture
def week(bench):
    listed(bench, A, B, C)
    bench.import_bars(
        *bars(A, 10, 10, 10.5, 10.5, 10.5), *bars(B, 20, 20, 20, 20, 21), *bars(C, 11, 11, 10.2, 10.2, 10.2)
    )
    bench.configure(strategies={"cheap": {"rank": "-C", "top": 1, "every": 2, "cash": 100_000}})
    bench.refresh(*FOR_STUDIES)
    return bench


TDX = """人民币: 余额:1,500.00  可用:1,000.00  可取:900.00  参考市值:11500.00  资产:13000.00  盈亏:0.00
-------------------------------------------------------------------------------------------------------

证券代码        证券名称        证券数量        可卖数量        成本价          当前价          股东代码
600000          模 拟 甲        1050.00         1050.00         9.8000          10.5000         A000000001
510300          模拟基金        100.00          100.00          -1.000          4.0000          A000000001
888880          新标准券        0               0               0               100             A000000001
"""
THS = '操作\t证券代码\t证券名称\t股票余额\t可用余额\t成本价\t实际数量\t\r\n\t="600000"\t模 拟\t50\t50\t9.8\t1,050\t\r\n'


@pytest.mark.parametrize(
    ("name", "text", "cash"), [("资金股份查询.txt", TDX, ()), ("table.xls", THS, ("--cash", 1000))]
)
def test_orders_from_a_brokers_export_agree_with_a_case_worked_by_hand(week, name, text, cash):
    file = week.write(name, text.encode("gbk"))
    basket = week.folder / "basket.csv"
    printed = week.cli(
        "orders", "cheap", "--holdings", file, *cash, "--date", DAYS[2], "--basket", basket, "--format", "csv"
    )
    # The equity is 12,025. The sale brings 11,003.35 after slippage and fees, which pays for 1,100 shares.
    assert printed.stdout.split() == [
        "symbol,name,side,shares,type,price,reason,close,down_limit,up_limit,amount,cost,max_order",
        f"{A},模拟,sell,1050.0,open,,not_chosen,10.5,9.45,11.55,11025.0,10.62,1000000.0",
        f"{C},模拟,buy,1100.0,open,,rebalance,10.2,9.18,11.22,11220.0,5.11,1000000.0",
    ]
    assert basket.read_bytes().decode("gbk").split()[1:] == ["600000,SH,卖出,1050,", "600002,SH,买入,1100,"]
    assert "These orders are for 2026-08-13" in printed.stderr
    assert ("510300.SH" in printed.stderr) == (not cash)


def test_between_rebalances_only_sales_are_ordered_unless_asked(week):
    holdings = pd.DataFrame({"代码": [600000], "持仓数量": [1000], "成本价": [10.01]})
    connection = week.connect()
    waiting = connection.orders("cheap", holdings.assign(代码=600002), 0, DAYS[3], stop_loss_pct=5)
    assert waiting["orders"][ORDER].to_numpy().tolist() == [[C, "sell", 1000, "trigger", 9.5, "stop_loss"]]
    assert "last did so after 2026-08-12" in " ".join(waiting.cautions)
    with pytest.warns(stock_assets.StockAssetsWarning, match=message_with("not in the basket")):
        assert len(waiting.basket(week.folder / "basket.csv").read_bytes().split()) == 1
    assert connection.orders("cheap", holdings, 0, DAYS[3], rebalance=True)["orders"].symbol.tolist() == [A, C]
    assert connection.orders("cheap", date=DAYS[3])["orders"].shares.tolist() == [9700]
    # Bought before the last rebalance, it should have gone then.
    assert connection.orders("cheap", holdings.assign(买入日期=DAYS[1]), 0, DAYS[3])["orders"].reason.tolist() == [
        "not_chosen"
    ]
    assert "identical" in week.cli("rerun", waiting.id).stderr


def test_a_trailing_stop_finds_the_high_from_the_day_of_purchase_and_tomorrows_ex_date_is_told(week):
    week.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{C},{DAYS[5]},0.1,0")
    week.refresh(*FOR_STUDIES)
    holdings = pd.DataFrame({"symbol": [C], "shares": [100], "entry_price": [10.9], "entry_date": [DAYS[1]]})
    result = week.connect().orders("cheap", holdings, 0, DAYS[4], trailing_stop_pct=10)
    assert result["orders"].price.tolist() == [9.9]
    assert f"2026-08-17 is an ex-date of {C}" in result.cautions[-1]


@pytest.mark.parametrize(
    ("holdings", "options", "message"),
    [
        ({A: 100}, {"stop_loss_pct": 5}, "stop_loss_pct, and 600000.SH lacks .* 成本价"),
        ({A: 100}, {"hold_days": 5}, "买入日期"),
        ({A: 100.5}, {}, "not a whole number"),
        ({A: "many"}, {}, "'many', are not a whole number"),
        ({"茅台": 100}, {}, "'茅台' is not a code"),
        ({A: 100, "sh600000": 100}, {}, "600000.SH twice"),
        (pd.DataFrame({"证券代码": [A], "可用余额": [100]}), {}, "no column `shares`"),
        (pd.DataFrame({"证券代码": [A], "买卖方向": ["卖出"], "数量": [100]}), {}, "a list of trades"),
        (None, {"date": "2026-08-15"}, "closed on 2026-08-15"),
        (None, {"date": DAYS[5]}, "kline is stale: it has nothing for 2026-08-17"),
        (None, {"date": None}, "kline is stale"),
        (None, {"sweep": {"top": [1, 2]}}, "a sweep is many strategies"),
    ],
)
def test_refusals(week, holdings, options, message):
    with pytest.raises(StockAssetsError, match=message):
        week.connect().orders("cheap", holdings, **{"date": DAYS[4]} | options)


def test_orders_are_refused_while_the_analyses_are_stale_or_the_day_is_held(week):
    week.import_bars(*bars(B, 20.5, days=DAYS[4:], references={DAYS[4]: 20}))
    assert has_message(week.cli("orders", "cheap", "--date", DAYS[4]).stderr, "is stale. Run `stock-assets refresh`")
    week.write_market(DAYS[5:6], bar=lambda symbol, day: ig50_bar(day) if symbol in STOCKS[:10] else None)
    week.collect(DAYS[5:6])
    assert "kline is held on 2026-08-17" in week.cli("orders", "cheap", "--date", DAYS[5]).stderr


def test_the_record_stays_and_each_difference_is_traced_to_its_correction_or_setting(week):
    week.connect().paper("cheap", DAYS[0])
    before = week.connect().paper("cheap", DAYS[4])
    assert before["differences"].empty
    assert before["trades"].symbol.tolist() == [A, A, C]

    # Only the second of these three changes matters: at 10.6, C was not the cheapest.
    for symbol, day, close, reference in ((B, DAYS[1], 20.1, 20), (C, DAYS[2], 10.6, 11), (B, DAYS[0], 20.2, 20.2)):
        week.import_bars(csv_bar(symbol, day, close, open=close, high=close, low=close, pre_close=reference))
        week.refresh(*FOR_STUDIES)
    culprit = week.sql("SELECT version FROM versions WHERE dataset = 'kline' ORDER BY 1")[-2][0]
    after = week.connect().paper("cheap", DAYS[4])
    pd.testing.assert_frame_equal(after["trades"], before["trades"])
    assert after["equity"].paper.tolist() == before["equity"].paper.tolist() != after["equity"].backtest.tolist()
    causes = after["differences"].groupby(after["differences"].day.dt.day).cause.first()
    assert causes[12].startswith(f"version {culprit} changed kline on 2026-08-12")
    assert causes.index[0] == 12
    assert causes[13] == "it follows from the difference on 2026-08-12"

    week.configure(strategies={"cheap": {"rank": "-C", "top": 1, "every": 2, "slippage_pct": 0.2}})
    first = week.connect().paper("cheap", DAYS[4])["differences"].iloc[0]
    assert (first.what, first.cause) == ("trade", "slippage_pct was 0.1, and is 0.2")
    assert "buy 9900 at 10.01" in first.paper
    assert "buy 9900 at 10.02" in first.backtest


def test_a_record_outlasts_retention_and_goes_only_when_it_is_closed_and_deleted(week):
    report = week.connect().paper("cheap", DAYS[1])
    assert "never changed" in week.cli("results", report.summary["record"], "--delete").stderr
    week.cli("results", "--older-than", 0, "--delete")
    assert not result_files.older_than(week.store, at(DAYS[0].replace(year=2099), time()), 1)
    assert [record.day for record in records_of(week.store, "cheap")] == [DAYS[1]]
    stopped = week.cli("paper", "cheap")
    assert stopped.exit_code == 1
    assert "stops at 2026-08-11" in stopped.stderr
    assert "kline is stale" in stopped.stderr
    assert "paper cheap-closed-2026-08-11" in week.cli("paper", "cheap", "--close").stderr
    assert not records_of(week.store, "cheap")
    assert [record.day for record in records_of(week.store, "cheap-closed-2026-08-11")] == [DAYS[1]]
    assert "Days recorded: 1" in week.cli("paper", "cheap-closed-2026-08-11", "--delete").stderr


@pytest.mark.slow
def test_the_asset_records_each_day_and_sends_its_orders(week, dagster, webhook, time_machine):
    time_machine.move_to(at(DAYS[4], time(18)))
    assert dagster.materialize(["orders/cheap"], DAYS[1], DAYS[2]).success
    assert not webhook.lines
    (request,) = dagster.tick("orders_when_ready")
    assert request.partition_key == str(DAYS[4])
    assert dagster.launch(request, "orders_and_paper_accounts").success
    assert [record.day for record in records_of(week.store, "cheap")] == DAYS[1:5]
    assert not dagster.tick("orders_when_ready")
    assert any("cheap has no orders for 2026-08-17" in line for line in webhook.lines)
    assert C in dagster.metadata("orders/cheap", DAYS[2])["preview"]
    assert dagster.metadata("paper/cheap")["differences"] == 0
    assert "never rewritten" in failure(dagster.materialize(["orders/cheap"], DAYS[0]))

    time_machine.move_to(at(DAYS[6], time(18)))
    assert not dagster.tick("orders_when_ready")
    week.now = at(DAYS[6], time(18))
    for symbol, price in ((A, 10.5), (B, 21), (C, 10.2)):
        week.import_bars(*bars(symbol, price, price * (0.96 if symbol == A else 1), days=DAYS[5:]))
    week.refresh(*FOR_STUDIES)
    assert dagster.launch(dagster.tick("orders_when_ready")[0], "orders_and_paper_accounts").success
    assert any(line.startswith("buy") and f"{A} 模拟 at the open (rebalance)" in line for line in webhook.lines)


def test_a_day_that_lacks_an_exchange_is_refused(bench):
    both = [*STOCKS[:10], *(f"0020{n:02}.SZ" for n in range(1, 15))]
    bench.import_bars(
        *(csv_bar(symbol, day) for symbol in both for day in DAYS[:2] if day == DAYS[0] or "SZ" in symbol)
    )
    bench.refresh(*FOR_STUDIES)
    assert "only 0 bars of SH on 2026-08-11, after 10" in bench.cli("orders", "C", "--date", DAYS[1]).stderr


def test_what_a_broker_would_refuse_is_kept_out_of_the_orders_and_the_basket(week):
    connection = week.connect()
    path = week.folder / "basket.csv"
    trimmed = connection.orders(
        "-C", pd.DataFrame({"symbol": [A], "shares": [2000], "成本价": [10]}), 0, DAYS[0], top=2, stop_loss_pct=5
    )
    assert trimmed["orders"].query(f"symbol == '{A}'").shares.tolist() == [1000, 1000]
    large = connection.orders("-C", None, 24_030_000, DAYS[0], top=1, buy_limit="C * 1.2")
    assert large.basket(path).read_bytes().decode("gbk").split()[1:] == [
        f"600000,SH,买入,{shares},11.0" for shares in (1_000_000, 1_000_000, 1900)
    ]
    assert all(
        words in " ".join(large.cautions) for words in ("in parts of", "outside the next day's", "volume_cap_pct")
    )


@pytest.mark.parametrize("paid", [20, 10])
def test_an_entry_price_follows_an_ex_date_unless_the_broker_has_adjusted_it(bench, paid):
    listed(bench, A, B, delisted={B: DAYS[3]})
    bench.import_bars(*bars(A, 20, 20, 10, 10, references={DAYS[2]: 10}), *bars(B, 30, 30, 30))
    bench.refresh(*FOR_STUDIES)
    holdings = pd.DataFrame({"symbol": [A, B], "shares": 200, "entry_price": paid, "entry_date": DAYS[1]})
    result = bench.connect().orders("-C", holdings, 0, DAYS[3], top=1, trailing_stop_pct=10)
    assert result["orders"].price.tolist() == [9]
    assert result.summary["equity"] == 2000
    assert f"are delisted, and do not count as equity: {B}" in result.cautions[0]


def test_holdings_are_read_in_their_own_market_unit_and_currency(bench):
    lines = (
        "人民币: 可用:12.5万",
        "港币: 可用:90000.00",
        "证券代码,证券名称,证券数量,单位,交易市场",
        "700,腾讯控股,100,股,沪港通",
        "113050,南银转债,10,手,上海A股",
        "1,平安银行,100,股,深圳A股",
    )
    found = read_holdings(bench.write("持仓.csv", "\n".join(lines)), lambda symbols: {"000001.SZ": ["平安银行"]})
    assert found.table.select(["symbol", "shares"]).to_pydict() == {
        "symbol": ["000001.SZ", "113050.SH"],
        "shares": [100, 100],
    }
    assert found.cash == 125_000
    assert "left alone: 700 腾讯控股" in found.cautions[0]


def test_a_funds_correction_is_told_from_the_others_though_no_refresh_follows(bench):
    used = "510300.SH"
    other = "510500.SH"
    bench.import_bars(*bars(used, 4, 4, 4), *bars(other, 6, 6, 6))
    bench.configure(strategies={"etf": {"rank": "C", "symbols": [used], "top": 1}})
    bench.connect().paper("etf", DAYS[0])
    bench.connect().paper("etf", DAYS[2])
    for symbol, price in [*((other, 6 + n / 10) for n in range(1, 7)), (used, 4.1)]:
        bench.import_bars(*bars(symbol, price, days=DAYS[2:]))
    assert bench.connect().paper("etf", DAYS[2])["differences"].cause[0].startswith(f"version {bench.version} changed")


@pytest.mark.parametrize("options", [{}, {"buffer": 1}])
def test_whatever_the_strategy_wants_gone_is_sold_between_rebalances(bench, options):
    days = bench.calendar.days(date(2026, 8, 10), date(2026, 8, 14))
    bench.import_bars(
        *(csv_bar(symbol, day, 10 + place / 10) for place, symbol in enumerate(STOCKS[:4]) for day in days)
    )
    bench.refresh(*FOR_STUDIES)

    def sold(**more):
        holdings = {STOCKS[0]: 100, STOCKS[3]: 100}
        result = bench.connect().orders("C", holdings, 0, days[-1], top=1, every="month", **options, **more)
        return result["orders"].query("side == 'sell'").symbol.tolist()

    assert sold(invested="DAY < 12") == [STOCKS[0], STOCKS[3]]
    assert sold() == [STOCKS[0]]


def test_an_alert_has_a_word_for_every_type_and_reason_of_an_order():
    assert {*state.ORDER_TYPES, *state.REASONS[1:]} <= set(_WORDS)
