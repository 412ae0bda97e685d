from datetime import date

import numpy as np
import pandas as pd
import pytest

from stock_assets import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, csv_bar, flat_bar
from stock_assets_tests.support.history import DAYS as YEAR
from stock_assets_tests.support.trading import DAYS, FREE, backtest, listed, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A = "600000.SH"
STAR = "688001.SH"
LOCKED = "000002.SZ"
DOOMED = "000004.SZ"


def test_a_case_worked_by_hand_agrees_to_the_cent(bench):
    listed(bench, A, STAR, LOCKED, DOOMED, delisted={DOOMED: DAYS[6]})
    bench.import_bars(
        flat_bar(A, DAYS[0], 10, 10),
        csv_bar(A, DAYS[1], 10.5, open=10, high=10.5, low=10),
        *map(flat_bar, [A] * 5, DAYS[2:], (10.5, 8, 8, 7.2, 7), (10.5, 10.5, 8, 8, 7.2)),
        *(csv_bar(STAR, day, 50, pre_close=50, vol=30, amount=150) for day in DAYS[:5]),
        flat_bar(STAR, DAYS[6], 52, 50),
        # F28: it is locked at the upper limit, with some volume.
        flat_bar(LOCKED, DAYS[0], 10, 10),
        csv_bar(LOCKED, DAYS[1], 11, high=11, low=11, vol=50, amount=55),
        *(flat_bar(LOCKED, day, 11, 11) for day in DAYS[2:]),
        *map(flat_bar, [DOOMED] * 4, DAYS, (4, 4, 4, 3.8), (4, 4, 4, 4)),
    )
    bench.import_bars(csv_bar(A, DAYS[3], 8, high=8, low=8, pre_close=8))
    bench.import_text("dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{A},{DAYS[3]},0.5,0.25")
    weights = {DAYS[0]: {A: 0.3, STAR: 0.3, LOCKED: 0.1, DOOMED: 0.2}, DAYS[4]: {A: 0}}
    result = backtest(bench, weights, cash=100_000, sizing="open", volume_cap_pct=10, dividend_tax_pct=10)

    assert sorted(
        rows(result, "trades", "symbol", "action", "shares", "commission", "stamp_duty", "transfer_fee", "cash")
    ) == [
        (11, DOOMED, "buy", 5000, 5.01, 0, 0.20, -20025.21),  # At 4.004.
        (11, A, "buy", 3000, 7.51, 0, 0.30, -30037.81),  # At 10.01.
        (11, STAR, "buy", 300, 5, 0, 0.15, -15020.15),  # A tenth of 3,000 shares, at 50.05.
        (13, A, "bonus", 750, 0, 0, 0, 0),
        (13, A, "dividend", 0, 0, 0, 0, 1350),  # 1,500 less a tenth.
        (18, DOOMED, "delisted", -5000, 0, 0, 0, 19000),
        (18, A, "sell", -3750, 6.56, 13.11, 0.26, 26203.82),  # At 6.993.
        (18, STAR, "sell", -300, 5, 7.79, 0.16, 15571.45),  # At 51.948.
    ]
    assert sorted(rows(result, "refused", "symbol", "side", "shares", "reason")) == [
        (11, LOCKED, "buy", 900, "limit_up"),
        (11, STAR, "buy", 300, "volume_cap"),
        (17, DOOMED, "sell", 5000, "suspended"),
        (17, A, "sell", 3750, "limit_down"),
        (17, STAR, "sell", 300, "suspended"),
    ]
    assert result["equity"].equity.tolist() == [100_000, 101416.83, 101416.83, 100266.83, 100266.83, 97266.83, 97042.10]
    assert result.summary["fees"] == 201.05
    assert result.summary["win_rate_pct"] == pytest.approx(100 / 3)
    assert result.summary["max_drawdown_pct"] == pytest.approx(100 * (1 - 97042.10 / 101416.83))


