"""Formulas over weekly and monthly bars. The newest bar is the week or month so far, so nothing looks ahead."""

from functools import partial

from stock_assets.analyzer.formula.fields import field_named, field_term
from stock_assets.analyzer.formula.functions.declaration import Function
from stock_assets.analyzer.formula.functions.windows import highest, lowest, ref, total
from stock_assets.analyzer.formula.graph import Node, rewritten
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL, FIRST_WINDOWED, Op
from stock_assets.analyzer.formula.terms import Misuse, Term, null
from stock_assets.text.messages import Message


def _field_so_far(x: Term, name: str, days: Term) -> Node:
    value = field_term(x.graph, name)
    match field_named(name).over_period:
        case "first":
            value = ref(value, days - 1)
        case "highest":
            value = highest(value, days)
        case "lowest":
            value = lowest(value, days)
        case "sum":
            value = total(value, days)
        case "compounded":
            value = total((value + 1).apply(Op.LN), days).apply(Op.EXP) - 1
    return value.level.node


def _by_period(most_days: int, period: Term, days_so_far: Term, x: Term) -> Term:
    def converted(node: Node, operands: tuple[Node, ...]) -> Node | None:
        if node.op == Op.FIELD:
            return _field_so_far(x, node.name, days_so_far)
        if node.op == Op.ON_MARKET_DAYS:
            return operands[0]
        if not FIRST_WINDOWED <= node.op < FIRST_CROSS_SECTIONAL:
            return None
        if node.op == Op.BAR_BY_BAR and operands[3] is null(x.graph).node:
            return x.graph.like(node, *operands[:3], period.node)
        if node.op > Op.VARYING:
            raise Misuse(
                Message("WINNER, COST, SAR, SUMBARS, TOPRANGE and other periods cannot be taken by week or month")
            )
        if node.op == Op.VARYING:
            length = Term(x.graph, operands[1]) + int(node.options[0] == Op.REF)
            return x.graph.node(Op.BAR_BY_BAR, operands[0], operands[0], length.node, period.node, options=node.options)
        # The window only tells cautions how far back the value reaches.
        return x.graph.node(
            Op.BAR_BY_BAR,
            *(operands * 2)[:2],
            x.like(node.window).node,
            period.node,
            window=(node.window - 1) * most_days + 1,
            options=(float(node.op), *node.options),
        )

    return x.with_node(rewritten(x.graph, x.node, converted))


def _periodic(description: str, number: str, most_days: int) -> Function:
    days_so_far = f"KEY := {number}; BARSLAST(FILL(KEY <> REF(KEY, 1), 1)) + 1"
    return Function("X", description, partial(_by_period, most_days), reads=(number, days_so_far))


FUNCTIONS = {
    "WEEKLY": _periodic("X on weekly bars, of which the newest is the week so far", "DAY_NUMBER - WEEKDAY", 5),
    "MONTHLY": _periodic("X on monthly bars, of which the newest is the month so far", "12 * YEAR + MONTH", 21),
}
