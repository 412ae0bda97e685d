"""Setting a script's parameters: numbers that it gives to `g.NAME` as it starts, or to NAME at its top."""

import ast
from collections.abc import Mapping

from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.text.messages import Message

_STARTING_HOOKS = ("initialize", "process_initialize", "after_code_changed")


def set_parameters(script: Script, tree: ast.Module, values: Mapping[str, float]) -> None:
    """Changes the numbers in the tree, so that whatever the script works out from them follows."""
    assignments = _assignments(tree)
    for name, value in values.items():
        own = assignments.get(name.removeprefix("g."))
        if not own:
            known = ", ".join(assignments) or Message("none")
            reason = Message("It has no parameter {name}. Its parameters are: {known}.", name=name, known=known)
            raise script.error_at(None, reason)
        for assignment in own:
            was_whole = isinstance(_number_of(assignment.value), int) and value % 1 == 0
            assignment.value = ast.copy_location(ast.Constant(int(value) if was_whole else value), assignment.value)


def _assignments(tree: ast.Module) -> dict[str, list[ast.Assign]]:
    assignments: dict[str, list[ast.Assign]] = {}
    at_start = [node for function in _called_at_start(tree) for node in ast.walk(function)]
    for node in (*tree.body, *at_start):
        if not isinstance(node, ast.Assign) or _number_of(node.value) is None:
            continue
        target = node.targets[0]
        if isinstance(target, ast.Name) and node in tree.body:
            assignments.setdefault(target.id, []).append(node)
        elif isinstance(target, ast.Attribute) and getattr(target.value, "id", "") in ("g", "context"):
            assignments.setdefault(target.attr, []).append(node)
    return assignments


def _called_at_start(tree: ast.Module) -> list[ast.FunctionDef]:
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    called = [name for name in _STARTING_HOOKS if name in functions]
    for name in called:
        names = [getattr(node.func, "id", "") for node in ast.walk(functions[name]) if isinstance(node, ast.Call)]
        called += [other for other in dict.fromkeys(names) if other in functions and other not in called]
    return [functions[name] for name in called]


def _number_of(node: ast.expr) -> float | None:
    value = node.operand if isinstance(node, ast.UnaryOp) else node
    return value.value if isinstance(value, ast.Constant) and isinstance(value.value, int | float) else None
