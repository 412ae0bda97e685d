"""What `status` tells a person."""

import json
import shlex

import time_machine

from stock_assets_tests.support.bench import STOCKS, WEEK, ig50_bar


def said(bench, *flags):
    with time_machine.travel(bench.now):
        result = bench.cli("status", *flags)
    return result.exit_code, [line.strip() for line in result.stdout.splitlines() if line]


def mend(bench, command):
    with time_machine.travel(bench.now):
        assert bench.cli(*shlex.split(command)[3:]).exit_code == 0


def test_an_empty_home_is_sent_to_setup(bench):
    code, lines = said(bench)
    assert (code, lines[1]) == (1, "1. The home has no daily bars yet.")
    assert lines[2] == f"stock-assets --home {bench.home.path} setup"


def test_one_missing_day_is_one_task_and_its_command_mends_it(bench):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, 10.1))
    bench.run(WEEK[:2])
    bench.run(WEEK[3:])
    code, lines = said(bench)
    assert (code, lines[:3]) == (
        0,
        [
            "The last finished trading day, 2026-08-21, is usable.",
            "1. Daily bars are missing for 2026-08-19, so indicators after that skip them.",
            f"stock-assets --home {bench.home.path} run --from 2026-08-19 --to 2026-08-19",
        ],
    )
    assert sum("2026-08-19" in line or "2026-08-20" in line for line in lines[3:] if "price limits" not in line) == 0
    assert any("history_unbroken" in line for line in said(bench, "--all")[1])
    mend(bench, lines[2])
    assert not any("are missing" in line for line in said(bench)[1])


def test_the_worst_comes_first_and_the_json_keeps_its_keys(bench):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, v=1000 if day == WEEK[1] else 100_000))
    bench.collect(WEEK[:4])
    code, lines = said(bench)
    tasks = [line for line in lines if line[0].isdigit()]
    assert code == 1
    assert [task[:30] for task in tasks[:3]] == [
        "1. Daily bars end on 2026-08-2",
        "2. kline is held on 2026-08-18",
        "3. The analyses are not up to ",
    ]
    assert f"{len(STOCKS)} of {len(STOCKS)} rows were rejected" in tasks[1]
    keys = [
        "home",
        "synthetic",
        "usable",
        "day",
        "version",
        "obstacles",
        "datasets",
        "notes",
        "agents",
        "next_run",
        "late",
        "broken_extensions",
    ]
    assert list(json.loads("".join(said(bench, "--format", "json")[1]))) == keys
