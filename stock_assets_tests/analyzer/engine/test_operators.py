"""Every function against a plain implementation, on series with gaps, ties and flat stretches."""

import math
import statistics
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from itertools import takewhile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stock_assets.analyzer.formula.functions.names import FUNCTIONS
from stock_assets_tests.support.formulas import evaluate

NAN = math.nan
VALUE = st.one_of(
    st.sampled_from([NAN, 0.0, 10.1, 10.1, 10.2, 10.3]), st.integers(-300, 200_000).map(lambda n: n / 100)
)
RUNS = st.lists(st.tuples(VALUE, st.sampled_from([1, 1, 1, 1, 2, 9])), min_size=1, max_size=30)
SERIES = RUNS.map(lambda runs: [value for value, count in runs for _ in range(count)])
PAIRS = st.tuples(SERIES, SERIES).map(lambda pair: [(each * len(pair[0]))[: len(pair[0])] for each in pair])


def same(found, expected):
    assert found.tolist() == pytest.approx([float(each) for each in expected], rel=1e-9, abs=1e-9, nan_ok=True)


def of(formula, x, y=None, **options):
    return evaluate(f"X := AMOUNT; Y := FLOW_MAIN_NET; {formula}", AMOUNT=x, FLOW_MAIN_NET=y or x, **options)


def mean(x):
    return sum(x) / len(x)


def products(x, y):
    return sum((a - mean(x)) * (b - mean(y)) for a, b in zip(x, y, strict=True))


def ratio(a, b):
    return a / b if b else NAN


def slope(x):
    time = list(map(Fraction, range(len(x))))
    return products(x, time) / products(time, time)


def correlation(x, y):
    return ratio(products(x, y), math.sqrt(products(x, x) * products(y, y)))


def rank(value, x):
    return (sum(each < value for each in x) + (x.count(value) + 1) / 2) / len(x)


WINDOWED = {
    "MA(X, N)": mean,
    "WMA(X, N)": lambda x: sum(n * each for n, each in enumerate(x, 1)) / sum(range(len(x) + 1)),
    "SUM(X, N)": sum,
    "HHV(X, N)": max,
    "LLV(X, N)": min,
    "STD(X, N)": statistics.stdev,
    "STDP(X, N)": statistics.pstdev,
    "VAR(X, N)": statistics.variance,
    "AVEDEV(X, N)": lambda x: mean([abs(each - mean(x)) for each in x]),
    "SKEW(X, N)": lambda x: pd.Series(x).map(lambda each: float(each - mean(x))).skew() if len(set(x)) > 1 else NAN,
    "KURT(X, N)": lambda x: pd.Series(x).map(lambda each: float(each - mean(x))).kurt() if len(set(x)) > 1 else NAN,
    "QUANTILE(X, N, 0.8)": lambda x: np.quantile(list(map(float, x)), 0.8),
    "QUANTILE(X, N, 0) + QUANTILE(X, N, 1)": lambda x: min(x) + max(x),
    "MEDIAN(X, N)": statistics.median,
    "RANK(X, N)": lambda x: rank(x[-1], x),
    "HHVBARS(X, N)": lambda x: x[::-1].index(max(x)),
    "LLVBARS(X, N)": lambda x: x[::-1].index(min(x)),
    "ARGMAX(X, N)": lambda x: x.index(max(x)) + 1,
    "ARGMIN(X, N)": lambda x: x.index(min(x)) + 1,
    "SLOPE(X, N)": slope,
    "FORCAST(X, N)": lambda x: mean(x) + slope(x) * (len(x) - 1) / 2,
    "RESI(X, N)": lambda x: x[-1] - mean(x) - slope(x) * (len(x) - 1) / 2,
    "RSQUARE(X, N)": lambda x: correlation(x, list(map(Fraction, range(len(x))))) ** 2,
    "COUNT(X > 10.15, N)": lambda x: sum(each > 10.15 for each in x),
    "EVERY(X > 10.15, N)": lambda x: min(x) > 10.15,
    "EXIST(X > 10.15, N)": lambda x: max(x) > 10.15,
    "COV(X, Y, N)": lambda x, y: products(x, y) / (len(x) - 1),
    "CORR(X, Y, N)": correlation,
    "BETA(X, Y, N)": lambda x, y: ratio(products(x, y), products(y, y)),
    "PRODUCT(X, N)": math.prod,
    "VARP(X, N) + DEVSQ(X, N)": lambda x: statistics.pvariance(x) + products(x, x),
    "SUMIF(Y, N, X > 10.15) + 0 * COV(X, Y, N)": lambda x, y: sum(b for a, b in zip(x, y, strict=True) if a > 10.15),
    "NDAY(X, Y, N)": lambda x, y: all(a > b for a, b in zip(x, y, strict=True)),
    "BARSSINCEN(X > 10.15, N)": lambda x: next((len(x) - 1 - n for n, each in enumerate(x) if each > 10.15), NAN),
}


