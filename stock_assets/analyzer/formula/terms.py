"""Arithmetic on terms that know how they scale with the price level.

Windows must run over adjusted prices, yet `C > 100` must mean the price as traded. So prices enter multiplied by the
adjustment factor F and share counts divided by it, and each term keeps track of how to undo that on its own day.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

from stock_assets.analyzer.formula.graph import Graph, Node, ancestry
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL, FIRST_WINDOWED, Op
from stock_assets.text.messages import Message

FACTOR = "ADJ_FACTOR"
STARTS_LATE = "STARTS_LATE"
_FOLDED: dict[Op, Callable[..., float]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.truediv,
    Op.POWER: math.pow,
    Op.SQRT: math.sqrt,
    Op.LN: math.log,
    Op.FLOOR: lambda x: math.floor(round(x, 9)),
}


class Misuse(Exception):
    """A function was given an argument that it cannot take. The parser adds the position in the formula."""


@dataclass(frozen=True)
class Term:
    """A term's value at its own day's price level is `node / F ** power - logs * ln(F)`.

    At least one of `power` and `logs` is always 0.
    """

    graph: Graph
    node: Node
    power: float = 0
    logs: float = 0
    is_condition: bool = False
    # These are the values that a condition compares, each with its text in the formula.
    evidence: tuple[tuple[str, "Term"], ...] = ()
    # It counts a stock's stored bars, so the true count is higher where those start after the listing.
    counts_bars: bool = False
    # It is no number, but a text in quotes or a word such as CODE. Only some functions take those.
    text: str | None = None

    @property
    def constant(self) -> float | None:
        return self.node.options[0] if self.node.op == Op.CONSTANT and not self.is_null else None

    @property
    def is_null(self) -> bool:
        return self.node.op == Op.CONSTANT and math.isnan(self.node.options[0])

    def like(self, value: "Term | float") -> "Term":
        return value if isinstance(value, Term) else constant(self.graph, value)

    def apply(self, op: Op, *others: "Term", window: int = 1, options: tuple[float, ...] = ()) -> "Term":
        """Applies the operation with no rescaling, and treats the result as independent of the price level."""
        values = [term.constant for term in (self, *others)]
        if op in _FOLDED and None not in values:
            try:
                return constant(self.graph, _FOLDED[op](*values))
            except (ArithmeticError, ValueError):
                raise Misuse(Message("This has no value")) from None
        if (op in (Op.MULTIPLY, Op.DIVIDE, Op.POWER) and values[1] == 1) or (op == Op.ADD and values[1] == 0):
            return Term(self.graph, self.node)
        nodes = (term.node for term in (self, *others))
        return Term(self.graph, self.graph.node(op, *nodes, window=window, options=options))

    def with_node(self, node: Node) -> "Term":
        """Returns the same kind of term, computed in another way."""
        return Term(self.graph, node, self.power, self.logs, self.is_condition)

    def scaling(self, power: float, logs: float = 0) -> "Term":
        return Term(self.graph, self.node, power, logs)

    def at_power(self, power: float) -> "Term":
        """Returns a term that has the same value on each day, but another power."""
        factor = Term(self.graph, self.graph.field(FACTOR))
        if self.logs:
            logs = factor.apply(Op.LN).apply(Op.MULTIPLY, self.like(self.logs))
            return self.apply(Op.SUBTRACT, logs).at_power(power)
        if power == self.power or self.constant == 0 or self.is_null:
            return replace(self, power=power)
        scale = factor.apply(Op.POWER, self.like(abs(power - self.power)))
        # Multiplying by the inverse lets many terms share one division.
        inverse = self.like(1) / scale
        by, undoing = (scale, inverse) if power > self.power else (inverse, scale)
        # An earlier scaling is removed, not multiplied back, so that a price is exactly the one that traded.
        if self.node.op == Op.MULTIPLY:
            operands = self.node.operands
            if undoing.node in operands:
                unscaled = operands[1] if operands[0] is undoing.node else operands[0]
                return Term(self.graph, unscaled, power)
        return self.apply(Op.MULTIPLY, by).scaling(power)

    @property
    def level(self) -> "Term":
        """Returns the term at its own day's price level."""
        return self.at_power(0)

    @property
    def without_logs(self) -> "Term":
        return self.at_power(self.power)

    def matched(self, other: "Term | float") -> tuple["Term", "Term"]:
        """Returns both terms, rescaled if necessary so that they scale alike."""
        other = self.like(other)
        if (self.power, self.logs) == (other.power, other.logs):
            return self, other
        return self.at_power(self.power or other.power), other.at_power(self.power or other.power)

    def alike(self, op: Op, other: "Term | float") -> "Term":
        """Applies an operation whose result is one of its operands."""
        a, b = self.matched(other)
        return a.apply(op, b).scaling(a.power, a.logs)

    def compared(self, op: Op, other: "Term | float") -> "Term":
        other = self.like(other)
        a, b = self.matched(other)
        result = a.apply(op, b)
        if self.counts_bars != other.counts_bars:
            # The answer is null where a higher count could change it. Dividing by zero gives null.
            is_past = a.apply(Op.ABOVE, b) if self.counts_bars else b.apply(Op.ABOVE, a)
            may_change = result if op == Op.ABOVE and other.counts_bars else ~is_past
            result = result.apply(Op.DIVIDE, ~(may_change & Term(self.graph, self.graph.field(STARTS_LATE))))
        return replace(result, is_condition=True)

    def on_market_days(self) -> "Term":
        """Returns the term with its windows running over the market's days, and not over each stock's own bars."""
        cross_sections = ancestry([self.node], lambda node: node.op >= FIRST_CROSS_SECTIONAL)
        if (
            not FIRST_WINDOWED
            <= max(node.op if node.op < FIRST_CROSS_SECTIONAL else 0 for node in cross_sections)
            <= Op.VARYING
        ):
            return self
        return replace(self, node=self.graph.node(Op.ON_MARKET_DAYS, self.node), counts_bars=False)

    @property
    def as_condition(self) -> "Term":
        """Returns a condition that holds where the term is not 0."""
        return self if self.is_condition else ~~self

    def _sum(self, op: Op, other: "Term", sign: int) -> "Term":
        a, b = self.matched(other) if self.power or other.power else (self, other)
        return a.apply(op, b).scaling(a.power, a.logs + sign * b.logs)

    def _product(self, op: Op, other: "Term", sign: int) -> "Term":
        if self.logs and other.constant:
            return self.apply(op, other).scaling(0, self.logs * other.constant**sign)
        return self.without_logs.apply(op, other.without_logs).scaling(self.power + sign * other.power)

    def __add__(self, other: "Term | float") -> "Term":
        return self._sum(Op.ADD, self.like(other), 1)

    def __sub__(self, other: "Term | float") -> "Term":
        return self._sum(Op.SUBTRACT, self.like(other), -1)

    def __mul__(self, other: "Term | float") -> "Term":
        other = self.like(other)
        if self.is_condition and other.is_condition:
            return self & other
        return other * self if other.logs and self.constant else self._product(Op.MULTIPLY, other, 1)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self._product(Op.DIVIDE, self.like(other), -1)

    def __neg__(self) -> "Term":
        return self.like(0) - self

    def __pow__(self, other: "Term") -> "Term":
        if other.constant is None:
            return self.level.apply(Op.POWER, other.level)
        if other.constant == 2:
            return self * self
        return self.without_logs.apply(Op.POWER, other).scaling(self.power * other.constant)

    def __gt__(self, other: "Term | float") -> "Term":
        return self.compared(Op.ABOVE, other)

    def __lt__(self, other: "Term | float") -> "Term":
        return self.like(other) > self

    def __invert__(self) -> "Term":
        return replace(self.without_logs.apply(Op.NOT), is_condition=True, evidence=self.evidence)

    def __and__(self, other: "Term") -> "Term":
        both = self.without_logs.apply(Op.AND, other.without_logs)
        return replace(both, is_condition=True, evidence=tuple(dict(self.evidence + other.evidence).items()))

    def __or__(self, other: "Term") -> "Term":
        return ~(~self & ~other)


def constant(graph: Graph, value: float) -> Term:
    if not math.isfinite(value):
        raise Misuse(Message("This number is too large"))
    return Term(graph, graph.node(Op.CONSTANT, options=(float(value),)))


def null(graph: Graph) -> Term:
    return Term(graph, graph.node(Op.CONSTANT, options=(math.nan,)))


def text_term(graph: Graph, text: str) -> Term:
    return replace(null(graph), text=text)
