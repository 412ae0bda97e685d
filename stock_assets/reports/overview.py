"""One day's summary, written out for people."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from stock_assets.text import markdown
from stock_assets.text.bundled import sql_text
from stock_assets.text.messages import Message

Query = Callable[[str, dict[str, Any]], pa.Table]
# The overview of a day shows that day's rows of these analyses too, besides its summary.
ALSO_SHOWN = ("model_choice",)
_LISTS = {
    "top_gainers": Message("Top gainers"),
    "top_losers": Message("Top losers"),
    "most_traded": Message("Most traded"),
}
_CAUTIONS = {
    "no_reference": Message("{} stocks have no reference price, and so no return."),
    "limit_unknown": Message("{} stocks may be at a limit that is unknown: see `price_limits`."),
    "unadjusted": Message("{} returns rest on the previous close, so a dividend or split shows as a loss."),
}


@dataclass(frozen=True)
class MarketDay:
    summary: dict[str, Any]
    movers: dict[str, list[dict[str, Any]]]
    cautions: list[str]
    # This is the day's row of `model_choice`. It is empty if there is none.
    choice: dict[str, Any]


def cautions_of(summary: dict[str, Any]) -> list[str]:
    return [text.format(f"{summary[column]:,}") for column, text in _CAUTIONS.items() if summary[column]]


def market_overviews(query: Query, days: Collection[date]) -> dict[date, str]:
    """Returns each day's overview as Markdown, if it has a summary. They are read together, as a backfill has many."""
    on_days = "WHERE trade_date IN (SELECT unnest($days::DATE[]))"
    values = {"days": list(days)}
    summaries = query(f"FROM daily_summary {on_days}", values).to_pylist()
    if not summaries:
        return {}
    choices = query(f"SELECT trade_date, regime, factor, reason FROM model_choice {on_days}", values).to_pylist()
    choice_of = {choice.pop("trade_date"): choice for choice in choices}
    named = {
        (summary["trade_date"], symbol) for summary in summaries for name in _LISTS for symbol in _named(summary, name)
    }
    keys = {"days": [day for day, _ in named], "symbols": [symbol for _, symbol in named]}
    rows = {(row["trade_date"], row["symbol"]): row for row in query(sql_text("analysis/movers"), keys).to_pylist()}
    overviews = {}
    for summary in summaries:
        day = summary["trade_date"]
        movers: dict[str, list[dict[str, Any]]] = {
            title: [rows[day, symbol] for symbol in _named(summary, name) if (day, symbol) in rows]
            for name, title in _LISTS.items()
        }
        movers = {title: stocks for title, stocks in movers.items() if stocks}
        overviews[day] = _written(day, MarketDay(summary, movers, cautions_of(summary), choice_of.get(day, {})))
    return overviews


def _named(summary: dict[str, Any], column: str) -> list[str]:
    return str(summary[column] or "").split()


def _written(day: date, lists: MarketDay) -> str:
    summary = lists.summary
    counted = ("stocks", "advancers", "decliners", "unchanged", "limit_up", "limit_down", "longest_up_streak")
    counts = ["unknown" if summary[name] is None else f"{summary[name]:,}" for name in counted]
    sections = [
        Message("### A shares on {day}", day=day),
        markdown.table(
            [
                Message("Traded"),
                Message("Up"),
                Message("Down"),
                Message("Flat"),
                Message("Limit up"),
                Message("Limit down"),
                Message("Longest streak"),
                Message("Median return"),
                Message("Turnover"),
            ],
            [[*counts, _percent(summary["median_return_pct"]), _money(summary["amount"])]],
        ),
        *lists.cautions,
    ]
    if lists.choice:
        sections.append(
            markdown.table([Message("Regime"), Message("Chosen factor"), Message("Why")], [list(lists.choice.values())])
        )
    for title, movers in lists.movers.items():
        rows = [
            [row["symbol"], row["name"], f"{row['close']:.2f}", _percent(row["return_pct"]), _money(row["amount"])]
            for row in movers
        ]
        sections += [
            f"#### {title}",
            markdown.table(
                [Message("Symbol"), Message("Name"), Message("Close"), Message("Return"), Message("Amount")], rows
            ),
        ]
    return "\n\n".join(sections)


def _percent(value: float | None) -> str:
    return "unknown" if value is None else f"{value:+.2f}%"


def _money(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"CNY {value / 1e9:,.2f} bn" if value >= 1e9 else f"CNY {value / 1e6:,.1f} m"
