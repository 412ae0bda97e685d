"""Buying 50 fallen stocks with a stop loss, a target and a holding period, against vectorbt with the same stops."""

import numpy as np
import pandas as pd
from arena import adjusted, hand_over, loaded, peer
from harness import lead
from peers.timing import warm

from stock_assets.analyzer.trading import backtest
from stock_assets.config.studies import Backtest

STRATEGY = {"rank": "REF(C, 20) / C", "entry": "REF(C, 20) / C > 1.1", "details": False}
STRATEGY |= {"stop_loss_pct": 8, "take_profit_pct": 20, "hold_days": 20}
PLAIN = {"rules": False, "commission_pct": 0.1, "slippage_pct": 0, "sizing": "open"}
context = loaded()
panel = context.market.panel
every_bar = panel.select(range(len(panel.days)))

trades = backtest.run(context, Backtest(**STRATEGY, **PLAIN)).tables["trades"].to_pandas()
trades["idx"] = np.searchsorted(panel.days, trades.trade_date.to_numpy("datetime64[D]"))
trades["col"] = np.searchsorted(panel.symbols, trades.symbol)
shares = np.zeros((len(panel.days), len(panel.symbols)))
exits = np.zeros((len(panel.days), len(panel.symbols)), bool)
bought = trades[trades.action == "buy"]
timed_out = trades[trades.reason == "hold_days"]
shares[bought.idx, bought.col] = bought.shares
exits[timed_out.idx, timed_out.col] = True
prices = {name: every_bar.matrix(adjusted(context)[name]) for name in ("open", "high", "low", "close")}
hand_over(**prices, shares=shares, exits=exits, stop_loss=0.08, take_profit=0.2)
theirs, outputs = peer("vectorbt_stops", 2)

stops = trades[trades.reason.isin(["stop_loss", "take_profit"])]
both = stops.merge(pd.DataFrame(outputs), on=["idx", "col"])
same = np.isclose(both.price_x, both.price_y).sum()
print(f"vectorbt makes {same:,} of our {len(stops):,} stops, on the same day and at the same price")
assert same > 0.99 * len(stops)
for name, options in (("rules off", PLAIN), ("A-share rules", {})):
    _, ours = warm(lambda options=options: backtest.run(context, Backtest(**STRATEGY, **options)), 5)
    lead(f"Stops with {name}, vectorbt", ours, theirs, 15)
