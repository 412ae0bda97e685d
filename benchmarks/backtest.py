"""The weekly top 50, against vectorbt. Ours is the whole study, from the formula to the statistics and the trades."""

import numpy as np
import pandas as pd
from arena import hand_over_ranking, loaded, peer
from harness import lead
from peers.timing import warm

from stock_assets.analyzer.trading import backtest
from stock_assets.collector.files.weights import read_weights
from stock_assets.config.studies import Backtest

RANK = "REF(C, 20) / C"
PLAIN = {"rules": False, "commission_pct": 0.1, "slippage_pct": 0, "sizing": "open"}
context = loaded()
panel = context.market.panel
hand_over_ranking(context, RANK)
theirs, outputs = peer("vectorbt", 2)

# When cash runs short, vectorbt cuts the highest symbol's order, and so do we for weights. By rank we cut the worst's.
picks = pd.DataFrame({"trade_date": panel.days[outputs["day"]], "symbol": np.take(panel.symbols, outputs["stock"])})
followed = backtest.run(context, Backtest(**PLAIN), read_weights(picks.assign(weight=1 / 50)))
equity = followed.tables["equity"]["equity"].to_numpy()
error = np.abs(equity / outputs["equity"][-len(equity) :] - 1).max()
print(f"{followed.summary['trades']:,} trades against {outputs['orders']:,}, and daily equity within {error:.0e}")
assert error < 1e-9

for name, options in (("rules off", PLAIN), ("A-share rules", {})):
    options = options | {"details": False}
    ranked, ours = warm(lambda options=options: backtest.run(context, Backtest(rank=RANK, **options)), 5)
    bought = ranked.tables["trades"].to_pandas().query("action == 'buy'")
    decided = panel.days[np.searchsorted(panel.days, bought.trade_date.to_numpy("datetime64[D]")) - 1]
    assert len(picks.merge(pd.DataFrame({"trade_date": decided, "symbol": bought.symbol}))) == len(bought)
    lead(f"Weekly top 50 with {name}, vectorbt", ours, theirs, 20)
print(f"  with attribution: {warm(lambda: backtest.run(context, Backtest(rank=RANK)), 2)[1]:.3f} CPU s")
