"""Each recorded reply, served as the vendor would and cleaned, against values worked out by hand from its text."""

import json
from datetime import date, datetime, time

import pytest

from stock_assets.collector.snapshots import without_stamps
from stock_assets.collector.source import FetchError, FetchRequest, NotThere
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.market.clock import at
from stock_assets_tests.support.messages import message_with
from stock_assets_tests.support.vendors import QUICK

BAR = "symbol open high low close pre_close volume amount"


@pytest.fixture
def recorded(real_data):
    return lambda name: (real_data / "recorded" / name).read_bytes()


@pytest.fixture
def read(bench, stand_in):
    """Fetches one feed with a vendor that always sends `body`, and returns some columns of the rows that are kept."""
    bench.now = at(date(2026, 12, 1), time(23))

    def rows(layout, dataset, body, columns, symbols=(), day=date(2026, 10, 20), **settings):
        server = stand_in(body if callable(body) else lambda request: body)
        name = layout.partition(".")[0]
        key = {"licence": "x"} if name == "ig50" else {}
        bench.configure(sources={name: {"base_url": server.url, "retries": 0, **QUICK, **key, **settings}})
        (source_feed,) = [o for o in bench.feeds(dataset).all_ranked if o.layout == layout]
        table = without_stamps(source_feed.fetch(FetchRequest(tuple(symbols), day, day, bench.calendar, is_probe=True)))
        if not table.num_rows:
            return []
        kept, _ = bench.opened.cleaning.cleaner(dataset_named(dataset)).clean([Piece(layout, table)])
        return [tuple(row.values()) for row in kept.select(columns.split()).to_pylist()]

    return rows


def gbk(body):
    return body.decode().encode("gbk")


def report(rows):
    return json.dumps({"result": {"pages": 1, "data": rows, "count": len(rows)}, "success": True, "code": 0}).encode()


def test_tencent_quotes_on_four_boards(read, recorded):
    body = gbk(recorded("tencent/qt_four_boards.txt"))
    assert read("tencent.quotes", "kline", body, BAR) == [
        ("000001.SZ", 11.44, 11.51, 11.39, 11.41, 11.44, 81_354_100, 930_546_788),
        ("600000.SH", 9.72, 9.76, 9.61, 9.66, 9.76, 46_256_200, 447_085_835),
        ("688981.SH", 102.0, 102.38, 99.66, 100.24, 101.98, 23_986_822, 2_418_957_142),
        ("920001.BJ", 10.43, 10.45, 10.21, 10.31, 10.43, 1_074_300, 11_095_511),
    ]
    columns = "quote_time price turnover_pct pb float_value total_value up_limit down_limit"
    expected = (datetime(2026, 10, 21, 16, 14, 54), 100.24, 1.2, 5.01, 200_540_000_000, 858_293_000_000, 122.38, 81.58)
    assert read("tencent.quotes", "realtime", body, columns)[2] == expected


def test_tencents_other_quotes(read, recorded):
    fund = read("tencent.quotes", "fund_kline", gbk(recorded("tencent/qt_sh510500_2020.txt")), BAR)
    assert fund == [("510500.SH", 7.147, 7.28, 7.085, 7.224, 7.149, 272_478_100, 1_964_297_124)]
    for name in ("qt_sz002241_preopen", "qt_unknown_symbol"):
        assert read("tencent.quotes", "realtime", gbk(recorded(f"tencent/{name}.txt")), "price") == []


@pytest.mark.parametrize(
    ("name", "dataset", "expected"),
    [
        ("sh600519_raw", "kline", ("600519.SH", 1311.57, 1329.88, 1301.68, 1329.0, None, 3_850_200, 5_075_528_300)),
        ("sh688981_qfq", "kline", ("688981.SH", 105.0, 105.0, 100.52, 102.66, None, 37_855_220, 3_879_162_100)),
        ("bj920001_raw", "kline", ("920001.BJ", 10.26, 10.55, 10.15, 10.26, None, 955_200, 9_869_000)),
        (
            "sh000001_index",
            "index_kline",
            ("000001.SH", 3806.98, 3828.22, 3791.0, 3797.24, None, 46_144_898_100, 714_909_910_700),
        ),
    ],
)
def test_tencent_bars(read, recorded, name, dataset, expected):
    assert (
        read("tencent.history", dataset, recorded(f"tencent/newfqkline_{name}.txt"), BAR, expected[:1])[0] == expected
    )


