"""What every feed of every source must do."""

import shutil
from datetime import time, timedelta

import pytest

from stock_assets.collector.registry import source_classes
from stock_assets.collector.snapshots import without_stamps
from stock_assets.collector.source import FetchError, FetchRequest, SourceFeed
from stock_assets.datasets import collected, dataset_named
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.demo.details import write_details
from stock_assets.demo.market import synthetic_market as demo_market
from stock_assets.demo.tree import write_tree
from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.market.clock import at
from stock_assets_tests.support.baostock import BaoStock
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.downloads import Files
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import Reply
from stock_assets_tests.support.tushare import Tushare
from stock_assets_tests.support.vendors import FREE, QUICK, ig50_over_http, with_reports
from stock_assets_tests.support.years import INDEX, synthetic_years

FEEDS = [
    pytest.param((name, feed), id=f"{name}-{feed.dataset}-{feed.name}")
    for name, source in {**source_classes(), "ig50 over HTTP": source_classes()["ig50"]}.items()
    for feed in source.feeds
    if (name, feed.dataset) != ("ig50 over HTTP", "suspensions")
]
SYMBOLS = {"stock": ("600000.SH", "600007.SH"), "index": ("000001.SH",), "fund": ("510300.SH",), "": ()}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("ig50")
    market = demo_market(Calendar(*published_holidays()).days(WEEK[4] - timedelta(days=90), WEEK[4]))
    write_tree(market, root)
    write_details(market, root)
    (root / "time/f10/share/600000").write_text('[{"sdate":"2026-06-05","send":"3.6","cdate":"2026-06-12"}]')
    return root


@pytest.fixture(params=FEEDS)
def feed(request, bench, stand_in, tree):
    name, feed = request.param
    bench.now = at(WEEK[4] + timedelta(days=1), time(8))
    years = synthetic_years(bench.calendar.days(WEEK[4] - timedelta(days=60), WEEK[4]))
    if name == "baostock":
        server = BaoStock(years)
        request.addfinalizer(server.close)
    elif name in FREE:
        server = stand_in(FREE[name](with_reports(synthetic_market(10))))
    else:
        vendors = {"tushare": Tushare(years), **dict.fromkeys(("tdx", "shenwan", "csi"), Files(years))}
        server = stand_in(vendors.get(name) or ig50_over_http(tree, "key"))
    entry = getattr(server, "entry", None) or {"base_url": server.url}
    entry |= {"retries": 0, "failures_to_block": 100, **QUICK}
    entry |= {"ig50 over HTTP": {"licence": "key"}, "tushare": {"token": "s3cret-token"}}.get(name, {})
    bench.configure(sources={name.split()[0]: {"root": str(tree)} if name == "ig50" else entry})
    symbols = SYMBOLS.get(dataset_named(feed.dataset).instrument, ())[: feed.batch or None]
    symbols = (INDEX,) if feed.dataset == "index_kline" and name in ("baostock", "tushare") else symbols
    first = WEEK[4] if feed.is_by_day else WEEK[3]
    return SourceFeed(bench.sources.configured[0], feed), FetchRequest(symbols, first, WEEK[4], bench.calendar), server


def test_its_rows_are_sound_and_garbage_is_an_error(bench, feed):
    source_feed, request, server = feed
    dataset = dataset_named(source_feed.feed.dataset)
    table = without_stamps(source_feed.fetch(request))
    kept, _ = bench.opened.cleaning.cleaner(dataset).clean([Piece(source_feed.layout, table)])
    assert WEEK[4] in table["_day"].to_pylist()
    assert kept.num_rows
    assert set(kept["source"].to_pylist()) == {
        source_feed.source.name + ("_live" if source_feed.source.has_files else "")
    }
    if source_feed.feed.batch:
        assert set(kept["symbol"].to_pylist()) <= set(request.symbols)
    for body in (
        (b"", b"<html>", b'{"a": [1', b'{"a": {"b": 1}}', b"[[1]]", b"\xff\xfe") if source_feed.source.is_remote else ()
    ):
        shutil.rmtree(bench.home.path / "downloads", ignore_errors=True)
        reply = body + b"<![CDATA[]]>\n" if isinstance(server, BaoStock) else Reply(body)
        server.fault = lambda *_, reply=reply: reply
        with pytest.raises(FetchError):
            source_feed.fetch(request)


def test_some_source_delivers_each_dataset_and_the_free_ones_all_that_ig50_does():
    covered = {name: {feed.dataset for feed in source.feeds} for name, source in source_classes().items()}
    assert set().union(*covered.values()) == {dataset.name for dataset in collected()}
    assert covered["ig50"] <= set().union(*(covered[name] for name in FREE))


def test_the_articles_twelve_fields_are_columns_that_ig50_fills():
    layouts = {feed.dataset: feed.layout for feed in source_classes()["ig50"].feeds}
    named = {c.article_name for d in collected() for c in d.columns if c.article_name and c.name in layouts[d.name]}
    expected = "cjjg cjl cjsj jyzd zlJlr zlJlb shJlb ddx ddy ddz ddf f5MinZlJe"
    assert named == set(expected.split())
