"""The evening review of one day."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.market.indices import INDEX_NICKNAMES
from stock_assets.reports.figures import DOWN, LINES, UP, Figure, bars, figure, tones, trading_days
from stock_assets.reports.overview import Query, cautions_of
from stock_assets.reports.page import Page
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.text.templates import templates_in

DAYS = 60
_RECENT = f"FROM (FROM daily_summary ORDER BY trade_date DESC LIMIT {DAYS}) ORDER BY trade_date"
_INDICES = """SELECT symbol, close,
    100 * (close / coalesce(last_close, pre_close) - 1) AS return_pct, amount
    FROM index_kline
    LEFT JOIN (SELECT symbol, close AS last_close FROM index_kline WHERE trade_date = $before) USING (symbol)
    WHERE trade_date = $day AND symbol IN (SELECT unnest($symbols::VARCHAR[])) ORDER BY symbol"""
_LONGHUBANG = (
    "SELECT symbol, net_amount, buy_amount, sell_amount, reason FROM longhubang ORDER BY net_amount DESC, symbol"
)
_HEADLINES = ("advancers", "decliners", "median_return_pct", "limit_up", "limit_down")
_STOCK = ["symbol", "name", "close", "return_pct", "amount", "industry"]
_WIDEST = 10


def _distribution(returns: np.ndarray) -> Figure:
    """Unchanged stocks have a bar to themselves."""
    steps = np.arange(-_WIDEST, _WIDEST + 1)
    places = (np.sign(returns) * np.ceil(np.abs(returns))).clip(-_WIDEST, _WIDEST).astype(int) + _WIDEST
    inner = [
        f"{min(step - np.sign(step), step)}~{max(step - np.sign(step), step)}" if step else "0" for step in steps[1:-1]
    ]
    names = [f"< {1 - _WIDEST}", *inner, f"> {_WIDEST - 1}"]
    counts = np.bincount(places, minlength=len(steps))
    axis = {"type": "category", "tickangle": 0, "tickvals": names[::5]}
    return figure(Message("Stocks by return, in percent"), bars("stocks", names, counts, tones(steps)), xaxis=axis)


def _trends(recent: pa.Table) -> list[Figure]:
    days = recent["trade_date"]
    link = "/?date="
    turnover = figure(
        Message("Turnover"),
        bars("amount", days, recent["amount"], LINES[0]),
        large_axes=["y"],
        link=link,
        xaxis=trading_days(),
    )
    return [turnover] + [
        figure(
            title,
            bars(up, days, recent[up], UP),
            bars(down, days, -np.asarray(recent[down], float), DOWN),
            link=link,
            barmode="relative",
            xaxis=trading_days(),
        )
        for title, up, down in (
            (Message("Breadth"), "advancers", "decliners"),
            (Message("Closes at a limit"), "limit_up", "limit_down"),
        )
    ]


def _ladder(stocks: pa.Table) -> pa.Table:
    sealed = stocks.filter(pc.field("closed_at") == "up").sort_by([("amount", "descending")])
    rungs: dict[int | None, list[dict[str, str]]] = {}
    for row in sealed.select(["symbol", "name", "limit_streak"]).to_pylist():
        rungs.setdefault(row.pop("limit_streak"), []).append(row)
    streaks = sorted(rungs, key=lambda streak: -(streak or 0))
    return pa.table(
        {
            "limit_streak": streaks,
            "stocks": [len(rungs[streak]) for streak in streaks],
            "members": [rungs[streak] for streak in streaks],
        }
    )


def _industries(stocks: pa.Table) -> pa.Table:
    """A few new stocks that Shenwan has yet to classify would each make an industry of their own."""
    known = stocks.filter(pc.field("industry").is_valid())
    classified = known.filter(pc.field("is_shenwans"))
    if 2 * classified.num_rows > known.num_rows:
        known = classified
    known = known.append_column("limit_up", pc.equal(known["closed_at"], "up"))
    sums = [("return_pct", "mean"), ([], "count_all"), ("limit_up", "sum"), ("amount", "sum")]
    grouped = known.group_by("industry", use_threads=False).aggregate(sums)
    return grouped.rename_columns(["industry", "mean_return_pct", "stocks", "limit_up", "amount"]).sort_by(
        [("mean_return_pct", "descending")]
    )


def review_page(over: Callable[[date, date], Query], version: int, day: date, before: date, indices: list[str]) -> Page:
    """`over` gives a query over the days from a first to a last. `before` is the trading day before this one."""
    recent = over(day - timedelta(2 * DAYS), day)(_RECENT, {})
    query = over(day, day)
    if not recent.num_rows or (summary := recent[-1:].to_pylist()[0])["trade_date"] != day:
        raise StockAssetsError(Message("`daily_summary` has no row for {day}. See `stock-assets status`.", day=day))
    parts = {"industries": sql_text("analysis/industries_by_day"), "names": sql_text("analysis/names_on_day")}
    stocks = query(sql_text("views/review_stocks").format(**parts), {"day": day})
    levels = over(before, day)(_INDICES, {"day": day, "before": before, "symbols": indices})
    nicknames = [INDEX_NICKNAMES.get(symbol, "").partition(" ")[0] or None for symbol in levels["symbol"].to_pylist()]
    listed = query(_LONGHUBANG, {})
    broken = stocks.filter(pc.field("is_broken"))
    names = stocks["name"].take(pc.index_in(listed["symbol"], stocks["symbol"]))
    headlines = {name: summary[name] for name in _HEADLINES} | {"broken": broken.num_rows, "amount": summary["amount"]}
    chosen = query("SELECT regime, factor, basis, mean_ic, days FROM model_choice", {})
    choice = (chosen.select(["regime"]).to_pylist() or [{}])[0]
    figures = [_distribution(np.asarray(stocks["return_pct"].drop_null())), *_trends(recent)]
    page = Page(
        Message("A shares on {day}", day=day),
        version,
        headlines | choice,
        figures,
        cautions=cautions_of(summary),
        day=day,
    )
    flows = stocks.filter(pc.field("main_net").is_valid()).sort_by([("main_net", "descending")])
    for title, table, sources, if_empty in (
        (
            Message("Indices"),
            levels.add_column(1, "name", pa.array(nicknames, pa.string())),
            ["index_kline"],
            Message("No index has a bar on this day."),
        ),
        (
            Message("Industries"),
            _industries(stocks),
            ["basic_stats", "industry_changes"],
            Message("No industries are known for this day. `stock-assets setup` fetches them."),
        ),
        (
            Message("The limit-up ladder"),
            _ladder(stocks),
            ["price_limits", "basic_stats"],
            Message("No stock is known to have closed at its upper limit."),
        ),
        (
            Message("Broken boards"),
            broken.select(_STOCK).sort_by([("amount", "descending")]),
            ["kline", "price_limits"],
            Message("No stock is known to have reached its upper limit and closed below it."),
        ),
        (
            Message("All stocks, by return"),
            stocks.select(_STOCK).sort_by([("return_pct", "descending")]),
            ["kline", "basic_stats"],
            "",
        ),
        (
            Message("Money flow"),
            flows.select(["symbol", "name", "return_pct", "main_net", "main_net_pct"]),
            ["zjlrqs"],
            Message("No money flow is stored for this day."),
        ),
        (
            Message("The dragon-tiger list"),
            listed.add_column(1, "name", names),
            ["longhubang"],
            Message("No list is stored for this day. It comes out in the evening."),
        ),
    ):
        page.tables[title] = table
        page.sources[title] = sources
        page.if_empty[title] = if_empty
    if chosen["factor"].null_count < chosen.num_rows:
        reasons = [_why_chosen(**row) for row in chosen.select(["basis", "mean_ic", "days"]).to_pylist()]
        page.templates |= templates_in(reasons)
        page.tables[Message("Chosen factor")] = pa.table({"factor": chosen["factor"], "reason": reasons})
        page.sources[Message("Chosen factor")] = ["model_choice"]
    return page


def _why_chosen(basis: str, mean_ic: float, days: int) -> Message:
    if basis == "regime":
        return Message("Its mean IC is {mean_ic:.4f} over {days:,} days like this one.", mean_ic=mean_ic, days=days)
    return Message(
        "Too few days were like this one. Its mean IC is {mean_ic:.4f} over all {days:,} days.",
        mean_ic=mean_ic,
        days=days,
    )
