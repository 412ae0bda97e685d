import pytest

from stock_assets.operations.status import status_of
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, ig50_bar
from stock_assets_tests.support.messages import has_message


def days_stored(bench, table="kline"):
    return [day for (day,) in bench.sql(f"SELECT DISTINCT trade_date FROM {table} ORDER BY 1")]


@pytest.mark.parametrize("bad_day", [WEEK[0], WEEK[2], WEEK[4]])
def test_a_day_with_half_the_market_is_held_and_the_others_publish(bench, bad_day):
    bench.write_market(bar=lambda symbol, day: None if day == bad_day and symbol in STOCKS[10:] else ig50_bar(day))
    bench.run()
    assert days_stored(bench) == days_stored(bench, "daily_summary") == [day for day in WEEK if day != bad_day]
    verdict = bench.verdict(bad_day)
    assert verdict.state == "held"
    assert "10 of 20 expected stocks are missing" in verdict.reason
    assert verdict.detail.coverage.missing == STOCKS[10:]
    assert bench.sql("SELECT withheld, held_days FROM cleaning_reports WHERE dataset = 'kline'") == [(10, 1)]


def test_a_day_in_the_wrong_unit_is_held_until_the_source_mends_it(bench):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, v=1000) if day == WEEK[4] else ig50_bar(day))
    bench.run()
    assert days_stored(bench) == WEEK[:4]
    assert "units: 20" in status_of(bench.sources).obstacles[0]
    bench.write_market()
    bench.run(WEEK[4:])
    assert days_stored(bench, "daily_summary") == WEEK
    assert not status_of(bench.sources).obstacles


def test_placeholders_and_stocks_not_yet_listed_do_not_count_against_a_day(bench):
    def bar(symbol, day):
        if symbol in STOCKS[:3] and day < WEEK[3]:
            return None
        return ig50_bar(day, v=0, e=0) if symbol in STOCKS[8:] and day == WEEK[1] else ig50_bar(day)

    bench.write_market(bar=bar)
    assert not bench.run().unpublished
    assert bench.sql("SELECT stocks FROM daily_summary ORDER BY trade_date") == [(17,), (5,), (17,), (20,), (20,)]


def test_a_bad_second_delivery_leaves_the_published_day_alone(bench):
    bench.write_market()
    bench.collect()
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, close=11, v=1000))
    bench.collect(WEEK[4:])
    assert bench.sql("SELECT count(*), max(close) FROM kline") == [(100, 10.0)]
    assert any("earlier rows are still served" in note for note in status_of(bench.sources).notes)


def test_one_imported_stock_does_not_clear_a_held_day(bench):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, v=1000))
    bench.collect(WEEK[4:])
    bench.import_bars(csv_bar())
    assert bench.verdict(WEEK[4]).state == "held"
    bench.import_bars(*map(csv_bar, STOCKS))
    assert bench.verdict(WEEK[4]).state == "published"


def test_missing_and_failed_are_different_outcomes(bench):
    bench.write_market(days=WEEK[:4])
    bench.collect()
    assert bench.verdict(WEEK[4]).state == "missing"
    for path in bench.root.glob("time/history/trade/*/Day"):
        path.unlink()
    assert has_message(bench.collect(WEEK[4:]).errors[0], "there is no file")
    assert bench.verdict(WEEK[4], "raw/kline").state == "failed"


def test_a_list_that_lost_half_the_market_is_held(bench):
    bench.write_market()
    bench.collect()
    bench.write_market(stocks=STOCKS[:10])
    assert [(verdict.dataset, verdict.state) for verdict in bench.collect().unpublished] == [("stock_list", "held")]
    bench.write_market(stocks=STOCKS[1:])
    bench.collect()
    assert bench.sql("SELECT symbol, name FROM stock_list WHERE NOT is_listed") == [("600000.SH", "模拟000")]


def test_an_imported_stock_neither_summarises_a_held_day_nor_erases_its_raw_rows(bench):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day) if symbol in STOCKS[:10] or day < WEEK[4] else None)
    bench.run()
    bench.import_bars(csv_bar(STOCKS[10]), csv_bar(STOCKS[0], close=10.2))
    bench.refresh()
    assert days_stored(bench, "daily_summary") == WEEK[:4]
    assert not any(bench.refresh().values())
    assert bench.store.catalog.rows_by_day("raw/kline")[WEEK[4]] == 11
    assert bench.verdict(WEEK[4], "raw/kline").detail.coverage.missing == STOCKS[11:]
    bench.import_bars(*map(csv_bar, STOCKS[:11]))
    assert bench.verdict(WEEK[4]).state == "held"
