"""The functions of all the stocks of one day."""

from stock_assets.analyzer.formula.fields import INDUSTRIES
from stock_assets.analyzer.formula.functions.declaration import Function, number
from stock_assets.analyzer.formula.graph import Node, ancestry, rewritten
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL, Op
from stock_assets.analyzer.formula.terms import Misuse, Term, null
from stock_assets.text.messages import Message


def _winsorize(x: Term, deviations: Term | None = None) -> Term:
    reach = 3.0 if deviations is None else number(deviations, Message("The number of deviations"))
    if reach <= 0:
        raise Misuse(Message("The number of deviations must be above 0"))
    return x.level.apply(Op.CS_WINSORIZE, options=(reach,))


def _scale(x: Term, size: Term | None = None) -> Term:
    return x.level.apply(Op.CS_SCALE) * (1 if size is None else size)


def _neutralize(x: Term, *against: Term) -> Term:
    if x.node.name in INDUSTRIES:
        raise Misuse(Message("The value comes first, as in NEUTRALIZE(X, INDUSTRY)"))
    groups = next((exposure for exposure in against if exposure.node.name in INDUSTRIES), x.like(0))
    return x.level.apply(
        Op.CS_NEUTRALIZE, groups, *(exposure.level for exposure in against if exposure.node.name not in INDUSTRIES)
    )


def _is_cross_section(node: Node) -> bool:
    return FIRST_CROSS_SECTIONAL <= node.op < Op.ON_MARKET_DAYS


def _within(x: Term, *parts: Term) -> Term:
    if not any(map(_is_cross_section, ancestry([x.node]))):
        raise Misuse(Message("It takes a value that compares stocks, as in WITHIN(RANK(ep), INDUSTRY)"))
    for part in parts:
        x = x.with_node(_in_pool(x, part) if part.is_condition else _in_groups(x, part.level.node))
    return x


def _in_pool(x: Term, pool: Term) -> Node:
    def narrowed(node: Node, operands: tuple[Node, ...]) -> Node | None:
        if not _is_cross_section(node):
            return None
        return x.graph.like(node, x.graph.node(Op.IF, pool.node, operands[0], null(x.graph).node), *operands[1:])

    return rewritten(x.graph, x.node, narrowed)


def _in_groups(x: Term, groups: Node) -> Node:
    def grouped(node: Node, operands: tuple[Node, ...]) -> Node | None:
        if node.op == Op.CS_IN_GROUPS:
            raise Misuse(Message("The stocks can be put into groups in only one way at a time"))
        if node.op == Op.ON_MARKET_DAYS and operands != node.operands:
            return operands[0]
        if _is_cross_section(node):
            return x.graph.node(Op.CS_IN_GROUPS, groups, *operands, options=(float(node.op), *node.options))
        return None

    return rewritten(x.graph, x.node, grouped)


FUNCTIONS = {
    "CS_MEAN": Function("X", "Mean of the day's stocks", lambda x: x.level.apply(Op.CS_MEAN)),
    "ZSCORE": Function("X", "Sample deviations from that mean", lambda x: x.level.apply(Op.CS_ZSCORE)),
    "SCALE": Function("X, A?", "X scaled so that the day's absolute values add up to A, or to 1", _scale),
    "WINSORIZE": Function("X, K?", "Clips to the day's median ± K × 1.4826 median deviations. K is 3", _winsorize),
    "NEUTRALIZE": Function(
        "X, A, B?, C?, D?",
        "Residual of the day's regression of X on the others, such as INDUSTRY, SIZE",
        _neutralize,
        takes_industry=True,
    ),
    "WITHIN": Function(
        "X, A, B?",
        "X, with each cross-section in it taken over a pool, given as a condition, or by group, such as INDUSTRY",
        _within,
        takes_industry=True,
    ),
}
