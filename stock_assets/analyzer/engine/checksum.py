"""A checksum of all that numba compiles into a kernel: its code, the kernels that it calls, and their constants."""

import zlib
from collections.abc import Iterator
from enum import EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def checksum_of(function: FunctionType) -> int:
    return zlib.crc32("\n".join(_description(function, set())).encode())


def _description(value: Any, seen: set[FunctionType]) -> Iterator[str]:
    # A kernel or an intrinsic wraps its Python function.
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, FunctionType):
        if value not in seen and not value.__module__.startswith(("numba", "numpy")):
            seen.add(value)
            yield from _function_description(value, seen)
    elif isinstance(value, EnumMeta):
        yield repr(list(value))
    elif isinstance(value, type):
        yield repr(getattr(value, "_fields", ()))
    elif isinstance(value, np.ndarray):
        yield value.tobytes().hex()
    elif isinstance(value, int | float | str | tuple | np.generic | np.dtype):
        yield repr(value)


def _function_description(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    yield repr(function.__defaults__)
    for cell in function.__closure__ or ():
        yield from _description(cell.cell_contents, seen)
    for code in _with_nested(function.__code__):
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        yield repr((code.co_code, code.co_names, constants))
        for value in _named_by(code, function.__globals__):
            yield from _description(value, seen)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _named_by(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """Yields the globals that the code names and, of those that are modules, the attributes that it names."""
    for name in code.co_names:
        value = namespace.get(name)
        if isinstance(value, ModuleType):
            yield from map(vars(value).get, code.co_names)
        else:
            yield value
