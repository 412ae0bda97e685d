"""Pages in a real browser, with no network."""

import pytest
from playwright.sync_api import sync_playwright

from stock_assets import StockAssetsError
from stock_assets.config.home import SYNTHETIC_MARKER
from stock_assets.reports import pages
from stock_assets.reports.figures import DOWN, UP
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def visit(chromium):
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page(offline=True)
        trouble = []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and trouble.append(request.url))

        def open_page(path):
            page.goto(path.as_uri())
            assert not trouble
            return page

        yield open_page


@pytest.mark.slow
def test_every_page_draws_offline_and_red_is_up(year, visit):
    connection = year.connect()
    figures = {
        connection.report(): 4,
        connection.factor("reversal_5").report(): 4,
        connection.factor_set("factors").report(): 1,
        connection.backtest("reversal_5", sweep={"top": [2, 3]}).report(): 6,
        connection.correlate().report(): 1,
        connection.correlate(similar_to="600007").report(): 1,
        connection.correlate(beta=20).report(): 1,
        connection.screen("C > 1e6").report(): 0,
        connection.report("600007"): 1,
    }
    for path, count in figures.items():
        page = visit(path)
        assert page.locator(".figure .cartesianlayer").count() == count, path
    candles = page.evaluate("document.querySelector('.figure').data[0]")
    assert (candles["increasing"]["fillcolor"], candles["decreasing"]["fillcolor"]) == (UP, DOWN)
    assert UP > "#c"
    assert candles["close"] == pytest.approx(connection.bars("600007", adjust="qfq").close.tolist()[-250:], abs=1e-4)


def test_text_stays_text_and_synthetic_data_is_labelled(bench, visit):
    bench.import_bars(*(csv_bar(s, day, 10 + n / 100) for n, s in enumerate(STOCKS) for day in WEEK))
    bench.import_text("stock_basic.csv", "ts_code,name,list_date", f"{STOCKS[-1]},{MARKUP},20200102")
    bench.refresh()
    (bench.home.path / SYNTHETIC_MARKER).touch()
    connection = bench.connect()
    commented = connection.correlate(factors=["C", f"H {{{MARKUP}<a href='http://127.0.0.1/'>x</a>}}"])
    for path in (connection.report(), connection.report(STOCKS[-1]), commented.report()):
        page = visit(path)
        assert "<img src=x" in page.text_content("body")
        assert not page.locator("img, .figure text a").count()
        assert page.get_by_text("Synthetic data.").is_visible()


def test_only_the_newest_pages_are_kept_and_never_at_the_cost_of_the_users_files(bench, monkeypatch):
    bench.import_bars(*(csv_bar(STOCKS[0], day) for day in WEEK))
    bench.refresh()
    monkeypatch.setattr(pages, "KEPT_PAGES", 2)
    own = bench.connect().report(path=bench.home.path / "reports/mine.html")
    paths = [bench.connect().report(date=day) for day in WEEK]
    assert set(own.parent.iterdir()) == {own, *paths[-2:]}
    with pytest.raises(StockAssetsError, match="is not `overview`"):
        bench.connect().report("../config")
