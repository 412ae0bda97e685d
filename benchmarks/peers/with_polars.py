"""The indicators of `technical` by polars_ta, or a 20-day mean alone, on a frame that is adjusted beforehand."""

import sys

import numpy as np
import polars as pl
from polars_ta import ta, tdx
from polars_ta.tdx.reference import SMA_CN
from timing import folder, timed

inputs = dict(np.load(folder() / "inputs.npz"))
edges = inputs.pop("edges")
bars = pl.DataFrame({"stock": np.repeat(np.arange(len(edges) - 1), np.diff(edges)), **inputs}).set_sorted("stock")
high, low, close, volume = map(pl.col, ("high", "low", "close", "volume"))


def mean():
    return bars.select(ma20=close.rolling_mean(20).over("stock"))


def technical():
    dif = tdx.EMA(close, 12) - tdx.EMA(close, 26)
    first = {f"ma{n}": tdx.MA(close, n) for n in (5, 10, 20, 60)}
    first |= {f"ema{n}": tdx.EMA(close, n) for n in (12, 26)}
    first |= {"macd_dea": tdx.EMA(dif, 9), "kdj_k": SMA_CN(100 * ta.RSV(high, low, close, 9), 3, 1)}
    first |= {f"rsi{n}": 100 * ta.RSI(close, n) for n in (6, 12, 24)}
    first |= {"width": 2 * close.rolling_std(20), "atr14": tdx.ATR(high, low, close, 14)}
    first |= {"cci14": tdx.CCI(high, low, close, 14), "obv": tdx.OBV(close, volume)}
    first |= {f"wr{n}": 100 - 100 * ta.RSV(high, low, close, n) for n in (10, 6)}
    column = pl.col
    frame = bars.select("stock", **{name: value.over("stock") for name, value in first.items()})
    frame = frame.with_columns(
        macd_dif=column("ema12") - column("ema26"),
        kdj_d=SMA_CN(column("kdj_k"), 3, 1).over("stock"),
        boll_upper=column("ma20") + column("width"),
        boll_mid=column("ma20"),
        boll_lower=column("ma20") - column("width"),
    )
    return frame.with_columns(
        macd_hist=2 * (column("macd_dif") - column("macd_dea")), kdj_j=3 * column("kdj_k") - 2 * column("kdj_d")
    ).drop("stock", "width")


values = timed({"mean": mean, "technical": technical}[sys.argv[3]])
np.savez(folder() / "outputs.npz", **{name: values[name].to_numpy() for name in values.columns})