@pytest.mark.parametrize("formula", WINDOWED)
@settings(max_examples=20)
@given(PAIRS, st.integers(2, 13))
def test_windows(formula, pair, n):
    n = max(n, 4) if formula[:4] in ("SKEW", "KURT") else n
    used = pair if "Y," in formula and "EVERY" not in formula else pair[:1]

    def plain(end):
        windows = [series[max(0, end - n) : end] for series in used]
        if end < n or np.isnan(windows).any():
            return NAN
        return WINDOWED[formula](*(list(map(Fraction, window)) for window in windows))

    found = of(f"N := {n}; {formula}", *pair)
    same(found, map(plain, range(1, len(found) + 1)))
    last = of(f"N := {n}; {formula}", *pair, days=range(len(found) - 1, len(found)))
    assert np.array_equal(last, found[-1:], equal_nan=True)


VARYING = [f for f in WINDOWED if f[:4] not in ("SKEW", "KURT")]


@pytest.mark.parametrize("formula", VARYING)
@settings(max_examples=5)
@given(PAIRS, st.randoms(use_true_random=False))
def test_a_window_of_varying_length_is_each_bars_own_fixed_one(formula, pair, random):
    lengths = np.array([random.choice([2, 3, 7, NAN, 2.5, -1]) for _ in pair[0]])
    fixed = [of(f"N := {n}; {formula}", *pair) for n in (2, 3, 7)]
    same(of(f"N := PB; {formula}", *pair, PB=lengths), np.select([lengths == n for n in (2, 3, 7)], fixed, NAN))


def defined(function):
    def plain(*values):
        try:
            result = NAN if np.isnan(values).any() else function(*values)
        except (ArithmeticError, ValueError):
            return NAN
        return result if math.isfinite(result) else NAN

    return plain


def rounded(x, step, times="1"):
    return float((Decimal(str(x)) * Decimal(times)).quantize(Decimal(step), ROUND_HALF_UP))


POINTWISE = {
    "CEILING(X) + 2 * INTPART(Y)": defined(lambda x, y: math.ceil(x) + 2 * math.trunc(y)),
    "ROUND(X) + ROUND(Y, 1)": defined(lambda x, y: rounded(x, "1") + rounded(y, "0.1")),
    "MOD(X, Y)": defined(lambda x, y: float(Decimal(str(x)) % Decimal(str(y)))),
    "ZTPRICE(X, 0.1) + DTPRICE(Y, 0.05)": defined(lambda x, y: rounded(x, ".01", "1.1") + rounded(y, ".01", "0.95")),
    "X + Y * 2 - -X / Y": defined(lambda x, y: x + y * 2 + x / y),
    "ABS(X) + SIGN(Y)": defined(lambda x, y: abs(x) + np.sign(y)),
    "SQRT(X) + FLOOR(Y)": defined(lambda x, y: math.sqrt(x) + math.floor(y)),
    "POW(X, Y / 1000)": defined(lambda x, y: math.pow(x, y / 1000)),
    "LN(X) + LOG10(Y)": defined(lambda x, y: math.log(x) + math.log10(y)),
    "EXP(X) + 0 * Y": defined(lambda x, y: math.exp(x)),
    "MAX(X, Y) - 2 * MIN(X, Y)": defined(lambda x, y: max(x, y) - 2 * min(x, y)),
    "(X > Y) + 2 * (X >= Y) + 4 * (X = Y) + 8 * (X <> Y)": defined(lambda x, y: 11 if x > y else 6 if x == y else 8),
    "SIN(X) + 2 * COS(X) + TAN(Y) + ATAN(Y)": defined(
        lambda x, y: math.sin(x) + 2 * math.cos(x) + math.tan(y) + math.atan(y)
    ),
    "ASIN(X / 1000) + 2 * ACOS(Y / 1000)": defined(lambda x, y: math.asin(x / 1000) + 2 * math.acos(y / 1000)),
    "SIGNEDPOWER(X, 0.5) + REVERSE(Y)": defined(lambda x, y: math.copysign(abs(x) ** 0.5, x) - y),
    "FRACPART(X) + 0 * Y": defined(lambda x, y: math.modf(x)[0]),
    "RANGE(X, 10.1, 10.3)": lambda x, y: x if x != x else 10.1 < x < 10.3,
    "IFN(X > 10.15, NULL, Y)": lambda x, y: y if x > 10.15 else NAN,
    "X > 20 ? 1 : X > 10.15 ? Y : 3": lambda x, y: x if x != x else 1 if x > 20 else y if x > 10.15 else 3,
    "BETWEEN(X, 10.3, 10.1)": lambda x, y: x if x != x else 10.1 <= x <= 10.3,
    "IF(X > 10.15, Y, 3)": lambda x, y: x if x != x else y if x > 10.15 else 3,
    "MISSING(X) + FILL(X, Y)": lambda x, y: 1 + y if x != x else x,
    "X > 10.15 AND Y > 10.15": lambda x, y: 0 if x < 10.15 or y < 10.15 else 1 + 0 * x * y,
    "X > 10.15 OR NOT Y < 10.15": lambda x, y: 1 if x > 10.15 or y > 10.15 else 0 * x * y,
}


