import json
import shutil

import pytest

from stock_assets.storage.catalog.catalog import FORMAT_VERSION
from stock_assets_tests.promises.make_home import HOMES, PIN, digest
from stock_assets_tests.promises.names import promised, public_names, shown_in_the_manual
from stock_assets_tests.support.bench import Bench


def test_no_public_name_has_gone_and_none_is_unlisted():
    names = public_names()
    assert not sorted(promised() - names), "Programs written against a release use these."
    assert not sorted(shown_in_the_manual(names) - promised()), (
        "To promise these for ever: python -m stock_assets_tests.promises.names"
    )


@pytest.mark.parametrize(
    "is_moved", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["in place", "moved to PostgreSQL"]
)
@pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))
def test_a_home_of_every_format_opens_whole_and_goes_on(tmp_path, request, number, is_moved):
    bench = Bench(tmp_path)
    shutil.unpack_archive(HOMES / f"synthetic-format-{number}.tar.xz", bench.home.path)
    bench.config, expected = (json.loads((bench.home.path / f"{n}.json").read_bytes()) for n in ("config", "expected"))
    if is_moved:
        bench.configure(postgres={"url": request.getfixturevalue("postgres_server").new_database()})
        assert bench.cli("move-catalog").exit_code == 0
    for name, table in expected["tables"].items():
        found = [digest(bench, name, table["columns"], version) for version in (PIN, expected["version"])]
        assert found == table["digests"], name
    result = bench.connect().result(expected["result"]["id"])
    assert (len(result["trades"]), result.summary) == (expected["result"]["trades"], expected["result"]["summary"])
    assert bench.home.is_synthetic
    assert bench.cli("verify").exit_code == 0
    assert "Nothing changed" in bench.cli("replay", "--dataset", "kline").stderr
    assert bench.cli("rollback", PIN).exit_code == 0
    assert bench.refresh()["technical"]
    bars = expected["tables"]["kline"]
    assert digest(bench, "kline", bars["columns"], None) == bars["digests"][0]
