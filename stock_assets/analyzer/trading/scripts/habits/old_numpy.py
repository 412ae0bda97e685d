"""Old numpy took an array of one value for a number, and JoinQuant's `sum` is numpy's."""

import ast
import builtins
from typing import Any

import numpy as np
import pandas as pd

_SCALAR = "_scalar_"


def scalar(value: Any) -> Any:
    is_of_one_value = isinstance(value, np.ndarray | pd.Series) and value.size == 1
    return np.asarray(value).item() if is_of_one_value else value


def _sum(values: Any, *rest: Any, **options: Any) -> Any:
    if isinstance(values, np.ndarray | pd.Series | pd.DataFrame) and not rest:
        return values.sum(**options)
    return builtins.sum(values, *rest, **options)


NAMES = {"sum": _sum, _SCALAR: scalar}


class ArraysAsNumbers(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        is_conversion = getattr(node.func, "id", "") in ("float", "int")
        if is_conversion and len(node.args) == 1 and not isinstance(node.args[0], ast.Starred):
            node.args = [ast.Call(ast.Name(_SCALAR, ast.Load()), node.args, [])]
        return node
