"""The functions that can reach back to a stock's first bar."""

from dataclasses import replace

from stock_assets.analyzer.formula.functions.arithmetic import missing
from stock_assets.analyzer.formula.functions.declaration import Function, bars, number
from stock_assets.analyzer.formula.functions.windows import keeping_scale, ref, total
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.terms import Misuse, Term
from stock_assets.text.messages import Message

_OF_HOLDERS = ("HIGH", "LOW", "TURNOVER_PCT / 100")
_ESTIMATES = Message(
    "WINNER and COST are estimates from daily prices and turnover, and every terminal gives other values. They are "
    "null until 90% of a stock has changed hands in the stored bars."
)


def _weighted_by(x: Term, weight: Term) -> Term:
    return x.without_logs.apply(Op.SMOOTH_BY, weight.level).scaling(x.power)


def _ema(x: Term, n: Term) -> Term:
    if n.constant is None:
        return _weighted_by(x, n.like(2) / (n + 1))
    return keeping_scale(x, Op.SMOOTH, 1, 2 / (bars(n) + 1))


def _sma(x: Term, n: Term, m: Term, seed: Term | None = None) -> Term:
    if seed is None and None in (n.constant, m.constant):
        return _weighted_by(x, m / n)
    weight = number(m, Message("The weight")) / bars(n)
    if not 0 < weight <= 1:
        raise Misuse(Message("The weight M must be above 0, and at most N"))
    if seed is None:
        return keeping_scale(x, Op.SMOOTH, 1, weight)
    return keeping_scale(x.level, Op.SMOOTH, 1, weight, number(seed, Message("The seed")))


def _bars_counted(x: Term) -> Term:
    return replace(total(~missing(x), x.like(0)), counts_bars=True)


def _bars_since(condition: Term) -> Term:
    return condition.without_logs.apply(Op.BARS_SINCE)


def _filter(condition: Term, n: Term) -> Term:
    thinned = condition.without_logs.apply(Op.THIN, options=(bars(n, 0),))
    return replace(thinned, is_condition=True, evidence=condition.evidence)


def _bars_to_sum(x: Term, target: Term) -> Term:
    x = x.without_logs
    return x.apply(Op.BARS_TO_SUM, target.at_power(x.power))


def _sar(high: Term, low: Term, n: Term, step: Term, fastest: Term) -> Term:
    speeds = [number(speed, Message("Each speed")) / 100 for speed in (step, fastest)]
    if not 0 < speeds[0] <= speeds[1] <= 1:
        raise Misuse(Message("The speeds are in percent, as in SAR(10, 2, 20)"))
    return high.apply(Op.SAR, low, options=(bars(n), *speeds)).scaling(1)


def _winner(high: Term, low: Term, turnover: Term, price: Term) -> Term:
    return high.apply(Op.WINNER, low, turnover.level, price.at_power(1))


def _cost(high: Term, low: Term, turnover: Term, percent: Term) -> Term:
    return high.apply(Op.COST, low, turnover.level, percent.level / 100, options=(1,)).scaling(1)


FUNCTIONS = {
    "EMA": Function("X, N", "Weight 2 / (N + 1), from the first value", _ema),
    "SMA": Function("X, N, M, SEED?", "Weight M / N, from the seed or else the first value", _sma),
    "MEMA": Function("X, N", "Weight 1 / N", "SMA(X, N, 1)"),
    "EXPMEMA": Function(
        "X, N",
        "EMA, from the mean of the first N",
        "MEAN := MA(X, N); EMA(IF(MISSING(REF(MEAN, 1)), MEAN, X), N)",
    ),
    "DMA": Function("X, A", "Weight A, which can vary. Null where it is not from 0 to 1", _weighted_by),
    "BARSLAST": Function("COND", "Bars since it last held", _bars_since),
    "BARSLASTCOUNT": Function("COND", "Bars in a row on which it has held", lambda c: _bars_since(~c)),
    "BARSSINCE": Function(
        "COND", "Bars since it first held", "SEEN := SUM(HHV(FILL(COND <> 0, 0), 0), 0); IF(SEEN, SEEN - 1, NULL)"
    ),
    "BARSCOUNT": Function(
        "X", "Stored bars so far on which X has a value. For a stock's age, use `LIST_DAYS`", _bars_counted
    ),
    "SUMBARS": Function("X, A", "The fewest recent bars over which X adds up to A. Null if none do", _bars_to_sum),
    "TOPRANGE": Function("X", "Bars in a row before this one on which X was lower", lambda x: x.apply(Op.BARS_BELOW)),
    "LOWRANGE": Function("X", "The same for higher", "TOPRANGE(-X)"),
    "VALUEWHEN": Function("COND, X", "X when the condition last held", lambda c, x: ref(x, _bars_since(c))),
    "FILTER": Function("COND, N", "The condition, silenced for N bars after each time that it is kept", _filter),
    "SAR": Function(
        "N, STEP, MOST",
        "Wilder's stop and reverse, from the lowest low of the first N bars. The speeds are in percent",
        _sar,
        reads=("HIGH", "LOW"),
        caution="SAR follows Wilder's rules. TDX does not publish its own, and can turn on another day.",
    ),
    "SARTURN": Function(
        "N, STEP, MOST",
        "1 where it turns up, -1 where it turns down, and else 0",
        "IS_UP := SAR(N, STEP, MOST) < (H + L) / 2; IS_UP - REF(IS_UP, 1)",
    ),
    "WINNER": Function(
        "X", "Estimated share of the stock that was bought at X or less", _winner, _OF_HOLDERS, caution=_ESTIMATES
    ),
    "COST": Function(
        "P", "Estimated price at or below which P percent was bought", _cost, _OF_HOLDERS, caution=_ESTIMATES
    ),
}
