"""Each part of the workbench in a real browser, on the real bars of 2026."""

import json
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from stock_assets.text.messages import Message, translated
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.workbench import served

pytestmark = pytest.mark.slow
DAY = "2026-08-20"
CROSS = "CROSS(MA(C,5), MA(C,20))"


class Reader:
    """Someone at the workbench. After each step the page must fit the window, in their language, with no error."""

    def __init__(self, browser, url, language, width):
        self.language = language
        self.trouble = []
        self.page = browser.new_page(base_url=url, locale=language, viewport={"width": width, "height": 900})
        self.page.on("pageerror", lambda error: self.trouble.append(error))
        self.page.on("console", lambda message: message.type == "error" and self.trouble.append(message.text))
        self.page.on("request", lambda request: request.url.startswith(url) or self.trouble.append(request.url))
        self.page.on("dialog", lambda dialog: dialog.accept())

    def look(self):
        self.page.wait_for_load_state()
        assert not self.trouble
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert self.page.locator(".figure").count() == self.page.locator(".figure .cartesianlayer").count()
        words = self.page.locator("h2, th, dt, .cautions li, .banner, .note, .empty").all_text_contents()
        assert self.language == "en" or not re.findall(r"\b[A-Za-z]+ [a-z]+ [a-z]+\b.*", "\n".join(words))

    def open(self, path):
        self.page.goto(path)
        self.look()

    def press(self, english, role="button"):
        with self.page.expect_navigation():
            self.page.get_by_role(role, name=translated(Message(english), self.language)).first.click()
        self.look()

    def run(self):
        self.page.keyboard.press("Control+Enter")
        self.page.wait_for_url("**/results/*", timeout=240_000)
        self.look()
        return self.page.url.split("/")[-1]

    def figures(self, *names):
        values = (self.page.locator(f"[data-name={name}] dd[title]").get_attribute("title") for name in names)
        return dict(zip(names, map(float, values), strict=True))


def printed(bench, *arguments):
    return json.loads(bench.cli(*arguments, "--format", "json").stdout)


def review_the_day(reader, bench):
    page = reader.page
    reader.open("/")
    reader.press("Day before", "link")
    names = ("advancers", "decliners", "limit_up", "limit_down", "amount")
    query = f"SELECT {', '.join(names)} FROM daily_summary WHERE trade_date = '{DAY}'"
    assert [reader.figures(*names)] == printed(bench, "sql", query)
    assert ("万亿" if reader.language == "zh" else " bn") in page.inner_text("[data-name=amount] dd")
    assert page.locator("#the-limit-up-ladder a[href^='/security']").count() == reader.figures("limit_up")["limit_up"]
    expect(page.locator("#watchlist")).to_contain_text("贵州茅台")
    stocks = page.locator("#all-stocks-by-return")
    stocks.locator("th[data-name=amount] a").click()
    busiest = printed(
        bench, "sql", f"SELECT symbol FROM kline WHERE trade_date = '{DAY}' ORDER BY amount DESC LIMIT 16"
    )
    expect(stocks.locator("td").first).to_have_text(busiest[0]["symbol"])
    stocks.locator(".pager a").last.click()
    expect(stocks.locator("td").first).to_have_text(busiest[15]["symbol"])
    stocks.locator("td a").first.click()
    page.wait_for_url(f"**/security/{busiest[15]['symbol']}?date={DAY}")
    reader.open("/?date=2026-05-01")
    expect(page.locator("main")).to_contain_text(
        translated(Message("The market was closed on {day}.", day="2026-05-01"), reader.language)
    )


