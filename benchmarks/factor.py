"""A factor's IC and quantile returns, against alphalens-reloaded. Ours is the study from the formula on."""

import numpy as np
from arena import adjusted, cold, hand_over, home, loaded, peer
from harness import lead, product
from peers.timing import warm

from stock_assets.analyzer.panel.listing import listings
from stock_assets.analyzer.studies import factor
from stock_assets.config.studies import Factor

FORMULA = "MA(AMOUNT, 5) / MA(AMOUNT, 20)"
HORIZONS = [1, 5, 10]
context = loaded()
panel = context.market.panel
every_bar = panel.select(range(len(panel.days)))
nodes = [context.library().node(text) for text in (FORMULA, "FILL(LIMIT_UP OR LIMIT_DOWN, 0)")]
values, is_at_limit = context.market.evaluate(nodes, every_bar)
hand_over(
    days=panel.days,
    factor=every_bar.matrix(np.where((is_at_limit == 1) | listings(context.market).is_unlisted, np.nan, values)),
    close=every_bar.matrix(adjusted(context)["close"]),
)
theirs, outputs = peer("alphalens", 1)
found, ours = warm(
    lambda: factor.run(context, Factor(formula=FORMULA, horizons=HORIZONS, prices="close", details=False)), 3
)

ic = found.tables["ic"].to_pandas().set_index("trade_date").loc[outputs["days"].tolist()].iloc[:, 1:]
daily = found.tables["daily_quantiles"].to_pandas().pivot(index=["trade_date", "quantile"], columns="horizon")
errors = [np.abs(ic.to_numpy() - outputs["ic"]).max(), np.abs(daily.dropna().to_numpy() / 100 - outputs["gains"]).max()]
print(f"On {len(ic):,} days, IC is within {errors[0]:.0e} and quantile returns within {errors[1]:.0e}")
assert max(errors) < 1e-9
lead(f"Factor evaluation on {len(panel):,} bars, alphalens-reloaded", ours, theirs, 20)
cold(
    lambda: product(home(), "factor", FORMULA, "--prices", "close", "--horizons", "1,5,10", "--no-details"), "alphalens"
)
