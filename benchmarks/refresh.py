"""A full refresh of the real TDX bars."""

from arena import build_home
from harness import verdict

cost = build_home()
print(f"refresh: {cost.cpu:.0f} CPU s")
verdict("peak, GB", cost.peak_mb * 2**20 / 1e9, 3)
