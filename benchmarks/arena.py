"""What the analysis benchmarks share: a home with the real TDX bars, and an environment for each peer.

Both are made once, in the folder that `BENCHMARK_FOLDER` names, or else in `benchmarks/.work`.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import FOLDER, Cost, product, python, real_data

import stock_assets
from stock_assets.analyzer.panel.listing import listings
from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.config.studies import Backtest

EXCHANGE = FOLDER / "exchange"
PEERS = {
    "akquant": ["akquant==0.3.71"],
    "qlib": ["pyqlib==0.9.7"],
    "kunquant": ["KunQuant==0.1.12", "numpy"],
    "talib": ["TA-Lib==0.8.3.post1", "numpy"],
    "vectorbt": ["vectorbt==1.2.2"],
    "alphalens": ["alphalens-reloaded==0.5.1"],
    "polars": ["polars==2.2.0", "polars_ta==0.5.18"],
    "pandas": ["pandas==3.1.2"],
    "lightgbm": ["pandas==3.1.2", "lightgbm==4.7.0"],
}
# TDX's corporate actions end in November 2021, and Tushare's dividends cover the bars after that.
BESIDE_THE_BARS = (
    "tdx_gbbq/2021/gbbq",
    "tushare_2025/dividend",
    "financials/baostock",
    "reference/baostock_2023",
    "reference/index/000300.SH_daily.csv",
)


def build_home() -> None:
    path = FOLDER / "home.partial"
    for old in (path, FOLDER / "home"):
        shutil.rmtree(old, ignore_errors=True)
    product(path, "import", *(real_data() / name for name in ("tdx_vipdoc_2023", *BESIDE_THE_BARS)))
    product(path, "refresh")
    path.rename(FOLDER / "home")


def home() -> Path:
    if not (FOLDER / "home").exists():
        build_home()
    return FOLDER / "home"


def loaded(path: Path | None = None) -> StudyContext:
    runner = stock_assets.connect(path or home())._open().studies()
    market = runner.context(Backtest(rank="C"), runner.reader.store.catalog.version())[0].market
    return StudyContext(market, {}, market.rulebook, market.calendar)


def adjusted(context: StudyContext) -> dict[str, np.ndarray]:
    market = context.market
    prices = {name: market.field(name.upper()) * market.factor for name in ("open", "high", "low", "close")}
    return prices | {"volume": market.field("VOLUME") / market.factor, "amount": market.field("AMOUNT")}


def hand_over(**arrays: np.ndarray) -> None:
    shutil.rmtree(EXCHANGE, ignore_errors=True)
    EXCHANGE.mkdir(parents=True)
    np.savez(EXCHANGE / "inputs.npz", **arrays)


def hand_over_ranking(context: StudyContext, rank: str) -> None:
    panel = context.market.panel
    every_bar = panel.select(range(len(panel.days)))
    scores = context.market.evaluate([context.library().node(rank)], every_bar)[0]
    scores[listings(context.market).is_unlisted] = np.nan
    bars = adjusted(context)
    hand_over(
        score=every_bar.matrix(scores), open=every_bar.matrix(bars["open"]), close=every_bar.matrix(bars["close"])
    )


def run_peer(name: str, repeats: int, *arguments: str) -> Cost:
    # A peer can have several scripts, such as with_kunquant.py and with_kunquant_alpha101.py.
    library = name.partition("_")[0]
    environment = FOLDER / "environments" / library
    if not (environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", *PEERS[library]], check=True)
        (environment / "ready").touch()
    script = Path(__file__).parent / "peers" / f"with_{name}.py"
    return python(script, EXCHANGE, repeats, *arguments, interpreter=environment / "bin/python")


def peer(name: str, repeats: int, *arguments: str) -> tuple[float, dict[str, np.ndarray]]:
    """Its warm CPU time, and its outputs."""
    cpu = float(run_peer(name, repeats, *arguments).output.split()[-1])
    with np.load(EXCHANGE / "outputs.npz") as outputs:
        return cpu, dict(outputs)


def cold(run_ours: Callable[[], Cost], name: str, *arguments: str) -> None:
    """Whole processes. Ours reads the store and its cache, and the peer reads arrays that are ready for it."""
    run_ours()
    ours = run_ours()
    theirs = run_peer(name, 0, *arguments)
    print(f"  cold: {ours.cpu:.1f} against {theirs.cpu:.1f} CPU s, {theirs.cpu / ours.cpu:.1f}x")
