"""Warm CPU time, for peers and for the product alike. A peer's arguments are a folder and a number of repeats."""

import os
import sys
from pathlib import Path
from time import process_time


def _cpu():
    return process_time() + sum(os.times()[2:4])


def warm(work, repeats):
    """The result of a first run, and the least CPU time of the later ones, threads and ended workers included."""
    result = work()
    costs = []
    for _ in range(repeats):
        before = _cpu()
        work()
        costs.append(_cpu() - before)
    return result, min(costs, default=0)


def folder():
    return Path(sys.argv[1])


def timed(work):
    """Prints the time. With no repeats, this is a cold run, and it ends here."""
    result, cpu = warm(work, int(sys.argv[2]))
    print(cpu)
    return result if int(sys.argv[2]) else sys.exit()
