from stock_assets_tests.support.bench import WEEK, csv_bar

BY_PERCENTAGE = "ts_code,trade_date,open,high,low,close,pct_chg,vol,amount"


def test_gaps_are_filled_only_from_a_row_that_agrees(bench):
    bench.import_bars(csv_bar())
    bench.import_bars(csv_bar(pre_close="", amount=""))
    assert bench.sql("SELECT close, pre_close, amount FROM kline") == [(10, 10, 1_000_000)]
    bench.import_bars(csv_bar(close=20, pre_close="", amount=""))
    assert bench.sql("SELECT close, pre_close, amount FROM kline") == [(20, None, None)]


def test_a_rounded_value_is_no_correction(bench):
    bench.import_bars(csv_bar(close=1512.37, pre_close=1500, vol=1000.37, amount=151293.012))
    version = bench.version
    bench.import_bars(csv_bar(close=1512.37, pre_close=0.82, vol=1000, amount=151293), header=BY_PERCENTAGE)
    assert bench.version == version
    bench.import_bars(csv_bar(close=1512.37, pre_close=1500.01, vol=1002, amount=151293))
    assert bench.sql("SELECT pre_close, volume FROM kline") == [(1500.01, 100_200)]


def test_a_repeated_row_gets_the_same_reference_price(bench):
    second = csv_bar(day=WEEK[1], close=1512.37, pre_close=0.82)
    bench.import_bars(csv_bar(day=WEEK[0], close=1500, pre_close=0), second, second, header=BY_PERCENTAGE)
    assert bench.sql("SELECT pre_close FROM kline ORDER BY trade_date") == [(1500,), (1500,)]


def test_a_return_does_not_span_a_quarantined_bar_but_does_a_suspension(bench):
    def bars(symbol, **middle):
        days = [csv_bar(symbol, WEEK[0], pre_close=""), csv_bar(symbol, WEEK[2], 11, pre_close="")]
        return [*days, csv_bar(symbol, WEEK[1], pre_close="", **middle)]

    others = [bar for code in ("600002.SH", "600003.SH") for bar in bars(code)]
    bench.import_bars(*bars("600000.SH", high=1), *bars("600001.SH", vol=0, amount=0), *others)
    bench.refresh()
    query = f"SELECT return_pct FROM basic_stats WHERE trade_date = '{WEEK[2]}' ORDER BY symbol LIMIT 2"
    assert bench.sql(query) == [(None,), (10,)]
