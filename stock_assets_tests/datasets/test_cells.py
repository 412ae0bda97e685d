from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets.datasets.batches.cells import first_unreadable, read_numbers

AMOUNTS = st.decimals(-(10**13), 10**13, places=2)
FULL_WIDTH = str.maketrans("0123456789.,-%", "０１２３４５６７８９．，－％")
SPELLINGS = [
    lambda number: f"{number}",
    lambda number: f"{number:+}",
    lambda number: f"{number:,}",
    lambda number: f"{number:,}".replace(",", " "),
    lambda number: f"{number:E}",
    lambda number: f"{number.scaleb(-4):f}万",
    lambda number: f"{number.scaleb(-4):,f} 万元",
    lambda number: f"{number.scaleb(-8):f}亿",
    lambda number: f"{number.scaleb(-12):f}万亿",
    lambda number: f"({-number:,})" if number < 0 else f"¥{number:,}",
]
WRAPPINGS = [str, " {} ".format, '="{}"'.format, "'{}".format, lambda text: text.translate(FULL_WIDTH), "{}\t".format]


def read(cell, **options):
    return read_numbers(pa.array([cell]), **options).values[0].as_py()


@given(AMOUNTS, st.sampled_from(SPELLINGS), st.sampled_from(WRAPPINGS))
def test_a_number_is_read_exactly_however_it_is_written(number, spell, wrap):
    assert read(wrap(spell(number))) == float(number)


@given(st.decimals(-1000, 1000, places=4), st.sampled_from(WRAPPINGS))
def test_a_percent_sign_means_what_the_column_says(number, wrap):
    cell = wrap(f"{number}%")
    assert read(cell, percent="points") == float(number)
    assert read(cell, percent="fraction") == float(number / 100)
    assert read(cell, percent="refused") is None


@given(st.lists(st.text("0123456789.-+eE%万亿元=\"'() #N/A", max_size=8), min_size=1, max_size=6))
def test_a_cell_reads_the_same_whatever_its_neighbours_are(cells):
    together = read_numbers(pa.array(cells), "fraction").values.to_pylist()
    assert together == [read(cell, percent="fraction") for cell in cells]


def test_beside_a_decimal_comma_no_comma_is_taken_to_part_thousands():
    numbers = read_numbers(pa.array(["1320,55", "11,205", "7"]))
    assert numbers.values.to_pylist() == [None, None, 7]
    assert numbers.is_unreadable.to_pylist() == [True, True, False]


@given(st.decimals(0, 10**6, places=2))
def test_a_cells_own_unit_takes_the_place_of_its_headers(number):
    assert read(f"{number}", header_power=4) == float(number)
    assert read(f"{number}万", header_power=4) == float(number)
    assert read(f"{number}亿", header_power=4) == float(number * 10_000)
    assert read(f"{number}元", header_power=4) == float(number / Decimal(10_000))


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#REF!", "#####", "1,5", "1.2.3", "12万%", "0x10", "5手"])
def test_an_error_or_an_ambiguous_cell_is_no_number_and_is_found(cell):
    column = pa.array(["1", "", "--", cell])
    numbers = read_numbers(column, "fraction")
    assert numbers.values.to_pylist() == [1, None, None, None]
    assert first_unreadable(column, numbers) == 3
