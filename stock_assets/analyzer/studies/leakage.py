"""Tells when a signal agrees with returns too well to have been known in time."""

import numpy as np

from stock_assets.analyzer.engine.ranking import rank_correlation
from stock_assets.analyzer.formula.fields import GIVEN
from stock_assets.analyzer.panel.market import Market
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.messages import Message

# The best published models reach a rank IC of about 0.1 to 0.15 with a later day's return.
PLAUSIBLE_IC = 0.15
PLAUSIBLE_SAME_DAY = 0.5
_MOST_DAYS = 120
_LEAST_STOCKS = 10
_STANDARD_ERRORS = 3
_LATER = {1: Message("the next day's return"), 2: Message("the return of the day after the next")}


def _agreement(market: Market, signal: np.ndarray, days: np.ndarray, lag: int) -> tuple[float, float]:
    """Returns the mean rank IC, and by how much chance could have moved it."""
    returns = market.field("RETURNS")
    agreements = []
    for day in days[days + lag < len(market.panel.days)]:
        rows = market.row_at[day]
        later = market.row_at[day + lag]
        pairs = np.stack([signal[rows], returns[later]])[:, (rows >= 0) & (later >= 0)]
        ic, stocks = rank_correlation(pairs, _LEAST_STOCKS)
        agreements += [] if ic is None else [(ic, 1 / (stocks - 1))]
    if not agreements:
        return 0, 0
    ics, variances = np.array(agreements).T
    # On few days the market's own swings are unknown, and a day's IC can well be 0.15 by itself.
    variance = max(ics.var(), variances.mean(), 0.15**2 * (len(ics) < 20))
    return ics.mean(), _STANDARD_ERRORS * np.sqrt(variance / len(ics))


def leakage_cautions(market: Market, field: str, days: range) -> list[str]:
    signal = market.field(field)
    name = Message("The signal") if field == GIVEN else Message("The signal {field}", field=field.lower())
    with_values = np.flatnonzero(np.bincount(market.panel.day[~np.isnan(signal)]))
    with_values = with_values[(days.start <= with_values) & (with_values < days.stop)]
    sampled = with_values[:: 1 + len(with_values) // _MOST_DAYS]
    for lag, what in _LATER.items():
        ic, chance = _agreement(market, signal, sampled, lag)
        if abs(ic) - chance > PLAUSIBLE_IC:
            text = Message(
                "{name} has a rank IC of {ic:.2f} with {what}, where honest ones seldom pass {plausible_ic}. It "
                "probably leaks the future: check its dates, and that it was predicted out of sample.",
                name=name,
                ic=ic,
                what=what,
                plausible_ic=PLAUSIBLE_IC,
            )
            return [Caution(text, VOIDS)]
    ic, chance = _agreement(market, signal, sampled, 0)
    if ic - chance > PLAUSIBLE_SAME_DAY:
        return [
            Message(
                "{name} has a rank IC of {ic:.2f} with the same day's return. That is fine if it is made from the "
                "close. If it is meant as a forecast of that day, it leaks.",
                name=name,
                ic=ic,
            )
        ]
    return []
