"""Formulas as a graph in which equal subexpressions are one node."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from stock_assets.analyzer.formula.operations import FIRST_WINDOWED, Op


@dataclass(frozen=True, eq=False)
class Node:
    op: Op
    operands: tuple["Node", ...]
    window: int
    options: tuple[float, ...]
    name: str
    # A node's operands always have lower numbers than the node.
    number: int
    # On any one day, it has the same value for all stocks.
    is_market_wide: bool

    def __repr__(self) -> str:
        return f"{self.op.name}#{self.number}"


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def field(self, name: str, is_market_wide: bool = False) -> Node:
        key = Op.FIELD, (), 1, (), name
        return self._nodes.setdefault(key, Node(*key, len(self._nodes), is_market_wide))

    def node(self, op: Op, *operands: Node, window: int = 1, options: tuple[float, ...] = ()) -> Node:
        if op in (Op.ADD, Op.MULTIPLY):
            operands = tuple(sorted(operands, key=lambda operand: operand.number))
        is_market_wide = op in (Op.CS_MEAN, Op.ON_MARKET_DAYS) or (op < FIRST_WINDOWED and are_market_wide(operands))
        key = op, operands, window, options, ""
        return self._nodes.setdefault(key, Node(*key, len(self._nodes), is_market_wide))

    def like(self, node: Node, *operands: Node) -> Node:
        """Returns the node's operation on other operands."""
        return self.node(node.op, *operands, window=node.window, options=node.options) if operands else node


def are_market_wide(nodes: Iterable[Node]) -> bool:
    """Tells whether some of the nodes are the same for all stocks, and the rest are constants."""
    varying = [node for node in nodes if node.op != Op.CONSTANT]
    return bool(varying) and all(node.is_market_wide for node in varying)


def ancestry(outputs: Iterable[Node], stops_at: Callable[[Node], bool] = lambda node: False) -> list[Node]:
    """Returns the outputs and all the nodes that they are computed from, each after its operands."""
    ancestors: set[Node] = set()
    waiting = list(outputs)
    while waiting:
        node = waiting.pop()
        if node not in ancestors:
            ancestors.add(node)
            if not stops_at(node):
                waiting.extend(node.operands)
    return sorted(ancestors, key=lambda node: node.number)


def fields_of(outputs: Iterable[Node]) -> list[str]:
    return sorted(node.name for node in ancestry(outputs) if node.op == Op.FIELD)


def rewritten(graph: Graph, output: Node, change: Callable[[Node, tuple[Node, ...]], Node | None]) -> Node:
    """Builds the output again. `change` gets each node with its new operands, and can give one to take its place."""
    built: dict[Node, Node] = {}
    for node in ancestry([output]):
        operands = tuple(built[operand] for operand in node.operands)
        built[node] = change(node, operands) or graph.like(node, *operands)
    return built[output]
