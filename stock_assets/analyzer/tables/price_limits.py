"""Each bar's price limits: as published, or else by the rulebook where all that they depend on is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.tables.inputs import BLOCK_ROWS, Inputs
from stock_assets.analyzer.tables.limit_facts import limit_facts
from stock_assets.analyzer.tables.previous_bars import list_dates
from stock_assets.datasets.batches.columns import texts_of
from stock_assets.market.rulebook import ALL_BOARDS, NO_LIMIT, Rulebook, limit_prices

HALF_A_FEN = 0.005


@dataclass(frozen=True)
class _Terms:
    """Looks the rulebook's terms up once for each board and day, and hands them to some of the market's bars."""

    book: Rulebook
    market: Market
    list_dates: np.ndarray
    rows: slice

    @cached_property
    def _stock(self) -> np.ndarray:
        return self.market.panel.stock[self.rows].astype(np.intp)

    @cached_property
    def boards(self) -> np.ndarray:
        return self.market.boards.take(self._stock)

    @cached_property
    def _cells(self) -> np.ndarray:
        return self.boards * len(self.market.panel.days) + self.market.panel.day[self.rows]

    def on_day(self, name: str) -> np.ndarray:
        return self.book.term(name, np.arange(len(ALL_BOARDS))[:, None], self.market.panel.days).take(self._cells)

    def at_listing(self, name: str, bars: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.book.term(name, self.market.boards, self.list_dates).take(self._stock[bars])


def compute(inputs: Inputs) -> pa.Table:
    market = inputs.market(Tail(inputs.days[0], []))
    panel = market.panel
    listed = list_dates(inputs, panel.symbols)
    facts = limit_facts(inputs, market, listed)
    blocks = []
    for start in range(0, max(1, len(panel)), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        bars = {name: column[rows] for name, column in facts.items()}
        blocks.append(_judged(_Terms(inputs.rulebook, market, listed, rows), bars))
    table = pa.concat_tables(blocks)
    for name, column in panel.select(range(len(panel.days))).encoded_labels().items():
        table = table.append_column(name, column)
    return inputs.on_days(table, ~np.isnan(facts["close"]))


def _judged(terms: _Terms, bars: Columns) -> pa.Table:
    def within(up: np.ndarray, down: np.ndarray) -> np.ndarray:
        return np.asarray(~((bars["high"] > up + HALF_A_FEN) | (bars["low"] < down - HALF_A_FEN)))

    def closes_at(limit: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(bars["close"] - limit) < HALF_A_FEN)

    plain, warned = (_limits(terms, bars, term) for term in ("limit_pct", "st_limit_pct"))
    # A bar beyond the narrower limits shows that they did not apply.
    st_matters = np.isnan(bars["is_st"]) & ~np.isnan(plain[0]) & (plain != warned).any(axis=0) & within(*warned)
    is_published = ~np.isnan(bars["has_limit"])
    limits = np.where(bars["is_st"] == 1, warned, plain)
    limits[:, is_published] = [[NO_LIMIT], [-NO_LIMIT]]
    has_limit = bars["has_limit"] == 1
    limits[:, has_limit] = bars["published_up"][has_limit], bars["published_down"][has_limit]
    up, down = limits

    longest_free = np.maximum(1, terms.on_day("free_days"))
    may_be_new = np.where(np.isnan(bars["days_listed"]), bars["days_stored"] < longest_free, bars["days_listed"] < 0)
    causes = {
        "no_limit": np.isinf(up),
        "unknown_rule": ~is_published & (np.isnan(terms.on_day("limit_pct")) | bars["may_be_relisting"]),
        "unknown_reference": np.isnan(up),
        "unknown_listing": ~is_published & may_be_new,
        "contradicted": ~within(up, down),
        "unknown_st": ~is_published & st_matters,
    }
    status = _first_of(*causes.values())
    is_limited = status == len(causes)
    is_up = closes_at(up)
    is_down = closes_at(down)
    other_up, other_down = np.where(bars["is_st"] == 0, plain, warned)
    is_at_any = is_up | is_down | closes_at(other_up) | closes_at(other_down)
    is_undecided = (
        ~is_limited & ~np.isinf(up) & (is_at_any | np.isnan(up) | causes["contradicted"] | causes["unknown_rule"])
    )
    closed_at = _first_of(is_limited & is_up, is_limited & is_down)
    table = {
        "up_limit": pa.array(up, mask=~is_limited),
        "down_limit": pa.array(down, mask=~is_limited),
        "status": texts_of(status, [*causes, "limited"]),
        "basis": texts_of(_first_of(is_published, bars["is_unadjusted"]), ["published", "unadjusted", "computed"]),
        "is_st": pa.array(bars["is_st"] == 1, mask=np.isnan(bars["is_st"])),
        "closed_at": texts_of(closed_at, ["up", "down", "neither"], ~is_undecided),
    }
    return pa.table(table)


def _first_of(*conditions: np.ndarray) -> np.ndarray:
    """Returns the place of the first condition that holds, or their number if none does."""
    return np.select(conditions, list(np.arange(len(conditions), dtype=np.int8)), np.int8(len(conditions)))


def _limits(terms: _Terms, bars: Columns, rate: str) -> np.ndarray:
    """Returns the upper and lower limits at the ordinary rate or at the ST one."""
    up = terms.on_day(rate)
    if bars["is_unreformed"].any():
        np.fmin(up, terms.on_day("unreformed_limit_pct"), up, where=bars["is_unreformed"])
    down = up.copy()
    listing_days = np.flatnonzero(bars["days_listed"] == 0)
    special = listing_days[~np.isnan(terms.at_listing("first_day_up_pct", listing_days))]
    up[special] = terms.at_listing("first_day_up_pct", special)
    down[special] = terms.at_listing("first_day_down_pct", special)
    limits = np.array(limit_prices(bars["reference"], up, down, terms.boards))
    is_free = (bars["days_listed"] >= 0) & (bars["days_listed"] < terms.at_listing("free_days"))
    is_free |= np.isinf(up) | (bars["opens_delisting"] & (terms.on_day("delisting_opens_free") == 1))
    limits[:, is_free] = [[NO_LIMIT], [-NO_LIMIT]]
    return limits