@pytest.mark.parametrize("formula", POINTWISE)
@settings(max_examples=20)
@given(PAIRS)
def test_single_bars(formula, pair):
    same(of(formula, *pair), map(POINTWISE[formula], *pair))


def since_the_first(x, step, state=None):
    for value in x:
        if value == value:
            state = value if state is None else step(state, value)
        yield state if value == value else NAN


def bars_since(x):
    count = NAN
    for value in x:
        count = NAN if value != value else 0 if value > 10.15 else count + 1
        yield count


def before(x, n):
    return ([NAN] * n + x)[: len(x)]


def crossed(x, y, x_before, y_before):
    return 0 if x <= y or x_before > y_before else 1 + 0 * x * y * x_before * y_before


def filtered(x, n):
    flags = [value if value != value else value > 10.15 for value in x]
    for place in range(len(flags)):
        if flags[place] is True:
            flags[place + 1 : place + 1 + n] = [0 * each for each in flags[place + 1 : place + 1 + n]]
    return flags


def weighted(x, weights, last=None):
    for value, weight in zip(x, weights, strict=True):
        is_known = value == value and 0 <= weight <= 1
        if is_known:
            last = value if last is None else weight * value + (1 - weight) * last
        yield last if is_known else NAN


def since_signal(function):
    """Of Y, from the last bar on which X was high."""
    return lambda x, y: (NAN if n != n else function(np.array(y[i - n : i + 1])) for i, n in enumerate(bars_since(x)))


def held(flags, first, last, combine=np.min):
    """Combines the flags from `first` bars ago to `last` bars ago."""
    return pd.Series(flags).rolling(first - last + 1).apply(combine, raw=True).shift(last)


def above(x, y):
    return np.where(np.isnan(np.add(x, y)), NAN, np.greater(x, y))


def both(a, b):
    return np.where((a == 0) | (b == 0), 0, a * b)


def bars_to_sum(x, targets):
    for end, target in enumerate(targets):
        sums = np.cumsum(x[end::-1]).round(6)
        yield next((count for count, total in enumerate(sums, 1) if total >= target), NAN)


def bars_beyond(x):
    for end, value in enumerate(x):
        yield len(list(takewhile(lambda earlier, value=value: earlier < value, x[:end][::-1]))) + 0 * value


def first_held(x):
    first = next((place for place, value in enumerate(x) if value > 10.15), len(x))
    return [NAN] * first + list(range(len(x) - first))


def seeded(x):
    x = pd.Series(x).ffill().fillna(1)
    return pd.concat([x[:3].expanding(3).mean(), x[3:]]).ewm(span=3, adjust=False).mean()


