"""Walk-forward LightGBM on Alpha158 and the real TDX bars: against a plain script, and beside an equal blend."""

import json
import shutil
import warnings

import numpy as np
from arena import adjusted, hand_over, home, loaded, peer
from harness import product, verdict

import stock_assets
from stock_assets.analyzer.panel.tradability import blocked_at_open
from stock_assets.analyzer.studies.train.models import LightGBM
from stock_assets.config.settings import ChoiceSettings

warnings.simplefilter("ignore", stock_assets.StockAssetsWarning)
HORIZON = 5
TRAIN = 480
TEST = 120
SIGNAL = "my_lightgbm"

shutil.rmtree(home() / "models", ignore_errors=True)
options = ("--horizon", HORIZON, "--train", TRAIN, "--test", TEST, "--where", "NOT IS_BEIJING")
cost = product(home(), "train", "alpha158", "--model", "lightgbm", "--signal", SIGNAL, *options)
store = stock_assets.connect(home())
trained = store.result(store.sql("SELECT id FROM results WHERE kind = 'train' ORDER BY created_at DESC").id[0]).summary

context = loaded()
market = context.market
panel = context.market.panel
hand_over(
    **adjusted(context),
    **{"stock": panel.stock, "day": panel.day, "factor": market.factor, "returns": market.field("RETURNS")},
    **{"is_blocked": blocked_at_open(market).astype(float), "is_eligible": market.field("IS_BEIJING") == 0},
)
theirs, outputs = peer("lightgbm", 1, HORIZON, TRAIN, TEST, json.dumps(LightGBM.DEFAULTS))
print(f"{trained['folds']} folds: IC {trained['ic_mean']:.4f} in {cost.cpu:.0f} CPU s. ", end="")
print(f"The script has {outputs['ic'].mean():.4f} in {theirs:.0f} CPU s")
verdict("difference in IC, in thousandths", 1000 * np.abs(trained["ic_mean"] - outputs["ic"].mean()), 2)
verdict("peak memory, in GB", cost.peak_mb / 1024, 3)

for rank in (SIGNAL, " + ".join(f"RANK({name})" for name in ChoiceSettings().factors)):
    options = {"where": "NOT IS_BEIJING AND BARS > 120", "start": trained["first_day"]}
    found = store.backtest(rank, top=50, **options).summary
    ic = store.factor(rank, horizons=[HORIZON], details=False, **options).summary["ic_mean"]
    figures = ", ".join(f"{name} {found[name]:.2f}" for name in ("annual_return_pct", "sharpe", "max_drawdown_pct"))
    print(f"{rank}, {found['first_day']} to {found['last_day']}: {figures}, IC {ic:.4f}")
