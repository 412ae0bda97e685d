import pytest

from stock_assets.analyzer.engine.checksum import checksum_of
from stock_assets.analyzer.trading.kernels import filling, state, step


@pytest.mark.parametrize(
    ("module", "name"),
    [(filling, "LIMIT_UNKNOWN"), (state, "MAX_ST_PURCHASE")],
    ids=["imported from another module", "read through its module"],
)
def test_a_constant_that_a_kernel_compiles_in_changes_the_checksum(monkeypatch, module, name):
    before = checksum_of(step.advance.py_func)
    assert checksum_of(step.advance.py_func) == before
    monkeypatch.setattr(module, name, 99)
    assert checksum_of(step.advance.py_func) != before
