"""Every way from a source to a table stores the same. All the data is synthetic."""

import json
import re
import shutil
from contextlib import ExitStack, closing
from datetime import time, timedelta

import pytest
import time_machine

from stock_assets.datasets import collected, dataset_named
from stock_assets.demo.details import FUND, INDEX, write_details
from stock_assets.demo.market import synthetic_market
from stock_assets.demo.tree import write_tree
from stock_assets.market.clock import at
from stock_assets.pipeline.run import collection_order
from stock_assets_tests.support import years
from stock_assets_tests.support.bench import WEEK, Bench
from stock_assets_tests.support.free_sources import FreeSources
from stock_assets_tests.support.orchestration import Dagster
from stock_assets_tests.support.standin import StandIn
from stock_assets_tests.support.tushare import Tushare
from stock_assets_tests.support.vendors import QUICK

# Each source, with the datasets that are compared on it. `setup` has a step only for those after the bar.
COMPARED = {
    "ig50": "fund_kline minute_kline realtime suspensions l2_sign onebyone longhubang bshgt zlzjzs zjlrqs"
    " | stock_list kline index_kline corporate_actions finance",
    "tushare": "published_factors published_limits published_fund_factors bond_kline"
    " | stock_list kline published_valuation margin limit_details name_changes index_weights industry_changes"
    " bond_terms bond_calls conversion_prices",
    "files": "| stock_list share_changes fund_actions index_lists industry_names",
}


def test_the_comparison_has_every_dataset():
    assert set(" ".join(COMPARED.values()).split()) - {"|"} == {dataset.name for dataset in collected()}


def ig50_with_faults(bench):
    """It has twelve stocks. One day's bars are in the wrong unit, and another's are lacking."""
    market = synthetic_market(bench.calendar.days(WEEK[4] - timedelta(days=90), WEEK[4]))
    write_tree(market, bench.root)
    write_details(market, bench.root)
    codes = [symbol[:6] for symbol in market.symbols[:12]]
    for path in list(bench.root.rglob("*")):
        if path.exists() and re.fullmatch(r"\d{6}", path.name) and path.name not in (*codes, FUND[:6]):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    bench.write_ig50("base/gplist", [{"dm": code, "mc": "模拟", "jys": "sh"} for code in codes])
    for code in codes:
        bars = json.loads((bench.root / f"time/history/trade/{code}/Day").read_bytes())
        bars = [bar | {"v": bar["v"] // 100} if bar["d"] == str(WEEK[1]) else bar for bar in bars]
        bench.write_ig50(f"time/history/trade/{code}/Day", [bar for bar in bars if bar["d"] != str(WEEK[2])])
    return {"sources": {"ig50": {"root": str(bench.root)}}, "indices": [INDEX], "watchlist": [FUND]}


def settings_for(source, bench, stack):
    if source == "ig50":
        return ig50_with_faults(bench)
    market = years.synthetic_years(bench.calendar.days(WEEK[4] - timedelta(days=30), WEEK[4]))
    if source == "tushare":
        server = stack.enter_context(closing(StandIn(Tushare(market))))
        sources = {"tushare": {"base_url": server.url, "token": "s3cret-token", **QUICK}}
    else:
        sources = stack.enter_context(closing(FreeSources(market))).entries()
        del sources["eastmoney"]
    return {"sources": sources, "indices": [years.INDEX]}


def by_assets(bench, dagster, datasets):
    for dataset in datasets:
        days = (WEEK[0], WEEK[4]) if dataset.is_by_day else ()
        dagster.materialize([f"raw/{dataset.name}", f"clean/{dataset.name}"], *days)


def by_the_command_run(bench, dagster, datasets):
    bench.cli("run", "--from", WEEK[0], "--to", WEEK[4], *(f"--dataset={dataset.name}" for dataset in datasets))


def by_catching_up(bench, dagster, datasets):
    """The newest day, and a table that has no days, are left to the dataset's own job."""
    for dataset in datasets:
        layers = [f"raw/{dataset.name}", f"clean/{dataset.name}"]
        dagster.materialize(layers, WEEK[4] if dataset.is_by_day else None)
        dagster.run("catch_up", config={"ops": {"catch_up_step": {"config": {"dataset": dataset.name}}}})


def by_setup(bench, dagster, datasets):
    bench.cli("setup", "--yes", "--no-search", "--from", WEEK[0])


def stored(bench, name):
    catalog = bench.store.catalog
    verdicts = {
        (layer, day): (verdict.state, verdict.reason, verdict.detail.tally, missing_of(verdict))
        for layer in (f"raw/{name}", name)
        for day, verdict in catalog.verdicts(layer).items()
    }
    return verdicts, bench.sql(f"FROM {name} ORDER BY ALL")


def missing_of(verdict):
    return verdict.detail.coverage and (verdict.detail.coverage.expected, verdict.detail.coverage.missing)


@pytest.mark.slow
@pytest.mark.parametrize("source", COMPARED)
def test_assets_run_catching_up_and_setup_store_the_same_rows_and_verdicts(bench, source):
    not_in_setup, in_setup = (part.split() for part in COMPARED[source].split("|"))
    datasets = sorted(map(dataset_named, not_in_setup + in_setup), key=collection_order)
    homes = {}
    # By then the source has published all of Friday. Margin figures come out on Monday.
    now = at(WEEK[4], time(10)) + timedelta(days=3 if source == "tushare" else 1)
    for way in (by_assets, by_the_command_run, by_catching_up, by_setup):
        homes[way] = home = Bench(bench.folder / way.__name__)
        with ExitStack() as stack, time_machine.travel(now):
            home.configure(**settings_for(source, home, stack), history_start=str(WEEK[0]))
            way(home, Dagster(home, stack.enter_context(home.open_instance())), datasets)
    for dataset in datasets:
        verdicts, rows = stored(homes[by_assets], dataset.name)
        assert rows, dataset.name
        for way in (by_the_command_run, by_catching_up, *([by_setup] if dataset.name in in_setup else [])):
            assert stored(homes[way], dataset.name) == (verdicts, rows), (dataset.name, way.__name__)
    if source == "ig50":
        states = list(homes[by_assets].store.catalog.states("kline").values())
        assert states == ["published", "held", "missing", "published", "published"]