@pytest.mark.parametrize(("wanted", "bought"), [(250, [200, 250, 250]), (150, [100, 0, 150])])
def test_f37_orders_go_by_the_board(bench, wanted, bought):
    symbols = [A, STAR, "920002.BJ"]
    bench.import_bars(*(csv_bar(symbol, day) for symbol in symbols for day in WEEK[:2]))
    result = backtest(bench, {WEEK[0]: dict.fromkeys(symbols, wanted / 1000)}, cash=10_000)
    assert result["holdings"].set_index("symbol").shares.reindex(symbols, fill_value=0).tolist() == bought
    assert result["refused"].reason.tolist() == ["below_lot"] * bought.count(0)


@pytest.mark.parametrize(
    ("symbol", "day", "buying", "selling"),
    [
        (A, date(2023, 8, 25), 0.1, 5.1),  # It is sold on the day that the duty was halved.
        (A, date(2023, 8, 24), 0.1, 10.1),
        (LOCKED, date(2015, 7, 30), 0.26, 10.26),
        (A, date(2007, 5, 30), 30.5, 30.5),
    ],
)
def test_fees_on_1000_shares_at_10_yuan_are_those_of_the_day(bench, symbol, day, buying, selling):
    days = [bench.calendar.shift(day, step) for step in (-1, 0, 1)]
    bench.import_bars(*(csv_bar(symbol, each) for each in days))
    trades = backtest(bench, {days[0]: {symbol: 0.5}, days[1]: {symbol: 0}}, cash=20_000, **FREE)["trades"]
    assert trades.cash.tolist() == pytest.approx([-10_000 - buying, 10_000 - selling], abs=1e-9)


def test_signals_fill_at_the_next_open_and_nothing_is_sold_on_the_day_it_was_bought(bench):
    closes = (10.2, 9.8, 10.2, 10.2, 9.8)
    bench.import_bars(*(csv_bar(A, day, close, open=10, pre_close="") for day, close in zip(WEEK, closes, strict=True)))
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().backtest(entry="C > O", exit="C < O", top=2, cash=20_500, **FREE)
    assert rows(result, "trades", "action", "shares", "price") == [
        (18, "buy", 1000, 10),
        (19, "sell", -1000, 10),
        (20, "buy", 1000, 10),
    ]


def test_an_entry_that_costs_more_than_its_place_passes_the_place_on(bench):
    bench.import_bars(*(flat_bar(s, day, price, price) for s, price in ((A, 900), (LOCKED, 10)) for day in WEEK[:2]))
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().backtest("C", entry="C > 0", exit="C < 0", top=1, cash=50_000)
    assert result["holdings"].symbol.tolist() == [LOCKED]
    assert result["refused"].reason[0] == "below_lot"
    assert "Nothing was bought: no stock was chosen." in bench.connect().backtest(entry="C < 0", exit="C < 0").cautions


@pytest.mark.parametrize(
    ("dated", "start", "filled"),
    [
        (pd.Timestamp("2026-08-11 20:00", tz="UTC"), None, 13),
        ("2026-08-11T15:00:00-04:00", None, 13),
        (pd.Timestamp("2026-08-11", tz="Asia/Shanghai"), None, 12),
        ("2026-08-15", "2026-08-15", 17),
        ("2026-08-10", "2026-08-12", 13),
        ("2026-07-31", None, 11),
    ],
)
def test_weights_are_filled_once_they_are_known_in_china_and_the_test_has_begun(bench, dated, start, filled):
    bench.import_bars(*(csv_bar(A, day) for day in DAYS))
    assert rows(backtest(bench, {dated: {A: 0.5}}, start=start), "trades", "action") == [(filled, "buy")]


def test_a_purchase_shrinks_to_the_cash(bench):
    bench.import_bars(*(csv_bar(A, day) for day in WEEK[:2]))
    result = backtest(bench, {WEEK[0]: {A: 1}}, cash=10_000)
    assert result["holdings"].shares.tolist() == [900]
    assert rows(result, "refused", "shares", "reason") == [(18, 100, "no_cash")]


