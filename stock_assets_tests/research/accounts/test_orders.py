"""Orders for a real account, in cases that are worked by hand."""

from datetime import time

import pytest

from stock_assets.market.clock import at
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES
from stock_assets_tests.support.broker import Broker, enter, import_file
from stock_assets_tests.support.trading import DAYS, FREE, bars, listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.text.errors.StockAssetsWarning")
FIRST, SECOND, THIRD = SYMBOLS = ["600000.SH", "600001.SH", "600002.SH"]
# It holds the dearest stock, and rebalances on the first and the fourth day.
DEAREST = {"rank": "C", "top": 1, "every": 3, "cash": 20_100, **FREE}


def market(bench, first, second, third=(5,) * 7, shared=True, **strategies):
    accounts = {"main": {"strategies": list(strategies)}} if shared else {}
    bench.configure(strategies=strategies, accounts=accounts)
    listed(bench, *SYMBOLS)
    bench.import_bars(*bars(FIRST, *first), *bars(SECOND, *second), *bars(THIRD, *third))
    bench.refresh(*FOR_STUDIES)
    enter(bench, DAYS[0], "deposit", 100_000)


def orders(bench, day, strategy=None, **options):
    found = bench.connect().orders(strategy, account="main", date=DAYS[day], **options)["orders"]
    return list(found[["side", "symbol", "shares"]].itertuples(index=False, name=None))


def trade(bench, day, side, symbol, shares, price, fees=None):
    """By default it pays what the paper account does, which is the transfer fee and the stamp duty."""
    rate = 0.00001 + 0.0005 * (side == "sell")
    enter(bench, DAYS[day], side, symbol, shares, price, fees=round(shares * price * rate, 2) if fees is None else fees)


def gap(bench):
    parts = bench.connect().account("main")["gap"]
    return {cause: part for cause, part in zip(parts.cause, parts.gap, strict=True) if part}


def test_a_half_fill_is_listed_again_and_costs_the_move_of_the_price(bench):
    market(bench, (10, 10, 10.2), (8, 8, 8), dearest=DEAREST)
    assert orders(bench, 0) == [("buy", FIRST, 2000)]
    trade(bench, 1, "buy", FIRST, 1000, 10.01, fees=5.1)
    assert orders(bench, 1) == [("buy", FIRST, 1000)]
    trade(bench, 2, "buy", FIRST, 700, 10.2, fees=0.1)

    # 700 were bought 0.20 dearer, and 300 that have risen by as much are still lacking.
    assert gap(bench) == {"partial_fills": -200, "price": -10, "fees": -5}
    paid = bench.connect().account("main")["strategies"].slippage_paid_pct[0]
    assert paid == round(100 * 10 / (10_000 + 7140), 4)


def test_a_missed_sale_is_listed_each_evening_and_a_missed_purchase_only_while_it_is_wanted(bench):
    market(bench, (10, 10, 10, 9.5, 9.5, 9.4, 9.4), (9.8,) * 6 + (9.2,), dearest=DEAREST)
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 2000, 10)
    for day in (2, 3):
        enter(bench, DAYS[day], "nothing")
    for day in (3, 4, 5):
        assert orders(bench, day) == [("sell", FIRST, 2000), ("buy", SECOND, 1900)]
        enter(bench, DAYS[day + 1], "nothing")
    # By the next rebalance the first is the dearest again, and the account still has it.
    assert orders(bench, 6) == []


def test_a_rebalance_for_which_no_orders_were_asked_is_made_up(bench):
    market(bench, (10, 10, 10, 9.5, 9.5), (9.8,) * 5, (5,) * 5, dearest=DEAREST)
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 2000, 10)
    enter(bench, DAYS[4], "nothing")
    assert orders(bench, 4) == [("sell", FIRST, 2000), ("buy", SECOND, 1900)]


def test_it_refuses_while_the_ledger_is_behind(bench):
    market(bench, (10, 10, 10), (8, 8, 8), dearest=DEAREST)
    orders(bench, 0)
    enter(bench, DAYS[1], "deposit", 5000)
    enter(bench, DAYS[2], "nothing")
    with pytest.raises(StockAssetsError, match=f"is behind: it has nothing for {DAYS[1]}"):
        orders(bench, 2)


