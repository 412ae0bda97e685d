"""The 23 indicators of `technical`, against TA-Lib on arrays that are adjusted for it beforehand."""

import numpy as np
from arena import adjusted, cold, hand_over, loaded, peer
from harness import lead, python
from peers.timing import warm

from stock_assets.analyzer.formula.library import Library
from stock_assets.datasets.technical import DATASET

COLD = "import sys; sys.path[0] = sys.argv[1]; import indicators as i; i.compute(i.loaded())"
# TA-Lib starts its averages in another way, which takes this long to fade.
SETTLED = 400


def compute(context):
    panel = context.market.panel
    return context.market.evaluate(list(map(Library().node, DATASET.formulas)), panel.select(range(len(panel.days))))


if __name__ == "__main__":
    context = loaded()
    market = context.market
    units = {column.name: column.unit for column in DATASET.columns}
    hand_over(edges=market.panel.edges, **adjusted(context) | {"volume": market.field("VOLUME")})
    theirs, outputs = peer("talib", 5)
    values, ours = warm(lambda: compute(context), 5)
    shares = {}
    for name, own in zip(DATASET.formulas, values, strict=True):
        other = outputs[name] / market.factor if units[name] == "CNY" else outputs[name]
        if name == "obv":
            own = np.diff(own, prepend=0)
            other = np.diff(other, prepend=0)
        # Where a window is flat, TA-Lib gives 0 and we give null.
        is_compared = (market.field("BARS") > SETTLED) & ~np.isnan(own)
        shares[name] = np.isclose(own, other, rtol=1e-6, atol=1e-4)[is_compared].mean()
    print(f"At least {min(shares.values()):.3%} of each indicator's values agree")
    assert min(shares.values()) > 0.9999
    lead(f"Indicators on {len(market.panel):,} bars, TA-Lib", ours, theirs, 1.5)
    cold(lambda: python("-c", COLD, __file__.rpartition("/")[0] or "."), "talib")
