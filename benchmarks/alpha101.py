"""Alpha101 as it is printed, against the 82 of them that KunQuant has: first the values, and then the time."""

import re

import numpy as np
from arena import adjusted, hand_over, loaded, peer
from harness import lead, real_data
from peers.timing import warm

from stock_assets.analyzer.engine.evaluator import Evaluator
from stock_assets.analyzer.engine.panel import Panel
from stock_assets.analyzer.formula.library import Library
from stock_assets.collector.files.formulas import formulas_in

PRINTED = {
    int(name[9:]): text for name, text in formulas_in(f"@alpha101 {real_data()}/printed_formulas/alpha101.tsv").items()
}
DAYS = 500
STOCKS = 1000
WARM_UP = 300
LANES = 4

# KunQuant's own text of these departs from the paper. Each pattern is replaced in ours, to compare like with like.
DEPARTURES = {
    1: (r"-0\.5", ""),
    10: (r"^(\S+ )rank", r"\1"),
    29: (r"ts_min(.*), 2\), 1\)", r"sum\1, 2), 1)"),
    32: ("sum", "mean"),
    36: ("sum", "mean"),
    38: ("close, 10", "open, 10"),
    47: ("sum", "mean"),
    72: (r"\) /(.*)\)$", r") + 1e-4) / (\1 + 1e-4)"),
}


def as_kunquant_reads(number):
    """It also rounds windows to the nearest whole number, and takes adv20 from the volume."""
    text = re.sub(*DEPARTURES[number], PRINTED[number]) if number in DEPARTURES else PRINTED[number]
    text = re.sub(r", ?(\d+\.\d+)\)", lambda match: f", {round(float(match[1]))})", text)
    return re.sub(r"adv(\d+)", r"MA(volume, \1)", text)


def agreement(context):
    """It takes stocks with a bar on every day, and gives both sides the same adjusted prices."""
    panel = context.market.panel
    recent = panel.select(range(len(panel.days) - DAYS, len(panel.days)))
    bars = {name: recent.matrix(values[recent.rows]) for name, values in adjusted(context).items()}
    whole = np.flatnonzero(~np.isnan(bars["close"]).any(axis=0))[::3][:STOCKS]
    # Rounding breaks ties in KunQuant and not here, so a millionth of noise takes the prices' ties away.
    random = np.random.default_rng(0)
    bars = {name: values[:, whole] * random.normal(1, 1e-6, (DAYS, STOCKS)) for name, values in bars.items()}
    hand_over(**bars)
    theirs = peer("kunquant_alpha101", 1, "values")[1]
    fields = {name.upper(): values.T for name, values in bars.items()} | {"ADJ_FACTOR": np.ones((STOCKS, DAYS))}
    fields["RETURNS"] = fields["CLOSE"] / np.pad(fields["CLOSE"], [(0, 0), (1, 0)], constant_values=np.nan)[:, :-1] - 1
    dense = Panel(
        list(whole), panel.days[-DAYS:], *np.indices((STOCKS, DAYS)).reshape(2, -1), np.arange(STOCKS + 1) * DAYS
    )
    evaluate = Evaluator(dense, lambda name: fields[name].ravel())
    found = {}
    for name, expected in theirs.items():
        number = int(name[5:])
        node = Library().node(as_kunquant_reads(number))
        ours = evaluate([node], dense.select(range(DAYS))).reshape(STOCKS, DAYS).T[WARM_UP:]
        expected = expected[WARM_UP:]
        both = np.isfinite(ours + expected)
        # A hundredth of the spread allows for the ties that ranks of ranks still have.
        found[number] = np.isclose(ours, expected, rtol=1e-6, atol=0.01 * ours[both].std())[both].mean()
    return found


def compute(context, numbers):
    """Parsing is included."""
    library = Library()
    panel = context.market.panel
    nodes = [library.node(PRINTED[number]) for number in numbers]
    for _ in context.market.evaluate_each(nodes, panel.select(range(len(panel.days)))):
        pass


if __name__ == "__main__":
    context = loaded()
    shares = agreement(context)
    others = {number: share for number, share in shares.items() if share < 0.99}
    print(f"{len(shares) - len(others)} of {len(shares)} agree on 99% of their values or more. The others:")
    print(*(f"{number}: {share:.1%}" for number, share in others.items()), sep=", ")
    panel = context.market.panel
    every_bar = panel.select(range(len(panel.days)))
    padding = [(0, 0), (0, -len(panel.symbols) % LANES)]
    hand_over(
        **{name: np.pad(every_bar.matrix(v), padding, constant_values=np.nan) for name, v in adjusted(context).items()}
    )
    theirs = peer("kunquant_alpha101", 1, "time")[0]
    ours = warm(lambda: compute(context, shares), 1)[1]
    lead(f"{len(shares)} of Alpha101 on {len(panel):,} bars, KunQuant in float64", ours, theirs, 1)
