"""Weeks and months, SAR and holders' costs, against plain implementations."""

import numpy as np
import pandas as pd
import pytest

from stock_assets_tests.support.formulas import evaluate

pytestmark = pytest.mark.parametrize("seed", range(2))


def random_bars(seed, count=150):
    """Some days are missing, as in a suspension, and there are ex-dates."""
    random = np.random.default_rng(seed)
    days = pd.bdate_range("2025-11-03", periods=count + 30)[np.sort(random.permutation(count + 30)[:count])]
    factor = np.cumprod(random.choice([1, 1.5], count, p=[0.97, 0.03]))
    close = 30 * np.cumprod(1 + random.normal(0, 0.02, count)) / factor
    spread = random.uniform(0, 0.02, (3, count))
    return pd.DataFrame(
        {
            **{"CLOSE": close, "OPEN": close * (1 - spread[0] / 9), "HIGH": close * (1 + spread[1])},
            **{"LOW": close * (1 - spread[2]), "VOLUME": random.integers(100, 900, count), "ADJ_FACTOR": factor},
            **{"AMOUNT": random.uniform(1, 9, count), "PUBLISHED_TURNOVER_PCT": random.uniform(0, 15, count)},
            **{"YEAR": days.year, "MONTH": days.month, "WEEKDAY": days.weekday + 1},
            "DAY_NUMBER": days.to_numpy("M8[D]").astype(int),
        },
        days,
    )


def of(formula, bars):
    return evaluate(formula, others=np.nan, **bars)


def as_shown(bars):
    """The history as a terminal shows it on its last day."""
    scale = bars.ADJ_FACTOR / bars.ADJ_FACTOR.iloc[-1]
    prices = {name: bars[name] * scale for name in ("OPEN", "HIGH", "LOW", "CLOSE")}
    return bars.assign(**prices, VOLUME=bars.VOLUME / scale, ADJ_FACTOR=1)


@pytest.mark.parametrize(("function", "period"), [("WEEKLY", "W"), ("MONTHLY", "M")])
@pytest.mark.parametrize(
    "formula",
    [
        "O + 2 * H + 3 * L + 4 * C + V / 100 + AMOUNT",
        "MA(C, 3) + STD(H, 3) + CORR(C, V, 3) + AVEDEV(L, 3) + HHVBARS(H, 3) + REF(O, 2) + SLOPE(C, 3)",
        "macd_hist + SMA(C, 3, 1, 50) * 0 + HHV(H, 0) + SUM(V, 0) / 100",
        "N := BARSLAST(C > REF(C, 1)); REF(L, N) + HHV(H, N + 1) + LLVBARS(L, N + 1) + FILTER(C > O, 2)",
    ],
)
def test_a_period_is_its_bars_as_they_stood_on_each_day(seed, function, period, formula):
    bars = random_bars(seed)
    merged = {"OPEN": "first", "HIGH": "max", "LOW": "min", "CLOSE": "last", "VOLUME": "sum", "AMOUNT": "sum"}
    ends = range(1 + seed, len(bars), 7)
    shown = [as_shown(bars[: end + 1]) for end in ends]
    expected = [of(formula, each.groupby(each.index.to_period(period)).agg(merged))[-1] for each in shown]
    assert np.isfinite(expected).sum() > 5
    statements, end, result = formula.rpartition(";")
    assert of(f"{statements}{end} {function}({result})", bars)[ends] == pytest.approx(expected, nan_ok=True)


def wilders(high, low, first, step, most):
    stop = low[:first].min()
    extreme = high[:first].max()
    speed = step
    is_up = True
    yield from [np.nan] * (first - 1) + [stop]
    for day in range(first, len(high)):
        stop += speed * (extreme - stop)
        stop = min(stop, *low[day - 2 : day]) if is_up else max(stop, *high[day - 2 : day])
        if is_up and low[day] < stop:
            stop = max(extreme, high[day])
            extreme = low[day]
            speed = step
            is_up = False
        elif not is_up and high[day] > stop:
            stop = min(extreme, low[day])
            extreme = high[day]
            speed = step
            is_up = True
        elif high[day] > extreme if is_up else low[day] < extreme:
            extreme = high[day] if is_up else low[day]
            speed = min(most, speed + step)
        yield stop


def test_sar_is_wilders_at_each_days_price_level(seed):
    bars = random_bars(seed)
    high, low = ((bars[name] * bars.ADJ_FACTOR).to_numpy() for name in ("HIGH", "LOW"))
    expected = np.array(list(wilders(high, low, 4, 0.02, 0.2))) / bars.ADJ_FACTOR
    assert of("SAR(4, 2, 20)", bars) == pytest.approx(expected.tolist(), nan_ok=True)
    turns = (expected <= bars.LOW).astype(int).diff()[4:]
    assert of("SARTURN(4, 2, 20)", bars)[4:].tolist() == turns.tolist()
    assert turns.abs().sum() > 5


def test_holders_costs_follow_the_turnover(seed):
    """The reference keeps each day's purchases apart, with no grid of prices."""
    bars = random_bars(seed)
    winner = of("WINNER(C)", bars)
    cost = of("COST(30)", bars)
    for end in range(0, len(bars), 3):
        seen = as_shown(bars[: end + 1])
        turnover = seen.PUBLISHED_TURNOVER_PCT / 100
        held = turnover * (1 - turnover)[::-1].cumprod().shift(fill_value=1)[::-1]
        if held.sum() < 0.9:
            assert np.isnan([winner[end], cost[end]]).all()
            continue

        def share_up_to(price, seen=seen, held=held):
            return (held * ((price - seen.LOW) / (seen.HIGH - seen.LOW)).clip(0, 1)).sum() / held.sum()

        close = seen.CLOSE.iloc[-1]
        assert share_up_to(close * 0.997) - 1e-9 <= winner[end] <= share_up_to(close * 1.003) + 1e-9
        assert share_up_to(cost[end] * 0.997) <= 0.3 <= share_up_to(cost[end] * 1.003)
    assert np.isfinite(winner).sum() > 100


@pytest.mark.parametrize(
    "formula",
    [
        *(
            "WEEKLY(macd_hist)",
            "@tdx H#MONTH + KDJ.J#WEEK",
            "SAR(4, 2, 20)",
            "WINNER(C) + COST(50)",
            "SUMBARS(V, 2000)",
        ),
        *("TOPRANGE(H)", "BARSSINCE(C > MA(C, 9))", "STD(C, BARSLAST(C > MA(C, 3)) + 2)", "@tdx REFDATE(C, 1251210)"),
    ],
)
def test_later_days_change_no_bit(seed, formula):
    bars = random_bars(seed)
    bars["DAY"] = bars.index.day
    whole = of(formula, bars)
    assert np.isfinite(whole).any()
    for end in (18, 61, 62, 63, 130):
        assert np.array_equal(of(formula, bars[:end]), whole[:end], equal_nan=True)
