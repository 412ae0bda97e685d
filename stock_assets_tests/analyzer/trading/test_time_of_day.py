"""Formula strategies that decide within the session, or on a chosen day of the week or the month."""

from datetime import date

import pytest

from stock_assets import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS
from stock_assets_tests.support.messages import message_with
from stock_assets_tests.support.trading import DAYS, FREE, bars, hourly_bars, listed, reconcile, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B = STOCKS[:2]
RISEN = {"entry": "C > 1.03 * REF(C, 1)", "exit": "C < 0", "top": 2, "cash": 21_000, "details": False} | FREE


@pytest.fixture
def market(bench):
    """On the 12th, A is up by 4% at 14:00 and closes flat. B closes up by 5%, and has no minute bars."""
    listed(bench, A, B)
    bench.import_bars(*bars(A, 10, 10, (10, 10.4, 10, 10), 10), *bars(B, 10, 10, (10, 10.5, 10, 10.5), 10.5))
    hourly_bars(bench, A, DAYS[2], (10,) * 4, (10, 10.2, 10, 10.2), (10.2, 10.4, 10.2, 10.4), (10.4, 10.4, 10, 10))
    bench.refresh(*FOR_STUDIES)
    return bench


def test_a_formula_sees_the_price_of_its_time_and_trades_at_it(market):
    result = market.connect().backtest(at="14:00", **RISEN)
    reconcile(result)
    assert sorted(rows(result, "trades", "symbol", "shares", "price", "is_moved")) == [
        (12, A, 1000, 10.4, False),
        (12, B, 1000, 10.5, True),
    ]
    assert result.summary["moved_fills"] == 1


def test_the_morning_never_sees_the_close(market):
    assert market.connect().backtest(at="10:30", **RISEN)["trades"].empty


def test_a_field_that_is_known_only_at_the_close_is_refused(market):
    market.import_text("daily_basic.csv", "ts_code,trade_date,total_share,float_share", f"{A},20260811,9000,9000")
    with pytest.raises(StockAssetsError, match=message_with("is not known at")):
        market.connect().backtest("TURNOVER_PCT", at="14:50", allow_unknown=True)


@pytest.mark.parametrize(
    ("every", "on_day", "expected"),
    [
        ("week", 3, ["07-29", "08-05", "08-12"]),
        ("week", -1, ["07-31", "08-07", "08-14"]),
        ("month", 2, ["08-04"]),
        ("month", -1, ["07-31"]),
    ],
)
def test_a_rebalance_can_be_on_any_trading_day(bench, every, on_day, expected):
    days = bench.calendar.days(date(2026, 7, 24), date(2026, 8, 14))
    listed(bench, A, B)
    # A rises every day, so each rebalance trades.
    bench.import_bars(*bars(A, *(10 + n / 2 for n in range(len(days))), days=days), *bars(B, *[10] * 16, days=days))
    bench.refresh(*FOR_STUDIES)
    trades = bench.connect().backtest("C", top=2, every=every, on_day=on_day, details=False)["trades"]
    assert list(trades.trade_date.dt.strftime("%m-%d").unique()[1:]) == expected
