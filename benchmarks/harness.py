"""Timing whole processes by the CPU time and peak memory that the system charges them. It needs Linux or macOS."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

FOLDER = Path(os.environ.get("BENCHMARK_FOLDER") or Path(__file__).parent / ".work")


@dataclass(frozen=True)
class Cost:
    cpu: float
    peak_mb: float
    output: str


def real_data() -> Path:
    return Path(os.environ.get("STOCK_ASSETS_REAL_DATA") or sys.exit("Set STOCK_ASSETS_REAL_DATA to the real data."))


# A process starts with its parent's peak, so a small one stands between.
_TIMER = """import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{used.ru_utime + used.ru_stime} {used.ru_maxrss}", end="")
sys.exit(bool(status))"""


def python(*arguments: object, interpreter: Path | str = sys.executable, may_fail: bool = False) -> Cost:
    command = [sys.executable, "-S", "-c", _TIMER, interpreter, *map(str, arguments)]
    process = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    if process.returncode and not may_fail:
        sys.exit(f"This failed: python {' '.join(map(str, arguments))}")
    output, _, used = process.stdout.rpartition("\n")
    cpu, peak = map(float, used.split())
    return Cost(cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), output)


def product(home: Path, *arguments: object) -> Cost:
    # `status` exits with 1 on old bars.
    return python("-m", "stock_assets", "--home", home, *arguments, may_fail=arguments[0] == "status")


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def floor() -> float:
    """The CPU time of a process that only imports the libraries."""
    return median(python("-c", "import numpy, pandas, pyarrow, duckdb, numba").cpu for _ in range(7))


def compare(cases: dict[str, Callable[[], Cost]], repeats: int) -> dict[str, Cost]:
    """Medians. The cases take turns, so that a change in the machine's load falls on all of them."""
    return summarize([{name: case() for name, case in cases.items()} for _ in range(repeats)])


def summarize(rounds: list[dict[str, Cost]]) -> dict[str, Cost]:
    """Each case's median time and highest peak."""
    results = {}
    for name in rounds[0]:
        costs = [each[name] for each in rounds]
        results[name] = Cost(median(c.cpu for c in costs), max(c.peak_mb for c in costs), costs[-1].output)
        print(f"{name:<44} {results[name].cpu:7.2f} CPU s {results[name].peak_mb:7.0f} MB")
    return results


def verdict(what: str, value: float, limit: float) -> None:
    print(f"  {what}: {value:.2f}, target at most {limit:g}: {'met' if value <= limit else 'MISSED'}")


def lead(what: str, ours: float, theirs: float, least: float) -> None:
    word = "met" if theirs / ours >= least else "MISSED"
    print(f"{what}: {ours:.3f} against {theirs:.2f} CPU s, {theirs / ours:.1f}x, target at least {least:g}x: {word}")
