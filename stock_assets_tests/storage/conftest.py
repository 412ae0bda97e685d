import pytest


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def catalog(request):
    """Storage keeps one contract on both."""
    return request.param
