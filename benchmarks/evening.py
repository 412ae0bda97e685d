"""A user's evening on the real TDX bars, beside the last release and the peers. It takes about a quarter of an hour.

Figures are CPU seconds of whole processes, but for `compute`. The two installs take turns, day by day.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np
from arena import BESIDE_THE_BARS, adjusted, hand_over, hand_over_ranking, loaded, peer, run_peer
from harness import FOLDER, Cost, megabytes, python, real_data

RELEASE = "c1c369d"
WORK = FOLDER / "evening"
DAYS = [f"2023-02-{day}" for day in (14, 15, 16, 17, 20, 21, 22, 23, 24)]
RANK = "REF(C, 20) / C"
STUDIES = {
    "backtest": ("backtest", RANK, "--from", "2016-01-01"),
    "factor test": ("factor", RANK),
    "MACD screen": ("screen", "CROSS(macd_dif, macd_dea)"),
}
COMPUTE = """import sys, warnings, stock_assets
sys.path.insert(0, sys.argv[1])
from peers.timing import warm
warnings.simplefilter("ignore")
store = stock_assets.connect(sys.argv[2])
print(warm(lambda: len(store.compute(sys.argv[3])), 5)[1])"""


@dataclass
class Install:
    interpreter: Path
    home: Path
    figures: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def run(self, *arguments: object, home: Path | None = None) -> Cost:
        # With -P, the checkout in the current folder does not stand in for the release.
        command = "-P", "-m", "stock_assets", "--home", home or self.home, *arguments
        return python(*command, interpreter=self.interpreter)

    def time(self, name: str, *commands: tuple[object, ...]) -> None:
        self.figures[name].append(sum(self.run(*command).cpu for command in commands))

    def __getitem__(self, name: str) -> float:
        return median(self.figures[name])


def released() -> Path:
    environment = FOLDER / "environments" / RELEASE
    if not (environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        source = environment / "source"
        archive = environment / "source.tar"
        subprocess.run(["git", "archive", "-o", archive.absolute(), RELEASE], cwd=Path(__file__).parents[1], check=True)
        with tarfile.open(archive) as files:
            files.extractall(source, filter="data")
        subprocess.run([environment / "bin/pip", "install", "-q", "-c", source / "constraints.txt", source], check=True)
        (environment / "ready").touch()
    return environment / "bin/python"


def split_files() -> None:
    """Writes TDX's files again as the history and each later day's. A record starts with its date, as a number."""
    numbers = {day: int(day.replace("-", "")) for day in DAYS}
    for path in (real_data() / "tdx_vipdoc_2023").rglob("*.day"):
        records = np.fromfile(path, "<u4").reshape(-1, 8)
        dates = records[:, 0]
        parts = {"history": dates < numbers[DAYS[0]]} | {day: dates == number for day, number in numbers.items()}
        for folder, is_taken in parts.items():
            if is_taken.any():
                (WORK / folder).mkdir(parents=True, exist_ok=True)
                records[is_taken].tofile(WORK / folder / path.name)


def fill(install: Install) -> None:
    # A small home has the kernels compiled first.
    small = install.home.with_suffix(".small")
    install.run("import", *sorted((WORK / "history").glob("sh6000*")), home=small)
    for command in (("refresh",), *STUDIES.values()):
        install.run(*command, home=small)
    install.home.mkdir()
    settings = {"strategies": {"weekly": {"rank": RANK, "top": 50}}}
    (install.home / "config.json").write_text(json.dumps(settings))
    install.run("import", WORK / "history", *(real_data() / name for name in BESIDE_THE_BARS))
    install.time("full refresh", ("refresh",))
    install.figures["home"] = [megabytes(install.home) - megabytes(install.home / "cache")]
    for study in STUDIES.values():
        install.run(*study)


def evening(install: Install, place: int) -> None:
    install.time("new day", ("import", WORK / DAYS[place]), ("refresh",))
    name, study = list(STUDIES.items())[place % len(STUDIES)]
    install.time(f"first {name}", study)
    for _ in range(2):
        install.time(name, study)
    if DAYS[place] == DAYS[-6]:
        install.run("paper", "weekly", "--date", DAYS[place])


def afterwards(install: Install) -> None:
    for _ in range(4):
        install.time("cold backtest", ("backtest", RANK))
    del install.figures["cold backtest"][0]
    cache = install.home / "cache"
    before = megabytes(cache)
    install.time("paper", ("paper", "weekly", "--date", DAYS[-1]))
    for end in ("2022-06-30", "2022-12-30"):
        install.run(*STUDIES["backtest"], "--to", end)
    install.figures["cache"] = [megabytes(cache)]
    install.figures["cache before"] = [before]
    for formula in ("technical", "MA(C, 20)"):
        cost = python(
            "-P", "-c", COMPUTE, Path(__file__).parent, install.home, formula, interpreter=install.interpreter
        )
        install.figures[formula] = [float(cost.output)]
    for day, close in (("2023-02-06", 1794.99), ("2023-02-07", 1797.01), ("2023-02-08", 1784.01)):
        install.run("correct", "kline", "600519.SH", day, f"close={close}", "--reason", "a benchmark")
        install.time("correction", ("refresh",))


def peers(home: Path) -> dict[str, float]:
    """The peers read arrays that were made ready for them."""
    context = loaded(home)
    market = context.market
    hand_over_ranking(context, RANK)
    run_peer("vectorbt", 0)
    times = {"cold backtest": median(run_peer("vectorbt", 0).cpu for _ in range(3))}
    hand_over(edges=market.panel.edges, **adjusted(context))
    is_settled = market.field("BARS") > 400
    for name, case in (("technical", "technical"), ("MA(C, 20)", "mean")):
        times[name], outputs = peer("polars", 5, case)
        for column in {"ma20", "macd_hist", "atr14", "boll_upper"}.intersection(outputs):
            ours = market.evaluate([context.library().node(column)], market.panel.select(range(len(market.panel.days))))
            agrees = np.isclose(ours[0], outputs[column] / market.factor, rtol=1e-6, atol=1e-4)
            assert agrees[is_settled].mean() > 0.999, column
    return times


def show(old: Install, new: Install, theirs: dict[str, float]) -> None:
    def line(what: str, before: str, now: str, aim: str, is_met: bool) -> None:
        print(f"| {what} | {before} | {now} | {aim}{'' if is_met else ', missed'} |")

    def faster(what: str, name: str, aim: float) -> None:
        lead = old[name] / new[name]
        line(what, f"{old[name]:.1f} s", f"{new[name]:.1f} s, {lead:.1f} times as fast", f"{aim:g} times", lead >= aim)

    def against(what: str, name: str, aim: float) -> None:
        before, now = (f"{theirs[name] / each[name]:.1f} times as fast ({each[name]:.2f} s)" for each in (old, new))
        line(f"{what} ({theirs[name]:.2f} s)", before, now, f"{aim:g} times", theirs[name] / new[name] >= aim)

    print(f"| | At `{RELEASE}` | Now | Aim |\n|---|---|---|---|")
    faster("A new day: `import`, then `refresh`", "new day", 2.5)
    for name in STUDIES:
        ratios = [each[f"first {name}"] / each[name] for each in (old, new)]
        cells = (
            f"{each[f'first {name}']:.1f} s, {ratio:.1f} times the next ({each[name]:.1f} s)"
            for each, ratio in zip((old, new), ratios, strict=True)
        )
        line(f"The first {name} after it", *cells, "1.5 times", ratios[1] <= 1.5)
    faster("One corrected close, then `refresh`", "correction", 2)
    faster("A full `refresh`", "full refresh", 3)
    line(
        "The home, without its cache", *(f"{each['home']:,.0f} MB" for each in (old, new)), "900 MB", new["home"] <= 900
    )
    sizes = (f"{each['cache before']:,.0f} MB, then {each['cache']:,.0f}" for each in (old, new))
    line(
        "The cache, before and after seven more end dates", *sizes, "One copy", new["cache"] < 1.1 * new["cache before"]
    )
    costs = (f"{each['paper']:.1f} s, {each['paper'] / each['backtest']:.1f} backtests" for each in (old, new))
    line("A paper account that catches up five days", *costs, "Under 2", new["paper"] < 2 * new["backtest"])
    against('`compute("technical")`, against polars with polars_ta', "technical", 2.5)
    against("A 20-day mean of all bars, against polars", "MA(C, 20)", 1)
    against("A cold backtest, against vectorbt", "cold backtest", 5)


shutil.rmtree(WORK, ignore_errors=True)
split_files()
installs = Install(released(), WORK / "release"), Install(Path(sys.executable), WORK / "now")
for install in installs:
    fill(install)
for place in range(len(DAYS)):
    for install in installs:
        evening(install, place)
for install in installs:
    afterwards(install)
show(*installs, peers(installs[1].home))
