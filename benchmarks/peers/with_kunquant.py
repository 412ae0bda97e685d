"""In its fastest layout, made beforehand. Stocks of like length share a block, so that little of it is padding."""

import sys

import numpy as np
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, Input, Output
from KunQuant.predefined.Alpha158 import AllData
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function
from timing import folder, timed

FIELDS = ("open", "close", "high", "low", "volume", "amount")
BLOCK = 128
dtype, lanes = (np.float32, 8) if sys.argv[3] == "float" else (np.float64, 4)
builder = Builder()
with builder:
    data = AllData(**{name: Input(name) for name in FIELDS})
    prices = [(name.upper(), getattr(data, name)) for name in ("open", "high", "low", "vwap")]
    features, labels = data.build({"kbar": {}, "price": {"windows": [0], "feature": prices}, "rolling": {}})
    for feature, label in zip(features, labels, strict=True):
        Output(feature, label)
config = KunCompilerConfig(dtype=sys.argv[3], blocking_len=lanes, partition_factor=4)
library = cfake.compileit([("alpha158", Function(builder.ops), config)], "alpha158", cfake.CppCompilerConfig())
module = library.getModule("alpha158")
executor = KunRunner.createSingleThreadExecutor()

inputs = dict(np.load(folder() / "inputs.npz"))
starts = inputs["edges"][:-1]
lengths = np.diff(inputs["edges"])
order = np.argsort(-lengths)
blocks = []
for first in range(0, len(order), BLOCK):
    stocks = order[first : first + BLOCK]
    padded = np.resize(stocks, -(-len(stocks) // lanes) * lanes).reshape(-1, 1, lanes)
    rows = starts[padded] + np.minimum(np.arange(lengths[stocks[0]])[:, None], lengths[padded] - 1)
    blocks.append((stocks, {name: inputs[name][rows].astype(dtype) for name in FIELDS}))
memory = np.empty((len(labels), BLOCK * lengths.max()), dtype)


def run(block):
    bars = block["open"]
    outputs = {label: row[: bars.size].reshape(bars.shape) for label, row in zip(labels, memory, strict=True)}
    return KunRunner.runGraph(executor, module, block, 0, bars.shape[1], outputs)


timed(lambda: [run(block) and None for _, block in blocks])
shown = {}
for stocks, block in blocks:
    outputs = run(block)
    for place in np.flatnonzero(inputs["is_shown"][stocks]):
        stock = stocks[place]
        shown[stock] = np.array([outputs[label][place // lanes, : lengths[stock], place % lanes] for label in labels])
np.savez(folder() / "outputs.npz", **dict(zip(labels, np.hstack([shown[s] for s in sorted(shown)]), strict=True)))
