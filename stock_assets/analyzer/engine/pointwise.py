"""Kernels on one bar. NaN is a missing value, and a condition is 1, 0 or missing."""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import entry, kernel
from stock_assets.analyzer.formula.operations import Op

# Values count as equal if their relative difference is below this. Otherwise rounding would decide whether 1700.01 -
# 1700 is a fen.
SAME = 1e-10


@kernel
def greater(a: float, b: float) -> float:
    return a if (a > b) | (a != a) else b


@kernel
def lesser(a: float, b: float) -> float:
    return a if (a < b) | (a != a) else b


@kernel
def finite(a: float) -> float:
    return a if abs(a) < np.inf else nan


@kernel
def _difference(a: float, b: float) -> float:
    return 0.0 if abs(a - b) < SAME * abs(a) else a - b


@kernel
def _truth(is_true: bool, operand: float) -> float:
    if operand != operand:
        return nan
    return 1.0 if is_true else 0.0


@kernel
def _trigonometric(op: int, a: float) -> float:
    if op <= Op.TAN.value:
        return float(np.sin(a) if op == Op.SIN else np.cos(a) if op == Op.COS else np.tan(a))
    return float(np.arcsin(a) if op == Op.ASIN else np.arccos(a) if op == Op.ACOS else np.arctan(a))


@kernel
def pointwise(op: int, a: ndarray, b: ndarray, c: ndarray, out: ndarray) -> None:
    # Each operation has its own loop, so that each loop is vectorised.
    n = len(out)
    if op == Op.ADD:
        for i in range(n):
            out[i] = a[i] + b[i]
    elif op == Op.SUBTRACT:
        for i in range(n):
            out[i] = _difference(a[i], b[i])
    elif op == Op.MULTIPLY:
        for i in range(n):
            out[i] = a[i] * b[i]
    elif op == Op.DIVIDE:
        for i in range(n):
            out[i] = finite(a[i] / b[i])
    elif op == Op.POWER:
        for i in range(n):
            out[i] = finite(a[i] ** b[i]) + 0 * a[i] + 0 * b[i]
    elif op == Op.GREATER:
        for i in range(n):
            out[i] = greater(a[i], b[i])
    elif op == Op.LESSER:
        for i in range(n):
            out[i] = lesser(a[i], b[i])
    elif op == Op.ABOVE:
        for i in range(n):
            out[i] = _truth(_difference(a[i], b[i]) > 0, a[i] - b[i])
    elif op == Op.EQUAL:
        for i in range(n):
            out[i] = _truth(_difference(a[i], b[i]) == 0, a[i] - b[i])
    elif op == Op.AND:
        for i in range(n):
            out[i] = 0.0 if (a[i] == 0) | (b[i] == 0) else _truth(True, a[i] * b[i])
    elif op == Op.NOT:
        for i in range(n):
            out[i] = _truth(a[i] == 0, a[i])
    elif op == Op.IF:
        for i in range(n):
            condition = a[i]
            yes = b[i]
            no = c[i]
            if condition == 0:
                out[i] = no
            elif condition == condition:
                out[i] = yes
            else:
                out[i] = nan
    elif op == Op.FILL:
        for i in range(n):
            value = a[i]
            other = b[i]
            out[i] = value if value == value else other
    elif op == Op.ABS:
        for i in range(n):
            out[i] = abs(a[i])
    elif op == Op.SQRT:
        for i in range(n):
            out[i] = np.sqrt(a[i])
    elif op == Op.LN:
        for i in range(n):
            out[i] = finite(np.log(a[i]))
    elif op == Op.EXP:
        for i in range(n):
            out[i] = finite(np.exp(a[i]))
    elif op == Op.FLOOR:
        for i in range(n):
            out[i] = np.floor(a[i] + min(SAME * abs(a[i]), 1e-6))
    elif op >= Op.SIN.value:
        for i in range(n):
            out[i] = _trigonometric(op, a[i])
    else:
        for i in range(n):
            out[i] = finite(a[i])


@entry
def apply_pointwise(op: int, a: ndarray, b: ndarray, c: ndarray) -> ndarray:
    out = np.empty(len(a))
    pointwise(op, a, b, c, out)
    return out
