"""The functions of a window of bars."""

from dataclasses import replace
from functools import partial

from stock_assets.analyzer.formula.functions.arithmetic import sqrt
from stock_assets.analyzer.formula.functions.declaration import Function, bars, number
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.terms import Misuse, Term, null
from stock_assets.text.messages import Message


def _over(op: Op, x: Term, n: Term, *options: float, y: Term | None = None, least: int = 1) -> Term:
    """Applies a windowed operation. The result is taken not to depend on the price level."""
    if n.constant is not None:
        return x.apply(op, *filter(None, [y]), window=bars(n, least), options=options)
    return x.apply(Op.BAR_BY_BAR, y or x, n.level, null(x.graph), options=(float(op), *options))


def keeping_scale(x: Term, op: Op, window: int, *options: float) -> Term:
    """Applies an operation whose result scales with the price level as its operand does, such as a mean."""
    return x.apply(op, window=window, options=options).scaling(x.power, x.logs)


def _varying(op: Op, x: Term, n: Term) -> Term:
    return x.without_logs.apply(Op.VARYING, n.level, options=(float(op),)).scaling(x.power)


def ref(x: Term, n: Term) -> Term:
    earlier = _varying(Op.REF, x, n) if n.constant is None else keeping_scale(x, Op.REF, bars(n, 0) + 1)
    return replace(earlier, is_condition=x.is_condition)


def _mean(x: Term, n: Term) -> Term:
    return _over(Op.MEAN, x, n).scaling(x.power, x.logs)


def total(x: Term, n: Term) -> Term:
    if n.constant is None:
        return _varying(Op.SUM, x, n)
    count = bars(n, 0)
    if count:
        return x.apply(Op.SUM, window=count).scaling(x.power, x.logs * count)
    return keeping_scale(x.without_logs, Op.SUM_EVER, 1)


def _product(x: Term, n: Term) -> Term:
    if n.constant is None or x.logs:
        return _over(Op.PRODUCT, x.level, n)
    # A power of the adjustment factor for each bar would soon be too large for a number.
    return _over(Op.PRODUCT, x, n).scaling(x.power * bars(n)) if bars(n) <= 60 else _over(Op.PRODUCT, x.level, n)


def highest(x: Term, n: Term) -> Term:
    if n.constant is None:
        return _varying(Op.HIGHEST, x, n)
    return keeping_scale(x, Op.HIGHEST, bars(n)) if bars(n, 0) else keeping_scale(x, Op.HIGHEST_EVER, 1)


def lowest(x: Term, n: Term) -> Term:
    return keeping_scale(x, Op.LOWEST, bars(n)) if n.constant else -highest(-x, n)


def decayed_mean(x: Term, n: Term, decay: float) -> Term:
    weights = sum(decay**age for age in range(bars(n)))
    return (_over(Op.DECAYED_SUM, x, n, decay) / weights).scaling(x.power, x.logs)


def products(x: Term, y: Term, n: Term) -> Term:
    return _over(Op.SQUARES if x.node is y.node else Op.PRODUCTS, x, n, y=y, least=2).scaling(x.power + y.power)


def _variance(x: Term, n: Term, lost: int = 1) -> Term:
    return products(x, x, n) * (n.like(1) / (n - lost))


def _deviations(x: Term, n: Term, power: int) -> Term:
    return _over(Op.DEVIATION, x, n, power, y=_mean(x, n)).scaling(x.power * power)


def _skew(x: Term, n: Term) -> Term:
    count = bars(n, 3)
    variance = _variance(x, n)
    return _deviations(x, n, 3) / (variance * sqrt(variance)) * (count / ((count - 1) * (count - 2)))


def _kurtosis(x: Term, n: Term) -> Term:
    count = bars(n, 4)
    variance = _variance(x, n)
    scaled = _deviations(x, n, 4) / (variance * variance) * (count * (count + 1) / (count - 1))
    return (scaled - 3 * (count - 1) ** 2) / ((count - 2) * (count - 3))


def _clipped(x: Term, low: float) -> Term:
    return x.alike(Op.LESSER, 1).alike(Op.GREATER, low)


def correlation(x: Term, y: Term, n: Term) -> Term:
    return _clipped(products(x, y, n) / sqrt(products(x, x, n) * products(y, y, n)), -1)


def _trend(x: Term, n: Term) -> Term:
    return _over(Op.TREND, x, n, least=2).scaling(x.power)


def slope(x: Term, n: Term) -> Term:
    return _trend(x, n) * (n.like(12) / (n * n * n - n))


def _forecast(x: Term, n: Term) -> Term:
    return _mean(x, n) + slope(x, n) * ((n - 1) / 2)


def _weighted(x: Term, n: Term) -> Term:
    return x if n.constant == 1 else _mean(x, n) + _trend(x, n) * (n.like(2) / (n * (n + 1)))


def _age(x: Term, n: Term, newest_wins: bool) -> Term:
    return _over(Op.AGE_OF_HIGHEST, x, n, float(newest_wins))


def _rank(x: Term, n: Term | None = None) -> Term:
    return x.level.apply(Op.CS_RANK) if n is None else _over(Op.RANK, x, n)


def _quantile(x: Term, n: Term, q: Term) -> Term:
    share = number(q, Message("The quantile"))
    if not 0 <= share <= 1:
        raise Misuse(Message("The quantile must be from 0 to 1"))
    return _over(Op.QUANTILE, x, n, share).scaling(x.power, x.logs)


