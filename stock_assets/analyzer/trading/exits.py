"""Exit formulas that ask about the holding: its entry price, its days held or its high."""

import numpy as np

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.engine.pointwise import apply_pointwise
from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import Node, ancestry
from stock_assets.analyzer.formula.operations import FIRST_WINDOWED, Op
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets import origins
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def _of_position(output: Node) -> list[Node]:
    """Returns the nodes that depend on a holding, each after its operands."""
    ordered = dict[Node, None]()
    for node in ancestry([output]):
        is_field = node.op == Op.FIELD and field_named(node.name).origin is origins.POSITION
        if is_field or not ordered.keys().isdisjoint(node.operands):
            ordered[node] = None
    return list(ordered)


def reads_position(output: Node) -> bool:
    return bool(_of_position(output))


class PositionExit:
    """Computes the parts that are about the market once, and the rest each day for the holdings alone."""

    def __init__(self, market: Market, output: Node, selection: Selection) -> None:
        self._steps = _of_position(output)
        if any(node.op >= FIRST_WINDOWED for node in self._steps):
            raise StockAssetsError(
                Message(
                    "In `exit`, ENTRY_PRICE, DAYS_HELD and HIGH_SINCE_ENTRY have only today's value, so they cannot "
                    "go in a window, a cross or a rank. Compare them directly, as in C < 0.9 * ENTRY_PRICE."
                )
            )
        inputs = list(
            dict.fromkeys(operand for node in self._steps for operand in node.operands if operand not in self._steps)
        )
        self._constants = {node: node.options[0] for node in inputs if node.op == Op.CONSTANT}
        inputs = [node for node in inputs if node not in self._constants]
        self._columns = dict(zip(inputs, map(selection.column, market.evaluate(inputs, selection)), strict=True))

    def __call__(self, rows: np.ndarray, position: dict[str, np.ndarray]) -> np.ndarray:
        values = {node: column[rows] for node, column in self._columns.items()}
        values |= {node: np.full(len(rows), value) for node, value in self._constants.items()}
        for node in self._steps:
            operands = [values[operand] for operand in node.operands]
            values[node] = apply_pointwise(int(node.op), *(operands * 3)[:3]) if operands else position[node.name]
        return np.asarray(values[self._steps[-1]] == 1)
