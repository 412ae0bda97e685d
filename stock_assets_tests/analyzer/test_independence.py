"""What is worked out for a security depends neither on the others in its home, nor on the order of changes."""

import numpy as np
import pandas as pd
import pytest

from stock_assets_tests.support.bench import FOR_STUDIES, Bench
from stock_assets_tests.support.history import DAYS, feed, history

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")]
OWN_FACTORS = {
    "against_500": "C / INDEX_CLOSE('000905.SH')",
    "with_500": "CORR(RETURNS, INDEX_RETURNS('000905.SH'), 5)",
    "cheap": "FILL(PE_TTM, 0) + FILL(NET_PROFIT / TOTAL_SHARES, 0) + FILL(FLOW_MAIN_NET, 0)",
}
LAST = DAYS[39]


@pytest.mark.parametrize("has_references", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_a_stock_has_the_same_prices_and_trades_alone_as_among_others(tmp_path, seed, has_references):
    random = np.random.default_rng(seed)
    tables = history()
    symbol = random.choice(tables["dividend"].ts_code.unique())
    daily = tables["daily"]
    # It is halted on some days, which the home then lacks if it has no other stock.
    halts = set(random.choice(DAYS[1:-1], 12)) - set(tables["dividend"].day)
    paid = daily.groupby("ts_code").close.shift() - daily.pre_close
    daily = daily[(daily.ts_code != symbol) | ~daily.day.isin(halts)]
    references = (daily.groupby("ts_code").close.shift() - paid).round(2)
    tables = {"daily": daily.assign(pre_close=references if has_references else np.nan), "dividend": tables["dividend"]}
    found = []
    for name in ("among", "alone"):
        bench = Bench(tmp_path / name)
        for kind, table in tables.items():
            table = table[table.ts_code == symbol] if name == "alone" else table
            bench.import_(bench.write(f"{kind}.csv", table.drop(columns="day").to_csv(index=False)))
        bench.refresh(*FOR_STUDIES)
        home = bench.connect()
        traded = home.bars(symbol).trade_date
        # Weights that are dated on the eve of a halt could not be filled in either home.
        eves = traded[traded.shift(-1).dt.date == [bench.calendar.shift(day, 1) for day in traded.dt.date]]
        weights = pd.DataFrame({symbol: np.resize([0.3, 0.6, 0.1], len(eves[::30]))}, eves[::30])
        found.append((home.bars(symbol, adjust="hfq"), home.backtest(weights=weights, details=False)["trades"]))
    assert "dividend" in set(found[0][1].action)
    for among, alone in zip(*found, strict=True):
        pd.testing.assert_frame_equal(among, alone, check_exact=True)


def changed(tables, random):
    """Returns rows that correct one of the tables, or arrive late."""
    day = DAYS[random.integers(5, 39)]
    symbol = random.choice(tables["daily"].ts_code.unique())
    keys = {"ts_code": [symbol], "day": day}
    index = tables["index_daily"].query("day <= @LAST")
    moved = dict.fromkeys(("open", "high", "low", "close"), float(random.integers(2900, 3100)))
    bar = tables["daily"].query("day == @day and ts_code == @symbol")
    flows = tables["moneyflow"].query("day == @day and ts_code == @symbol")
    return [
        {"index_daily": index.assign(ts_code="000905.SH")},
        {"index_daily": index.query("day == @day").assign(ts_code="000905.SH", **moved)},
        {"index_daily": index.query("day == @day").assign(**moved)},
        {"daily": bar.assign(close=bar.open)},
        {"moneyflow": flows.assign(buy_lg_amount=500)},
        {"dividend": pd.DataFrame(keys | {"ex_date": day, "cash_div_tax": 0.01, "stk_div": 0})},
        {"daily_basic": pd.DataFrame(keys | {"trade_date": day, "pe_ttm": 12, "total_share": 9000})},
        {"income": pd.DataFrame(keys | {"end_date": "20240930", "ann_date": day, "n_income_attr_p": 7e6})},
        {"stock_basic": pd.DataFrame(keys | {"name": "模拟", "list_date": "20100104"})},
        {"namechange": pd.DataFrame(keys | {"name": "ST模拟", "start_date": day})},
    ]


@pytest.mark.parametrize("seed", range(2))
def test_the_stored_factors_equal_a_fresh_homes_after_any_change(tmp_path, seed):
    random = np.random.default_rng(seed)
    tables = history()
    bench = Bench(tmp_path / "changed")
    bench.configure(factors=OWN_FACTORS)
    feed(bench, tables, last=LAST)
    changes = changed(tables, random)
    for place in random.permutation(len(changes)):
        feed(bench, changes[place])
        # The formulas themselves, over the whole history, are what a fresh home would store.
        stored = bench.connect().sql("FROM factors ORDER BY symbol, trade_date")
        names = [name for name in stored.columns[2:] if name != "why_null"]
        fresh = bench.connect().compute(names).sort_values(["symbol", "trade_date"])
        np.testing.assert_allclose(stored[names], fresh[names], rtol=1e-5, atol=1e-9, err_msg=str(changes[place]))
    assert stored[list(OWN_FACTORS)].count().min() > 100
