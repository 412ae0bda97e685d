from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets.market.rulebook import Amendment, Rulebook, limit_prices
from stock_assets.market.symbols import BOARDS

BOOK = Rulebook()


def on(board, day):
    return BOARDS.index(board), np.datetime64(day)


@pytest.mark.parametrize(
    ("reference", "rate", "board", "limits"),
    [
        (8.45, 10, "sh_main", (9.3, 7.61)),
        (8.88, 20, "star", (10.66, 7.1)),
        (84.63, 30, "beijing", (110.01, 59.25)),
        (0.09, 5, "sz_main", (0.1, 0.08)),
        (0.01, 10, "sz_main", (0.02, 0.01)),
    ],
)
def test_limits_by_hand(reference, rate, board, limits):
    assert limit_prices(reference, rate, rate, BOARDS.index(board)) == limits


@given(st.integers(20, 300_000), st.sampled_from([5, 10, 20, 30]), st.sampled_from(BOARDS))
def test_limits_equal_decimal_arithmetic(fen, rate, board):
    ways = (ROUND_FLOOR, ROUND_CEILING) if board == "beijing" else (ROUND_HALF_UP, ROUND_HALF_UP)
    exact = [
        (Decimal(fen * (100 + sign * rate)) / 10_000).quantize(Decimal("0.01"), way)
        for sign, way in zip((1, -1), ways, strict=True)
    ]
    assert limit_prices(fen / 100, rate, rate, BOARDS.index(board)) == tuple(map(float, exact))


def test_a_term_is_unknown_before_its_first_date_and_a_users_change_is_dated():
    assert np.isnan(BOOK.term("limit_pct", *on("beijing", "2019-01-02")))
    book = Rulebook([Amendment(date(2027, 3, 1), ["star"], {"limit_pct": 30})])
    days = [on("star", "2027-02-26"), on("star", "2027-03-01"), on("chinext", "2027-03-01")]
    assert [book.term("limit_pct", *each) for each in days] == [20, 30, 20]
