"""Pairwise-complete correlations of every second stock, against pandas. Ours is the whole study."""

import numpy as np
from arena import adjusted, cold, hand_over, home, loaded, peer
from harness import lead, product
from peers.timing import warm

from stock_assets.analyzer.studies import correlation
from stock_assets.config.studies import Correlation

context = loaded()
panel = context.market.panel
closes = panel.select(range(len(panel.days))).matrix(adjusted(context)["close"])[:, ::2]
symbols = panel.symbols[::2]
hand_over(returns=closes[1:] / closes[:-1] - 1)
theirs, outputs = peer("pandas", 1)
found, ours = warm(lambda: correlation.run(context, Correlation(symbols=symbols)), 3)

matrix = found.tables["matrix"].drop_columns("symbol").to_pandas().to_numpy()
print(f"{len(symbols):,} stocks, within {np.nanmax(np.abs(matrix - outputs['matrix'])):.0e}")
np.testing.assert_allclose(matrix, outputs["matrix"], rtol=0, atol=1e-9)
lead("Correlation, pandas", ours, theirs, 5)
cold(lambda: product(home(), "correlate", *symbols), "pandas")