@pytest.mark.parametrize(("name", "symbol"), [("sh600519_hfq", "600519.SH"), ("sz000001_qfq", "000001.SZ")])
def test_adjusted_bars_are_refused(read, recorded, name, symbol):
    with pytest.raises(FetchError, match="adjusted"):
        read("tencent.history", "kline", recorded(f"tencent/newfqkline_{name}.txt"), BAR, [symbol])


def test_f9_f10_tencents_volume_is_shares_for_star_and_lots_elsewhere(read):
    def volume(code, symbol, price, sent, amount):
        row = ["2026-09-21", *[price] * 4, sent, {}, "1", amount, ""]
        body = json.dumps({"code": 0, "data": {code: {"day": [row]}}}).encode()
        return read("tencent.history", "kline", body, "volume amount", [symbol], date(2026, 9, 21))[0]

    assert volume("sh688111", "688111.SH", "250", "4421640", "110541")[0] == 4_421_640
    assert volume("sh603501", "603501.SH", "100", "107450", "107450")[0] == 10_745_000
    assert volume("sh600000", "600000.SH", "8.3", "312958", "25966") == (31_295_800, 259_660_000)


def test_sina_quotes(read, recorded):
    assert read("sina.quotes", "kline", gbk(recorded("sina/hq_two_stocks.txt")), BAR) == [
        ("000002.SZ", 3.01, 3.03, 3.0, 3.02, 3.03, 55_328_976, 166_930_843.9),
        ("601318.SH", 53.4, 53.7, 53.16, 53.35, 53.51, 39_356_372, 2_099_595_280),
    ]
    indices = read("sina.quotes", "index_kline", gbk(recorded("sina/hq_indices.txt")), "symbol close volume")
    assert len(indices) == 7
    assert indices[0] == ("000001.SH", 3690.4753, 55_284_291_200)
    assert indices[5] == ("399001.SZ", 11673.826, 69_011_837_385)
    for name in ("hq_sh510500_preopen", "hq_with_empty_symbol"):
        assert read("sina.quotes", "fund_kline", gbk(recorded(f"sina/{name}.txt")), "close") == []


def test_sinas_list_and_flow(read, recorded):
    def vendor(request):
        return b'"3"' if request.path.endswith("Count") else recorded("sina/list_page1.json")

    assert read("sina", "stock_list", vendor, "symbol name board")[1] == ("920001.BJ", "纬达光电", "beijing")
    flow = read(
        "sina",
        "zjlrqs",
        recorded("sina/moneyflow_daily.json"),
        "trade_date net net_pct main_net main_net_pct",
        ["600487.SH"],
    )
    assert flow[-1] == (date(2026, 9, 28), -1_745_029_883.03, -24.6375, -1_210_075_931.03, -17.084658)


def with_time(body):
    """The recorders did not ask for the time, which we do."""
    reply = json.loads(body)
    reply["data"]["diff"] = [row | {"f124": 1789544040} for row in reply["data"]["diff"]]
    return json.dumps(reply).encode()


def test_east_moneys_batch_quotes_are_in_lots_on_every_board(read, recorded):
    assert read("eastmoney.quotes", "kline", with_time(recorded("eastmoney/ulist_batch.json")), BAR) == [
        ("000001.SZ", 11.8, 11.84, 11.57, 11.7, 11.82, 94_962_600, 1_106_652_939.66),
        ("600519.SH", 1273.93, 1274.98, 1254.1, 1258.0, 1272.75, 2_623_500, 3_307_926_407),
        ("920819.BJ", 3.1, 3.12, 3.07, 3.09, 3.1, 3_828_000, 11_842_884.44),
    ]
    star = read("eastmoney.quotes", "kline", with_time(recorded("eastmoney/clist_page1.json")), f"{BAR} trade_date")[-1]
    assert star == ("688837.SH", 47.57, 48.66, 39.12, 40.18, 27.6, 36_079_200, 1_521_904_022, date(2026, 9, 16))


@pytest.mark.parametrize(
    ("name", "last"), [("clist_page1", ("688837.SH", "N信诺维")), ("clist_gainers", ("920200.BJ", "振宏股份"))]
)
def test_east_moneys_list(read, recorded, name, last):
    reply = json.loads(recorded(f"eastmoney/{name}.json"))
    reply["data"]["diff"] = {str(n): row | {"f20": 1e9, "f26": "-"} for n, row in enumerate(reply["data"]["diff"])}
    assert read("eastmoney", "stock_list", json.dumps(reply).encode(), "symbol name")[-1] == last


