import json
from datetime import time

import pytest

from stock_assets.market.clock import at
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar

REJECTED = [
    (csv_bar("60000X"), "valid_symbol"),
    (csv_bar(day="2026-08-16"), "trading_day"),
    (csv_bar(day="2026-08-24"), "trading_day,finished"),
    (csv_bar(open="ten"), "readable,prices_positive"),
    (csv_bar(open=""), "prices_positive"),
    (csv_bar(high="inf"), "readable,prices_positive"),
    (csv_bar(low=-1), "prices_positive"),
    (csv_bar(high=9.9), "prices_ordered"),
    (csv_bar(vol=-1000, amount=-1000), "quantities_not_negative"),
    (csv_bar(vol=10), "units"),
    (csv_bar(amount=10_000), "units"),
    (csv_bar(amount=100), "units"),
    (csv_bar(vol=0), "units"),
    (csv_bar(vol=0, amount=0), "traded"),
    (csv_bar(open=0, high=0, low=0, vol=0, amount=0), "traded"),
    (csv_bar().rsplit(",", 1)[0], "readable"),
]


def test_each_fault_is_quarantined_with_every_reason_and_the_original(bench):
    bench.configure(gate={"max_rejected_pct": 100})
    rows = [row.replace("600000", str(600100 + n)) for n, (row, _) in enumerate(REJECTED)]
    bench.import_bars(*rows, csv_bar("600001.SH"))
    found = dict(bench.sql("SELECT symbol, reasons FROM quarantine"))
    assert [found[row.split(",")[0]] for row in rows] == [reasons for _, reasons in REJECTED]
    assert bench.sql("SELECT symbol FROM kline") == [("600001.SH",)]
    assert json.loads(bench.sql("SELECT original FROM quarantine WHERE symbol = '600103.SH'")[0][0])["open"] == "ten"
    assert bench.sql("SELECT rows_in, kept, rejected FROM cleaning_reports") == [(len(rows) + 1, 1, len(rows))]


def test_warnings_keep_the_row_and_limits_go_by_board_and_listing(bench):
    bench.import_(
        bench.write("stock_basic.csv", "ts_code,name,list_date\n600002.SH,N新,20260817\n600003.SH,旧,20260814\n")
    )
    risen = [csv_bar(symbol, close=11.5) for symbol in ("300001.SZ", STOCKS[2], STOCKS[3])]
    bench.import_bars(csv_bar(STOCKS[0], amount=1200), csv_bar(STOCKS[1], close=10.5), *risen)
    assert bench.sql("SELECT count(*) FROM kline") == [(5,)]
    ((warnings,),) = bench.sql("SELECT warnings FROM cleaning_reports WHERE dataset = 'kline'")
    assert json.loads(warnings) == {"average_price_in_range": 1, "within_limits": 1}


def test_a_repeat_is_kept_once_and_a_conflict_not_at_all(bench):
    placeholder = csv_bar(STOCKS[2], vol=0, amount=0)
    bench.import_bars(
        *[csv_bar(STOCKS[0])] * 3, csv_bar(STOCKS[1]), csv_bar(STOCKS[1], close=10.1), placeholder, csv_bar(STOCKS[2])
    )
    assert bench.sql("SELECT symbol FROM kline ORDER BY 1") == [(STOCKS[0],), (STOCKS[2],)]
    reasons = bench.sql("SELECT reasons, count(*) FROM quarantine GROUP BY 1 ORDER BY 1")
    assert reasons == [("key_unique", 2), ("traded", 1)]


def test_a_bar_of_a_day_still_trading_is_rejected(bench):
    bench.now = at(WEEK[-1], time(11))
    bench.import_bars(csv_bar())
    assert bench.sql("SELECT reasons FROM quarantine") == [("finished",)]


def test_pre_close_comes_from_the_percentage_where_it_is_absent(bench):
    header = "ts_code,trade_date,open,high,low,close,pct_chg,vol,amount"
    # 1501.23 / 1500 is +0.082%, which two decimals cannot invert. The third day is an ex-date.
    closes = [(1500.0, 0.0), (1501.23, 0.08), (1480.0, 0.6803)]
    bench.import_bars(
        *(csv_bar(day=d, close=c, pre_close=p) for d, (c, p) in zip(WEEK, closes, strict=False)), header=header
    )
    assert bench.sql("SELECT pre_close FROM kline ORDER BY trade_date") == [(1500.0,), (1500.0,), (1470.0,)]


def test_users_add_override_and_switch_off_rules(bench):
    when = "close < 5 and not (board == 'beijing' or symbol in ['600001.SH']) and trade_date >= '2026-08-21'"
    rules = [
        {"name": "penny", "when": when, "action": "reject", "priority": 99},
        {"name": "within_limits", "action": "reject", "when": "change_pct < -55"},
        {"name": "units", "action": "off"},
    ]
    bench.configure(rules={"kline": rules})
    bench.import_bars(
        csv_bar(close=4), csv_bar(STOCKS[1], close=4.9), csv_bar("920001.BJ", close=4.9), csv_bar(STOCKS[2], vol=1)
    )
    assert bench.sql("SELECT symbol, reasons FROM quarantine") == [("600000.SH", "penny,within_limits")]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"when": "clse > 1"}, "Did you mean `close`"),
        ({"when": "__import__('os').getcwd()"}, "not allowed"),
        ({"when": "close >"}, "cannot be parsed"),
        ({"when": "close + 1"}, "true or false"),
        ({"when": "symbol > 3"}, "wrong kind"),
        ({"when": "not " * 40 + "unreadable"}, "nested deeper"),
        ({"when": "close > 1 or " * 100 + "unreadable"}, "longer than"),
        ({}, "needs `when`"),
        ({"name": "key_unique", "action": "off"}, "is fixed"),
        ({"when": "close > 1", "acton": "warn"}, "acton: there is no such setting"),
    ],
)
def test_a_bad_rule_is_refused_by_name(bench, rule, message):
    bench.configure(rules={"kline": [{"name": "mine", **rule}]})
    with pytest.raises(StockAssetsError, match=message):
        bench.opened.check_config()
