"""Only the portfolio and its daily value are timed. It is handed the purchases, and finds the stops itself."""

import numpy as np
import pandas as pd
import vectorbt
from timing import folder, timed

inputs = dict(np.load(folder() / "inputs.npz"))
closes = pd.DataFrame(inputs["close"]).ffill().to_numpy()
opens = inputs["open"]
exits = inputs["exits"]
# A sale at the open comes before any stop of that day. On a day with no bar, no stop can be met.
highs, lows = (np.where(exits, opens, inputs[name]) for name in ("high", "low"))
entries = inputs["shares"] > 0
sizes = inputs["shares"]


def run():
    portfolio = vectorbt.Portfolio.from_signals(
        closes,
        entries,
        exits,
        size=sizes,
        price=opens,
        open=opens,
        high=highs,
        low=lows,
        sl_stop=float(inputs["stop_loss"]),
        tp_stop=float(inputs["take_profit"]),
        stop_entry_price="fillprice",
        fees=0.001,
        init_cash=1e9,
        cash_sharing=True,
        group_by=True,
    )
    return portfolio.value().to_numpy(), portfolio.order_records


_, orders = timed(run)
np.savez(folder() / "outputs.npz", **{name: orders[name] for name in ("idx", "col", "price", "side")})
