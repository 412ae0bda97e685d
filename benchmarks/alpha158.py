"""Alpha158 through the formula engine, against Qlib on every tenth stock and KunQuant on all."""

import numpy as np
from arena import adjusted, cold, hand_over, loaded, peer
from harness import lead, python
from peers.timing import warm

from stock_assets.analyzer.formula.alpha158 import ALPHA158
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.tables.inputs import BLOCK_ROWS

COLD = "import sys; sys.path[0] = sys.argv[1]; import alpha158 as a; a.compute(a.loaded(), int(sys.argv[2]))"
LONGEST_WINDOW = 60


def selected(context, step):
    panel = context.market.panel
    return panel.select(range(len(panel.days)), np.arange(0, len(panel.symbols), step))


def compute(context, step):
    """Parsing is included. Like the peers, it drops each block's values."""
    nodes = list(map(Library().node, ALPHA158))
    for block in selected(context, step).blocks(BLOCK_ROWS):
        context.market.evaluate(nodes, block)


def agreement(context, step, outputs):
    """The share of each feature's values that agree. A peer gives those of every tenth stock that it had."""
    selection = selected(context, step)
    rows = np.arange(len(context.market.panel))[selection.rows]
    is_full = context.market.field("BARS")[rows] > LONGEST_WINDOW + 1
    shares = {}
    for name, ours in zip(
        ALPHA158, context.market.evaluate(list(map(Library().node, ALPHA158)), selection), strict=True
    ):
        theirs = outputs[name.removeprefix("a158_").upper()]
        shares[name] = np.isclose(ours, theirs, rtol=1e-3, atol=1e-4, equal_nan=True)[is_full].mean()
    worst = sorted(shares, key=shares.get)[:8]
    print(f"{np.mean(list(shares.values())):.3%} of values agree. Least:", *(f"{n} {shares[n]:.2%}" for n in worst))
    return shares


def race(context, name, step, least, *arguments):
    selection = selected(context, step)
    bars = {field: values[selection.rows] for field, values in adjusted(context).items()}
    is_shown = context.market.panel.stock[selection.first] % (10 * step) == 0
    hand_over(edges=np.append(selection.places, len(selection)), is_shown=is_shown, **bars)
    theirs, outputs = peer(name, 1 if name == "qlib" else 2, *arguments)
    shares = agreement(context, 10 * step, outputs)
    ours = warm(lambda: compute(context, step), 3)[1]
    lead(f"Alpha158 on {len(selection):,} bars, {' '.join((name, *arguments))}", ours, theirs, least)
    cold(lambda: python("-c", COLD, __file__.rpartition("/")[0] or ".", step), name, *arguments)
    return shares


if __name__ == "__main__":
    context = loaded()
    assert min(race(context, "qlib", 10, 40).values()) > 0.99
    for precision in ("double", "float"):
        race(context, "kunquant", 1, 1, precision)