def test_opposite_orders_are_netted_and_a_holding_that_nobody_ordered_is_left_alone(bench):
    cheapest = DEAREST | {"rank": "-C", "where": "C > 6", "cash": 9900}
    market(bench, (10, 10, 10, 9.5, 9.5), (9.8,) * 5, dearest=DEAREST, cheapest=cheapest)
    trade(bench, 0, "buy", THIRD, 300, 5)
    assert orders(bench, 0) == [("buy", FIRST, 2000), ("buy", SECOND, 1000)]
    trade(bench, 1, "buy", FIRST, 2000, 10)
    trade(bench, 1, "buy", SECOND, 1000, 9.8)
    enter(bench, DAYS[3], "nothing")

    # The two swap stocks: one sells 2,000 and buys 1,900, and the other sells 1,000 and buys 1,000.
    assert orders(bench, 3) == [("sell", FIRST, 1000), ("buy", SECOND, 900)]
    trade(bench, 4, "sell", FIRST, 1000, 9.5)
    trade(bench, 4, "buy", SECOND, 900, 9.8)
    held = bench.connect().account("main")["holdings_by_strategy"].fillna({"strategy": ""})
    assert list(zip(held.strategy, held.symbol, held.shares, strict=True)) == [
        ("cheapest", FIRST, 1000),
        ("dearest", SECOND, 1900),
        ("", THIRD, 300),
    ]
    assert gap(bench).keys() == {"fees"}


def test_a_sale_by_hand_of_a_strategys_holding_is_a_trade_that_nobody_ordered(bench):
    market(bench, (10, 10, 10.5), (8, 8, 8), dearest=DEAREST)
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 2000, 10)
    trade(bench, 2, "sell", FIRST, 500, 10.1, fees=0)
    assert gap(bench) == {"unordered_trades": -200}


def test_a_second_strategy_does_not_sell_the_first_ones_stocks_unless_it_takes_over(bench):
    market(bench, (10, 10), (8, 8), shared=False, dearest=DEAREST, cheapest=DEAREST | {"rank": "-C"})
    assert orders(bench, 0, "dearest") == [("buy", FIRST, 9900)]
    trade(bench, 1, "buy", FIRST, 9900, 10)
    with pytest.raises(StockAssetsError, match="--take-over"):
        orders(bench, 1, "cheapest")
    assert orders(bench, 1, "cheapest", take_over=True, rebalance=True) == [
        ("sell", FIRST, 9900),
        ("buy", THIRD, 19_900),
    ]


def test_a_stop_counts_from_the_price_that_was_really_paid(bench):
    market(bench, (10, 10), (8, 8), dearest=DEAREST | {"stop_loss_pct": 10})
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 1000, 9.9)
    trade(bench, 1, "buy", FIRST, 1000, 9.7)
    (stop,) = bench.connect().orders(account="main", date=DAYS[1])["orders"].itertuples()
    assert (stop.type, stop.shares, stop.price) == ("trigger", 2000, 8.82)


@pytest.mark.parametrize(("code", "shares"), [("204001", 9900), ("204007", 3900)])
def test_money_in_a_repo_is_spent_only_if_it_is_back_by_the_next_day(bench, code, shares):
    market(bench, (10,), (8,), (5,), shared=False, dearest=DEAREST)
    enter(bench, DAYS[0], "repo", code, 60_000)
    assert orders(bench, 0, "dearest") == [("buy", FIRST, shares)]
    assert enter(bench, DAYS[1], "buy", FIRST, shares, 10).faults == []


@pytest.mark.slow
def test_a_script_gets_its_real_holdings_and_its_missed_order_again(bench):
    script = "def initialize(context):\n    g.days = 0\ndef handle_data(context, data):\n    g.days += 1\n"
    script += "    if g.days != 2:\n        order_target('600000.XSHG', 1000 if g.days == 1 else 0)\n"
    path = bench.write("mine.py", script)
    market(bench, (10, 10, 10), (8, 8, 8), mine={"script": str(path), "cash": 50_000})
    assert orders(bench, 0) == [("buy", FIRST, 1000)]
    trade(bench, 1, "buy", FIRST, 400, 10)
    assert orders(bench, 1) == [("buy", FIRST, 600)]
    enter(bench, DAYS[2], "nothing")
    assert orders(bench, 2) == [("sell", FIRST, 400)]


