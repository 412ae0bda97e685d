"""A broken extension costs only what it would have added, and shows as broken. The bars are synthetic."""

import inspect
import json

import pytest
import time_machine

from stock_assets.examples import amount_surge
from stock_assets.extensions.registry import broken_extensions
from stock_assets.orchestrator.build import extension_faults
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.orchestration import key

EXAMPLE = inspect.getsource(amount_surge)
BARS = ["raw/stock_list", "clean/stock_list", "raw/kline", "clean/kline"]
# These show as soon as the file is run.
AT_LOADING = {
    "a syntax error": ("x = (", "SyntaxError"),
    "an exit": ("raise SystemExit(0)", "SystemExit: 0"),
    "a rule that cannot run": (EXAMPLE.replace("amount > 200000000000", "amonut > 1"), "amonut"),
    "a table that reads none": (EXAMPLE.replace('inputs=["kline"]', 'inputs=["klines"]'), "klines"),
    "no file": (None, "there is no file"),
}
# These show only in Dagster.
IN_ITS_ASSETS = {
    "an exit among the assets": (EXAMPLE.replace("return [amount_surge]", "raise SystemExit(0)"), "SystemExit"),
    "a key that is taken": (
        EXAMPLE.replace("[amount_surge]", "[amount_surge, dg.asset(key=['clean', 'kline'])(lambda: None)]"),
        "kline",
    ),
}


def break_with(bench, code):
    """The settings name what the extension would have declared."""
    if code is not None:
        bench.write("home/extensions/mine.py", code)
    bench.write_market()
    bench.configure(extensions=["mine"], screens={"surge": "MY_SURGE > 1"})


@pytest.mark.parametrize("fault", AT_LOADING)
def test_status_tells_of_it_and_a_backup_is_still_made(bench, fault, tmp_path):
    code, cause = AT_LOADING[fault]
    break_with(bench, code)
    bench.configure(
        sources=bench.config["sources"] | {"my_vendor": {}},
        source_order={"kline": ["my_vendor", "ig50"]},
        rules={"kline": [{"name": "amount_plausible", "action": "reject"}], "my_scores": []},
    )
    bench.opened.check_config()
    bench.collect(WEEK[-1:])
    assert bench.sql("SELECT count(*) FROM kline") == [(20,)]

    (told,) = json.loads(bench.cli("status", "--format", "json").stdout)["broken_extensions"]
    assert cause in told
    backup = bench.cli("backup", tmp_path / "copy")
    assert backup.exit_code == 0
    assert cause in backup.stderr
    assert (tmp_path / "copy" / "catalog.db").exists()


@pytest.mark.slow
def test_the_commands_do_their_work_and_a_formula_names_the_extension(bench):
    break_with(bench, "raise SystemExit(0)")
    with time_machine.travel(bench.now):
        assert bench.cli("run", "--dataset", "kline").exit_code == 0
        status = bench.cli("status")
        assert status.exit_code == 3
        assert "2026-08-21, is usable" in status.stdout
        assert "the extension mine, which is broken" in bench.cli("screen", "surge").stderr
        bench.write("home/extensions/mine.py", EXAMPLE)
        assert bench.cli("refresh").exit_code == 0
        assert bench.cli("status").exit_code == 0


@pytest.mark.parametrize("fault", ["a syntax error", *IN_ITS_ASSETS])
def test_the_bars_are_materialized_and_the_lineage_has_a_marker(bench, dagster, fault):
    code, cause = (AT_LOADING | IN_ITS_ASSETS)[fault]
    break_with(bench, code)
    assert dagster.materialize(BARS, WEEK[4]).success
    marker = dagster.definitions.resolve_asset_graph().get(key("extensions/mine"))
    assert marker.group_name == "broken_extensions"
    assert cause in marker.description
    (told,) = extension_faults(bench.opened)
    assert cause in told


def test_a_sound_extension_stays_in_force_beside_a_broken_one_that_comes_first(bench):
    bench.write("home/extensions/first.py", EXAMPLE.replace("my_amount_surge", "my_other").replace("MY_SURGE", "MY_X"))
    bench.write("home/extensions/broken.py", AT_LOADING["a table that reads none"][0])
    bench.configure(extensions=["broken", "first"])
    assert "my_other" in bench.opened.store.tables
    assert [extension.name for extension in broken_extensions()] == ["broken"]
