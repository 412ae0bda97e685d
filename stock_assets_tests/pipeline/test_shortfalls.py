"""A day is empty only if something shows it, and a run never passes old rows off as new. The rows are synthetic."""

import json
from datetime import date, time

import pandas as pd
import pytest
import time_machine

from stock_assets.datasets.outcome import Coverage, Detail
from stock_assets.market.clock import at
from stock_assets.market.stock_connect import is_northbound_closed
from stock_assets.pipeline.writer import Batch
from stock_assets.storage.catalog.records import Verdict
from stock_assets_tests.support.bench import WEEK, csv_bar, ig50_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.vendors import with_reports

# Hong Kong is closed on the third.
JULY = [date(2026, 6, 29), date(2026, 6, 30), date(2026, 7, 1), date(2026, 7, 2), date(2026, 7, 3)]


def write_flows(bench, shanghai, shenzhen=None):
    for channel, days in (("hgtlssj", shanghai), ("sgtlssj", shenzhen or shanghai)):
        flows = [{"t": str(day), "mr": 5, "mc": 4, "jme": 1, "drlr": 1, "drye": 9} for day in days]
        bench.write_ig50(f"all/nxbx/{channel}", flows)


def states(bench, name):
    return list(bench.store.catalog.states(name).values())


def test_a_hole_in_a_vendors_file_is_missing_and_a_holiday_in_hong_kong_is_empty(bench):
    bench.configure(history_start=str(JULY[0]))
    write_flows(bench, [JULY[0], JULY[4]])
    outcome = bench.collect(JULY, ["bshgt"])
    assert states(bench, "bshgt") == ["published", "missing", "empty", "missing", "published"]
    assert [verdict.day for verdict in outcome.unpublished] == [JULY[1], JULY[3]]


def test_status_lists_days_that_were_asked_for_before_the_first_stored_one(bench):
    write_flows(bench, WEEK[2:])
    bench.collect(WEEK, ["bshgt"])
    (table,) = json.loads(bench.cli("status", "--format", "json").stdout)["datasets"]
    assert table["missing"] == [str(WEEK[0]), str(WEEK[1])]


def test_a_day_that_one_channel_lacks_is_missing(bench):
    write_flows(bench, WEEK, [day for day in WEEK if day != WEEK[2]])
    bench.collect(WEEK, ["bshgt"])
    assert states(bench, "bshgt") == ["published", "published", "missing", "published", "published"]


def test_a_source_that_lists_no_stock_on_the_dragon_tiger_list_lacks_the_day(bench, serve):
    market = with_reports(synthetic_market(10))
    market.reports["RPT_DAILYBILLBOARD_DETAILSNEW"] = []
    serve(market, "eastmoney")
    bench.collect(WEEK[2:4], ["longhubang"])
    assert states(bench, "longhubang") == ["missing", "missing"]


def test_the_days_without_real_northbound_flows_are_those_that_the_calendar_closes(bench, real_data):
    flows = pd.read_csv(real_data / "flows" / "hsgt_moneyflow.csv")
    traded = set(pd.to_datetime(flows.filter(like="date").iloc[:, 0].astype(str)).dt.date)
    days = bench.calendar.days(min(traded), max(traded))
    assert len(days) - len(traded) == 7
    assert [day for day in days if is_northbound_closed(day)] == [day for day in days if day not in traded]


def test_an_import_that_keeps_no_row_of_a_day_does_not_make_it_empty(bench):
    outcome = bench.import_bars(csv_bar(day=WEEK[0]), csv_bar(day=WEEK[1], open=11.5), csv_bar(day=WEEK[2]))
    assert list(bench.store.catalog.states("kline")) == [WEEK[0], WEEK[2]]
    assert not outcome.unpublished


def test_a_refresh_takes_back_an_empty_verdict_that_nothing_shows(bench):
    bench.configure(history_start=str(JULY[0]))
    with bench.writing() as opened:
        verdicts = [Verdict("bshgt", day, "empty", detail=Detail(coverage=Coverage())) for day in JULY[1:4]]
        opened.writer.commit(Batch(opened.store.dataset_of("bshgt"), [], verdicts))
    bench.refresh()
    assert bench.store.catalog.states("bshgt") == {JULY[2]: "empty"}


@pytest.mark.slow
def test_run_says_so_when_the_vendor_no_longer_has_stored_days(bench):
    bench.write_market()
    bench.collect()
    before = (
        bench.sql("FROM kline ORDER BY ALL"),
        bench.sql("SELECT count(*) FROM cleaning_reports WHERE dataset = 'kline'"),
    )
    bench.write_market(bar=lambda symbol, day: day not in WEEK[1:3] and ig50_bar(day))
    with time_machine.travel(bench.now):
        result = bench.cli("run", "--from", WEEK[1], "--to", WEEK[2], "--dataset", "kline", "--format", "json")
    assert result.exit_code == 1
    assert [row["dataset"] for row in json.loads(result.stdout)] == ["stock_list"]
    assert f"Could not collect kline for {WEEK[1]}, {WEEK[2]}: no rows" in result.stderr
    assert before == (
        bench.sql("FROM kline ORDER BY ALL"),
        bench.sql("SELECT count(*) FROM cleaning_reports WHERE dataset = 'kline'"),
    )

    bench.write_market()
    assert not bench.collect(WEEK[1:3]).unpublished


def test_a_correction_that_the_gate_holds_is_not_passed_over_on_a_day_that_the_user_published(bench):
    def half_in_lots(close):
        return lambda symbol, day: ig50_bar(day, close, v=1000 if symbol < "600010" else 100_000)

    bench.write_market(bar=half_in_lots(10.0))
    bench.collect(WEEK[4:])
    assert bench.cli("publish", "kline", WEEK[4], "--reason", "half will do").exit_code == 0
    bench.write_market(bar=half_in_lots(10.2))
    (shortfall,) = bench.collect(WEEK[4:]).unpublished
    assert has_message(shortfall.reason, "what you published is unchanged")
    assert bench.sql("SELECT DISTINCT close FROM kline") == [(10.0,)]


def test_a_day_that_no_source_can_be_asked_for_gets_no_verdict(bench):
    bench.write_market()
    bench.write_ig50("time/real/600000", {})
    bench.now = at(WEEK[4], time(23))
    (shortfall,) = bench.collect(WEEK[:1], ["realtime"]).unpublished
    assert shortfall.state == "lost"
    assert states(bench, "realtime") == states(bench, "raw/realtime") == []
