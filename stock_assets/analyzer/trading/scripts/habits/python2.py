"""Reading a script that is written in Python 2. Every statement keeps its line."""

import ast
import builtins
import functools
import io
import re
import tokenize
from numbers import Integral
from typing import Any

_EXCEPT = re.compile(r"^(\s*except\s+[\w.]+)\s*,\s*(\w+\s*:)", re.MULTILINE)
_DIVIDE = "_divide_"
_VIEW = "_listed_"
_STATEMENT_STARTS = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)
_VIEWS = {
    "keys": "keys",
    "values": "values",
    "items": "items",
    "iterkeys": "keys",
    "itervalues": "values",
    "iteritems": "items",
}


def as_python3(text: str) -> str:
    """Rewrites the statements that Python 3 cannot parse."""
    text = _EXCEPT.sub(r"\1 as \2", text.expandtabs(8).replace("<>", "!="))
    lines = text.split("\n")
    tokens = [
        token
        for token in tokenize.generate_tokens(io.StringIO(text + "\n").readline)
        if token.type not in (tokenize.COMMENT, tokenize.NL)
    ]
    for place in reversed(range(len(tokens))):
        before = tokens[place - 1]
        starts_statement = not place or before.type in _STATEMENT_STARTS or before.string in (":", ";")
        if tokens[place].string != "print" or not starts_statement:
            continue
        end = next(
            at for at in range(place, len(tokens)) if tokens[at].type == tokenize.NEWLINE or tokens[at].string == ";"
        )
        for (row, column), bracket in ((tokens[end - 1].end, ")"), (tokens[place].end, "(")):
            lines[row - 1] = lines[row - 1][:column] + bracket + lines[row - 1][column:]
    return "\n".join(lines)


def has_words_of_python2(tree: ast.Module) -> bool:
    """Tells of a script that Python 3 can parse whether it could only have run in Python 2."""
    names = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)}
    has_f_strings = any(isinstance(node, ast.JoinedStr) for node in ast.walk(tree))
    return not has_f_strings and not names.isdisjoint(("xrange", "has_key", "iterkeys", "itervalues"))


def _divide(dividend: Any, divisor: Any) -> Any:
    are_whole = isinstance(dividend, Integral) and isinstance(divisor, Integral)
    return dividend // divisor if are_whole else dividend / divisor


def _listed(view: Any) -> Any:
    return list(view) if type(view).__name__ in ("dict_keys", "dict_values", "dict_items") else view


def _as_list(function: Any) -> Any:
    return lambda *arguments: list(function(*arguments))


# A script can have these and still parse as Python 3.
OLD_NAMES = {"xrange": range, "unicode": str, "basestring": str, "long": int, "reduce": functools.reduce}
# These mean something else in Python 3.
NAMES = {
    **{name: _as_list(getattr(builtins, name)) for name in ("range", "map", "filter", "zip")},
    "bytes": str,
    _DIVIDE: _divide,
    _VIEW: _listed,
}


class Python2Meanings(ast.NodeTransformer):
    """Whole numbers divide to a whole number, and a dict gives lists."""

    def __init__(self, tree: ast.Module) -> None:
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        self._floors = not any(name.name == "division" for node in imports for name in node.names)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not self._floors or not isinstance(node.op, ast.Div):
            return node
        return ast.copy_location(ast.Call(ast.Name(_DIVIDE, ast.Load()), [node.left, node.right], []), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Attribute):
            return node
        if node.func.attr == "has_key":
            return ast.copy_location(ast.Compare(node.args[0], [ast.In()], [node.func.value]), node)
        if node.func.attr not in _VIEWS:
            return node
        node.func.attr = _VIEWS[node.func.attr]
        return ast.copy_location(ast.Call(ast.Name(_VIEW, ast.Load()), [node], []), node)
