"""How kernels are compiled. All that we use of numba's private interface is here, to check when its pin is raised."""

import os
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from stock_assets.analyzer.engine.checksum import checksum_of

THREADS = min(8, os.cpu_count() or 1)
# This decorates functions that only other kernels call, which spares compiling the wrappers.
kernel: Callable[[Any], Any] = njit(nogil=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
# This decorates such functions if they make no array. They then count no references, which is most of the cost of
# handing them a tuple of many arrays.
leaf: Callable[[Any], Any] = njit(
    nogil=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
)


class _QuickCache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """numba's own key misses a change to a kernel or a constant in another file."""
        return *super()._index_key(sig, codegen), checksum_of(self._py_func)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba's own first imports all of its compiler, which takes half a second. Compiled code needs none of it."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def entry(function: Any) -> Any:
    """Decorates a function that Python calls."""
    dispatcher: Any = njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _QuickCache(function)
    return dispatcher
