"""Stops, fills, tax, funds and bonds, each against a case worked by hand.

A stock pays a transfer fee of 0.001% on each side, and a stamp duty of 0.05% on a sale.
"""

from datetime import date

import pytest

from stock_assets import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES
from stock_assets_tests.support.trading import DAYS, FREE, backtest, bars, hourly_bars, listed, reconcile, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A = "600000.SH"
B = "600004.SH"
ETF = "510300.SH"
GOLD = "518880.SH"
BOND = "113050.SH"


def market(bench, *prices, **options):
    listed(bench, A)
    bench.import_bars(*bars(A, *prices, **options))
    bench.refresh(*FOR_STUDIES)


def held(bench, *prices, **options):
    """It buys 1,000 shares at 10 on the second day, and the prices are those from that day on."""
    market(bench, 10, *prices)
    return backtest(bench, {DAYS[0]: {A: 0.5}}, cash=20_000, **FREE | options)


def sales(result):
    return [
        row[:1] + row[2:]
        for row in rows(result, "trades", "action", "price", "cash", "reason", "is_assumed")
        if row[1] == "sell"
    ]


@pytest.mark.parametrize(
    ("options", "prices", "sold"),
    [
        # 9,500 less 4.75 and 0.10.
        ({"stop_loss_pct": 5}, [10, (9.8, 9.9, 9.4, 9.7)], [(12, 9.5, 9495.15, "stop_loss", False)]),
        # It opens below the stop.
        ({"stop_loss_pct": 5}, [10, (9.3, 9.9, 9.2, 9.7)], [(12, 9.3, 9295.26, "stop_loss", False)]),
        # On the day of the purchase it cannot be sold, and it never falls that far again.
        ({"stop_loss_pct": 5}, [(10, 10, 9.2, 9.8), (9.8, 9.9, 9.51, 9.7)], []),
        ({"take_profit_pct": 5}, [10, (10.1, 10.6, 10, 10.2)], [(12, 10.5, 10494.64, "take_profit", False)]),
        ({"take_profit_pct": 5}, [10, (10.7, 10.8, 10, 10.2)], [(12, 10.7, 10694.54, "take_profit", False)]),
        # The target is the upper limit, and it closes there with buyers waiting.
        ({"take_profit_pct": 10}, [10, (10.1, 11, 10, 11)], [(12, 11, 10994.39, "take_profit", False)]),
        (
            {"stop_loss_pct": 5, "take_profit_pct": 5},
            [10, (10, 10.6, 9.4, 10)],
            [(12, 9.5, 9495.15, "stop_loss", True)],
        ),
        (
            {"stop_loss_pct": 5, "take_profit_pct": 5},
            [10, (10.6, 10.6, 9.4, 10)],
            [(12, 10.6, 10594.59, "take_profit", False)],
        ),
        # The high is 10.8, so the stop is 10.26.
        (
            {"trailing_stop_pct": 5},
            [(10, 10.8, 10, 10.6), (10.5, 10.5, 10.2, 10.3)],
            [(12, 10.26, 10254.77, "trailing_stop", False)],
        ),
        ({"hold_days": 2}, [10, 10.2, (10.1, 10.3, 10, 10.2)], [(13, 10.1, 10094.85, "hold_days", False)]),
        # It is locked at the lower limit, and is sold at the next open.
        ({"stop_loss_pct": 5}, [10, 9, (9.6, 9.8, 9.6, 9.7)], [(13, 9.6, 9595.10, "stop_loss", False)]),
        # It opens at the limit and leaves it, so the whole queue was filled.
        ({"stop_loss_pct": 5}, [10, (9, 9.4, 9, 9)], [(12, 9, 8995.41, "stop_loss", False)]),
    ],
)
def test_stops(bench, options, prices, sold):
    assert sales(held(bench, *prices, **options)) == sold


def test_a_stop_pays_slippage_and_a_target_that_is_only_touched_is_not_filled(bench):
    result = held(
        bench, 10, (10, 10.52, 10, 10.2), (10, 10, 9.4, 9.6), stop_loss_pct=5, take_profit_pct=5, slippage_pct=0.1
    )
    # It paid 10.01, so the stop is 9.50 and the target 10.52. 9,490.50 less 4.75 and 0.09.
    assert sales(result) == [(13, pytest.approx(9.4905), 9485.66, "stop_loss", False)]
    assert rows(result, "refused", "reason", "is_assumed") == [(12, "only_touched", True)]
    assert result.summary["slippage"] == 19.5
    assert result.summary["assumed"] == 1
    assert any("0 fills and 1 refusals" in caution for caution in result.cautions)


