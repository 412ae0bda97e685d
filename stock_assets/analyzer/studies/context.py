"""The context that a study is given, and the findings that it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.panel import LONGEST_HOLE, Selection
from stock_assets.analyzer.engine.program import bars_needed
from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import Node, fields_of
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.terms import STARTS_LATE
from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.market import Market
from stock_assets.config.studies import OverDays
from stock_assets.datasets.batches.columns import nullable
from stock_assets.market.calendar import Calendar
from stock_assets.market.indices import INDEX_NICKNAMES
from stock_assets.market.rulebook import Rulebook
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined
from stock_assets.text.templates import Templates

# It returns what the store knows against the days from a first to a last, for some stocks or for all.
# Its last argument says whether those were chosen from the whole market.
Doubts = Callable[[date, date, list[str] | None, bool], list[str]]
# A day with less than this share of the fullest day's bars has only some stocks' stray history.
_STRAY_SHARE = 0.05
_STRAY_STOCKS = 20


@dataclass
class Findings:
    summary: dict[str, Any]
    # A command prints the first of these tables.
    tables: dict[str, pa.Table]
    cautions: list[str] = field(default_factory=list)
    # These are the messages in the tables' cells.
    templates: Templates = field(default_factory=dict)


def table_of(**columns: Any) -> pa.Table:
    """Builds a table from the columns, turning NaN into null."""
    arrays = {name: np.asarray(values) if isinstance(values, list) else values for name, values in columns.items()}
    return pa.table({name: nullable(v) if getattr(v, "dtype", "") == np.float64 else v for name, v in arrays.items()})


@dataclass(frozen=True)
class StudyContext:
    market: Market
    own_factors: Mapping[str, str]
    rulebook: Rulebook
    calendar: Calendar
    doubts: Doubts = lambda first, last, symbols, is_from_market: []
    allows_unknown: bool = False
    # A long study reports its progress to this.
    say: Callable[[str], None] = lambda message: None

    def library(self, **constants: float) -> Library:
        twice = {name.lower() for name in constants} & set(self.own_factors)
        if twice:
            raise StockAssetsError(Message("{twice} is one of your factors. Choose another name.", twice=twice.pop()))
        return Library({**self.own_factors, **constants})

    def date_of(self, day: int) -> date:
        trade_date: date = self.market.panel.days[day].item()
        return trade_date

    def days(self, first: date | None, last: date | None) -> range:
        days = self.market.panel.between(first, last)
        if not days:
            span = (
                Message("on {first}", first=first)
                if first == last
                else Message("from {first} to {last}", first=first or Message("the start"), last=last or Message("now"))
            )
            newest = (
                Message(" The newest before that are of {day}.", day=self.date_of(days.stop - 1)) if days.stop else ""
            )
            raise StockAssetsError(Message("The store has no bars {span}.{newest}", span=span, newest=newest))
        return days

    def days_of(self, study: OverDays) -> range:
        """Returns a study's days. With no first day given, it passes over stray bars from before the market's."""
        days = self.days(study.start, study.last_day)
        if study.start:
            return days
        bars = self.market.bars_by_day[: days.stop]
        holes = self.long_holes(range(int(np.argmax(bars >= _STRAY_SHARE * bars.max())) + 1))
        first = int(holes[-1]) + 1 if len(holes) else 0
        if self.market.instrument is STOCKS and not getattr(study, "symbols", None):
            # A share of the market alone would move the start, and so the rebalance days, as the market grows.
            first += int(np.argmax(bars[first:] >= min(_STRAY_STOCKS, _STRAY_SHARE * bars.max())))
        return range(first, days.stop)

    def stocks(self, symbols: Sequence[str] | None) -> np.ndarray | None:
        if symbols is None:
            return None
        stocks = self.market.stocks_of(pa.array(symbols, pa.string()))
        absent = [symbol for symbol, stock in zip(symbols, stocks, strict=True) if stock < 0]
        if absent:
            raise StockAssetsError(Message("The store has no bars of {absent} by then.", absent=", ".join(absent[:10])))
        return stocks

    def names(self, symbols: pa.Array, day: int) -> pa.Array:
        tables = []
        if STOCKS in self.market.instrument.parts:
            of_stocks = self.market.query(
                sql_text("analysis/names_on_day"), {"day": self.date_of(day)}, ("stock_names", "stock_list")
            )
            tables.append(of_stocks.select(["symbol", "name"]))
        if self.market.instrument is not STOCKS:
            indices = {
                "symbol": list(INDEX_NICKNAMES),
                "name": [nicknames.split()[0] for nicknames in INDEX_NICKNAMES.values()],
            }
            tables += [self.market.query("SELECT symbol, name FROM bond_terms", {}), pa.table(indices)]
        known = pa.concat_tables(tables)
        return known["name"].take(pc.index_in(symbols, known["symbol"]))

    def long_holes(self, days: range) -> np.ndarray:
        """Returns the days after which the store has no bars at all for a long time."""
        gaps = np.diff(self.market.panel.days[days.start : days.stop]).astype(int)
        return days.start + np.flatnonzero(gaps > LONGEST_HOLE)

    def why_null(self, nodes: Sequence[Node], selection: Selection) -> str:
        market = self.market
        reasons = []
        for name in fields_of(nodes):
            share = np.isnan(market.field(name)[selection.rows]).mean()
            if share:
                tables = joined(" or ", field_named(name).tables)
                reasons.append(
                    Message(
                        "{name}, from {tables}, is absent for {stocks}",
                        name=name,
                        tables=tables or Message("the frame"),
                        stocks=Message("all") if share == 1 else Message("some"),
                    )
                )
        if STARTS_LATE in fields_of(nodes) and market.field(STARTS_LATE)[selection.rows].any():
            reasons.append(
                Message("BARSCOUNT counts only the stored bars, which start after the listing. Use LIST_DAYS")
            )
        needed = max(map(bars_needed, nodes))
        if needed > market.field("BARS")[selection.rows].min(initial=np.inf):
            reasons.append(Message("it takes {needed} bars of history", needed=needed))
        return joined("; ", reasons) or Message(
            "it is undefined, as after a division by zero, or an earlier input is absent"
        )

    def no_value(self, text: str, nodes: Sequence[Node], selection: Selection) -> StockAssetsError:
        return StockAssetsError(
            Message(
                "{text!r} has no value for any stock: {why_null}.", text=text, why_null=self.why_null(nodes, selection)
            )
        )