def test_with_the_rules_off_it_equals_a_plain_loop(year):
    bars = year.connect().bars(adjust="hfq")
    opens, closes = (bars.pivot(index="trade_date", columns="symbol", values=name) for name in ("open", "close"))
    opens, closes = (each.loc[:, closes.notna().all()] for each in (opens, closes))
    weights = opens.iloc[:-1:7].rank(axis=1) / 1000
    cash = 1e6
    shares = opens.iloc[0] * 0
    expected = [1e6]
    for before, day in zip(opens.index, opens.index[1:], strict=False):
        if before in weights.index:
            bought = weights.loc[before] * (cash + shares @ opens.loc[day]) / opens.loc[day] - shares
            cash = cash - (bought + bought.abs() * 0.001) @ opens.loc[day]
            shares = shares + bought
        expected.append(cash + shares @ closes.loc[day])
    result = year.connect().backtest(weights=weights, rules=False, sizing="open", slippage_pct=0, commission_pct=0.1)
    assert result["equity"].equity.tolist() == pytest.approx(expected, rel=1e-12)


def test_a_rank_holds_the_highest_that_pass_the_filter(year):
    connection = year.connect()
    day = connection.compute({"score": "reversal_5", "close": "C"}, start=YEAR[-2], end=YEAR[-2])
    result = connection.backtest("reversal_5", where="C > 15", top=3, start=YEAR[-2])
    assert set(result["holdings"].symbol) == set(day.query("close > 15").nlargest(3, "score").symbol)


def test_a_sweep_equals_its_separate_runs_and_walking_forward_chooses_from_the_past(year):
    connection = year.connect()
    start = YEAR[30]
    options = {"sweep": {"N": [3, 10], "top": [2, 6]}, "start": start}
    swept = connection.backtest("REF(C, N) / C", **options)["sweep"]
    alone = [connection.backtest(f"REF(C, {n}) / C", top=top, start=start) for n in (3, 10) for top in (2, 6)]
    assert swept.sharpe.tolist() == [each.summary["sharpe"] for each in alone]

    result = connection.backtest("REF(C, N) / C", **options, train=60, test=50)
    returns = pd.concat([each["equity"].set_index("trade_date").equity.pct_change() for each in alone], axis=1)
    ratios = (returns.rolling(60).mean() / returns.rolling(60).std()).loc[result["folds"].decided]
    assert np.array_equal(result["folds"][["N", "top"]], swept[["N", "top"]].iloc[ratios.to_numpy().argmax(axis=1)])
    assert result.summary["first_day"] == str(YEAR[90])
    assert len(result["folds"]) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs `rank`"),
        ({"entry": "C > O"}, "go together"),
        ({"rank": "C", "tpo": 5}, "tpo: there is no such"),
        ({"rank": "C", "start": "yesterday"}, "not a date"),
        ({"rank": "C", "sweep": {"M": [1, 2]}}, "The sweep has M"),
        ({"rank": "C", "sweep": {"top": range(1, 600)}}, "limit of 500"),
        ({"rank": "MA(C, 900)"}, "takes 900 bars"),
        ({"weights": pd.DataFrame({"600007": [0.6], "600019": [0.6]}, [YEAR[0]])}, "more than 1"),
        ({"rank": "C", "benchmark": "000905"}, "The index is 000905.SH"),
        ({"rank": "C", "end": "2020-01-06"}, f"Its first are of {YEAR[0]}"),
        ({"weights": pd.DataFrame([[YEAR[0], A]], columns=["trade_date", "symbol"])}, "no column of values"),
        ({"weights": pd.DataFrame([[1, 1]], columns=["weight", "weight"])}, "two columns named `weight`"),
        ({"weights": pd.DataFrame({"600007": [-0.1]}, [YEAR[0]])}, "negative"),
        ({"weights": pd.DataFrame({"601999": [0.1]}, [YEAR[0]])}, "no bars of 601999.SH"),
    ],
)
def test_refusals(year, options, message):
    with pytest.raises(StockAssetsError, match=message):
        year.connect().backtest(**options)
