"""Finds out whether a formula from TDX, which counts volume in lots, means something else with shares."""

from dataclasses import replace

from stock_assets.analyzer.formula.dialects.tdx import IN_LOTS
from stock_assets.analyzer.formula.graph import Node, ancestry
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.parser import Parser
from stock_assets.analyzer.formula.terms import Term

_NEED_SAME_UNIT = (Op.ADD, Op.SUBTRACT, Op.GREATER, Op.LESSER, Op.FILL, Op.IF, Op.ABOVE, Op.EQUAL)
_UNITLESS = (
    Op.ABOVE,
    Op.EQUAL,
    Op.AND,
    Op.NOT,
    Op.LN,
    Op.AGE_OF_HIGHEST,
    Op.RANK,
    Op.BARS_SINCE,
    Op.BARS_TO_SUM,
    Op.BARS_BELOW,
    Op.PLACE_FROM_TOP,
    Op.AGE_OF_NTH_HIGHEST,
    Op.ALTERNATE,
    Op.CS_RANK,
    Op.CS_ZSCORE,
)


def _degree(node: Node, operand_degrees: list[float]) -> float:
    """Returns the power to which the volume's unit is raised in the node's value."""
    match node.op:
        case Op.FIELD | Op.CONSTANT:
            return 1 if node.name in IN_LOTS else 0
        case Op.MULTIPLY | Op.PRODUCTS | Op.SQUARES:
            return sum(operand_degrees)
        case Op.DIVIDE:
            return operand_degrees[0] - operand_degrees[1]
        case Op.SQRT:
            return operand_degrees[0] / 2
        case Op.BAR_BY_BAR:
            inner = replace(node, op=Op(int(node.options[0])), options=node.options[1:])
            return _degree(inner, operand_degrees[:2])
        case Op.DEVIATION:
            return operand_degrees[0] * node.options[0]
    return 0 if node.op in _UNITLESS else max(operand_degrees, key=abs)


def mixes_lots(library: Library, text: str) -> bool:
    """Returns whether the formula depends on the unit of volume.

    `V > MA(V, 5)` is the same in any unit, but `V > 5000` and `AMOUNT / V / 100 < C` are not.
    """
    marked = {name: Term(library.graph, library.graph.field(name)) for name in IN_LOTS}
    degrees: dict[Node, float] = {}
    if library.parse(text).dialect.marker:
        return False
    for node in ancestry([Parser(text, library, variables=marked).formula().result.node]):
        # Neither the condition of an IF nor a zero or a null has to match the unit of the other operands.
        operands = node.operands[1:] if node.op == Op.IF else node.operands
        joined = [operand for operand in operands if operand.op != Op.CONSTANT or abs(operand.options[0]) > 0]
        if node.op in _NEED_SAME_UNIT and len({degrees[term] for term in joined}) > 1:
            return True
        degrees[node] = _degree(node, [degrees[operand] for operand in node.operands])
    return False
