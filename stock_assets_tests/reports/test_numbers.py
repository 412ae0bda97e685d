import pyarrow as pa
import pytest

from stock_assets.reports.numbers import formatter


@pytest.mark.parametrize(
    ("name", "value", "written"),
    [
        ("return_pct", 1.5, "+1.50%"),
        ("amount", 2.5e8, "2.50亿"),
        ("AMOUNT", 2.5e8, "2.50亿"),
        ("close", 1340.0, "1,340.00"),
        ("year", 2026, "2026"),
        ("total_assets", 2.5e8, "2.50亿"),
        # A user's own formula has no declared unit, whatever it is called.
        ("my_return_pct", 0.015, "0.015"),
        ("my_net", 25_000.0, "25,000"),
    ],
)
def test_a_number_is_written_in_its_columns_declared_unit(name, value, written):
    assert formatter(name, pa.array([value]), "zh")(value) == written
