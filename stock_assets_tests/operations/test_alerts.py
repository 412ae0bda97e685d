import json
from datetime import date, time, timedelta

import dagster as dg
import time_machine

from stock_assets.market.clock import at
from stock_assets.operations.alerts import announce
from stock_assets.pipeline.workers.heartbeat import beat
from stock_assets.server.recovery import final_failures
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import DROPPED

MONDAY = date(2026, 8, 24)


def news(bench, webhook, others=None):
    before = len(webhook.lines)
    announce(bench.sources, others or {}, has_settled=True)
    return webhook.lines[before:]


def test_a_held_day_is_told_once_and_only_when_it_has_arrived(bench, webhook, caplog):
    webhook.status = 500
    bench.import_bars(*(csv_bar(symbol, high=9.9 if n % 2 else 10.5) for n, symbol in enumerate(STOCKS)))
    assert news(bench, webhook) == []
    assert "address 1 in alerts.urls" in caplog.text
    assert "s3cret" not in caplog.text
    webhook.status = 200
    (line,) = news(bench, webhook)
    assert line.startswith("kline is held on 2026-08-21: 10 of 20 rows")
    assert news(bench, webhook) == []


def test_a_failover_stale_data_and_the_digest_are_told_once_each(bench, serve, webhook):
    servers = serve(synthetic_market(10))
    servers["tencent"].fault = lambda *_: DROPPED
    bench.run(WEEK[:2])
    bench.now = at(WEEK[1], time(23))
    assert [line.partition(":")[0] for line in news(bench, webhook)] == [
        f"kline failed over to eastmoney on {day}" for day in WEEK[:2]
    ]
    bench.now = at(WEEK[2], time(18, 39))
    assert news(bench, webhook) == []
    bench.now += timedelta(minutes=2)
    assert news(bench, webhook) == ["kline is stale: it lacks 2026-08-19."]
    bench.configure(alerts={"urls": [webhook.url], "digest_at": "20:00"})
    bench.now = at(WEEK[3], time(19, 59))
    assert news(bench, webhook) == []
    bench.now += timedelta(minutes=1)
    digest = news(bench, webhook)
    assert "2026-08-20, is not usable" in digest[0]
    assert "kline: through 2026-08-18, 2 behind" in digest
    assert news(bench, webhook) == []


def test_only_a_failure_that_nothing_tries_again_is_final(instance):
    tags = {
        "run_backtest": {},
        "run_screen": {"dagster/will_retry": "true"},
        "daily": {"dagster/sensor_name": "daily_after_close"},
        "daily_zjlrqs": {"stock_assets/unpublished": "true"},
    }
    for name, own in tags.items():
        instance.add_run(dg.DagsterRun(name, tags=own, status=dg.DagsterRunStatus.FAILURE))
    assert [text.split()[0] for text in final_failures(instance).values()] == ["run_backtest"]


def test_a_command_tells_of_its_own_failure_and_a_bad_address_is_refused_unseen(bench, webhook):
    assert bench.cli("run", "--dataset", "stock_list").exit_code == 1
    assert [line.partition(" for ")[0] for line in webhook.lines] == ["Could not collect stock_list"]
    assert news(bench, webhook)[0].startswith("stock_list has never been collected")
    bench.configure(alerts={"urls": ["wecom-bot:/s3cret"]})
    refused = bench.cli("refresh").stderr
    assert "address 1 in alerts.urls" in refused
    assert "s3cret" not in refused


def test_status_gives_freshness_the_next_run_and_an_exit_code(bench):
    def status(moment):
        with time_machine.travel(moment):
            result = bench.cli("status", "--format", "json")
        found = json.loads(result.stdout)
        return (
            result.exit_code,
            {each["dataset"]: each["behind"] for each in found["datasets"]}["kline"],
            found["next_run"],
        )

    bench.write_market()
    bench.run()
    assert status(at(MONDAY, time(9))) == (0, 0, "kline at 2026-08-24 15:30")
    assert status(at(MONDAY + timedelta(1), time(16)))[:2] == (1, 2)
    beat(bench.store.journal, "orchestrator", "0@0@0")
    assert status(at(MONDAY, time(9)))[0] == 3, "`up` was killed."
