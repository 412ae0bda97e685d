"""Small synthetic markets for backtests that are worked by hand."""

from datetime import date

import numpy as np
import pandas as pd

from stock_assets_tests.support.bench import FOR_STUDIES, csv_bar

DAYS = [date(2026, 8, day) for day in (10, 11, 12, 13, 14, 17, 18)]
FREE = {"slippage_pct": 0, "commission_pct": 0, "min_commission": 0}


def listed(bench, *symbols, delisted=None):
    rows = (f"{symbol},模拟,20200102,{(delisted or {}).get(symbol, '')}" for symbol in symbols)
    bench.import_text("stock_basic.csv", "ts_code,name,list_date,delist_date", *rows)
    bench.import_text("namechange.csv", "ts_code,name,start_date,end_date", *(f"{s},模拟,20200102," for s in symbols))


def bars(symbol, *prices, days=DAYS, references=None):
    """Each price is a bar's open, high, low and close, or one number for a flat bar. None is a halt."""
    # Tushare has a bond's lots of 10 with 10,000 yuan, and others' lots of 100 with 1,000 yuan.
    found = []
    last = None
    lot = 1 if symbol.startswith(("11", "12")) else 100
    for day, bar in zip(days, prices, strict=False):
        if bar is not None:
            opening, high, low, close = bar if isinstance(bar, tuple) else [bar] * 4
            fields = {
                "open": opening,
                "high": high,
                "low": low,
                "pre_close": (references or {}).get(day, last or close),
            }
            found.append(csv_bar(symbol, day, close, **fields, vol=100_000, amount=round((high + low) * 50 * lot, 3)))
            last = close
    return found


def hourly_bars(bench, symbol, day, *prices):
    times = ("10:30", "11:30", "14:00", "15:00")
    lines = (
        f"{symbol},{day} {time}:00,{','.join(map(str, bar))},1000,{bar[3] * 1000:.0f}"
        for time, bar in zip(times, prices, strict=True)
    )
    assert not bench.import_text("60min.csv", "ts_code,trade_time,open,high,low,close,vol,amount", *lines).unpublished


def rows(result, table, *columns):
    frame = result[table].assign(trade_date=lambda each: each.trade_date.dt.day)
    return list(frame[["trade_date", *columns]].itertuples(index=False, name=None))


def backtest(bench, weights, **options):
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().backtest(weights=pd.DataFrame.from_dict(weights, "index"), **options)
    if options.get("rules", True):
        reconcile(result)
    return result


def reconcile(result, bars=None):
    """Checks the daily cash against the trades and, given the bars, the holdings' value against those."""
    equity = result["equity"].set_index("trade_date")
    trades = result["trades"]
    flows = trades.groupby("trade_date").cash.sum().reindex(equity.index, fill_value=0)
    assert np.abs(equity.cash.iloc[0] + flows.cumsum() - equity.cash).max() < 0.005
    assert equity.cash.min() >= 0
    assert np.abs(equity.cash + equity.holdings - equity.equity).max() < 0.005
    dealt = trades[trades.action.isin(["buy", "sell"])]
    fees = dealt[["commission", "stamp_duty", "transfer_fee", "tax"]].sum(axis=1)
    assert not (np.abs(dealt.cash + dealt.shares * dealt.price + fees) > 0.00501).any()
    if bars is not None:
        shares = trades.pivot_table("shares", "trade_date", "symbol", "sum").reindex(equity.index).fillna(0).cumsum()
        closes = bars.pivot(index="trade_date", columns="symbol", values="close").ffill()[shares.columns]
        assert shares.min().min() >= 0
        assert np.abs((shares * closes.reindex(equity.index)).sum(axis=1) - equity.holdings).max() < 0.0051
