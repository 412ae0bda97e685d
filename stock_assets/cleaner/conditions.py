"""The language of a rule's condition. It is parsed and worked out on whole columns, never executed."""

import ast
from collections.abc import Callable
from datetime import time
from difflib import get_close_matches
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.facts import Facts
from stock_assets.text.messages import Message

MAX_CHARACTERS = 1000
MAX_DEPTH = 30

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.And: pc.and_kleene,
    ast.Or: pc.or_kleene,
    ast.Not: pc.invert,
    ast.USub: pc.negate,
    ast.Add: pc.add,
    ast.Sub: pc.subtract,
    ast.Mult: pc.multiply,
    ast.Div: pc.divide,
    ast.Eq: pc.equal,
    ast.NotEq: pc.not_equal,
    ast.Lt: pc.less,
    ast.LtE: pc.less_equal,
    ast.Gt: pc.greater,
    ast.GtE: pc.greater_equal,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": pc.abs,
    "min": lambda *values: pc.min_element_wise(*values, skip_nulls=False),
    "max": lambda *values: pc.max_element_wise(*values, skip_nulls=False),
    "missing": lambda values: pc.is_null(values),
    "starts_with": lambda values, prefix: pc.starts_with(values, prefix.as_py()),
    "contains": lambda values, part: pc.match_substring(values, part.as_py()),
}


class ConditionError(Exception):
    pass


def rows_where(condition: str, facts: Facts) -> np.ndarray:
    """Marks the rows where the condition is true.

    As in SQL, a comparison with a missing value is neither true nor false.
    """
    result = evaluate(condition, facts)
    if isinstance(result, pa.Scalar) or result.type != pa.bool_():
        raise ConditionError(Message("it must be true or false for each row, like `close < 1`"))
    # Rules seldom fire, and counting bits is far quicker than unpacking them.
    return np.asarray(pc.fill_null(result, False)) if result.true_count else np.zeros(len(result), bool)


def evaluate(condition: str, facts: Facts) -> Any:
    if len(condition) > MAX_CHARACTERS:
        raise ConditionError(
            Message("it is longer than the limit of {max_characters} characters", max_characters=MAX_CHARACTERS)
        )
    try:
        tree = ast.parse(condition.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ConditionError(
            Message("it cannot be parsed. Write it like `close < 1 and not board == 'beijing'`")
        ) from None
    return _value(tree.body, facts, 1)


def _value(node: ast.expr, facts: Facts, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ConditionError(Message("it is nested deeper than the limit of {max_depth}", max_depth=MAX_DEPTH))
    try:
        return _apply(node, facts, lambda child: _value(child, facts, depth + 1))
    except (pa.ArrowException, TypeError, ValueError, AttributeError, OverflowError):
        raise ConditionError(
            Message("`{expression}` has the wrong kind or number of values", expression=ast.unparse(node))
        ) from None


def _apply(node: ast.expr, facts: Facts, value: Callable[[ast.expr], Any]) -> Any:
    match node:
        case ast.Constant(bool() | str() as constant):
            return pa.scalar(constant)
        case ast.Constant(int() | float() as number):
            return pa.scalar(float(number))
        case ast.Name(name) if name in facts.names:
            return facts[name]
        case ast.Name(name):
            nearest = get_close_matches(name, facts.names, 1)
            hint = (
                Message("Did you mean `{nearest}`?", nearest=nearest[0])
                if nearest
                else Message("The names are: {names}", names=", ".join(facts.names))
            )
            raise ConditionError(Message("`{name}` is not known. {hint}", name=name, hint=hint))
        case ast.BoolOp(operator, operands):
            return reduce(_OPERATORS[type(operator)], map(value, operands))
        case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](value(operand))
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](value(left), value(right))
        case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [ast.List(items) | ast.Tuple(items)]) if items:
            subject = value(left)
            is_among = reduce(pc.or_kleene, (_compare(ast.Eq(), subject, value(item)) for item in items))
            return is_among if isinstance(operator, ast.In) else pc.invert(is_among)
        case ast.Compare(left, operators, rest) if all(type(operator) in _OPERATORS for operator in operators):
            sides = [value(side) for side in (left, *rest)]
            return reduce(pc.and_kleene, map(_compare, operators, sides, sides[1:]))
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*map(value, arguments))
    raise ConditionError(
        Message(
            "`{expression}` is not allowed. The functions are: {functions}",
            expression=ast.unparse(node),
            functions=", ".join(_FUNCTIONS),
        )
    )


def _compare(operator: ast.cmpop, left: Any, right: Any) -> Any:
    return _OPERATORS[type(operator)](_like(left, right), _like(right, left))


def _like(value: Any, other: Any) -> Any:
    """Converts text to a date or time when it is compared with one, since a condition writes those as text."""
    if value.type != pa.string() or not pa.types.is_temporal(other.type):
        return value
    if pa.types.is_time(other.type):
        return pa.scalar(time.fromisoformat(value.as_py()))
    return value.cast(other.type)
