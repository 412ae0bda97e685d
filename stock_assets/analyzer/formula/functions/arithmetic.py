"""The functions of one bar."""

import math
from dataclasses import replace
from functools import partial

from stock_assets.analyzer.formula.functions.declaration import Function, number
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.terms import Misuse, Term
from stock_assets.text.messages import Message


def sqrt(x: Term) -> Term:
    return x.without_logs.apply(Op.SQRT).scaling(x.power / 2)


def floor(x: Term) -> Term:
    return x.level.apply(Op.FLOOR)


def _toward_zero(x: Term, offset: float = 0) -> Term:
    return choose(x < 0, -floor(-x + offset), floor(x + offset))


def _round(x: Term, decimals: Term | None = None) -> Term:
    count = 0 if decimals is None else number(decimals, Message("The number of decimals"))
    if count not in range(10):
        raise Misuse(Message("The number of decimals must be a whole number from 0 to 9"))
    return _toward_zero(x.level * 10**count, 0.5) / 10**count


def _ln(x: Term) -> Term:
    return x.without_logs.apply(Op.LN).scaling(0, x.power)


def choose(condition: Term, yes: Term, no: Term) -> Term:
    is_condition = all(branch.is_condition or branch.constant in (0, 1) or branch.is_null for branch in (yes, no))
    yes, no = yes.matched(no)
    chosen = condition.without_logs.apply(Op.IF, yes, no).scaling(yes.power, yes.logs)
    return replace(chosen, is_condition=is_condition, evidence=condition.evidence)


def _fill(x: Term, other: Term) -> Term:
    return replace(x.alike(Op.FILL, other), is_condition=x.is_condition, evidence=x.evidence)


def missing(x: Term) -> Term:
    return ~x.compared(Op.EQUAL, x).alike(Op.FILL, 0)


def _of_level(op: Op, x: Term) -> Term:
    return x.level.apply(op)


_ANGLES = {"SIN": "Sine", "COS": "Cosine", "TAN": "Tangent"}
FUNCTIONS = {
    "ABS": Function("X", "Absolute value", lambda x: x.without_logs.apply(Op.ABS).scaling(x.power)),
    "SIGN": Function("X", "1, 0 or -1", lambda x: (x > 0) - (x < 0)),
    "REVERSE": Function("X", "-X", "-X"),
    "SQRT": Function("X", "Square root", sqrt),
    "POW": Function("X, Y", "X to the power Y", lambda x, y: x**y),
    "SIGNEDPOWER": Function("X, Y", "The size of X to the power Y, with the sign of X", "SIGN(X) * ABS(X) ^ Y"),
    "LN": Function("X", "Natural logarithm", _ln),
    "LOG10": Function("X", "Logarithm to base 10", lambda x: _ln(x) / math.log(10)),
    "EXP": Function("X", "e to the power X", partial(_of_level, Op.EXP)),
    **{name: Function("X", f"{what} of X radians", partial(_of_level, Op[name])) for name, what in _ANGLES.items()},
    **{
        f"A{name}": Function("X", f"Inverse {what.lower()}, in radians", partial(_of_level, Op[f"A{name}"]))
        for name, what in _ANGLES.items()
    },
    "FLOOR": Function("X", "Rounds down", floor),
    "CEILING": Function("X", "Rounds up", lambda x: -floor(-x)),
    "INTPART": Function("X", "Rounds toward 0", _toward_zero),
    "FRACPART": Function("X", "What that leaves over", "X - INTPART(X)"),
    "ROUND": Function("X, D?", "To D decimals or none, with halves away from 0", _round),
    "MOD": Function("X, Y", "The remainder, with the sign of X", lambda x, y: x - y * _toward_zero(x / y)),
    "ZTPRICE": Function("X, R", "X × (1 + R), to the fen", lambda x, r: _round(x * (r + 1), x.like(2))),
    "DTPRICE": Function("X, R", "X × (1 - R), to the fen", lambda x, r: _round(x * (-r + 1), x.like(2))),
    "MAX": Function("X, Y", "The greater of two", lambda x, y: x.alike(Op.GREATER, y)),
    "MIN": Function("X, Y", "The lesser of two", lambda x, y: x.alike(Op.LESSER, y)),
    "IF": Function("COND, X, Y", "X where the condition holds, and Y where it does not", choose),
    "IFN": Function("COND, X, Y", "Y where the condition holds, and X where it does not", "IF(COND, Y, X)"),
    "BETWEEN": Function(
        "X, A, B", "X lies between A and B, ends included", lambda x, a, b: ~((x < a) & (x < b) | (x > a) & (x > b))
    ),
    "RANGE": Function("X, A, B", "X is above A and below B", lambda x, a, b: (x > a) & (x < b)),
    "MISSING": Function("X", "X is null", missing),
    "FILL": Function("X, Y", "X, or Y where X is null", _fill),
    "RAW": Function("X", "X as it stood on each day, which windows then leave unadjusted", lambda x: x.level),
}
