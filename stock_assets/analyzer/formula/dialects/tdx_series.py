"""TDX's functions of a series that the plain language lacks, or that TDX's help defines in another way."""

from functools import partial

from stock_assets.analyzer.formula.functions.declaration import Function, bars, number
from stock_assets.analyzer.formula.functions.windows import ref
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.terms import Misuse, Term
from stock_assets.text.messages import Message

_BARS_SO_FAR = "SUM(NOT MISSING(X), 0)"
_PRODUCT_SO_FAR = """SIZE := EXP(SUM(LN(ABS(IF(X = 0, 1, X))), 0));
    IF(SUM(X = 0, 0) > 0, 0, SIZE * (1 - 2 * MOD(SUM(X < 0, 0), 2)))"""


def _zero_is_all(function: str, since_first_bar: str, x: Term, n: Term) -> str:
    """To TDX, a window of 0 bars is all bars so far."""
    if n.constant is None:
        return f"{function}(X, IF(N = 0, {_BARS_SO_FAR}, N))"
    return f"{function}(X, N)" if n.constant else since_first_bar


def _from_to(function: str, since_first_bar: str, condition: Term, first: Term, last: Term) -> str:
    return f"REF({since_first_bar}, M)" if first.constant == 0 else f"{function}(COND, N, M)"


def _checked_place(length: Term, place: Term) -> tuple[int, int]:
    if bars(place) > bars(length):
        raise Misuse(Message("The place must lie within the number of bars"))
    return bars(length), bars(place)


def _nth(is_highest: bool, x: Term, ago: Term, length: Term, place: Term) -> str:
    count, nth = _checked_place(length, place)
    share = (nth - 1) / max(1, count - 1)
    return f"REF(QUANTILE(X, M, {1 - share if is_highest else share!r}), N)"


def _bars_since_nth(is_highest: bool, x: Term, ago: Term, length: Term, place: Term) -> Term:
    values = x if is_highest else -x
    age = values.apply(Op.AGE_OF_NTH_HIGHEST, options=_checked_place(length, place))
    return ref(age, ago) + ago


def _place(is_from_top: bool, x: Term, n: Term) -> Term:
    if n.constant is not None:
        bars(n, 0)
    values = x if is_from_top else -x
    return values.apply(Op.PLACE_FROM_TOP, n.level)


def _alternating(buy: Term, sell: Term, which: Term) -> Term:
    signals = buy.as_condition.apply(Op.ALTERNATE, sell.as_condition)
    if number(which, Message("The last argument")) not in (0, 1, 2):
        raise Misuse(Message("The last argument is 1 for the purchases, 2 for the sales, or 0 for both"))
    return signals.compared(Op.EQUAL, which) if which.constant else signals


def _beta(index_returns: str, first: Term, second: Term | None = None, n: Term | None = None) -> str:
    if second is None:
        return f"BETA(RETURNS, {index_returns}, FLOOR(Y))"
    if n is None:
        raise Misuse(Message("It is written BETA(N), or BETA(Y, X, N)"))
    return "BETA(Y, X, N)"


def series_functions(index_returns: str) -> dict[str, Function | str]:
    """`index_returns` is the formula for the returns of the index that TDX takes for a stock."""
    return {
        "SUMBARS": Function("X, A", "", f"IF(MISSING(X) OR MISSING(A), NULL, FILL(SUMBARS(X, A), {_BARS_SO_FAR}))"),
        "SUMBARSX": "SUMBARS",
        "BARSLASTS": Function("COND, N", "", "SUMBARS(COND, N) - 1"),
        "HHVBARS": Function("X, N", "", partial(_zero_is_all, "HHVBARS", "BARSLAST(X >= HHV(X, 0))")),
        "LLVBARS": Function("X, N", "", partial(_zero_is_all, "LLVBARS", "BARSLAST(X <= LLV(X, 0))")),
        "MULAR": Function("X, N", "", partial(_zero_is_all, "PRODUCT", _PRODUCT_SO_FAR)),
        "LAST": Function("COND, N, M", "", partial(_from_to, "LAST", "SUM(NOT COND, 0) = 0")),
        "EXISTR": Function("COND, N, M", "", partial(_from_to, "EXISTR", "SUM(COND, 0) > 0")),
        "BETA": Function("Y, X?, N?", "", partial(_beta, index_returns)),
        "HOD": Function("X, N", "", partial(_place, True)),
        "LOD": Function("X, N", "", partial(_place, False)),
        "FINDHIGH": Function("X, N, M, T", "", partial(_nth, True)),
        "FINDLOW": Function("X, N, M, T", "", partial(_nth, False)),
        "FINDHIGHBARS": Function("X, N, M, T", "", partial(_bars_since_nth, True)),
        "FINDLOWBARS": Function("X, N, M, T", "", partial(_bars_since_nth, False)),
        "TFILTER": Function("BUY, SELL, WHICH", "", _alternating),
    }