def look_at_a_stock(reader, bench):
    page = reader.page
    page.keyboard.type("/gzmt")
    expect(page.get_by_role("option").first).to_contain_text("贵州茅台")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_url("**/security/600519.SH*")
    reader.open("/security/600519.SH?formula=C/MA(C,20)")
    closes = printed(bench, "sql", "SELECT close FROM kline_qfq WHERE symbol = '600519.SH' ORDER BY trade_date")
    drawn = page.evaluate("document.querySelector('.figure').data[0].close")
    assert len(drawn) >= 60
    assert drawn == pytest.approx([row["close"] for row in closes[-len(drawn) :]], abs=1e-4)
    with page.expect_navigation():
        page.select_option("[name=period]", "week")
    reader.look()
    weeks = printed(bench, "sql", "FROM kline_week WHERE symbol = '600519.SH' ORDER BY trade_date")
    assert page.evaluate("document.querySelector('.figure').data[1].x") == [row["trade_date"] for row in weeks]
    candle = page.locator(".boxlayer .box").last
    candle.scroll_into_view_if_needed()
    candle.hover(force=True)
    candle.click(force=True)
    page.wait_for_url("**/explain/600519.SH/2026-08-21")
    reader.look()
    expect(page.locator("#its-source-and-raw-row")).to_contain_text("tushare")
    reader.open("/security/000300.SH")


def do_research(reader, bench):
    page = reader.page
    reader.open("/research")
    page.locator("#formula").press_sequentially("CROS")
    expect(page.get_by_role("option").filter(has_text="CROSS(")).to_be_visible()
    expect(page.locator("#formula ~ output")).to_contain_text(
        translated(Message("{spelt} is unknown{hint}", spelt="CROS", hint=""), reader.language)
    )
    page.fill("#formula", CROSS)
    reader.run()
    assert reader.figures("hits")["hits"] == len(printed(bench, "screen", CROSS))
    reader.open("/research/factor")
    reader.press("Low volatility", "link")
    reader.run()
    assert reader.figures("ic_mean")["ic_mean"] == printed(bench, "factor", "0-volatility_20")[0]["ic_mean"]
    identities = []
    for top in ("10", "20"):
        reader.open("/research/backtest")
        page.fill("#rank", "reversal_20")
        page.fill("#top", top)
        identities.append(reader.run())
    names = ("total_return_pct", "sharpe", "final_equity")
    told = printed(bench, "backtest", "reversal_20", "--top", 20)
    assert reader.figures(*names) == {name: told[0][name] for name in names}
    with page.expect_navigation():
        page.locator("#trades-newest-first td a").first.click()
    reader.look()
    expect(page.locator("#the-backtest-s-trades tbody tr").first).to_be_visible()
    return identities


def keep_the_results(reader, identities):
    page = reader.page
    reader.open(f"/results/{identities[0]}")
    page.fill("main [name=name]", "十只")
    reader.press("Rename")
    reader.open("/results?q=十只")
    expect(page.locator("tbody tr")).to_have_count(1)
    reader.open("/results")
    for identity in identities:
        page.check(f"[value='{identity}']")
    reader.press("Compare the ticked")
    assert sorted(page.locator("#what-differs td").all_inner_texts()[1:]) == ["10", "20"]
    reader.open(f"/results/{identities[0]}")
    reader.press("Delete")
    assert identities[0] not in page.content()
    assert identities[1] in page.content()


def test_every_part_in_both_languages_and_at_both_widths(tmp_path, real_data, chromium):
    bench = Bench(tmp_path, watchlist=["600519.SH"], sources={})
    bench.import_(*(real_data / name for name in ("tushare_by_day_2026", "reference", "shenwan")))
    bench.refresh()
    with served(bench) as web, sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        for language, width in (("zh", 1280), ("en", 390), ("zh", 390), ("en", 1280)):
            reader = Reader(browser, str(web.base_url), language, width)
            review_the_day(reader, bench)
            look_at_a_stock(reader, bench)
            keep_the_results(reader, do_research(reader, bench))
            reader.open("/data")
            reader.open("/data/kline")
            expect(reader.page.locator(".calendar .missing").first).to_have_attribute("title", re.compile("2026-04-08"))
            reader.page.click("#language")
            expect(reader.page.locator("html")).to_have_attribute("lang", "en" if language == "zh" else "zh-CN")
            reader.page.close()
        reader = Reader(browser, str(web.base_url), "zh", 1280)
        for form in (
            "factor_set?factors=reversal_5%0Avolatility_20",
            "train?features=reversal_5%0Avolatility_20&train=40&test=40",
            "correlation?similar_to=600519",
            "orders?rank=reversal_20&top=5&cash=200000&date=2026-08-21",
        ):
            reader.open(f"/research/{form}")
            reader.run()
