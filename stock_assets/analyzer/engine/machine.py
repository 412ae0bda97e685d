"""The compiled loop that runs a program over one stock after another, so that its work stays in the CPU's cache."""

from typing import Any

from numba import carray, types
from numba.extending import intrinsic
from numpy import ndarray

from stock_assets.analyzer.engine import pointwise, recursions, windows
from stock_assets.analyzer.engine.jit import entry, kernel
from stock_assets.analyzer.formula.operations import FIRST_RECURSIVE, FIRST_WINDOWED, Op

# These are the columns of an instruction, of a span and of a slot.
OPERATION, TARGET, FIRST_OPERAND, SECOND_OPERAND, THIRD_OPERAND, WINDOW = range(6)
FIRST_READ, FIRST_KEPT, END, PLACE, SEEN = range(5)
ADDRESS, STRIDE = range(2)


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    pointer = types.CPointer(types.float64)
    return pointer(address), lambda context, builder, _, a: builder.inttoptr(a[0], context.get_value_type(pointer))


@kernel
def _slot(slots: ndarray, number: int, start: int, rows: int) -> ndarray:
    """Returns a slot's rows as an array.

    A slot holds an address and the bytes by which that moves for each row: 8 for a column, and 0 for a register.
    """
    return carray(_pointer(slots[number, ADDRESS] + slots[number, STRIDE] * start), rows)


@entry
def run(
    code: ndarray,
    options: ndarray,
    slots: ndarray,
    spans: ndarray,
    states: ndarray,
    spare: ndarray,
    results: ndarray,
) -> None:
    """Runs the program on each span.

    A span holds a series' first row to read, its first row to keep, its end, its place in the results, and the
    number of rows that its states have already seen.
    """
    work = carray(_pointer(spare.ctypes.data), spare.shape)
    for span in range(len(spans)):
        start = spans[span, FIRST_READ]
        first_kept = spans[span, FIRST_KEPT]
        end = spans[span, END]
        place = spans[span, PLACE]
        rows = end - start
        seen = spans[span, SEEN]
        for step in range(len(code)):
            op = code[step, OPERATION]
            target = code[step, TARGET]
            window = code[step, WINDOW]
            a = _slot(slots, code[step, FIRST_OPERAND], start, rows)
            b = _slot(slots, code[step, SECOND_OPERAND], start, rows)
            if op == Op.STORE:
                pointwise.pointwise(
                    op, a[first_kept - start :], a, a, results[target][place : place + end - first_kept]
                )
                continue
            out = _slot(slots, target, start, rows)
            if op < FIRST_WINDOWED.value:
                pointwise.pointwise(op, a, b, _slot(slots, code[step, THIRD_OPERAND], start, rows), out)
            elif op < FIRST_RECURSIVE.value:
                windows.over_window(op, a, b, window, options[step, 0], out, work)
            elif op == Op.VARYING:
                recursions.varying(int(options[step, 0]), a, b, out)
            else:
                state = carray(_pointer(states[span, window].ctypes.data), recursions.STATE)
                if op == Op.SMOOTH:
                    recursions.smooth(a[seen:], options[step, 0], options[step, 1], state, out[seen:], work)
                else:
                    recursions.accumulate(op, a[seen:], b[seen:], options[step, 0], state, out[seen:])