def _count(condition: Term, n: Term) -> Term:
    if not condition.is_condition:
        raise Misuse(
            Message("It takes a condition, such as C > O. In TDX any number is one: start the formula with @tdx")
        )
    return total(condition, n)


def _every(condition: Term, n: Term) -> Term:
    return _count(condition, n).compared(Op.EQUAL, replace(n, counts_bars=False) if n.constant is None else bars(n))


def _from_to(function: str, condition: Term, first: Term, last: Term) -> str:
    if first.constant is None or last.constant is None:
        return f"IF(N >= M, REF({function}(COND, N - M + 1), M), NULL)"
    if first.constant < last.constant or not first.constant:
        raise Misuse(Message("The older end comes first, and is at least 1"))
    return f"REF({function}(COND, N - M + 1), M)"


def _cross(a: Term, b: Term) -> Term:
    return (a > b) & ~ref(a > b, a.like(1))


FUNCTIONS = {
    "REF": Function("X, N", "X, N bars ago", ref),
    "DELTA": Function("X, N", "X less its value N bars ago", lambda x, n: x - ref(x, n)),
    "MA": Function("X, N", "Mean", lambda x, n: total(x, n) / n if n.constant is None else _mean(x, n)),
    "WMA": Function("X, N", "Mean with weights from 1 up to N for the newest", _weighted),
    "SUM": Function("X, N", "Sum. With N = 0, since the first bar", total),
    "SUMIF": Function("X, N, COND", "Sum over the bars on which the condition holds", "SUM(IF(COND, X, 0), N)"),
    "PRODUCT": Function("X, N", "Product", _product),
    "HHV": Function("X, N", "Highest. With N = 0, since the first bar", highest),
    "LLV": Function("X, N", "Lowest. With N = 0, since the first bar", lowest),
    "STD": Function("X, N", "Sample standard deviation", lambda x, n: sqrt(_variance(x, n))),
    "STDP": Function("X, N", "Population standard deviation", lambda x, n: sqrt(_variance(x, n, 0))),
    "VAR": Function("X, N", "Sample variance", _variance),
    "VARP": Function("X, N", "Population variance", lambda x, n: _variance(x, n, 0)),
    "DEVSQ": Function("X, N", "Sum of the squared deviations", lambda x, n: products(x, x, n)),
    "AVEDEV": Function("X, N", "Mean absolute deviation", lambda x, n: _deviations(x, n, 1) / n),
    "SKEW": Function("X, N", "Sample skewness. Null if X is flat", _skew),
    "KURT": Function("X, N", "Sample excess kurtosis", _kurtosis),
    "QUANTILE": Function("X, N, Q", "Quantile Q, from 0 to 1, interpolated", _quantile),
    "MEDIAN": Function("X, N", "Median", lambda x, n: _quantile(x, n, x.like(0.5))),
    "RANK": Function(
        "X, N?", "Rank up to 1 in the last N bars, or with no N among the day's stocks. Ties share a rank", _rank
    ),
    "HHVBARS": Function("X, N", "Bars since the highest, the newest of ties", lambda x, n: _age(x, n, True)),
    "LLVBARS": Function("X, N", "Bars since the lowest", lambda x, n: _age(-x, n, True)),
    "ARGMAX": Function("X, N", "Place of the highest, 1 to N, the oldest of ties", lambda x, n: n - _age(x, n, False)),
    "ARGMIN": Function("X, N", "Place of the lowest", lambda x, n: n - _age(-x, n, False)),
    "COV": Function("X, Y, N", "Sample covariance", lambda x, y, n: products(x, y, n) / (n - 1)),
    "CORR": Function("X, Y, N", "Correlation. Null if either is flat", correlation),
    "BETA": Function("Y, X, N", "Slope of Y on X", lambda y, x, n: products(y, x, n) / products(x, x, n)),
    "SLOPE": Function("X, N", "Slope of X on time, per bar", slope),
    "FORCAST": Function("X, N", "That line's value at the newest bar", _forecast),
    "RESI": Function("X, N", "X less that value", lambda x, n: x - _forecast(x, n)),
    "RSQUARE": Function(
        "X, N", "That line's R squared", lambda x, n: _clipped(_trend(x, n) * slope(x, n) / products(x, x, n), 0)
    ),
    "COUNT": Function("COND, N", "Bars on which it holds. With N = 0, since the first bar", _count),
    "EVERY": Function("COND, N", "It holds on all N bars", _every),
    "EXIST": Function("COND, N", "It holds on any of them", lambda c, n: _count(c, n) > 0),
    "LAST": Function("COND, N, M", "It held on all bars from N ago to M ago", partial(_from_to, "EVERY")),
    "EXISTR": Function("COND, N, M", "It held on any of those", partial(_from_to, "EXIST")),
    "BARSSINCEN": Function(
        "COND, N", "Bars since it first held in the last N", "IF(EXIST(COND, N), N - ARGMAX(COND, N), NULL)"
    ),
    "UPNDAY": Function("X, N", "X rose on each of N bars", "EVERY(X > REF(X, 1), N)"),
    "DOWNNDAY": Function("X, N", "X fell on each of N bars", "EVERY(X < REF(X, 1), N)"),
    "NDAY": Function("X, Y, N", "X was above Y on each of N bars", "EVERY(X > Y, N)"),
    "CROSS": Function("X, Y", "X is above Y, and on the bar before was not", _cross),
    "LONGCROSS": Function(
        "X, Y, N", "X is above Y, and was below it on the N bars before", "X > Y AND REF(EVERY(X < Y, N), 1)"
    ),
}