def test_a_stop_follows_a_bonus_issue(bench):
    listed(bench, A)
    bench.import_bars(*bars(A, 10, 10, (5, 5, 4.8, 4.9), (4.9, 4.9, 4.7, 4.8), references={DAYS[2]: 5}))
    result = backtest(bench, {DAYS[0]: {A: 0.5}}, cash=20_000, stop_loss_pct=5, **FREE)
    assert sales(result) == [(13, 4.75, 9495.15, "stop_loss", False)]


@pytest.mark.parametrize(
    ("high", "sold"), [(10.6, (10.5, 10494.64, "take_profit", False)), (10.55, (9.5, 9495.15, "stop_loss", True))]
)
def test_minute_bars_tell_what_came_first_if_they_add_up_to_the_day(bench, high, sold):
    hourly_bars(
        bench, A, DAYS[2], (10, 10.2, 10, 10.2), (10.2, high, 10.2, 10.3), (10.3, 10.3, 9.4, 9.6), (9.6, 10, 9.6, 10)
    )
    assert sales(held(bench, 10, (10, 10.6, 9.4, 10), stop_loss_pct=5, take_profit_pct=5)) == [(12, *sold)]


def bought(bench, *prices, **options):
    market(bench, 10, *prices)
    result = bench.connect().backtest(entry="DAY = 10", exit="C < 0", top=2, cash=22_000, **FREE | options)
    reconcile(result)
    return rows(result, "trades", "shares", "price", "cash") or rows(result, "refused", "reason", "is_assumed")


@pytest.mark.parametrize(
    ("options", "bar", "expected"),
    [
        # At the last close, 11,000 yuan come to 1,100 shares, whatever the next day's prices are.
        ({}, (10.4, 10.6, 10.2, 10.3), (1100, 10.4, -11440.11)),
        ({"sizing": "open"}, (10.4, 10.6, 10.2, 10.3), (1000, 10.4, -10400.10)),
        ({"fill": "close"}, (10.4, 10.6, 10.2, 10.3), (1100, 10.3, -11330.11)),
        ({"fill": "vwap"}, (10.5, 10.6, 10.2, 10.3), (1100, 10.4, -11440.11)),
        ({"fill": "close"}, (10.4, 11, 10.2, 11), ("limit_up", True)),
        ({"buy_limit": "C * 0.98"}, (10, 10.1, 9.7, 10), (1100, 9.8, -10780.11)),
        ({"buy_limit": "C * 0.98"}, (9.6, 10.1, 9.5, 10), (1100, 9.6, -10560.11)),
        ({"buy_limit": "C * 0.98"}, (10, 10.1, 9.8, 10), ("only_touched", True)),
        ({"buy_limit": "C * 0.98"}, (10, 10.1, 9.9, 10), ("not_reached", False)),
        ({"buy_trigger": "C * 1.05"}, (10, 10.7, 10, 10.1), (1000, 10.5, -10500.11)),
        ({"buy_trigger": "C * 1.05"}, (10.6, 10.7, 10, 10.1), (1000, 10.6, -10600.11)),
        # Only a board that breaks is sure to have filled its queue.
        ({"buy_trigger": "NEXT_UP_LIMIT"}, (10, 11, 10, 10.5), (1000, 11, -11000.11)),
        ({"buy_trigger": "NEXT_UP_LIMIT"}, (11, 11, 10.8, 11), (1000, 11, -11000.11)),
        ({"buy_trigger": "NEXT_UP_LIMIT"}, (10, 11, 10, 11), ("limit_up", True)),
    ],
)
def test_each_kind_of_fill(bench, options, bar, expected):
    assert bought(bench, bar, **options) == [(11, *expected)]


def test_minute_bars_show_that_a_board_broke_and_was_sealed_again(bench):
    hourly_bars(bench, A, DAYS[1], (10, 11, 10, 11), (11, 11, 10.9, 11), (11,) * 4, (11,) * 4)
    assert bought(bench, (10, 11, 10, 11), buy_trigger="NEXT_UP_LIMIT") == [(11, 1000, 11, -11000.11)]


