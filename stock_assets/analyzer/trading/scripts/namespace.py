"""The names and the modules that a script finds, and loading it among them."""

import ast
import datetime
import importlib.util
import math
import random
import sys
import time
import warnings
from collections.abc import Mapping
from enum import Enum
from importlib.abc import InspectLoader
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.scripts.habits import chained_assignment, old_numpy, old_pandas, python2
from stock_assets.analyzer.trading.scripts.joinquant import jqdata, jqfactor, technical_analysis, wizard
from stock_assets.analyzer.trading.scripts.joinquant.output import note
from stock_assets.analyzer.trading.scripts.parameters import set_parameters
from stock_assets.analyzer.trading.scripts.reach import tolerate_unused_imports
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.analyzer.trading.scripts.source import Script

MODULES: dict[str, ModuleType] = {
    "jqdata": jqdata,
    "jqfactor": jqfactor,
    "jqlib.technical_analysis": technical_analysis,
    "kuanke.wizard": wizard,
    "kuanke.user_space_api": jqdata,
}
# Scripts use these without importing them, because JoinQuant's modules let them through.
_OF_NUMPY = (
    *("array", "arange", "zeros", "ones", "mean", "median", "std", "var", "cov", "corrcoef", "dot", "sign", "isnan"),
    *("sqrt", "exp", "power", "floor", "ceil", "nan", "inf", "where", "diff", "cumsum", "argmax", "argmin"),
    *("linspace", "average"),
)


def _print(*parts: object, sep: str = " ", **_: object) -> None:
    note("info", sep.join(map(str, parts)))


def given_names(is_python2: bool) -> dict[str, Any]:
    return {
        **{name: getattr(np, name) for name in _OF_NUMPY},
        **{"np": np, "pd": pd, "math": math, "time": time, "NaN": np.nan},
        **{"timedelta": datetime.timedelta, "Enum": Enum},
        **old_numpy.NAMES,
        **python2.OLD_NAMES,
        **(python2.NAMES if is_python2 else {}),
        **{name: getattr(jqdata, name) for name in jqdata.__all__},
        "print": _print,
        chained_assignment.HELPER: chained_assignment.writing_back,
    }


def _offer_modules() -> None:
    for name, module in MODULES.items():
        sys.modules[name] = module
        package, _, child = name.rpartition(".")
        if package:
            setattr(sys.modules.setdefault(package, ModuleType(package)), child, module)


class _Loader(InspectLoader):
    def __init__(self, script: Script, tree: ast.Module) -> None:
        self._script = script
        self._tree = tree

    def get_source(self, fullname: str) -> str:
        return self._script.text

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._tree, self._script.path)


def load(script: Script, parameters: Mapping[str, float]) -> dict[str, Any]:
    """Runs the script's top level afresh, and returns its names."""
    tree, is_python2 = script.parse()
    set_parameters(script, tree, parameters)
    tolerate_unused_imports(tree)
    old_numpy.ArraysAsNumbers().visit(tree)
    if is_python2:
        python2.Python2Meanings(tree).visit(tree)
    ast.fix_missing_locations(chained_assignment.ChainedAssignments().visit(tree))
    # A script's libraries warn of old habits on every day.
    warnings.simplefilter("ignore")
    old_pandas.restore()
    # Such an assignment changes nothing now, which must never pass in silence.
    warnings.simplefilter("error", pd.errors.ChainedAssignmentError)
    # State is rebuilt by running the script again, so even its random numbers must repeat.
    random.seed(0)
    np.random.seed(0)
    jqdata.g = current().g
    _offer_modules()
    loader = _Loader(script, tree)
    spec = importlib.util.spec_from_loader("user_code", loader)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    vars(module).update(given_names(is_python2))
    loader.exec_module(module)
    return vars(module)
