"""The returns of an account into which money is paid, and from which it is taken."""

import numpy as np

# The money-weighted growth is looked for between these powers of e.
_WIDEST_GROWTH = 20.0
_HALVINGS = 80


def time_weighted(equity: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """Returns the growth of one yuan. A deposit is at work from its day's open, and a withdrawal until its close."""
    at_open = equity[:-1] + flows[1:].clip(min=0)
    at_close = equity[1:] - flows[1:].clip(max=0)
    growth = np.divide(at_close, at_open, out=np.ones(len(at_open)), where=at_open > 0)
    return np.append(1, growth.cumprod())


def money_weighted(days: np.ndarray, equity: np.ndarray, flows: np.ndarray) -> float:
    """Returns the growth over the whole span at the one steady rate that turns the flows into the last equity."""
    elapsed = (days - days[0]).astype(float)
    if not elapsed[-1]:
        return np.nan
    # As above, a deposit is at work since the close before it.
    since = np.where(flows > 0, np.append(0, elapsed[:-1]), elapsed)
    remaining = 1 - since / elapsed[-1]

    def surplus(power: float) -> float:
        return float(flows @ np.exp(power * remaining) - equity[-1])

    low = -_WIDEST_GROWTH
    high = _WIDEST_GROWTH
    if not surplus(low) < 0 < surplus(high):
        return np.nan
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if surplus(middle) < 0 else (low, middle)
    return float(np.exp(low))
