"""Whether a formula from TDX, which counts volume in lots, means something else with shares."""

from stock_assets.analyzer.formula.dialects import IN_LOTS
from stock_assets.analyzer.formula.graph import Node, ancestry
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.parser import Parser
from stock_assets.analyzer.formula.terms import Term

_ALIKE = (Op.ADD, Op.SUBTRACT, Op.GREATER, Op.LESSER, Op.FILL, Op.IF, Op.ABOVE, Op.EQUAL)
_UNITLESS = (
    Op.ABOVE,
    Op.EQUAL,
    Op.AND,
    Op.NOT,
    Op.LN,
    Op.AGE_OF_HIGHEST,
    Op.RANK,
    Op.BARS_SINCE,
    Op.CS_RANK,
    Op.CS_ZSCORE,
)


def _degree(node: Node, of: list[float]) -> float:
    """The power of the unit in its value, given those of its operands."""
    match node.op:
        case Op.FIELD | Op.CONSTANT:
            return node.name in IN_LOTS
        case Op.MULTIPLY | Op.PRODUCTS | Op.SQUARES:
            return sum(of)
        case Op.DIVIDE:
            return of[0] - of[1]
        case Op.SQRT:
            return of[0] / 2
        case Op.DEVIATION:
            return of[0] * node.options[0]
    return 0 if node.op in _UNITLESS else max(of, key=abs)


def mixes_lots(library: Library, text: str) -> bool:
    """`V > MA(V, 5)` is the same in any unit, but not `V > 5000` or `AMOUNT / V / 100 < C`."""
    marked = {name: Term(library.graph, library.graph.node(Op.FIELD, name=name)) for name in IN_LOTS}
    degrees: dict[Node, float] = {}
    for node in ancestry([Parser(text, library, variables=marked).formula().result.node]):
        joined = [each for each in node.operands[node.op == Op.IF :] if (each.op, each.options) != (Op.CONSTANT, (0,))]
        if node.op in _ALIKE and len({degrees[each] for each in joined}) > 1:
            return True
        degrees[node] = _degree(node, [degrees[each] for each in node.operands])
    return False