def held_by(bench):
    held = bench.connect().account("main")["holdings_by_strategy"].fillna({"strategy": ""})
    return dict(zip(held.strategy, held.shares, strict=True))


def test_a_fill_goes_to_the_stop_that_the_price_reached(bench):
    stops = {"calm": DEAREST | {"stop_loss_pct": 20}, "tight": DEAREST | {"stop_loss_pct": 5}}
    market(bench, (10, 10, (9.9, 9.9, 9.4, 9.45)), (8, 8, 8), **stops)
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 4000, 10)
    orders(bench, 1)
    trade(bench, 2, "sell", FIRST, 2000, 9.5)
    assert held_by(bench) == {"calm": 2000}


def test_the_users_own_trades_fill_no_stop_and_a_holding_that_is_bought_back_keeps_its_strategy(bench):
    market(bench, (10, 10, 10), (8, 8, 8), dearest=DEAREST | {"stop_loss_pct": 10})
    trade(bench, 0, "buy", FIRST, 1000, 10)
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 2000, 10)
    orders(bench, 1)
    trade(bench, 2, "sell", FIRST, 1500, 10)
    trade(bench, 2, "buy", FIRST, 500, 10)
    assert held_by(bench) == {"dearest": 2000}


def test_a_day_on_which_a_stop_was_reached_is_not_taken_as_quiet(bench):
    market(bench, (10, 10, 9.9, 9), (8,) * 4, dearest=DEAREST | {"stop_loss_pct": 5, "every": 6})
    orders(bench, 0)
    broker = Broker()
    broker.cash += 100_000
    broker.trade(DAYS[1], FIRST, 2000, 10)
    for day in (1, 2, 3):
        bench.now = at(DAYS[day], time(16))
        import_file(bench, broker.export(bench))
        if day < 3:
            assert orders(bench, day) == [("sell", FIRST, 2000)]
    with pytest.raises(StockAssetsError, match=f"nothing for {DAYS[3]}"):
        orders(bench, 3)


def test_asking_again_on_one_evening_gives_the_same_list_unless_told_otherwise(bench):
    market(bench, (10,), (8,), (5,), dearest=DEAREST)
    trade(bench, 0, "buy", FIRST, 1500, 10)
    assert orders(bench, 0, take_over=True, rebalance=True) == [("buy", FIRST, 500)]
    assert orders(bench, 0) == [("buy", FIRST, 500)]
    assert orders(bench, 0, take_over=False) == [("buy", FIRST, 2000)]


def test_a_strategy_whose_cash_is_lowered_sells_the_excess_at_its_next_rebalance(bench):
    market(bench, (10,) * 4, (8,) * 4, dearest=DEAREST)
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 2000, 10, fees=0)
    bench.configure(strategies={"dearest": DEAREST | {"cash": 10_000}})
    enter(bench, DAYS[3], "nothing")
    assert orders(bench, 3) == [("sell", FIRST, 1000)]


def test_a_renamed_strategy_does_not_buy_its_holdings_again(bench):
    market(bench, (10, 10), (8, 8), dearest=DEAREST)
    trade(bench, 0, "buy", THIRD, 300, 5)
    orders(bench, 0)
    trade(bench, 1, "buy", FIRST, 2000, 10)
    bench.configure(strategies={"renamed": DEAREST}, accounts={"main": {"strategies": ["renamed"]}})
    with pytest.raises(StockAssetsError, match="--take-over"):
        orders(bench, 1)
    assert orders(bench, 1, take_over=True) == []
    assert held_by(bench) == {"renamed": 2000, "": 300}


def test_what_the_cash_did_not_cover_is_not_listed_as_missed(bench):
    market(bench, (10, (10.5, 10.5, 9.5, 9.5)), (8, 8), dearest=DEAREST | {"cash": 20_950})
    assert orders(bench, 0) == [("buy", FIRST, 2000)]
    trade(bench, 1, "buy", FIRST, 1900, 10.5)
    assert orders(bench, 1) == []
