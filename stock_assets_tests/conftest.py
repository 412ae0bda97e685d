import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from stock_assets_tests.support.bench import Bench

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def never_the_users_home(tmp_path, monkeypatch):
    monkeypatch.setenv("STOCK_ASSETS_HOME", str(tmp_path / "default-home"))
    monkeypatch.delenv("DAGSTER_HOME", raising=False)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("STOCK_ASSETS_REAL_DATA"):
        pytest.skip("STOCK_ASSETS_REAL_DATA does not name the folder of real data")
    return Path(os.environ["STOCK_ASSETS_REAL_DATA"])


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("chromium is not on PATH")


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
