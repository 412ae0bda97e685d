"""The demo, whose market is synthetic."""

import json
import shutil
from datetime import date, time

import pytest
import time_machine
from click.testing import CliRunner

import stock_assets
from stock_assets.cli import commands, demo
from stock_assets.demo.vendor import Vendor
from stock_assets.market.clock import at
from stock_assets_tests.support.bench import HEADER, Bench
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.orchestration import Dagster

pytestmark = pytest.mark.slow
THURSDAY = date(2026, 8, 20)
FRIDAY = date(2026, 8, 21)
MONDAY = date(2026, 8, 24)
TUESDAY = date(2026, 8, 25)


def test_it_keeps_to_a_labelled_home_of_its_own(bench):
    assert CliRunner().invoke(commands, ["demo", "--no-ui"]).exit_code == 0
    home = bench.folder / "default-home-demo"
    assert not (bench.folder / "default-home").exists()
    store = stock_assets.connect(home)
    assert store.sql("SELECT DISTINCT source FROM kline").source.tolist() == ["synthetic"]
    assert len(store.sql("SELECT DISTINCT board FROM stock_list")) == 5
    assert len(store.sql("FROM verdicts WHERE state = 'held'")) == 1
    assert len(store.sql("FROM daily_summary")) > 230
    assert CliRunner().invoke(commands, ["--home", str(home), "status"]).exit_code == 0
    refused = CliRunner().invoke(commands, ["--home", str(home), "import", str(bench.write("a.csv", HEADER))])
    assert refused.exit_code == 1
    assert has_message(refused.stderr, "never shares a home")
    assert has_message(bench.cli("demo", "--no-ui").stderr, "home of its own")


def test_it_leaves_the_last_day_to_the_sensor_goes_on_delivering_and_keeps_what_the_user_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "serve_home", lambda home, port: None)
    monkeypatch.setattr("stock_assets.server.services.require_free", lambda port: port)
    bench = Bench(tmp_path)
    shutil.rmtree(bench.home.path)
    newest = "SELECT max(trade_date) FROM kline"
    with time_machine.travel(at(FRIDAY, time(20))) as clock:
        assert f"The vendor has just delivered {FRIDAY}" in bench.cli("demo").stderr
        assert bench.sql(newest) == [(THURSDAY,)]
        with bench.open_instance() as instance:
            dagster = Dagster(bench, instance)
            first = dagster.tick("daily_after_close")[0]
            assert (first.job_name, first.partition_key) == ("daily", str(FRIDAY))
            assert dagster.launch(first).success
        assert bench.sql(newest) == [(FRIDAY,)]

        ((held,),) = bench.sql("SELECT day FROM verdicts WHERE state = 'held'")
        files = list(Vendor(bench.home).root.glob("time/history/trade/[0369]*/Day"))
        for path in files:
            bars = json.loads(path.read_bytes())
            path.write_text(json.dumps([bar | {"v": bar["v"] * 100} if bar["d"] == str(held) else bar for bar in bars]))
        assert bench.cli("run", "--from", held, "--to", held, "--dataset", "kline").exit_code == 0
        mended = files[0].read_text()
        rows = bench.sql("FROM kline ORDER BY ALL")

        clock.move_to(at(TUESDAY, time(20)))
        assert bench.cli("demo", "--no-ui").exit_code == 0
        assert bench.cli("status").exit_code == 0
    assert files[0].read_text().startswith(mended.removesuffix("]"))
    assert bench.sql(f"FROM kline WHERE trade_date <= '{FRIDAY}' ORDER BY ALL") == rows
    assert not bench.sql("FROM verdicts WHERE state = 'held'")
    for table in ("kline", "minute_kline", "bshgt", "published_valuation", "daily_summary"):
        later = bench.sql(f"SELECT DISTINCT trade_date FROM {table} WHERE trade_date > '{FRIDAY}' ORDER BY 1")
        assert later == [(MONDAY,), (TUESDAY,)], table
    # A price goes on from the day before, and moves otherwise only on an ex-date that the vendor has reported.
    jumps = f"""FROM (SELECT *, lag(close) OVER (PARTITION BY symbol ORDER BY trade_date) AS before FROM kline) AS bars
        ANTI JOIN corporate_actions AS actions ON (bars.symbol, trade_date) = (actions.symbol, ex_date)
        WHERE trade_date >= '{FRIDAY}' AND pre_close != before"""
    assert not bench.sql(jumps)
