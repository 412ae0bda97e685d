import pytest

from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.history import feed, history

SETTINGS = {
    "model_choice": {"min_days": 20},
    "alpha158": True,
    "factors": {"mine": "MA(RANK(EMA(C, 5) / C), 3) + NEUTRALIZE(ZSCORE(ep), size)"},
}


@pytest.fixture(scope="session")
def year(tmp_path_factory):
    """A home with the synthetic history. Tests only read it."""
    bench = Bench(tmp_path_factory.mktemp("year"))
    bench.configure(**SETTINGS)
    feed(bench, history())
    return bench
