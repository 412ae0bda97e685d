"""A home ends the same, in whatever order its files, corrections and settings came."""

import json
import random
from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest

from stock_assets.corrections import edits
from stock_assets.datasets import in_layer
from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.market.clock import at
from stock_assets.operations.status import status_of
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, Bench, csv_bar, flat_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.messages import has_message

CALENDAR = Calendar(*published_holidays())
EVE = CALENDAR.last_certain_before(CALENDAR.known_through + timedelta(1))
# The calendar does not know yet that this weekday is a holiday.
HOLIDAY, REOPENED = (CALENDAR.shift(EVE, n) for n in (1, 2))
DAYS = [day for day in CALENDAR.days(CALENDAR.shift(EVE, -24), CALENDAR.shift(EVE, 12)) if day != HOLIDAY]
TABLES = ["kline", "index_kline", "corporate_actions", "name_changes", *(each.name for each in in_layer("analysis"))]
SUMMARY = ("reference_prices", "price_limits", "basic_stats", "daily_summary")


def close_by_index(bench):
    bench.import_bars(csv_bar("000001.SH", EVE, 3000), csv_bar("000001.SH", REOPENED, 3000))


def close_by_config(bench):
    bench.configure(calendar={"closed": [str(HOLIDAY)]})


def said(bench):
    status = status_of(bench.sources)
    return " ".join([*status.obstacles, *status.notes, *(agent.detail for agent in status.agents)])


@pytest.mark.parametrize("close", [close_by_index, close_by_config])
def test_closing_a_provisional_day_makes_the_later_days_stale(bench, close):
    bench.now = at(REOPENED, time(20))
    bench.import_bars(flat_bar(STOCKS[0], EVE, 10), flat_bar(STOCKS[0], REOPENED, 10.5))
    bench.refresh(*SUMMARY)
    query = f"SELECT return_pct, advancers FROM basic_stats NATURAL JOIN daily_summary WHERE trade_date = '{REOPENED}'"
    assert bench.sql(query) == [(None, 0)]
    assert f"{HOLIDAY}: it is probably a holiday" in said(bench)
    close(bench)
    assert "basic_stats is missing or stale on 1 day" in said(bench)
    assert "probably" not in said(bench)
    assert bench.refresh(*SUMMARY) == dict.fromkeys(SUMMARY, 1)
    assert bench.sql(query) == [(5.0, 1)]


@pytest.mark.parametrize("source", ["tencent", "sina"])
def test_a_provisional_day_that_brings_nothing_is_probably_a_holiday_until_it_is_closed(bench, serve, source):
    serve(synthetic_market(5, DAYS[: DAYS.index(EVE) + 1]), "eastmoney", source)
    bench.now = at(EVE, time(20))
    assert not bench.collect([EVE]).unpublished
    bench.now = at(HOLIDAY, time(20))
    outcome = bench.collect([HOLIDAY])
    assert not outcome.errors
    assert [each.reason[:25] for each in outcome.unpublished] == ["it is probably a holiday,"]
    assert has_message(said(bench), "probably a holiday")
    assert not has_message(said(bench), "could not be collected")
    close_by_config(bench)
    assert str(HOLIDAY) not in said(bench)


@pytest.mark.slow
def test_a_closed_days_bars_go_to_quarantine_and_come_back_if_it_is_opened_again(bench):
    bench.now = at(REOPENED, time(20))
    bench.import_bars(*(flat_bar(STOCKS[0], day, 10) for day in (EVE, HOLIDAY, REOPENED)))
    counts = "SELECT (SELECT count(*) FROM kline), (SELECT count(*) FROM technical), (SELECT count(*) FROM quarantine)"
    bench.refresh(*FOR_STUDIES, "technical")
    close_by_config(bench)
    bench.refresh()
    assert bench.sql(counts) == [(2, 2, 1)]
    assert not any(bench.refresh().values())
    bench.configure(calendar={})
    bench.refresh()
    assert bench.sql(counts) == [(3, 3, 0)]


def test_a_change_of_calendar_reaches_the_stocks_whose_own_bars_it_leaves_alone(bench):
    bench.now = at(DAYS[-1], time(20))
    bench.configure(factors={"market": "INDEX_RETURNS + 0"})
    bench.import_bars(
        flat_bar(STOCKS[0], DAYS[2], 10, 10), flat_bar("000300.SH", DAYS[0], 4000), flat_bar("000300.SH", DAYS[2], 4040)
    )
    for closed, expected in (([], None), ([str(DAYS[1])], 0.01)):
        bench.configure(calendar={"closed": closed})
        bench.refresh(*FOR_STUDIES, "factors")
        assert bench.sql("SELECT round(market, 6) FROM factors") == [(expected,)]


