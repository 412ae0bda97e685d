import os
import shutil
import signal
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from stock_assets.extensions.registry import activate
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.history import feed, history
from stock_assets_tests.support.services import PostgresServer, RedisServer, Webhook, postgres_programs
from stock_assets_tests.support.standin import StandIn
from stock_assets_tests.support.vendors import FREE, QUICK

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=10_000)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT. Dagster copies that to SIGTERM, and the tests' servers would inherit it.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def never_the_users_home(tmp_path, monkeypatch):
    monkeypatch.setenv("STOCK_ASSETS_HOME", str(tmp_path / "default-home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    # The tests read the English messages.
    monkeypatch.delenv("LC_ALL", raising=False)
    monkeypatch.setenv("LC_MESSAGES", "C")


@pytest.fixture(autouse=True)
def no_extension_of_another_test():
    yield
    activate(())


@pytest.fixture(autouse=True)
def never_a_real_vendor(monkeypatch):
    resolve = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"{host} was about to be called")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("STOCK_ASSETS_REAL_DATA"):
        pytest.skip("STOCK_ASSETS_REAL_DATA does not name the folder of real data")
    return Path(os.environ["STOCK_ASSETS_REAL_DATA"])


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("chromium is not on PATH")


def pytest_addoption(parser):
    parser.addoption("--catalog", choices=["sqlite", "postgres"], default="sqlite", help="The catalog of each bench")
    parser.addoption("--rewrite-outputs", action="store_true", help="Write the examples' outputs into the manual")


@pytest.fixture(scope="session")
def postgres_server():
    postgres_programs() or pytest.skip("PostgreSQL's initdb is not on PATH")
    with closing(PostgresServer()) as server:
        yield server


@pytest.fixture
def catalog(request):
    return request.config.getoption("catalog")


@pytest.fixture
def new_home_config(catalog, request):
    """Makes the keys that give one more home this test's kind of catalog."""
    if catalog == "sqlite":
        yield dict
        return
    server = request.getfixturevalue("postgres_server")
    yield lambda: {"postgres": {"url": server.new_database()}}
    server.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname LIKE 'home%'")


@pytest.fixture
def bench(tmp_path, new_home_config):
    return Bench(tmp_path, **new_home_config())


@pytest.fixture
def instance(bench):
    with bench.open_instance() as opened:
        yield opened


@pytest.fixture
def dagster(bench, instance):
    from stock_assets_tests.support.orchestration import Dagster

    return Dagster(bench, instance)


@pytest.fixture
def open_ui(bench):
    """Opens the UI's back end, once the test has set up its home and its clock."""
    from stock_assets_tests.support.ui import UI

    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(UI(bench)))


@pytest.fixture
def stand_in():
    started = []

    def start(vendor, **options):
        started.append(StandIn(vendor, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def serve(bench, stand_in):
    """Makes stand-ins for free vendors the bench's only sources, and returns them by name."""

    def start(market, *names, **settings):
        servers = {name: stand_in(FREE[name](market)) for name in names or FREE}
        sources = {name: {"base_url": server.url, **QUICK, **settings} for name, server in servers.items()}
        bench.configure(sources=sources, indices=["000001.SH"])
        return servers

    return start


@pytest.fixture
def needs_redis():
    shutil.which("redis-server") or pytest.skip("redis-server is not on PATH")


@pytest.fixture
def redis_server(tmp_path, needs_redis):
    server = RedisServer(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def webhook(bench):
    hook = Webhook()
    bench.configure(alerts={"urls": [hook.url]})
    yield hook
    hook.close()


SETTINGS_OF_THE_YEAR = {
    "model_choice": {"min_days": 20},
    "alpha158": True,
    "factors": {"mine": "MA(RANK(EMA(C, 5) / C), 3) + NEUTRALIZE(ZSCORE(ep), size)"},
}


@pytest.fixture(scope="session")
def year(tmp_path_factory):
    """A home with the synthetic history. Tests only read it."""
    bench = Bench(tmp_path_factory.mktemp("year"))
    bench.configure(**SETTINGS_OF_THE_YEAR)
    feed(bench, history())
    return bench
