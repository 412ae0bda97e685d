"""Each stock's bars lie on consecutive days of a made-up calendar, so that windows count bars as ours do."""

from itertools import pairwise

import numpy as np
import qlib
from qlib.contrib.data.loader import Alpha158DL
from qlib.data import D
from qlib.data.cache import H
from timing import folder, timed

inputs = dict(np.load(folder() / "inputs.npz"))
store = folder() / "qlib"
edges = inputs.pop("edges")
is_shown = inputs.pop("is_shown")
inputs["vwap"] = inputs.pop("amount") / inputs["volume"]
days = np.datetime64("2000-01-01") + np.arange(np.diff(edges).max())
names = [f"S{n:05}" for n in range(len(is_shown))]
if not store.exists():
    for name, (start, end) in zip(names, pairwise(edges), strict=True):
        (store / "features" / name.lower()).mkdir(parents=True)
        for field, values in inputs.items():
            np.append(0, values[start:end]).astype("<f4").tofile(store / "features" / name.lower() / f"{field}.day.bin")
    (store / "calendars").mkdir()
    (store / "calendars/day.txt").write_text("\n".join(map(str, days)))

# One kernel takes the least CPU time.
qlib.init(provider_uri=str(store), kernels=1, expression_cache=None, dataset_cache=None)
fields, labels = Alpha158DL.get_feature_config()


def features():
    H.clear()
    return D.features(names, fields, str(days[0]), str(days[-1]))


values = timed(features).to_numpy()[is_shown.repeat(np.diff(edges))]
np.savez(folder() / "outputs.npz", **dict(zip(labels, values.T, strict=True)))
