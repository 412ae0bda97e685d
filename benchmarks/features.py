"""Each feature through the command, Python and the workbench, on a small real home and a large synthetic one.

The command's figure is that of its second run. Python and the workbench have loaded the market for an earlier study.
It takes about a quarter of an hour. Name `small` or `large` to run one half.
"""

import shutil
import sys
import warnings
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness import FOLDER, product, real_data
from pages import workbench
from peers.timing import warm
from synthetic import ten_synthetic_years

import stock_assets

RANK = "REF(C, 20) / C"
FACTORS = [RANK, "-STD(RETURNS, 20)", "-LN(MA(AMOUNT, 20))", "C / HHV(H, 40)", "CORR(C, V, 10)"]
LENGTHS = [2, 3, 5, 8, 10, 15, 20, 30]
SCRIPT = """from jqdata import *

def initialize(context):
    run_weekly(rotate, 1, time="open")

def rotate(context):
    closes = history(21, "1d", "close", list(get_all_securities("stock").index[:300]))
    losers = list((closes.iloc[-1] / closes.iloc[0]).dropna().nsmallest(10).index)
    for code in set(context.portfolio.positions) - set(losers):
        order_target(code, 0)
    for code in losers:
        order_target_value(code, context.portfolio.total_value / 10)
"""
_SMALL = ("tushare_by_day_2026", "reference", "shenwan", "tushare_cross_sections_2026", "financials", "minute_15")


@dataclass(frozen=True)
class Study:
    command: str
    # This is the name of the first argument in the workbench's form, or None if it has no form for this study.
    subject: str | None
    formulas: list[str]
    options: dict[str, object] = field(default_factory=dict)

    def by_command(self, home: Path) -> str:
        flags = [part for name, value in self.options.items() for part in (f"--{name.replace('_', '-')}", value)]
        costs = [product(home, self.command, *flags, "--", *self.formulas) for _ in range(2)]
        return f"{costs[1].cpu:.1f} ({costs[1].peak_mb:,.0f} MB)"

    def by_python(self, store: stock_assets.Connection) -> None:
        method = getattr(store, self.command.replace("-", "_"))
        options = dict(self.options)
        if "sweep" in options:
            options["sweep"] = {"N": LENGTHS}
        method(self.formulas[0] if len(self.formulas) == 1 else self.formulas or None, **options)

    def by_form(self, web):
        kind = {"factor-set": "factor_set", "correlate": "correlation"}.get(self.command, self.command)
        return web.post(f"/research/{kind}", data={self.subject: "\n".join(self.formulas), **self.options})


def studies(store: stock_assets.Connection) -> dict[str, Study]:
    ((day, symbol),) = store.sql("SELECT max(trade_date)::VARCHAR, min(symbol) FROM kline").to_numpy()
    return {
        "`screen`": Study("screen", "formula", ["CROSS(MA(C, 5), MA(C, 20))"]),
        "`factor`": Study("factor", "formula", [RANK]),
        "`factor-set` of five": Study("factor-set", "factors", FACTORS),
        "`backtest`": Study("backtest", "rank", [RANK]),
        "A sweep of eight": Study("backtest", "rank", ["REF(C, N) / C"], {"sweep": f"N={','.join(map(str, LENGTHS))}"}),
        "A weekly script on 300 stocks": Study("backtest", None, [str(FOLDER / "losers.py")]),
        "`orders`": Study("orders", "rank", [RANK], {"date": day, "cash": 1_000_000}),
        "`correlate`": Study("correlate", "symbols", [], {"similar_to": symbol}),
        "`train` on five": Study("train", "features", FACTORS, {"train": 40, "test": 40, "signal": "my_ridge"}),
    }


def measure(home: Path) -> None:
    store = stock_assets.connect(home)
    cases = studies(store)
    rows = {name: [study.by_command(home), "", ""] for name, study in cases.items()}
    for name, study in cases.items():
        rows[name][1] = f"{warm(partial(study.by_python, store), 1)[1]:.2f}"
    symbol = cases["`correlate`"].options["similar_to"]
    del store
    with workbench(home) as seconds:
        for name, study in cases.items():
            if study.subject:
                rows[name][2] = f"{[seconds(study.by_form) for _ in range(2)][1]:.2f}"
        chart = [seconds(lambda web: web.get(f"/security/{symbol}")) for _ in range(2)][1]

    def command(*arguments: object) -> str:
        cost = product(home, *arguments)
        return f"{cost.cpu:.1f} ({cost.peak_mb:,.0f} MB)"

    store = stock_assets.connect(home)
    report = warm(lambda: store.report(symbol), 1)[1]
    rows["`report` of a stock"] = [command("report", symbol), f"{report:.2f}", f"{chart:.2f}"]
    bar = store.bars(symbol).iloc[-15]
    product(home, "correct", "kline", symbol, f"{bar.trade_date:%F}", f"close={bar.low}", "--reason", "a benchmark")
    version = int(store.sql("SELECT max(version) FROM versions WHERE dataset = 'kline'").iloc[0, 0])
    product(home, "refresh")
    rows["`impact` of one close"] = [command("impact", version), f"{warm(lambda: store.impact(version), 1)[1]:.2f}", ""]
    product(home, "status")
    rows["`status`"] = [command("status"), "", ""]
    backup = home.with_name("backup")
    shutil.rmtree(backup, ignore_errors=True)
    rows["`backup`"] = [command("backup", backup), "", ""]
    rows["`backup` again"] = [command("backup", backup), "", ""]
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def small_home() -> Path:
    home = FOLDER / "small" / "home"
    shutil.rmtree(home, ignore_errors=True)
    product(home, "import", *(real_data() / name for name in _SMALL))
    product(home, "refresh")
    return home


warnings.simplefilter("ignore", stock_assets.StockAssetsWarning)
FOLDER.mkdir(exist_ok=True)
(FOLDER / "losers.py").write_text(SCRIPT)
for half in sys.argv[1:] or ["small", "large"]:
    print(f"| The {half} home | Command | Python | Workbench |")
    measure({"small": small_home, "large": ten_synthetic_years}[half]())
