"""Each bar's price limits: as published, or else by the rulebook where all that they depend on is known."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.analyzer.tables.limit_facts import limit_facts
from stock_assets.datasets.batches.columns import texts_of
from stock_assets.market.rulebook import ALL_BOARDS, NO_LIMIT, Rulebook, limit_prices

HALF_A_FEN = 0.005


class _Terms:
    """Looks the rulebook's terms up once for each board and day, and hands them to the bars."""

    def __init__(self, book: Rulebook, market: Market, list_dates: np.ndarray) -> None:
        self._book = book
        self._market = market
        self._list_dates = list_dates
        self.boards = market.boards[market.panel.stock]
        self._cells = self.boards * len(market.panel.days) + market.panel.day

    def on_day(self, name: str) -> np.ndarray:
        return self._book.term(name, np.arange(len(ALL_BOARDS))[:, None], self._market.panel.days).take(self._cells)

    def at_listing(self, name: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        by_stock = self._book.term(name, self._market.boards, self._list_dates)
        return np.asarray(by_stock[self._market.panel.stock[rows]])


def compute(inputs: Inputs) -> pa.Table:
    market = inputs.market(Tail(inputs.days[0], []))
    panel = market.panel
    bars = limit_facts(inputs, market)
    terms = _Terms(inputs.rulebook, market, bars["list_date_of_stock"])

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
        **panel.select(range(len(panel.days))).encoded_labels(),
        "up_limit": pa.array(up, mask=~is_limited),
        "down_limit": pa.array(down, mask=~is_limited),
        "status": texts_of(status, [*causes, "limited"]),
        "basis": texts_of(_first_of(is_published, bars["is_unadjusted"]), ["published", "unadjusted", "computed"]),
        "is_st": pa.array(bars["is_st"] == 1, mask=np.isnan(bars["is_st"])),
        "closed_at": texts_of(closed_at, ["up", "down", "neither"], ~is_undecided),
    }
    return inputs.on_days(pa.table(table), ~np.isnan(bars["close"]))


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