def test_east_moneys_bars(read, recorded):
    bars = read("eastmoney.history", "kline", recorded("eastmoney/kline_600000_fqt0.json"), BAR, ["600000.SH"])
    assert len(bars) == 9
    assert bars[1] == ("600000.SH", 9.72, 9.76, 9.61, 9.66, None, 46_256_200, 447_085_835)
    assert (
        read("eastmoney.history", "index_kline", recorded("eastmoney/kline_empty_range.jsonp"), BAR, ["000300.SH"])
        == []
    )
    with pytest.raises(NotThere):
        read("eastmoney.history", "kline", recorded("eastmoney/kline_unknown_secid.json"), BAR, ["600087.SH"])
    with pytest.raises(FetchError, match=message_with("no data")):
        read("eastmoney.history", "kline", recorded("eastmoney/stock_get_no_fields.json"), BAR, ["600000.SH"])


def test_east_moneys_flows(read, recorded):
    sizes = "main_net small_net medium_net large_net extra_large_net"
    daily = read(
        "eastmoney.history",
        "zjlrqs",
        recorded("eastmoney/fflow_daykline_600519.json"),
        f"{sizes} main_net_pct",
        ["600519.SH"],
    )
    assert len(daily) == 10
    assert daily[0] == (-168_151_744, -329_800, 168_481_520, -118_931_184, -49_220_560, -7.58)
    trimmed = read(
        "eastmoney.history",
        "zjlrqs",
        recorded("eastmoney/fflow_daykline_600519_trimmed.json"),
        "main_net",
        ["600519.SH"],
    )
    assert trimmed == [(-544_577_072,), (-869_933_072,)]
    # The only recordings are of an index and a sector, so this one is given a stock's code.
    body = recorded("eastmoney/fflow_minute_sh000001.cut.json").replace(b"000001", b"600000")
    first = (datetime(2026, 11, 27, 9, 31), 830_911_824, -174_449_408, -647_368_448, -143_897_600, 974_809_424)
    assert read("eastmoney", "zlzjzs", body, f"flow_time {sizes}", ["600000.SH"])[0] == first


def test_east_moneys_ticks_leave_out_the_auctions_indications(read, recorded):
    def vendor(request):
        ticks = {
            "code": "600519",
            "market": 1,
            "details": json.loads(recorded("eastmoney/details_600519_20260915.rows.json")),
        }
        return json.dumps(
            {"rc": 0, "data": ticks if "details" in request.path else {"f43": 1277.23, "f86": 1789459910}}
        ).encode()

    ticks = read("eastmoney", "onebyone", vendor, "trade_date tick_time price volume trades side", ["600519.SH"])
    assert len(ticks) == 4
    assert ticks[0] == (date(2026, 9, 15), time(9, 25, 1), 1281.0, 15_800, 117, "buy")
    assert ticks[2][3:] == (1200, 7, "sell")


def test_east_moneys_dragon_tiger_list(read, recorded):
    columns = "symbol trade_date close amount buy_amount sell_amount net_amount"
    expected = ("600487.SH", date(2026, 8, 25), 64.6, 16_273_223_193, 2_663_983_257.26, 814_390_041.46, 1_849_593_215.8)
    assert read("eastmoney", "longhubang", recorded("eastmoney/dc_lhb_600487.json"), columns)[-1] == expected
    three = read(
        "eastmoney",
        "longhubang",
        report(json.loads(recorded("eastmoney/dc_lhb_920025_three_reasons.rows.json"))),
        "symbol reason",
    )
    assert len(set(three)) == 3
    assert {symbol for symbol, _ in three} == {"920025.BJ"}


def test_f38_northbound_flow_is_null_and_marked_after_it_was_discontinued(read, recorded):
    rows = json.loads(recorded("eastmoney/dc_northbound.rows.json"))
    rows[0] |= {"NET_DEAL_AMT": 0, "BUY_AMT": 0}
    found = read(
        "eastmoney", "bshgt", report(rows), "trade_date discontinued net_buy buy_amount quota_left amount trades"
    )
    assert found[0] == (
        date(2024, 8, 16),
        False,
        -2_568_220_000,
        22_080_140_000,
        53_786_230_000,
        46_728_500_000,
        3_885_742,
    )
    assert found[2] == (date(2026, 11, 9), True, None, None, None, 102_043_180_000, 5_984_738)


def test_east_moneys_dividends_are_per_share(read, recorded):
    def vendor(request):
        if request.query["reportName"] == "RPT_IPO_ALLOTMENT":
            return recorded("eastmoney/dc_empty.json")
        return report(json.loads(recorded("eastmoney/dc_dividend_600000_600675.rows.json")))

    assert read("eastmoney", "corporate_actions", vendor, "symbol ex_date record_date cash bonus_shares") == [
        ("600000.SH", date(2017, 5, 25), date(2017, 5, 24), 0.2, 0.3),
        ("600000.SH", date(2026, 7, 16), date(2026, 7, 15), 0.42, None),
        ("600675.SH", date(2026, 8, 4), date(2026, 8, 3), 0.0059, None),
    ]


