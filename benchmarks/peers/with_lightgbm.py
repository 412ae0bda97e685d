"""Walk-forward LightGBM on Alpha158, as a plain pandas script. It is given the bars, and which can be traded on."""

import json
import sys
from time import process_time

import lightgbm
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from timing import folder

HORIZON, TRAIN, TEST = map(int, sys.argv[3:6])
SETTINGS = json.loads(sys.argv[6]) | {"objective": "regression", "verbose": -1}


def age_of(x, n, find):
    padded = np.concatenate([np.full(n - 1, np.nan), x])
    return pd.Series(find(sliding_window_view(padded, n), axis=1) + 1, x.index).where(np.arange(len(x)) >= n - 1)


def alpha158(bars):
    o, h, low, c, v = (bars[name] for name in ("open", "high", "low", "close", "volume"))
    top = np.maximum(o, c)
    bottom = np.minimum(o, c)
    time = pd.Series(np.arange(len(c), dtype=float), c.index)
    shapes = [c - o, h - top, bottom - low, 2 * c - h - low]
    found = [(h - low) / o, *(each / o for each in shapes), *(each / (h - low + 1e-12) for each in shapes)]
    found += [each / c for each in (o, h, low, bars.amount / v)]
    move = bars.returns.abs() * v
    log_volume = np.log(v * bars.factor + 1) - np.log(bars.factor)
    is_up, is_down = ((sign * c.diff() > 1e-9).where(c.diff().notna()).astype(float) for sign in (1, -1))
    for n in (5, 10, 20, 30, 60):
        closes = c.rolling(n)
        highest = h.rolling(n).max()
        lowest = low.rolling(n).min()
        slope = closes.cov(time) / time.rolling(n).var()
        first = age_of(h, n, np.argmax)
        last = age_of(low, n, np.argmin)
        ups = is_up.rolling(n).mean()
        downs = is_down.rolling(n).mean()
        found += [c.shift(n) / c, closes.mean() / c, closes.std() / c, slope / c, closes.corr(time) ** 2]
        found += [(c - closes.mean() - slope * (n - 1) / 2) / c, highest / c, lowest / c]
        found += [closes.quantile(0.8) / c, closes.quantile(0.2) / c, closes.rank(pct=True)]
        found += [(c - lowest) / (highest - lowest + 1e-12), first / n, last / n, (first - last) / n]
        found += [closes.corr(log_volume), (c / c.shift()).rolling(n).corr(np.log(v / v.shift() + 1))]
        found += [ups, downs, ups - downs, *shares_of_movement(c, n)]
        found += [
            v.rolling(n).mean() / v,
            v.rolling(n).std() / v,
            move.rolling(n).std() / (move.rolling(n).mean() + 1e-12),
        ]
        found += shares_of_movement(v, n)
    values = np.array(found, np.float32).T
    return np.where(np.isfinite(values), values, np.nan)


def shares_of_movement(x, n):
    up, down = (each.clip(lower=0).rolling(n).sum() for each in (x.diff(), -x.diff()))
    return [each / (up + down + 1e-12) for each in (up, down, up - down)]


bars = pd.DataFrame(dict(np.load(folder() / "inputs.npz")))
features = np.empty((len(bars), 158), np.float32)
for _, own in bars.groupby("stock"):
    features[own.index] = alpha158(own)
opens, closes, blocked = (bars.pivot(index="day", columns="stock", values=n) for n in ("open", "close", "is_blocked"))
prices = opens.fillna(closes.ffill())
gains = (prices.shift(-1 - HORIZON) / prices.shift(-1) - 1).where(blocked.shift(-1) == 0)
bars["gain"] = gains.to_numpy()[bars.day, bars.stock]
bars["gain"] = bars.gain.where(bars.is_eligible)
bars["label"] = bars.groupby("day").gain.rank(pct=True) - 0.5
is_usable = bars.is_eligible & (np.isfinite(features).sum(axis=1) >= 79)
for start in range(TRAIN + HORIZON + 1, len(opens), TEST):
    end = start - HORIZON - 1
    train = is_usable & bars.day.between(end - TRAIN, end - 1) & (bars.day % HORIZON == 0) & bars.label.notna()
    test = is_usable & bars.day.between(start, start + TEST - 1)
    model = lightgbm.train(SETTINGS, lightgbm.Dataset(features[train], bars.label[train]))
    bars.loc[test, "prediction"] = model.predict(features[test])
scored = bars.dropna(subset=["prediction", "gain"])
ranks = scored.groupby("day")[["prediction", "gain"]].rank()
np.savez(folder() / "outputs.npz", ic=ranks.groupby(scored.day).apply(lambda day: day.prediction.corr(day.gain)))
print(process_time())
