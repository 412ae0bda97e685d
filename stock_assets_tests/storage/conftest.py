import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def catalog(request):
    """Storage keeps one contract on both."""
    return request.param
