"""Scripts as whole commands: a weekly rotation against akquant, and small caps over the whole market.

Name `rotation` or `small_caps` to run one half.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from arena import EXCHANGE, FOLDER, adjusted, hand_over, home, loaded, run_peer
from harness import floor, lead, product, verdict
from synthetic import ten_synthetic_years

import stock_assets

FIRST = "2016-01-04"
LAST = "2022-12-30"
ROTATION = """
POOL = {pool}

def initialize(context):
    set_order_cost(OrderCost(open_commission=0.0003, close_commission=0.0003, min_commission=5), type="stock")
    set_slippage(FixedSlippage(0))
    run_weekly(rotate, 1, "before_open")

def rotate(context):
    closes = history(21, "1d", "close", POOL)
    has_traded = history(1, "1d", "paused", POOL).iloc[0] == 0
    falls = (closes.iloc[0] / closes.iloc[-1])[has_traded].dropna().round(9)
    wanted = list(falls.sort_values(ascending=False, kind="stable").index[:20])
    held = list(context.portfolio.positions)
    for code in sorted(set(held) - set(wanted)):
        order_target(code, 0)
    for code in wanted:
        if code not in held:
            order(code, 1000)
"""
KEY = ["symbol", "trade_date", "action"]


def hand_over_pool() -> list[str]:
    """akquant knows no ex-dates, so it gets adjusted bars. Returns the 500 symbols."""
    context = loaded()
    panel = context.market.panel
    dates = panel.days[panel.day]
    early = np.unique(panel.stock[dates == np.datetime64(FIRST)])
    # Beijing's bars of that time are quotes from over the counter.
    early = early[[not panel.symbols[stock].endswith("BJ") for stock in early]]
    pool = early[np.linspace(0, len(early) - 1, 500).astype(int)]
    rows = np.isin(panel.stock, pool) & (dates <= np.datetime64(LAST))
    after = panel.days[1:]
    starts_week = np.diff((panel.days.astype(int) + 3) // 7) > 0
    eves = panel.days[:-1][starts_week & (after >= np.datetime64(FIRST)) & (after <= np.datetime64(LAST))]
    # Both repeat the last close through a halt, so the peer gets each stock's last 21 bars before the start too.
    before = np.flatnonzero(rows & (dates < np.datetime64(FIRST)))
    rows[before[pd.Series(before).groupby(panel.stock[before]).cumcount(ascending=False) >= 21]] = False
    columns = {name: values[rows] for name, values in adjusted(context).items()}
    symbols = np.array(panel.symbols)
    labels = {"date": dates[rows].astype("M8[ns]"), "symbol": symbols[panel.stock[rows]]}
    hand_over(**columns, **labels, eves=eves, factor=context.market.factor[rows])
    return symbols[pool].tolist()


def reconcile(result) -> None:
    """A difference is put down to the last rule that the stock met since the two accounts last agreed on it."""
    with np.load(EXCHANGE / "inputs.npz") as inputs:
        factors = pd.DataFrame({"symbol": inputs["symbol"], "trade_date": inputs["date"], "factor": inputs["factor"]})
    fills = pd.read_parquet(EXCHANGE / "fills.parquet").rename(columns={"side": "action"})
    fills["trade_date"] = fills.timestamp.dt.tz_localize(None).dt.normalize()
    theirs = fills.groupby(KEY, as_index=False).agg({"quantity": "sum", "price": "first"}).merge(factors)
    trades = result["trades"].astype({"trade_date": "M8[ns]", "action": str})
    ours = (
        trades[trades.action.isin(["buy", "sell"])]
        .groupby(KEY, as_index=False)
        .agg({"shares": "sum", "price": "first"})
    )
    both = ours.merge(theirs, "outer", KEY, suffixes=("", "_theirs"))
    both["is_same"] = np.isclose(both.price, both.price_theirs / both.factor) & (both.shares.abs() == both.quantity)
    events = trades[~trades.action.isin(["buy", "sell"]) & (trades.shares != 0)].assign(reason=lambda rows: rows.action)
    rules = pd.concat([result["refused"], events]).astype({"trade_date": "M8[ns]"}).sort_values("trade_date")
    counts = Counter(same=int(both.is_same.sum()))
    for fill in both[~both.is_same].itertuples():
        agreed = both[(both.symbol == fill.symbol) & both.is_same & (both.trade_date < fill.trade_date)].trade_date
        own = rules[(rules.symbol == fill.symbol) & (rules.trade_date <= fill.trade_date)]
        own = own[own.trade_date >= agreed.max()] if len(agreed) else own
        counts[own.reason.iloc[-1] if len(own) else "UNEXPLAINED"] += 1
    print(f"  {len(ours):,} fills of ours and {len(theirs):,} of akquant's: {dict(counts.most_common())}")
    assert not counts["UNEXPLAINED"]


def second_run(path: Path, *arguments: object):
    product(path, "backtest", *arguments)
    return product(path, "backtest", *arguments)


warnings.simplefilter("ignore", stock_assets.StockAssetsWarning)
halves = sys.argv[1:] or ["rotation", "small_caps"]
if "rotation" in halves:
    codes = [symbol.replace("SH", "XSHG").replace("SZ", "XSHE") for symbol in hand_over_pool()]
    script = FOLDER / "rotation.py"
    script.write_text(ROTATION.format(pool=codes))
    cost = second_run(home(), script, "--from", FIRST, "--to", LAST, "--cash", 1e8, "--no-details")
    lead("A weekly rotation, akquant", cost.cpu, run_peer("akquant", 0).cpu, 20)
    reconcile(stock_assets.connect(home()).backtest(script, start=FIRST, end=LAST, cash=1e8, details=False))
if "small_caps" in halves:
    script = Path(stock_assets.__file__).parent / "examples/scripts/small_cap.py"
    costs = {
        "five real years": second_run(home(), script, "--to", "2021-10-29"),
        "ten synthetic years": second_run(ten_synthetic_years(), script),
    }
    for name, cost in costs.items():
        verdict(f"Small caps over {name}, floors", cost.cpu / floor(), 30)
        verdict("Its peak, GB", cost.peak_mb / 1000, 2.5)
