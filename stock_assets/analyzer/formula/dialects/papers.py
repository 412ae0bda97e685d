"""The notations of Kakushadze's "101 Formulaic Alphas" and of Guotai Junan's report on 191 short-term factors."""

from dataclasses import replace
from functools import partial

from stock_assets.analyzer.formula.dialects.declaration import Dialect
from stock_assets.analyzer.formula.functions import windows
from stock_assets.analyzer.formula.functions.arithmetic import choose
from stock_assets.analyzer.formula.functions.declaration import Function
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.terms import Misuse, Term, null
from stock_assets.text.messages import Message

TRUE_RANGE = "MAX(H, REF(C, 1)) - MIN(L, REF(C, 1))"
_LONGEST_ADV = 500
# Adding this and taking it away rounds to twelve decimals. The papers rank correlations, many of which are equal, and
# the noise in their last digits must not decide the order.
_ROUNDING = 6144.0
_SEQUENCE = "SEQUENCE"
_FILTERED = "FILTER"


def _extreme(window: str, pair: str, x: Term, y: Term) -> str:
    """The papers write MAX(X, 5) for the highest of five bars, and MAX(X, 0) for the greater of two."""
    is_window = x.constant is None and (y.constant or 0) >= 2
    return f"{window}(X, FLOOR(Y))" if is_window else f"{pair}(X, Y)"


def _correlation(x: Term, y: Term, n: Term) -> Term:
    """Short windows of ranks are often flat. Were that null, some of the alphas would hardly ever have a value."""
    where_full = windows.products(x, y, n).apply(Op.MULTIPLY, x.like(0))
    return windows.correlation(x, y, n).apply(Op.FILL, where_full) + _ROUNDING + -_ROUNDING


def _covariance(x: Term, y: Term, n: Term) -> Term:
    return choose(_correlation(x, y, n), windows.products(x, y, n) / (n - 1), x.like(0))


def _regression_slope(y: Term, x: Term, n: Term | None = None) -> Term | str:
    if x.text == _SEQUENCE and not y.text and (n or x.constant):
        return windows.slope(y, n or replace(x, text=None))
    if n is None or x.text != y.text or x.text not in (None, _FILTERED):
        raise Misuse(
            Message("It is written REGBETA(Y, X, N), with both or neither filtered, or REGBETA(Y, SEQUENCE(N))")
        )
    if not x.text:
        return "BETA(Y, X, N)"
    kept_y, kept_x = (Term(x.graph, side.node.operands[0]).as_condition for side in (y, x))
    is_kept = kept_y & kept_x
    y, x = (choose(is_kept, side.with_node(side.node.operands[1]), x.like(0)) for side in (y, x))
    count, sum_x, sum_y, sum_xy, sum_xx = (windows.total(summand, n) for summand in (is_kept, x, y, x * y, x * x))
    return (count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x * sum_x)


def _filtered(x: Term, condition: Term) -> Term:
    return replace(choose(condition, x, null(x.graph)), text=_FILTERED)


_IN_BOTH: dict[str, Function | str] = {
    "LOG": "LN",
    "MAX": Function("X, Y", "", partial(_extreme, "HHV", "GREATER")),
    "MIN": Function("X, Y", "", partial(_extreme, "LLV", "LESS")),
    **dict.fromkeys(("CORR", "CORRELATION"), Function("X, Y, N", "", _correlation)),
    **dict.fromkeys(("COV", "COVARIANCE"), Function("X, Y, N", "", _covariance)),
}
ALPHA101 = Dialect(
    "@alpha101",
    functions={**_IN_BOTH, "STDDEV": "STD"},
    names={
        "CAP": "MARKET_VALUE",
        **{"INDCLASS_SECTOR": "INDUSTRY", "INDCLASS_INDUSTRY": "INDUSTRY_2", "INDCLASS_SUBINDUSTRY": "INDUSTRY_3"},
        **{f"ADV{days}": f"MA(AMOUNT, {days})" for days in range(1, _LONGEST_ADV + 1)},
    },
    rounds_windows=True,
)
GTJA = Dialect(
    "@gtja",
    functions={
        **_IN_BOTH,
        "WMA": Function("X, N", "", lambda x, n: windows.decayed_mean(x, n, 0.9)),
        "REGBETA": Function("Y, X, N?", "", _regression_slope, takes_text=True),
        "SEQUENCE": Function("N", "", lambda n: replace(n, text=_SEQUENCE)),
        "FILTER": Function("X, COND", "", _filtered),
    },
    names={
        "RET": "RETURNS",
        "SEQUENCE": "SEQUENCE(NULL)",
        **{f"BENCHMARKINDEX{price}": f"INDEX_{price}" for price in ("OPEN", "CLOSE")},
        "DTM": "IF(O <= REF(O, 1), 0, MAX(H - O, O - REF(O, 1)))",
        "DBM": "IF(O >= REF(O, 1), 0, MAX(O - L, O - REF(O, 1)))",
        "TR": TRUE_RANGE,
        "HD": "H - REF(H, 1)",
        "LD": "REF(L, 1) - L",
    },
    slips={
        **{"DELAT": "DELTA", "HGIH": "HIGH", "COVIANCE": "COV", "SMEAN": "SMA"},
        **{f"BANCHMARKINDEX{price}": f"BENCHMARKINDEX{price}" for price in ("OPEN", "CLOSE")},
        **{f"SELF_{name}": name for name in ("OPEN", "HIGH", "LOW", "CLOSE", "VOLUME", "AMOUNT", "VWAP")},
    },
    refused={
        **dict.fromkeys(
            ("REGRESI", "MKT", "SMB", "HML"), Message("needs the Fama-French factors, which are not stored")
        ),
        "SELF": Message("is the formula's own earlier value, and the report gives it no start"),
        "SUMAC": Message("has no window, and the report does not say which one is meant"),
    },
    rounds_windows=True,
)
