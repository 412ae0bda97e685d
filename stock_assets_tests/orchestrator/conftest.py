import pytest

from stock_assets.orchestrator.instance import open_instance


@pytest.fixture
def instance(bench):
    with open_instance(bench.platform) as opened:
        yield opened
