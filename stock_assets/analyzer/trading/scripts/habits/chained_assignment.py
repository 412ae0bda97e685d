"""`frame[column][row] = value` used to change the frame, and now changes only a copy. So the copy is written back."""

import ast
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

HELPER = "_writing_back_"
_PART = "_part_"
_INDEXERS = ("loc", "iloc", "ix", "at", "iat")


@contextmanager
def writing_back(owner: Any, way: str, key: Any) -> Iterator[Any]:
    """Yields `owner[key]` if `way` is `item`, the attribute if it is `attribute`, or else what that indexer gives."""
    indexer = getattr(owner, way) if way in _INDEXERS else owner
    part = getattr(owner, key) if way == "attribute" else indexer[key]
    yield part
    if not isinstance(owner, pd.DataFrame) or not isinstance(part, pd.Series) or not isinstance(key, Hashable):
        return
    if way in _INDEXERS:
        getattr(owner, way)[key] = part
    elif key in owner.columns:
        owner[key] = part


def _parts_of(chain: ast.expr) -> tuple[ast.expr, str, ast.expr] | None:
    """Splits `owner[key]`, `owner.loc[key]` or `owner.key`. The attributes of `g` and the like are never columns."""
    if isinstance(chain, ast.Attribute):
        is_of_state = isinstance(chain.value, ast.Name) and chain.value.id in ("g", "context", "self")
        return None if is_of_state else (chain.value, "attribute", ast.Constant(chain.attr))
    if not isinstance(chain, ast.Subscript) or any(isinstance(node, ast.Slice) for node in ast.walk(chain.slice)):
        return None
    if isinstance(chain.value, ast.Attribute) and chain.value.attr in _INDEXERS:
        return chain.value.value, chain.value.attr, chain.slice
    return chain.value, "item", chain.slice


class ChainedAssignments(ast.NodeTransformer):
    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        return self._assignment(node, node.targets[0]) if len(node.targets) == 1 else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        return self._assignment(node, node.target)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        call = node.value
        is_in_place = isinstance(call, ast.Call) and any(keyword.arg == "inplace" for keyword in call.keywords)
        if is_in_place and isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            return self._wrapped(node, call.func)
        return node

    def _assignment(self, statement: ast.stmt, target: ast.expr) -> ast.stmt:
        if not isinstance(target, ast.Subscript):
            return statement
        if isinstance(target.value, ast.Attribute) and target.value.attr in _INDEXERS:
            return self._wrapped(statement, target.value)
        return self._wrapped(statement, target)

    def _wrapped(self, statement: ast.stmt, user: ast.Subscript | ast.Attribute) -> ast.stmt:
        """`user.value` is the part that the statement changes."""
        parts = _parts_of(user.value)
        if not parts:
            return statement
        owner, way, key = parts
        user.value = ast.Name(_PART, ast.Load())
        helper = ast.Call(ast.Name(HELPER, ast.Load()), [owner, ast.Constant(way), key], [])
        return ast.copy_location(ast.With([ast.withitem(helper, ast.Name(_PART, ast.Store()))], [statement]), statement)
