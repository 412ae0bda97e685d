"""The papers' notation in plain pandas, on frames with a row for each day. It shares nothing with the product."""

import ast
import operator
import re
import unicodedata
from functools import partial, reduce

import numpy as np
import pandas as pd


def _split(text, separator):
    """Splits at the separators that are outside all brackets."""
    depth = np.cumsum([(letter == "(") - (letter == ")") for letter in text])
    cuts = [match.span() for match in re.finditer(separator, text) if depth[match.start()] == 0]
    edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _python(text):
    for separator, call in ((",", None), (r"[?:]", "where"), (r"\|\||(?<=\))or(?=\()", "either"), ("&+", "both")):
        parts = _split(text, separator)
        if len(parts) > 1:
            joined = ", ".join(map(_python, parts))
            return f"{call}({joined})" if call else joined
    start = text.find("(")
    if start < 0:
        return text
    end = next(n for n in range(start, len(text)) if text[: n + 1].count("(") == text[: n + 1].count(")"))
    rest = text[end + 1 :]
    return f"{text[:start]}({_python(text[start + 1 : end])}){_python(rest) if rest else ''}"


def _tidy(x):
    """Keeps eleven digits, so that rounding does not break a tie."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (10 - np.floor(np.log10(np.abs(x) + 1e-200)))
        return np.round(x * scale) / scale


def _minus(a, b):
    return (a - b) * (np.abs(a - b) >= 1e-10 * np.abs(a))


def _compared(test, a, b):
    difference = _minus(a, b)
    return test(difference, 0).astype(float).where(difference.notna())


def _lags(x, n):
    return [x.shift(ago) for ago in range(int(n))]


def _weighted(x, weights):
    return sum(each * weight for each, weight in zip(_lags(x, len(weights)), weights, strict=True)) / sum(weights)


def _covariance(x, y, n):
    x, y = ([_minus(each, z) for each in _lags(z, n)] for z in (x, y))
    x, y = ([each - sum(z) / int(n) for each in z] for z in (x, y))
    products = [a * b for a, b in zip(x, y, strict=True)]
    return sum(products) / (int(n) - 1) * (np.abs(sum(products)) > 1e-10 * sum(map(np.abs, products)))


def _correlation(x, y, n):
    spread = np.sqrt(_covariance(x, x, n) * _covariance(y, y, n))
    return (_covariance(x, y, n) / spread).mask(spread == 0, 0)


def _rolled(function, x, n):
    return x.rolling(int(n)).apply(function, raw=True)


def _extreme(method, pair, x, y):
    return getattr(x.rolling(int(y)), method)() if np.isscalar(y) and y >= 2 else pair(x, y)


def _where(condition, yes, no):
    return (0 * condition + yes).where(condition != 0, 0 * condition + no)


def _both(a, b):
    return (a * b).mask((a == 0) | (b == 0), 0)


def _slope(y, x, n=None):
    if isinstance(y, tuple):
        y, kept = y
        x = x[0]
        sums = [_where(kept, each, 0).rolling(n).sum() for each in (1, x, y, x * y, x * x)]
        return (sums[3] - sums[1] * sums[2] / sums[0]) / (sums[4] - sums[1] ** 2 / sums[0])
    time = (0 * y).add(np.arange(len(y)), axis=0)
    return _covariance(y, time, n or x) / _covariance(time, time, n or x)


def _sum(x, n):
    """Terms that cancel leave 0, and not their rounding, which would break a tie."""
    total = sum(_lags(x, n))
    return total * (np.abs(total) >= 1e-10 * sum(_lags(np.abs(x), n)))


def _mean(x, n):
    return x + sum(each - x for each in _lags(x, n)) / int(n)


_FUNCTIONS = {
    "abs": np.abs,
    "sign": np.sign,
    "log": np.log,
    "where": _where,
    "both": _both,
    "either": lambda a, b: 1 - _both(1 - a, 1 - b),
    "signedpower": lambda x, a: np.sign(x) * np.abs(x) ** a,
    "rank": lambda x: _tidy(x).rank(axis=1, pct=True),
    "scale": lambda x: x.div(x.abs().sum(axis=1), axis=0),
    "indneutralize": lambda x, groups: x - x.T.groupby(groups.iloc[0]).transform("mean").T,
    "delay": lambda x, n: x.shift(int(n)),
    "delta delat": lambda x, n: _minus(x, x.shift(int(n))),
    "sum count": _sum,
    "sumif": lambda x, n, condition: sum(_lags(_where(condition, x, 0), n)),
    "mean ma": _mean,
    "product prod": lambda x, n: reduce(operator.mul, _lags(x, n)),
    "stddev std": lambda x, n: np.sqrt(_covariance(x, x, n)),
    "covariance coviance cov": _covariance,
    "correlation corr": _correlation,
    "max ts_max tsmax": partial(_extreme, "max", np.maximum),
    "min ts_min tsmin": partial(_extreme, "min", np.minimum),
    "ts_rank tsrank": lambda x, n: _tidy(x).rolling(int(n)).rank(pct=True),
    "ts_argmax": lambda x, n: _rolled(np.argmax, _tidy(x), n) + 1,
    "ts_argmin": lambda x, n: _rolled(np.argmin, _tidy(x), n) + 1,
    "highday": lambda x, n: _rolled(lambda window: window[::-1].argmax(), x, n),
    "lowday": lambda x, n: _rolled(lambda window: window[::-1].argmin(), x, n),
    "decay_linear decaylinear": lambda x, n: _weighted(x, range(int(n), 0, -1)),
    "wma": lambda x, n: _weighted(x, 0.9 ** np.arange(n)),
    "sma": lambda x, n, m: x.ewm(alpha=m / n, adjust=False, ignore_na=True).mean().where(x.notna()),
    "regbeta": _slope,
    "sequence": lambda n: n,
    "filter": lambda x, condition: (x, condition),
}
_FUNCTIONS = {name: function for names, function in _FUNCTIONS.items() for name in names.split()}
_OPERATORS = {ast.Add: operator.add, ast.Sub: _minus, ast.Mult: operator.mul, ast.Div: operator.truediv}
_OPERATORS[ast.Pow] = lambda a, b: a**b + 0 * a + 0 * b
_TESTS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Eq: operator.eq}
_DEFINED = {
    "ret": "returns",
    "vol": "volume",
    "l": "low",
    "hgih": "high",
    "vwap": "amount/volume",
    "sequence": "0",
    "hd": "high-delay(high,1)",
    "ld": "delay(low,1)-low",
    "tr": "max(max(high-low,abs(high-delay(close,1))),abs(low-delay(close,1)))",
    "dtm": "open<=delay(open,1)?0:max(high-open,open-delay(open,1))",
    "dbm": "open>=delay(open,1)?0:max(open-low,open-delay(open,1))",
}


def in_pandas(formula, frames):
    def value(node):
        match node:
            case ast.Constant():
                return node.value
            case ast.Name(name) if name in frames:
                return frames[name]
            case ast.Name(name):
                return in_pandas(_DEFINED.get(name) or f"mean(amount,{name[3:]})", frames)
            case ast.UnaryOp():
                return -value(node.operand)
            case ast.Compare(left, [test], [right]):
                return _compared(_TESTS[type(test)], value(left), value(right))
            case ast.BinOp():
                found = _OPERATORS[type(node.op)](value(node.left), value(node.right))
            case ast.Call():
                found = _FUNCTIONS[node.func.id](*map(value, node.args))
        return found.where(np.isfinite(found)) if isinstance(found, pd.DataFrame) else found

    text = unicodedata.normalize("NFKC", formula).lower().replace("–", "-").replace("^", "**").replace(" ", "")
    text = re.sub(r"(?<![<>=])=(?!=)", "==", re.sub(r"self\.|indclass\.", "", text))
    with np.errstate(all="ignore"):
        return value(ast.parse(_python(text), mode="eval").body)