@pytest.mark.parametrize(
    ("formula", "day"),
    [("C < 0.96 * ENTRY_PRICE", 17), ("DAYS_HELD >= 2", 13), ("C < HIGH_SINCE_ENTRY - 0.7 AND C < MA(C, 2)", 14)],
)
def test_an_exit_can_ask_about_the_holding(bench, formula, day):
    market(bench, 10, 10, (10.2, 10.6, 10.2, 10.4), 9.8, 9.5, 9.5)
    result = bench.connect().backtest(entry="DAY = 10", exit=formula, top=2, cash=20_000, **FREE)
    assert rows(result, "trades", "reason") == [(11, "entry"), (day, "exit")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": "C / ENTRY_PRICE"}, "only a strategy's `exit`"),
        ({"entry": "C > 0", "exit": "CROSS(ENTRY_PRICE, C)"}, "only today's value"),
        ({"rank": "C", "invested": "CODELIKE('600000')"}, "the same for all stocks"),
        ({"rank": "C", "invested": "80"}, "from 0 to 1"),
        ({"rank": "C", "every": "year"}, "trading days, week or month"),
        ({"rank": "C", "fill": "close", "sizing": "open"}, "only plain fills"),
        ({"rank": "-C", "weighting": "score"}, "must be positive"),
        ({"rank": "C", "active_size": 0.1}, "bound for `enhance`"),
        ({"rank": "PREMIUM_PCT"}, "known for bonds and not for stocks"),
    ],
)
def test_refusals(bench, options, message):
    bench.import_bars(*bars(B, 10, 10, 10))
    market(bench, 10, 10, 10)
    with pytest.raises(StockAssetsError, match=message):
        bench.connect().backtest(**options)


def test_dividend_tax_goes_by_how_long_each_purchase_was_held(bench):
    days = bench.calendar.days(date(2025, 6, 9), date(2026, 6, 12))
    ex_date = date(2025, 7, 8)
    listed(bench, A)
    prices = [10 if day < ex_date else 9.5 for day in days]
    bench.import_bars(*bars(A, *prices, days=days, references={ex_date: 9.5}))
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{A},{ex_date},0.5,0")
    # It buys 3,000 shares on 06-10 and 1,000 on 07-01, and sells 1,000 at a time.
    weights = {"2025-06-09": 0.3, "2025-06-30": 0.405, "2025-07-09": 0.28, "2025-07-10": 0.185, "2026-06-10": 0.09}
    result = backtest(
        bench, {day: {A: weight} for day, weight in weights.items()}, cash=100_000, dividend_tax="holding", **FREE
    )
    assert rows(result, "trades", "shares", "tax", "cash")[2:] == [
        (8, 0, 0, 2000),
        (10, -1000, 100, 9395.15),  # Exactly a month is still 20% of 500.
        (11, -1000, 50, 9445.15),
        (11, -1000, 0, 9495.15),  # This is a year and a day after the first purchase.
    ]
    assert "Selling the last holdings would cost CNY 50.00" in " ".join(result.cautions)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(13, A, "delisted", -1000, 9500)]),
        # 625.5 shares at 16: the half is paid in cash.
        (
            {"mergers": {A: {"into": B, "ratio": 0.6255}}},
            [(13, A, "merged", -1000, 10008), (13, B, "merged", 625, -10000)],
        ),
    ],
)
def test_a_delisted_stock_is_paid_out_or_becomes_its_acquirer(bench, options, expected):
    listed(bench, A, B, delisted={A: DAYS[3]})
    bench.import_bars(*bars(A, 10, 10, 9.5), *bars(B, 16, 16, 16, 16, 17))
    result = backtest(bench, {DAYS[0]: {A: 0.5}}, cash=20_000, **FREE | options)
    assert rows(result, "trades", "symbol", "action", "shares", "cash")[1:] == expected
    assert result["equity"].holdings.iloc[-1] == (625 * 17 if "mergers" in options else 0)


def test_a_fund_has_its_own_fees_limit_split_and_untaxed_distribution(bench):
    references = {DAYS[2]: 1.025, DAYS[3]: 1.0}
    bench.import_bars(*bars(ETF, 4.005, (4.005, 4.1, 4, 4.1), 1.03, 1.0, 0.9, 0.905, references=references))
    bench.import_text("fund_div.csv", "ts_code,ex_date,div_cash", f"{ETF},{DAYS[3]},0.03")
    result = backtest(bench, {DAYS[0]: {ETF: 0.5}, DAYS[3]: {ETF: 0}}, cash=20_000, slippage_pct=0)
    assert rows(result, "trades", "action", "shares", "stamp_duty", "transfer_fee", "tax", "cash") == [
        (11, "buy", 2400, 0, 0, 0, -9617),
        (12, "bonus", 7200, 0, 0, 0, 0),
        (13, "dividend", 0, 0, 0, 0, 288),
        (17, "sell", -9600, 0, 0, 0, 8683),
    ]
    assert rows(result, "refused", "reason") == [(14, "limit_down")]
    assert result.parameters["market"] == "fund"
    assert result["equity"].equity.tolist() == [20_000, 20_223, 20_271, 20_271, 19_311, 19_354]


