"""TDX's functions of a series, worked by hand from its help."""

import numpy as np
import pytest
from numpy import nan

from stock_assets_tests.support.formulas import evaluate

CLOSES = [3, 1, 4, 1, 5, 2]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUMBARS(C, 6)", [1, 2, 3, 3, 2, 2]),
        ("SUMBARSX(C, 6)", [nan, nan, 3, 3, 2, 2]),
        ("HHVBARS(C, 0)", [0, 1, 0, 1, 0, 1]),
        ("LLVBARS(C, 0)", [0, 0, 1, 0, 1, 2]),
        ("LLVBARS(C, C - C)", [0, 0, 1, 0, 1, 2]),
        ("MULAR(C - 2, 0)", [1, -1, -2, 2, 6, 0]),
        ("MULAR(C, 2)", [nan, 3, 4, 4, 5, 10]),
        ("LAST(C < 5, 0, 1)", [nan, 1, 1, 1, 1, 0]),
        ("EXISTR(C = 4, 0, 1)", [nan, 0, 0, 1, 1, 1]),
        ("BARSLASTS(C > 2, 2)", [nan, nan, 2, 3, 2, 3]),
        ("HOD(C, 3)", [nan, nan, 1, 2, 1, 2]),
        ("LOD(C, 0)", [1, 1, 3, 1, 5, 3]),
        ("FINDHIGHBARS(C, 1, 3, 2)", [nan, nan, nan, 3, 1, 3]),
        ("FINDLOWBARS(C, 0, 3, 1)", [nan, nan, 1, 0, 1, 2]),
        ("TFILTER(C > 2, C = 2, 0)", [1, 0, 0, 0, 0, 2]),
        ("TFILTER(C > 0, C < 3, 1)", [1, 0, 1, 0, 1, 0]),
    ],
)
def test_a_function_follows_tdxs_help(formula, expected):
    np.testing.assert_allclose(evaluate(f"@tdx {formula}", CLOSE=CLOSES), expected)


def test_beta_with_one_argument_is_to_the_stocks_own_index():
    index = np.array([0.01, -0.02, 0.03, 0.01])
    fields = {"RETURNS": 2 * index, "INDEX_RETURNS('000001.SH')": index}
    np.testing.assert_allclose(evaluate("@tdx BETA(3)", others=0, **fields), [nan, nan, 2, 2])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_comment_ends_with_its_line(line_end):
    formula = f"@tdx A:=C*2;{line_end}B:=C*3; // 注释{line_end}XG:A+B;"
    assert evaluate(formula, CLOSE=[1]).tolist() == [5]
