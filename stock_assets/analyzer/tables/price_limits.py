"""Each bar's price limits: as published, or else by the rulebook where all that they depend on is known."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import board_numbers
from stock_assets.market.rulebook import NO_LIMIT, Rulebook, limit_prices
from stock_assets.text.bundled import sql_text

HALF_A_FEN = 0.005
Columns = dict[str, np.ndarray]


def compute(inputs: Inputs) -> pa.Table:
    values = {"calendar": list(inputs.window), "days": list(inputs.days), "first": inputs.days[0]}
    table = inputs.query(sql_text("analysis/price_limits"), values)
    # Numbers and flags are read as floats, so that an unknown flag is NaN.
    bars = {
        f.name: (c if pa.types.is_temporal(f.type) else c.cast(pa.float64())).to_numpy()
        for f, c in zip(table.schema, table.columns, strict=True)
        if f.name != "symbol"
    }
    bars["board"] = board_numbers(table["symbol"])
    book = inputs.rulebook

    def within(up: np.ndarray, down: np.ndarray) -> np.ndarray:
        return np.asarray(~((bars["high"] > up + HALF_A_FEN) | (bars["low"] < down - HALF_A_FEN)))

    def closes_at(limit: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(bars["close"] - limit) < HALF_A_FEN)

    plain, warned = (_limits(book, bars, term) for term in ("limit_pct", "st_limit_pct"))
    # A bar beyond the narrower limits shows that they did not apply.
    st_matters = np.isnan(bars["is_st"]) & ~np.isnan(plain[0]) & (plain != warned).any(axis=0) & within(*warned)
    is_published = ~np.isnan(bars["has_limit"])
    published = np.where(
        bars["has_limit"] == 1, [bars["published_up"], bars["published_down"]], [[NO_LIMIT], [-NO_LIMIT]]
    )
    up, down = np.where(is_published, published, np.where(bars["is_st"] == 1, warned, plain))

    longest_free = np.maximum(1, book.term("free_days", bars["board"], bars["trade_date"]))
    may_be_new = np.where(np.isnat(bars["list_date"]), bars["days_stored"] < longest_free, bars["days_listed"] < 0)
    causes = {
        "no_limit": np.isinf(up),
        "unknown_rule": ~is_published
        & (np.isnan(book.term("limit_pct", bars["board"], bars["trade_date"])) | (bars["may_be_relisting"] == 1)),
        "unknown_reference": np.isnan(up),
        "unknown_listing": ~is_published & may_be_new,
        "contradicted": ~within(up, down),
        "unknown_st": ~is_published & st_matters,
    }
    status = np.select(list(causes.values()), range(len(causes)), len(causes))
    names = [*causes, "limited"]
    is_limited = status == names.index("limited")
    is_at_any = np.any([closes_at(limit) for limit in (up, down, *np.where(bars["is_st"] == 0, plain, warned))], axis=0)
    is_undecided = (
        ~is_limited & ~np.isinf(up) & (is_at_any | np.isnan(up) | causes["contradicted"] | causes["unknown_rule"])
    )
    closed_at = np.select([is_limited & closes_at(up), is_limited & closes_at(down)], [0, 1], 2)
    basis = np.select([is_published, bars["is_unadjusted"] == 1], [0, 1], 2)
    return pa.table(
        {
            **{name: table[name] for name in ("symbol", "trade_date", "is_st")},
            "up_limit": pa.array(up, mask=~is_limited),
            "down_limit": pa.array(down, mask=~is_limited),
            "status": pa.array(names).take(status),
            "basis": pa.array(["published", "unadjusted", "computed"]).take(basis),
            "closed_at": pa.array(["up", "down", "neither"]).take(pa.array(closed_at, mask=is_undecided)),
        }
    )


def _limits(book: Rulebook, bars: Columns, rate: str) -> np.ndarray:
    """Returns the upper and lower limits at the ordinary rate or at the ST one."""
    board = bars["board"]
    day = bars["trade_date"]
    listed = bars["list_date"]
    up = book.term(rate, board, day)
    up = down = np.fmin(up, np.where(bars["is_unreformed"] == 1, book.term("unreformed_limit_pct", board, day), up))
    is_listing_day = bars["days_listed"] == 0
    first_up, first_down = (book.term(f"first_day_{side}_pct", board, listed) for side in ("up", "down"))
    is_special = is_listing_day & ~np.isnan(first_up)
    limits = limit_prices(
        bars["reference"], np.where(is_special, first_up, up), np.where(is_special, first_down, down), board
    )
    is_free = (bars["days_listed"] >= 0) & (bars["days_listed"] < book.term("free_days", board, listed))
    is_free |= np.isinf(up) | ((bars["opens_delisting"] == 1) & (book.term("delisting_opens_free", board, day) == 1))
    return np.where(is_free, [[NO_LIMIT], [-NO_LIMIT]], limits)
