import dagster as dg
import pytest
import yaml

from stock_assets.orchestrator.build import build_definitions
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar
from stock_assets_tests.support.orchestration import QUIET, failure


@pytest.fixture
def named(bench):
    bench.import_bars(*(csv_bar(symbol, day, 10 + n / 100) for n, symbol in enumerate(STOCKS) for day in WEEK))
    bench.configure(
        screens={"dear": {"formula": "C > 10.175 OR ep > 1", "allow_unknown": True}},
        strategies={"cheap": {"rank": "-C", "top": 2}},
    )
    bench.refresh()
    return bench


def metadata(result):
    events = result.get_asset_materialization_events()
    return {e.asset_key.path[-1]: {k: v.value for k, v in e.materialization.metadata.items()} for e in events}


def test_screens_and_strategies_are_assets_below_what_they_read(named, instance):
    definitions = build_definitions(named.home)
    parents = definitions.resolve_asset_graph().get(dg.AssetKey(["screens", "dear"])).parent_keys
    assert {key.path[-1] for key in parents} == {
        "kline",
        "reference_prices",
        "stock_list",
        "finance",
        "realtime",
        "published_valuation",
        "share_changes",
    }
    found = metadata(definitions.resolve_job_def("screens_and_strategies").execute_in_process(QUIET, instance=instance))
    assert found["dear"]["hits"] == 2
    assert found["dear"]["version"] == named.version
    assert named.connect().result(found["cheap"]["result"])["holdings"].symbol.tolist() == STOCKS[:2]
    assert found["cheap"]["page"].startswith("http://127.0.0.1:")
    assert found["cheap"]["page_file"].endswith(".html")


def test_they_run_again_once_their_data_has_changed_and_is_analysed(named, instance):
    definitions = build_definitions(named.home)
    with dg.build_sensor_context(
        instance=instance, definitions=definitions, resources=definitions.resources
    ) as context:

        def requests():
            return len(definitions.resolve_sensor_def("rerun_when_changed").evaluate_tick(context).run_requests)

        assert [requests(), requests()] == [1, 0]
        named.import_bars(csv_bar(STOCKS[0], WEEK[4], 10.3))
        assert requests() == 0
        named.refresh()
        assert [requests(), requests()] == [1, 0]


def test_a_study_is_launched_with_parameters_and_a_priority(named, instance):
    job = build_definitions(named.home).resolve_job_def("run_screen")

    def launch(**config):
        return job.execute_in_process(
            QUIET | {"ops": {"analysis__screen": {"config": config}}}, instance=instance, raise_on_error=False
        )

    assert job.run_tags["dagster/priority"] == "1"
    found = metadata(launch(formula="C < 10.025", date=20260819))["screen"]
    assert (found["hits"], found["day"]) == (3, "2026-08-19")
    assert (
        "Did you mean CLOSE" in launch(formula="CLOES > 1").get_step_failure_events()[0].step_failure_data.error.message
    )


def test_a_named_strategy_is_launched_with_its_own_options(named, dagster):
    assert dagster.run("run_backtest", config={"ops": {"analysis__backtest": {"config": {"rank": "cheap"}}}}).success
    assert named.sql("SELECT name, parameters ->> 'top' FROM results") == [("cheap", "2")]


def test_a_code_that_yaml_has_read_as_an_octal_number_is_refused(named, dagster):
    config = yaml.safe_load("ops: {analysis__correlation: {config: {symbols: [000651, 600000]}}}")
    assert 'in quotes, as in "000651"' in failure(dagster.run("run_correlation", config=config))
