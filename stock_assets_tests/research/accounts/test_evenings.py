"""Many evenings with a simulated broker, which fills, cuts, misses and adds trades."""

import random
from datetime import date

import pytest

from stock_assets_tests.support.bench import FOR_STUDIES
from stock_assets_tests.support.broker import LAYOUTS, Broker, enter, import_file
from stock_assets_tests.support.trading import bars, listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.text.errors.StockAssetsWarning")
SYMBOLS = [f"60000{number}.SH" for number in range(6)]
COSTS = {"commission_pct": 0.025, "min_commission": 5, "slippage_pct": 0, "volume_cap_pct": 100}
STRATEGIES = {
    "rising": {"rank": "C/REF(C,1)", "top": 2, "every": 2, "cash": 100_000, **COSTS},
    "falling": {"rank": "-C/REF(C,2)", "top": 2, "every": 3, "cash": 60_000, **COSTS},
}
BY_SIGNAL = {"entry": "C > O", "top": 3, "hold_days": 2, "cash": 100_000, **COSTS}


def random_market(bench, chance):
    """Returns the days after the first three, and each bar's open and close."""
    days = bench.calendar.days(date(2026, 8, 3), date(2026, 8, 14))
    prices = {}
    rows = []
    for symbol in SYMBOLS:
        close = chance.uniform(8, 30)
        ohlc = []
        for day in days:
            opening = round(close * chance.uniform(0.98, 1.02), 2)
            close = round(opening * chance.uniform(0.97, 1.03), 2)
            prices[day, symbol] = opening, close
            ohlc.append((opening, round(max(opening, close) + 0.05, 2), round(min(opening, close) - 0.05, 2), close))
        rows += bars(symbol, *ohlc, days=days)
    listed(bench, *SYMBOLS)
    bench.import_bars(*rows)
    bench.refresh(*FOR_STUDIES)
    return days[3:], prices


def fill_perfectly(broker, day, orders, prices):
    for order in orders.itertuples():
        shares = int(order.shares) * (1 if order.side == "buy" else -1)
        # As in a backtest, a purchase is cut if the price has risen beyond the cash.
        while shares and not broker.trade(day, order.symbol, shares, prices[day, order.symbol][0]):
            shares -= 100


def fill_carelessly(broker, day, orders, prices, chance):
    for order in orders.itertuples():
        lots = int(order.shares) // 100
        sign = 1 if order.side == "buy" else -1
        for part in chance.choice([[lots], [lots], [], [lots // 2], [lots // 2] * 2]):
            if part:
                price = round(prices[day, order.symbol][0] + chance.randint(-3, 5) / 100, 2)
                broker.trade(day, order.symbol, sign * part * 100, price)
    symbol = chance.choice(SYMBOLS)
    if chance.random() < 0.6:
        broker.trade(day, symbol, chance.choice([100, -100, 200]), prices[day, symbol][1])


def evenings(bench, broker, layout, days, fill):
    """Yields each day after its statement is imported and its orders are found."""
    home = bench.connect()
    orders = None
    for day in days:
        if orders is not None:
            fill(broker, day, orders)
        # Each export overlaps the one before it.
        imported = import_file(bench, broker.export(bench, layout, bench.calendar.shift(day, -2)), day)
        assert imported.faults == []
        orders = home.orders(account="main", date=day)["orders"]
        assert not orders.symbol.duplicated().any()
        yield day


def opened_account(bench, layout, day, cash):
    broker = Broker()
    broker.deposit(day, cash)
    if layout == "qmt":
        enter(bench, day, "deposit", cash)
    return broker


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_the_ledger_equals_the_brokers_books_on_every_day_and_the_causes_add_up_to_the_gap(bench, seed, layout):
    chance = random.Random(seed)
    bench.configure(strategies=STRATEGIES, accounts={"main": {"strategies": list(STRATEGIES)}})
    days, prices = random_market(bench, chance)
    broker = opened_account(bench, layout, days[0], 200_000)
    books = []
    holdings = []
    for day in evenings(bench, broker, layout, days, lambda *trading: fill_carelessly(*trading, prices, chance)):
        worth = sum(shares * prices[day, symbol][1] for symbol, shares in broker.holdings.items())
        books.append((day, float(broker.cash), round(float(broker.cash) + worth, 2)))
        holdings += [(day, *holding) for holding in sorted(broker.holdings.items())]

    assert bench.sql("SELECT trade_date, cash, equity FROM account_daily ORDER BY 1") == books
    assert bench.sql("SELECT trade_date, symbol, shares FROM account_holdings ORDER BY 1, 2") == holdings
    report = bench.connect().account("main")
    strategies = report["strategies"].set_index("strategy")
    assert report["holdings_by_strategy"].groupby("symbol").shares.sum().to_dict() == broker.holdings
    for name in STRATEGIES:
        gap = strategies.equity[name] - bench.connect().paper(name, days[-1]).summary["equity"]
        assert gap != 0
        assert round(report["gap"].query("strategy == @name").gap.sum(), 2) == round(gap, 2)
        assert report["differences"].query("strategy == @name").gap.sum() == pytest.approx(gap, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", [STRATEGIES["rising"], BY_SIGNAL])
def test_with_perfect_fills_the_real_account_equals_the_paper_one(bench, strategy):
    bench.configure(strategies={"only": strategy}, accounts={"main": {"strategies": ["only"]}})
    days, prices = random_market(bench, random.Random(7))
    broker = opened_account(bench, "tdx", days[0], 100_000)
    list(evenings(bench, broker, "tdx", days, lambda *trading: fill_perfectly(*trading, prices)))

    report = bench.connect().account("main")
    paper = bench.connect().paper("only", days[-1])
    assert report.summary["trades"] > 5
    assert report["equity"].equity.tolist()[1:] == paper["equity"].paper.tolist()
    assert report["gap"].gap.tolist() == [0] * 8
    assert report["strategies"].slippage_paid_pct.tolist() == [0]