def files_of(seed):
    """Six stocks without `pre_close`: one pays a dividend, one has a bonus issue that no file has, and one delists."""
    draw = np.random.default_rng(seed)
    stocks = STOCKS[:6]
    closes = pd.DataFrame(10 * np.cumprod(1 + draw.normal(0, 0.015, (len(DAYS), 6)), axis=0), DAYS, stocks)
    closes.loc[DAYS[10] :, stocks[0]] -= 0.5
    closes.loc[DAYS[20] :, stocks[1]] /= 2
    closes.loc[DAYS[30] :, stocks[2]] = closes.loc[: DAYS[7], stocks[3]] = np.nan
    bars = [(day, flat_bar(symbol, day, close)) for (day, symbol), close in closes.round(2).stack().dropna().items()]
    levels = 3000 * np.cumprod(1 + draw.normal(0, 0.01, len(DAYS) + 9))
    index_days = [*CALENDAR.days(CALENDAR.shift(DAYS[0], -9), DAYS[0])[:-1], *DAYS]
    index = [flat_bar("000016.SH", day, round(level, 2)) for day, level in zip(index_days, levels, strict=True)]
    header = "ts_code,trade_date,open,high,low,close,pre_close,vol,amount"
    ranges = (DAYS[:12], DAYS[12:28], DAYS[28:])
    return {
        **{f"bars{n}": [header, *(row for day, row in bars if day in days)] for n, days in enumerate(ranges)},
        "early_index": [header, *index[:9]],
        "index": [header, *index[9:]],
        "composite": [header, *(flat_bar("000001.SH", day, 3000) for day in (EVE, REOPENED))],
        "dividend": ["ts_code,ex_date,cash_div_tax,stk_div", f"{stocks[0]},{DAYS[10]},0.5,0"],
        "list": [
            "ts_code,name,list_date,delist_date",
            *(
                f"{s},模拟,{DAYS[8] if s == stocks[3] else 20200102},{DAYS[33] if s == stocks[2] else ''}"
                for s in stocks
            ),
        ],
        "names": [
            "ts_code,name,start_date,end_date",
            *(f"{symbol},模拟,20200102," for symbol in stocks),
            f"{stocks[2]},退市模拟,{DAYS[18]},",
            f"{stocks[4]},ST模拟,{DAYS[5]},",
        ],
        "income": [
            "ts_code,end_date,ann_date,n_income_attr_p,total_share",
            *(f"{symbol},{EVE.year - 1}1231,{DAYS[n + 3]},{n + 1}e8,1e9" for n, symbol in enumerate(stocks)),
        ],
    }


SETTINGS = {
    "benchmark": "000016.SH",
    "factors": {"trend": "C / MA(INDEXC, 8)", "age": "LIST_DAYS + IS_DELISTING", "old": "BARSCOUNT(C) > 15"},
    "rulebook": [{"from": str(DAYS[15]), "limit_pct": 60}],
    # The vendor has bars for this day, and the user knows better.
    "calendar": {"closed": [str(DAYS[14])]},
}


def correct(bench):
    with bench.writing() as opened:
        target = edits.stored_row(opened.reader, "kline", STOCKS[5], DAYS[3], {})
        edits.decide(opened.cleaning, target, "remove", "test", {})


def contents(bench):
    tables = {name: bench.sql(f"SELECT COLUMNS(lambda c: c != 'source') FROM {name} ORDER BY ALL") for name in TABLES}
    return {name: json.dumps(rows, default=str) for name, rows in tables.items()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_files_corrections_and_settings_ends_as_if_all_came_at_once(bench, seed):
    files = files_of(seed)
    order = random.Random(seed)
    at_once = Bench(bench.folder / "at_once", **SETTINGS)
    bench.now = at_once.now = at(DAYS[-1], time(23))
    at_once.import_(*(at_once.write(f"{name}.csv", "\n".join(lines)) for name, lines in files.items()))
    correct(at_once)
    at_once.refresh()

    steps = order.sample([*files, *SETTINGS], len(files) + len(SETTINGS))
    # A bar can be corrected only once it is there. One setting is wrong for a while.
    steps.insert(order.randint(steps.index("bars0") + 1, len(steps)), "correction")
    steps.insert(order.randint(0, steps.index("calendar")), "mistake")
    for step in steps:
        if step in files:
            bench.import_text(f"{step}.csv", *files[step])
        elif step in SETTINGS:
            bench.configure(**{step: SETTINGS[step]})
        elif step == "mistake":
            bench.configure(calendar={"closed": [str(DAYS[22])]})
        else:
            correct(bench)
        if order.random() < 0.7:
            bench.refresh()
    bench.refresh()

    ours = contents(bench)
    theirs = contents(at_once)
    assert [name for name in TABLES if ours[name] != theirs[name]] == [], steps
    assert bench.sql("SELECT count(trend) > 150, count(DISTINCT old) FROM factors") == [(True, 2)]
    assert not any(bench.refresh().values())
