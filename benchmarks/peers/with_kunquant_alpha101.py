"""KunQuant's own Alpha101, in float64 and its fastest layout, made beforehand.

Its ranks need all stocks on one grid of days, so a stock's cells are NaN where it has no bar.
"""

import sys

import numpy as np
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, Input, Output
from KunQuant.predefined import Alpha101
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function
from timing import folder, timed

FIELDS = ("open", "close", "high", "low", "volume", "amount")
LANES = 4
is_compared = sys.argv[3] == "values"
if is_compared:
    # Its ts_rank runs from 1 to the window's length. The paper compares that with ranks up to 1, as in alpha 68.
    Alpha101.ts_rank = lambda value, window: Alpha101.TsRank(value, window) / window
    # It gives a flat window's correlation as 0 in most alphas, and as 1 in a few.
    fill = Alpha101.SetInfOrNanToValue
    Alpha101.SetInfOrNanToValue = lambda value, _=0: fill(value)
builder = Builder()
with builder:
    data = Alpha101.AllData(**{name: Input(name) for name in FIELDS})
    for alpha in Alpha101.all_alpha:
        Output(alpha(data), alpha.__name__)
options = {"no_fast_stat": True} if is_compared else {}
config = KunCompilerConfig(dtype="double", blocking_len=LANES, options=options)
library = cfake.compileit([("alpha101", Function(builder.ops), config)], "alpha101", cfake.CppCompilerConfig())
module = library.getModule("alpha101")
executor = KunRunner.createSingleThreadExecutor()

with np.load(folder() / "inputs.npz") as given:
    days, stocks = given["close"].shape
    inputs = {name: given[name].reshape(days, -1, LANES).transpose(1, 0, 2).copy() for name in FIELDS}
outputs = {alpha.__name__: np.empty_like(inputs["close"]) for alpha in Alpha101.all_alpha}
timed(lambda: KunRunner.runGraph(executor, module, inputs, 0, days, outputs))
shown = {name: each.transpose(1, 0, 2).reshape(days, stocks) for name, each in outputs.items()} if is_compared else {}
np.savez(folder() / "outputs.npz", **shown)