def test_code_9201_for_every_report_is_throttling_not_an_empty_day(read, recorded):
    with pytest.raises(FetchError, match="throttling"):
        read("eastmoney", "longhubang", recorded("eastmoney/dc_empty.json"), "symbol")


def after_the_close(body):
    return body.replace(b" 14:56:", b" 15:00:").replace(b" 10:43:", b" 15:00:")


def test_ig50s_quote_and_signs_carry_the_articles_fields(read, recorded):
    columns = "price volume quote_time pre_close amount turnover_pct pb total_value up_limit"
    quote = read("ig50", "realtime", after_the_close(recorded("ig50/real_601318.json")), columns, ["601318.SH"])
    assert quote == [
        (50.24, 120_414_800, datetime(2026, 6, 23, 15, 0, 1), 51.98, 6_153_250_304, 1.13, 0.89, 909_727_959_200, 57.18)
    ]
    columns = "main_net main_net_pct retail_net_pct main_net_5min ddx ddy ddz ddf"
    signs = read("ig50", "l2_sign", after_the_close(recorded("ig50/l2sign.json")), columns, ["000001.SZ"])
    assert signs == [(-6_914_693.5, -18.0, 39.48, -233_691.594, -0.11, -18.15, -0.52, 0.55)]


@pytest.mark.parametrize(
    ("name", "dataset", "columns", "first"),
    [
        # Written on Saturday, about Friday.
        (
            "onebyone_202609",
            "onebyone",
            "trade_date tick_time price volume trades side",
            (date(2026, 9, 4), time(9, 25), 11.86, 509_400, 248, "neutral"),
        ),
        (
            "onebyone_202605",
            "onebyone",
            "trade_date sequence volume trades side",
            (date(2026, 5, 12), 0, 36_400, None, "sell"),
        ),
        (
            "history_minute_202609",
            "minute_kline",
            "level bar_time close volume amount",
            (5, datetime(2026, 9, 10, 15), 11.85, 2_011_600, 23_831_942),
        ),
        (
            "fi",
            "finance",
            "report_date announce_date eps book_value_per_share roe_pct total_assets gross_margin_pct",
            (date(2026, 6, 30), None, 1.24, 24.13, 5.22, 6_028_785_000_000, None),
        ),
        (
            "zlzjzs",
            "zlzjzs",
            "flow_time inflow net main_net_pct",
            (datetime(2026, 5, 12, 14, 57), 553_044_185.32, -35_687_554.55, -3.58),
        ),
        (
            "zjlrqs",
            "zjlrqs",
            "trade_date net net_pct main_net main_net_pct",
            (date(2026, 5, 8), -37_378_620.27, -4.16, -5_570_830.78, -0.62),
        ),
        (
            "hgtlssj",
            "bshgt",
            "channel net_buy sell_amount amount quota_left",
            ("shanghai", 85e6, 25_685e6, 51_455e6, 50_723e6),
        ),
        ("ld", "longhubang", "symbol trade_date close amount", ("000155.SZ", date(2021, 1, 12), 8.69, 1_161_160_915)),
    ],
)
def test_ig50s_examples(read, recorded, name, dataset, columns, first):
    assert read("ig50", dataset, recorded(f"ig50/{name}.json"), columns, ["000001.SZ"])[0] == first


def test_ig50s_index_volume_is_stored_only_if_the_config_gives_its_unit(read, recorded):
    asked = "ig50", "index_kline", recorded("ig50/history_index.json"), "close volume", ["000001.SH"]
    assert read(*asked) == [(3372.564, None)]
    assert read(*asked, index_volume_unit=0.01) == [(3372.564, 392_435_900)]


def test_ig50s_dividends_and_rights_leave_out_a_proposal(read, recorded):
    def vendor(request):
        return recorded("ig50/share.json" if "share" in request.path else "ig50/pgmx.json")

    assert read(
        "ig50", "corporate_actions", vendor, "ex_date kind cash bonus_shares rights_shares rights_price", ["000001.SZ"]
    ) == [
        (date(1994, 7, 9), "rights", None, None, 0.1, 5),
        (date(2000, 11, 6), "rights", None, None, 0.3, 8),
        (date(2026, 6, 12), "dividend", 0.36, 0, None, None),
    ]
