"""The assembler, which turns the nodes of a graph into instructions for the compiled loop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stock_assets.analyzer.formula.graph import Node, ancestry
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL, FIRST_RECURSIVE, FIRST_WHOLE_SERIES, Op

_EVERY_BAR = 10**9


@dataclass(frozen=True)
class Program:
    """Instructions refer to numbered slots: first the columns, then the constants, then the registers."""

    # This maps each field, and each node that is computed apart, to the earlier bars that the program needs of it.
    columns: dict[Node, int]
    constants: list[float]
    registers: int
    recursions: int
    # The program needs this many earlier bars when its recursions continue from saved states.
    warm_up: int
    # Each row holds an operation, its target, three operands, and the window or the recursion's number.
    code: np.ndarray
    options: np.ndarray

    @property
    def lookback(self) -> int:
        return max(self.columns.values(), default=0)


def _is_column(node: Node) -> bool:
    return node.op == Op.FIELD or node.op >= FIRST_WHOLE_SERIES


def _is_recursive(node: Node) -> bool:
    return FIRST_RECURSIVE <= node.op < FIRST_WHOLE_SERIES


def _lookbacks(outputs: Sequence[Node], nodes: Sequence[Node], recursive: int = _EVERY_BAR) -> dict[Node, int]:
    needed = dict.fromkeys([*nodes, *outputs], 0)
    for node in reversed(nodes):
        own_lookback = recursive if _is_recursive(node) else node.window - 1
        for operand in node.operands:
            if operand in needed:
                needed[operand] = max(needed[operand], needed[node] + own_lookback)
    return needed


def bars_needed(output: Node) -> int:
    """Returns the number of bars that it takes to fill all of the output's windows."""
    return 1 + max(_lookbacks([output], ancestry([output]), recursive=0).values())


def field_lookbacks(outputs: Sequence[Node]) -> dict[str, int] | None:
    """Returns how many earlier bars of each field are needed when recursions continue from saved states.

    Returns None if the outputs cannot be computed that way.
    """
    needed = _lookbacks(outputs, ancestry(outputs), recursive=0)
    unbounded = [node for node in needed if node.op >= FIRST_RECURSIVE]
    # A state gives no earlier values, and a cross-section of an earlier day would need other stocks.
    reaches_back = any(
        needed[node] or Op.VARYING <= node.op < FIRST_CROSS_SECTIONAL or node.op == Op.ON_MARKET_DAYS
        for node in unbounded
    )
    if reaches_back or len(set(map(_is_recursive, unbounded))) > 1:
        return None
    return {node.name: bars for node, bars in needed.items() if node.op == Op.FIELD}


def assemble(outputs: Sequence[Node]) -> Program:
    nodes = ancestry(outputs, _is_column)
    needed = _lookbacks(outputs, nodes)
    columns = [node for node in nodes if _is_column(node)]
    constants = [node for node in nodes if node.op == Op.CONSTANT]
    slots = {node: slot for slot, node in enumerate((*columns, *constants))}
    fixed = len(slots)
    last_reader = {operand: node for node in nodes if node not in slots for operand in node.operands}
    recursions = {node: number for number, node in enumerate(filter(_is_recursive, nodes))}
    code = []
    options = []
    free: list[int] = []
    registers = 0
    for node in nodes:
        if node not in slots:
            if free:
                slots[node] = free.pop()
            else:
                slots[node] = fixed + registers
                registers += 1
            operands = [slots[operand] for operand in node.operands]
            code.append([node.op, slots[node], *(operands + operands[:1] * 2)[:3], recursions.get(node, node.window)])
            options.append([*node.options, np.nan, np.nan][:2])
        for place in (place for place, output in enumerate(outputs) if output is node):
            code.append([Op.STORE, place, *[slots[node]] * 3, 1])
            options.append([0, 0])
        done = [
            operand for operand in dict.fromkeys((*node.operands, node)) if last_reader.get(operand, operand) is node
        ]
        free += [slots[finished] for finished in done if slots[finished] >= fixed]
    return Program(
        {node: needed[node] for node in columns},
        [node.options[0] for node in constants],
        registers,
        len(recursions),
        max(_lookbacks(outputs, nodes, recursive=0).values()),
        np.array(code, np.int64),
        np.array(options, np.float64),
    )