def test_in_mixed_weights_each_kind_keeps_its_lots_and_its_day_of_resale(bench):
    listed(bench, A)
    falling = {A: (10, 10, 9.4, 9.6), ETF: (4, 4, 3.7, 3.9), GOLD: (4, 4, 3.7, 3.9), BOND: (123, 123, 116, 120)}
    for symbol, bar in falling.items():
        bench.import_bars(*bars(symbol, bar[0], bar))
    result = backtest(bench, {DAYS[0]: dict.fromkeys(falling, 0.2)}, cash=50_000, stop_loss_pct=5, **FREE)
    assert sorted(rows(result, "trades", "symbol", "shares", "cash")) == [
        *((11, BOND, -80, 9348), (11, BOND, 80, -9840)),
        (11, ETF, 2500, -10_000),
        *((11, GOLD, -2500, 9500), (11, GOLD, 2500, -10_000)),
        (11, A, 1000, -10_000.10),
    ]
    sold = backtest(bench, {DAYS[0]: {ETF: 0.2}}, cash=50_000, stop_loss_pct=5, same_day=[ETF], **FREE)
    assert rows(sold, "trades", "shares") == [(11, 2500), (11, -2500)]


@pytest.mark.parametrize(
    ("prices", "last"),
    [
        ([130, 130, 130, 125, 120], (14, "sell", 120, 0, 8400, "called")),
        # It never trades again, so it is redeemed after its record date. A fifth of the interest is withheld.
        ([130, 130, 130, 125], (18, "redeemed", 100.5, 7, 7028, None)),
    ],
)
def test_a_called_bond_is_sold_or_redeemed_and_not_bought_again(bench, prices, last):
    bench.import_bars(*bars(BOND, *prices), *bars("123001.SZ", *[100] * 7))
    notices = (f"{DAYS[0]},已满足强赎条件,,", f"{DAYS[3]},公告实施强赎,{DAYS[5]},100.5")
    bench.import_text(
        "cb_call.csv", "ts_code,ann_date,is_call,call_reg_date,call_price", *(f"{BOND},{each}" for each in notices)
    )
    result = bench.connect().backtest(entry="C > 110", exit="C < 0", market="bond", top=2, cash=20_000, **FREE)
    reconcile(result)
    trades = result["trades"].astype({"reason": object}).replace({float("nan"): None})
    assert rows({"trades": trades}, "trades", "action", "price", "tax", "cash", "reason") == [
        (11, "buy", 130, 0, -9100, "entry"),
        last,
    ]


def test_a_coupon_is_paid_less_a_fifth_and_a_bond_has_a_premium(bench):
    listed(bench, A)
    bench.import_bars(*bars(BOND, 125, 125, 124, references={DAYS[2]: 124}))
    bench.import_bars(*bars(A, 10, 10, 10))
    bench.import_text("cb_basic.csv", "ts_code,stk_code,first_conv_price,list_date", f"{BOND},{A},12.5,20240102")
    changes = (f"{BOND},20240102,12.5", f"{BOND},{DAYS[1]},10")
    bench.import_text("cb_price_chg.csv", "ts_code,change_date,convertprice_aft", *changes)
    result = backtest(bench, {DAYS[0]: {BOND: 0.5}}, cash=20_000, **FREE)
    assert rows(result, "trades", "action", "tax", "cash") == [(11, "buy", 0, -10_000), (12, "dividend", 16, 64)]
    assert bench.sql("SELECT volume, amount FROM bond_kline ORDER BY trade_date")[0] == (1_000_000, 125_000_000)
    assert bench.connect().compute("PREMIUM_PCT", market="bond").PREMIUM_PCT.tolist() == pytest.approx([56.25, 25, 24])


@pytest.mark.parametrize(("day", "is_refused"), [(date(2022, 7, 29), False), (date(2022, 8, 1), True)])
def test_bonds_have_had_a_limit_since_august_2022(bench, day, is_refused):
    days = [bench.calendar.shift(day, -1), day]
    bench.import_bars(*bars(BOND, 100, 120, days=days))
    assert backtest(bench, {days[0]: {BOND: 0.5}})["refused"].reason.tolist() == (["limit_up"] if is_refused else [])


@pytest.mark.parametrize(
    ("fill", "trades", "refused"), [("vwap", [1000, 7900, -1000], []), ("close", [1000, -1000], ["stopped_out"])]
)
def test_a_stop_calls_back_a_purchase_at_the_close_but_not_one_that_has_run_all_day(bench, fill, trades, refused):
    market(bench, 10, 10, (10, 10, 9.1, 9.1))
    result = backtest(bench, {DAYS[0]: {A: 0.1}, DAYS[1]: {A: 0.9}}, cash=100_000, fill=fill, stop_loss_pct=8, **FREE)
    assert result["trades"].shares.tolist() == trades
    assert result["refused"].reason.tolist() == refused