SEQUENTIAL = {
    "UPNDAY(X, 2) - 2 * DOWNNDAY(Y, 2)": lambda x, y: (
        held(above(x, before(x, 1)), 1, 0) - 2 * held(above(before(y, 1), y), 1, 0)
    ),
    "LAST(X > 10.15, 4, 2) + 2 * EXISTR(Y > 10.15, 3, 1)": lambda x, y: (
        held(above(x, 10.15), 4, 2) + 2 * held(above(y, 10.15), 3, 1, np.max)
    ),
    "LONGCROSS(X, Y, 2)": lambda x, y: both(above(x, y), held(above(y, x), 2, 1)),
    "SUMBARS(X, Y)": bars_to_sum,
    "TOPRANGE(X) - 2 * LOWRANGE(Y)": lambda x, y: np.subtract(
        list(bars_beyond(x)), 2 * np.array(list(bars_beyond([-v for v in y])))
    ),
    "BARSSINCE(X > 10.15)": lambda x, y: first_held(x),
    "MEMA(X, 4)": lambda x, y: since_the_first(x, lambda last, new: (new + 3 * last) / 4),
    "EXPMEMA(FILL(VALUEWHEN(NOT MISSING(X), X), 1), 3)": lambda x, y: seeded(x),
    "EMA(X, Y)": lambda x, y: weighted(x, [2 / (n + 1) if n != -1 else NAN for n in y]),
    "VALUEWHEN(X > 10.15, Y)": since_signal(lambda y: y[0]),
    "HHV(Y, BARSLAST(X > 10.15) + 1) - 2 * LLV(Y, BARSLAST(X > 10.15) + 1)": since_signal(
        lambda y: y.max() - 2 * y.min()
    ),
    "N := BARSLAST(X > 10.15) + 1; MA(Y, N) + SUM(Y, N)": since_signal(lambda y: y.mean() + y.sum()),
    "REF(X, -1 - ABS(Y))": lambda x, y: [NAN] * len(x),
    "BARSLASTCOUNT(X < 10.15)": lambda x, y: bars_since(x),
    "BARSCOUNT(X)": lambda x, y: np.cumsum(~np.isnan(x)),
    "FILTER(X > 10.15, 3)": lambda x, y: filtered(x, 3),
    "DMA(X, Y / 1000)": lambda x, y: weighted(x, np.divide(y, 1000)),
    "REF(X, 3)": lambda x, y: before(x, 3),
    "DELTA(X, 2)": lambda x, y: np.subtract(x, before(x, 2)),
    "CROSS(X, Y)": lambda x, y: map(crossed, x, y, before(x, 1), before(y, 1)),
    "EMA(X, 5)": lambda x, y: since_the_first(x, lambda last, new: (2 * new + 4 * last) / 6),
    "SMA(X, 6, 1)": lambda x, y: since_the_first(x, lambda last, new: (new + 5 * last) / 6),
    "SMA(X, 3, 2, 50)": lambda x, y: since_the_first(x, lambda last, new: (2 * new + last) / 3, 50),
    "SUM(X, 0)": lambda x, y: since_the_first(x, lambda last, new: last + new),
    "HHV(X, 0)": lambda x, y: since_the_first(x, max),
    "LLV(X, 0)": lambda x, y: since_the_first(x, min),
    "BARSLAST(X > 10.15)": lambda x, y: bars_since(x),
}


@pytest.mark.parametrize("formula", SEQUENTIAL)
@settings(max_examples=20)
@given(PAIRS)
def test_sequences(formula, pair):
    same(of(formula, *pair), SEQUENTIAL[formula](*pair))


def winsorized(day):
    reach = 2 * 1.482602218505602 * (day.x - day.x.median()).abs().median()
    return day.x.clip(day.x.median() - reach, day.x.median() + reach) if reach else day.x


def residuals(day):
    design = pd.get_dummies(day.industry).assign(y=day.y).to_numpy(float)
    return day.x - design @ np.linalg.lstsq(design, day.x, rcond=1e-12)[0]


ACROSS = {
    "RANK(X)": lambda day: day.x.rank(pct=True),
    "CS_MEAN(X)": lambda day: day.x * 0 + day.x.mean(),
    "ZSCORE(X)": lambda day: (day.x - day.x.mean()) / (day.x.std() if day.x.nunique() > 1 else NAN),
    "WINSORIZE(X, 2)": winsorized,
    "NEUTRALIZE(X, INDUSTRY, Y)": residuals,
    "SCALE(X, 2)": lambda day: 2 * day.x / day.x.abs().sum(),
    "WITHIN(RANK(X) + CS_MEAN(X), INDUSTRY)": lambda day: (
        (by := day.groupby("industry").x).rank(pct=True) + by.transform("mean")
    ),
    "WITHIN(RANK(X), Y > 10.15)": lambda day: day.x[day.y > 10.15].rank(pct=True),
    "WITHIN(RANK(X), INDUSTRY, Y > 10.15)": lambda day: day[day.y > 10.15].groupby("industry").x.rank(pct=True),
}


