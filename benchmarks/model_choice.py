"""Following `model_choice` through the real TDX bars, beside an equal blend of its candidates and each alone."""

import warnings

from arena import home

import stock_assets
from stock_assets.config.settings import ChoiceSettings

warnings.simplefilter("ignore", stock_assets.StockAssetsWarning)
store = stock_assets.connect(home())
candidates = ChoiceSettings().factors
print(store.sql("SELECT factor, basis, count(*) AS days FROM model_choice GROUP BY ALL ORDER BY ALL"))
blend = " + ".join(f"RANK({name})" for name in candidates)
start = max(store.backtest(rank).summary["first_day"] for rank in ("MODEL_CHOICE", blend))
for rank in ("MODEL_CHOICE", blend, *candidates):
    options = {"where": "NOT IS_BEIJING AND BARS > 120", "start": start}
    found = store.backtest(rank, top=50, **options).summary
    ic = store.factor(rank, horizons=[5], details=False, **options).summary
    figures = ", ".join(f"{name} {found[name]:.2f}" for name in ("annual_return_pct", "sharpe", "max_drawdown_pct"))
    print(f"{rank}, {found['first_day']} to {found['last_day']}: {figures}, IC {ic['ic_mean']:.4f}")
