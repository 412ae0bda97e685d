"""One stock after another, on slices of arrays."""

from itertools import pairwise

import numpy as np
import talib
from timing import folder, timed

inputs = dict(np.load(folder() / "inputs.npz"))


def indicators(high, low, close, volume):
    found = {f"ma{n}": talib.SMA(close, n) for n in (5, 10, 20, 60)}
    found |= {f"ema{n}": talib.EMA(close, n) for n in (12, 26)}
    dif = found["ema12"] - found["ema26"]
    dea = talib.EMA(dif, 9)
    k, d = talib.STOCH(high, low, close, 9, 5, talib.MA_Type.EMA, 5, talib.MA_Type.EMA)
    found |= {"macd_dif": dif, "macd_dea": dea, "macd_hist": 2 * (dif - dea)}
    found |= {"kdj_k": k, "kdj_d": d, "kdj_j": 3 * k - 2 * d}
    found |= {f"rsi{n}": talib.RSI(close, n) for n in (6, 12, 24)}
    # Its deviation is the population's.
    width = 2 * (20 / 19) ** 0.5
    found["boll_upper"], found["boll_mid"], found["boll_lower"] = talib.BBANDS(close, 20, width, width)
    found |= {"atr14": talib.SMA(talib.TRANGE(high, low, close), 14), "cci14": talib.CCI(high, low, close, 14)}
    return found | {f"wr{n}": -talib.WILLR(high, low, close, n) for n in (10, 6)} | {"obv": talib.OBV(close, volume)}


def every_stock():
    columns = {}
    for start, end in pairwise(inputs["edges"].tolist()):
        found = indicators(*(inputs[name][start:end] for name in ("high", "low", "close", "volume")))
        columns = columns or dict(zip(found, np.empty((len(found), len(inputs["close"]))), strict=True))
        for name, values in found.items():
            columns[name][start:end] = values
    return columns


np.savez(folder() / "outputs.npz", **timed(every_stock))