@pytest.mark.parametrize("formula", ACROSS)
@settings(max_examples=20)
@given(PAIRS)
def test_cross_sections(formula, pair):
    day = pd.DataFrame({"x": pair[0], "y": pair[1], "industry": np.arange(len(pair[0])) % 3})
    known = day.dropna(subset=["x", "y"] if ", Y)" in formula else ["x"])
    found = of(formula, *(day[[name]].to_numpy().tolist() for name in "xy"), INDUSTRY=day[["industry"]])
    expected = (ACROSS[formula](known) if len(known) else known.x).reindex(day.index)
    assert found.ravel().tolist() == pytest.approx(expected.tolist(), abs=1e-6, nan_ok=True)


def test_every_function_is_among_these():
    # test_whole_series.py has these, and those that take a text need a store.
    elsewhere = "RAW( SAR( SARTURN( WINNER( COST( WEEKLY( MONTHLY("
    tested = " ".join([elsewhere, *WINDOWED, *POINTWISE, *SEQUENTIAL, *ACROSS])
    assert [name for name, each in FUNCTIONS.items() if f"{name}(" not in tested and not each.takes_text] == []


AS_SHOWN = (
    "MA(C, 4) - EMA(C, 3)",
    "C > 10.15 AND C > REF(C, 2)",
    "MA(V, 3) + 100",
    "VALUEWHEN(C > REF(C, 1), C) + DMA(C, 0.3) + SKEW(C, 4) + KURT(C, 4) + ROUND(MA(C, 3), 1) + MOD(C, 3)",
    "STD(LN(C), 3) + MA(LN(C), 3) + LN(MA(C * V, 2))",
    "SQRT(HHV(C, 3) * C) + SUM(C ^ 2, 2) + SLOPE(C, 3)",
    "PRODUCT(C, 3) + SUMBARS(V, 9000) + TOPRANGE(C) + STD(C, BARSLAST(C > REF(C, 1)) + 2) + SIGNEDPOWER(C - 20, 2)",
    "@gtja WMA(C, 3) + REGBETA(C, SEQUENCE(3))",
    "@qlib EMA($close, 3)",
    "IF(C > MA(C, 3), QUANTILE(C, 3, 0.3), 0) + CORR(C, V, 3)",
)


@pytest.mark.parametrize("formula", AS_SHOWN)
@pytest.mark.parametrize("seed", range(3))
def test_each_day_has_what_a_terminal_showed_that_day(formula, seed):
    random = np.random.default_rng(seed)
    factor = np.cumprod(random.choice([1, 1, 1.03, 2], 12))
    close = (random.uniform(30, 40, 12) / factor).round(2)
    volume = random.integers(100, 9000, 12)
    # That is the last value of a history adjusted to that day.
    shown = [
        evaluate(formula, CLOSE=close * factor / factor[day], VOLUME=volume * factor[day] / factor)[day]
        for day in range(12)
    ]
    same(evaluate(formula, CLOSE=close, VOLUME=volume, ADJ_FACTOR=factor), shown)


def test_raw_leaves_a_window_unadjusted():
    found = evaluate("MA(RAW(C), 2) * 100 + MA(C, 2)", CLOSE=[20, 10], ADJ_FACTOR=[1, 2])
    assert found[1] == 1510


def test_a_flat_window_is_exactly_flat_whatever_came_before():
    x = [1e9, 0.1, *[10.1] * 7]
    assert [of(formula, x)[-1] for formula in ("STD(X, 7)", "SLOPE(X, 7)", "AVEDEV(X, 7)", "MA(X, 7)")] == [
        0,
        0,
        0,
        10.1,
    ]


def test_rounding_does_not_decide_a_comparison():
    assert of("X / REF(X, 1) - 1 >= 0.1", [1.1 * 3, 3.63, 10, 11])[1::2].tolist() == [1, 1]


def test_a_fen_is_a_fen_at_any_price():
    fen = np.arange(100, 260_000, 7)
    bars = {"OPEN": fen / 100, "CLOSE": (fen + 1) / 100, "ADJ_FACTOR": np.full(len(fen), 7.3091)}
    assert evaluate("C - O = 0.01 AND C - O - 0.01 = 0 AND FLOOR((C - O) * 100) = 1", **bars).all()
    assert (evaluate("RANK(C - O, 3)", **bars)[2:] == 2 / 3).all()
    assert len(np.unique(evaluate("RANK(C - O)", **{name: each[:, None] for name, each in bars.items()}))) == 1


def test_no_window_reaches_into_another_stock():
    same(of("MA(X, 2) + EMA(X, 3)", [[1, 3], [5, 7]]).ravel(), [NAN, 4, NAN, 12])
