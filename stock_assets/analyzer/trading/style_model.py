"""What industries and styles earned on each day, by a regression over all stocks that is weighted by size."""

from dataclasses import dataclass, fields
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.groups import industries_at, published_weights
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets.batches.columns import floats
from stock_assets.datasets.origins import INDUSTRY, WEIGHTS
from stock_assets.text.bundled import sql_text

STYLES = {
    "size": "size",
    "valuation": "bp",
    "momentum": "momentum_120",
    "reversal": "reversal_20",
    "volatility": "volatility_60",
    "liquidity": "liquidity_20",
}
# Returns are not a straight line in size, so the stocks are also put in this many groups by it.
_SIZE_GROUPS = 20
_LEAST_IN_GROUP = 30
# Scores are kept as whole numbers of this part of a standard deviation, so that years of them fit in memory.
SCORE_UNIT = 1 / 40
_FACTORS = f"SELECT symbol, trade_date, {', '.join(STYLES.values())} FROM factors"
# A regression needs this many stocks for each thing that it estimates, and takes no return larger than this.
_STOCKS_PER_TERM = 5
_LARGEST_RETURN = 0.3
_READS = ("kline", "reference_prices", "factors")
_INDUSTRY_DIGESTS = f"""SELECT since, sum(hash(symbol, group_1) >> 24)::BIGINT, max(max(group_1)) OVER ()
    FROM ({sql_text("analysis/industries_by_day")}) GROUP BY since ORDER BY since"""
_WEIGHT_DIGESTS = """SELECT weight_date, sum(hash(symbol, weight_pct) >> 24)::BIGINT
    FROM index_weights WHERE index_symbol = $index GROUP BY weight_date ORDER BY weight_date"""
_LEAST_LIMIT = 0.04


@dataclass(frozen=True)
class Styles:
    """These are by day and stock, and the scores also by style. A stock with no value has the score 0."""

    industries: np.ndarray
    size_groups: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class _Fit:
    """The arrays are by day. Each has the stocks as they stood at that close, and the returns until the next."""

    # This is by style. One that most stocks lack is not known.
    is_known: np.ndarray
    has_industries: np.ndarray
    is_fitted: np.ndarray
    market_return: np.ndarray
    # These are by industry, beyond the market's return, and by style, for one standard deviation.
    industry_returns: np.ndarray
    style_returns: np.ndarray
    # This is by group of size: what its stocks earned beyond all of the above.
    size_group_returns: np.ndarray
    # These are of the benchmark's members, or of all stocks by their market value if those are not known.
    benchmark_weight: np.ndarray
    benchmark_return: np.ndarray
    benchmark_industry_return: np.ndarray
    benchmark_size_group_return: np.ndarray
    benchmark_exposures: np.ndarray


@dataclass(frozen=True)
class StyleModel(_Fit):
    # The styles of some days, with the place of the first among the model's, and each of the market's stocks' column.
    _parts: list[tuple[int, np.ndarray, Styles]]

    def styles_of(self, day: np.ndarray, stock: np.ndarray) -> Styles:
        """Returns the styles of these stocks at these closes, which must be in order."""
        ends = np.searchsorted(day, [first + len(styles.scores) for first, _, styles in self._parts])
        found = []
        for (first, columns, styles), rows in zip(self._parts, np.split(np.arange(len(day)), ends), strict=False):
            cells = day[rows] - first, columns[stock[rows]]
            found.append([values[cells] for values in vars(styles).values()])
        return Styles(*map(np.concatenate, zip(*found, strict=True)))


def style_model(market: Market, days: range, benchmark: str) -> StyleModel:
    """`days` are the closes from which returns start. A day's fit is the same whichever other days are asked for."""
    fits = []
    parts = []
    for name, block in _blocks(market.panel.days[: days.stop]).items():
        if block.stop <= days.start:
            continue
        arrays = _cached_fit(market, name, block, benchmark)
        wanted = slice(max(0, days.start - block.start), None)
        fits.append({field.name: arrays[field.name][wanted] for field in fields(_Fit)})
        # A stock that had no bar by then finds the spare column at the end.
        stocks = market.stocks_of(pa.array(arrays["symbols"].astype(str).tolist()))
        columns = np.full(len(market.panel.symbols), -1)
        columns[stocks[stocks >= 0]] = np.flatnonzero(stocks >= 0)
        styles = Styles(*(arrays[field.name] for field in fields(Styles)))
        parts.append((block.start - days.start, columns, styles))
    return StyleModel(**{name: np.concatenate([fit[name] for fit in fits]) for name in fits[0]}, _parts=parts)


def _blocks(dates: np.ndarray) -> dict[str, range]:
    """Cuts the days into years, and the last year at its last month. So a new day fits only that month again."""
    years = np.unique(dates.astype("M8[Y]"))
    names = [*map(str, years[:-1]), "last year", "last month"]
    cuts = [*np.searchsorted(dates, years), np.searchsorted(dates, dates[-1].astype("M8[M]")), len(dates)]
    return {name: range(first, end) for name, (first, end) in zip(names, pairwise(cuts), strict=True) if first < end}


def _cached_fit(market: Market, name: str, days: range, benchmark: str) -> dict[str, np.ndarray]:
    """Lists and weights get new rows every day, so only those up to the last of these days count as their state."""
    last = market.panel.days[days.stop]
    industries = market.query(_INDUSTRY_DIGESTS, {}, INDUSTRY.tables)
    weights = market.query(_WEIGHT_DIGESTS, {"index": benchmark}, WEIGHTS.tables)
    groups = int(np.nan_to_num(floats(industries[2])).max(initial=0)) + 1
    digests = [
        [(str(day), digest) for day, digest in zip(*table.select([0, 1]).to_pydict().values(), strict=True)]
        for table in (table.filter(table[0].to_numpy() <= last) for table in (industries, weights))
    ]
    make = partial(_fitted, market, days, benchmark, groups)
    if not market.is_whole:
        return make()
    state = str(market.panel.days[days.start]), digests, groups
    return market.cache.through(last.item()).arrays(("styles", name, benchmark), state, _READS, make)


def _fitted(market: Market, days: range, benchmark: str, groups: int) -> dict[str, np.ndarray]:
    """Only the stocks that have had a bar take part, so that later listings change no sum in its last digit."""
    count = len(days)
    panel = market.panel
    first_days = panel.day[panel.stock_edges[:-1]]
    stocks = np.flatnonzero(first_days <= days.stop)
    industries = industries_at(market, np.array(days))[:, stocks]
    fit = _Fit(
        is_known=np.zeros((count, len(STYLES)), bool),
        has_industries=np.count_nonzero(industries, axis=1) > 0,
        is_fitted=np.zeros(count, bool),
        market_return=np.zeros(count),
        industry_returns=np.zeros((count, groups)),
        style_returns=np.zeros((count, len(STYLES))),
        size_group_returns=np.zeros((count, _SIZE_GROUPS + 1)),
        benchmark_weight=np.zeros(count),
        benchmark_return=np.zeros(count),
        benchmark_industry_return=np.zeros(count),
        benchmark_size_group_return=np.zeros(count),
        benchmark_exposures=np.zeros((count, len(STYLES))),
    )
    values = _stored_values(market, days)[:, :, stocks]
    sizes = values[0].astype(float)
    scores, fit.is_known[:], size_groups = _standard_scores(values, market.bars_by_day[days.start : days.stop])
    styles = Styles(industries, size_groups, scores)
    members = _MemberWeights(market, benchmark, days.start)
    for place, (day, size) in enumerate(zip(days, sizes, strict=True)):
        returns = _next_returns(market, day)
        market_values = _market_values(size, fit.is_known[place, 0])
        weights = members.at_close(day, returns)
        has_bar = market.row_at[day, stocks] >= 0
        weights = market_values * has_bar if weights is None else weights[stocks] * (first_days[stocks] <= day)
        influence = np.sqrt(market_values) * ~_is_locked(market, day)[stocks]
        with np.errstate(invalid="ignore"):
            shares = weights / weights[weights > 0].sum()
        _fit_day(fit, styles, place, returns[stocks], influence, np.nan_to_num(shares))
    with_spare = {name: np.insert(array, array.shape[1], 0, axis=1) for name, array in vars(styles).items()}
    return vars(fit) | with_spare | {"symbols": np.array(panel.symbols, "S16")[stocks]}


def _stored_values(market: Market, days: range) -> np.ndarray:
    """Returns the factors by style, day and stock."""
    dates = market.panel.days[days.start : days.stop]
    table = market.rows_between(_FACTORS, dates[0].item(), dates[-1].item())
    stock = market.stocks_of(table["symbol"])
    day = np.searchsorted(dates, table["trade_date"].to_numpy())
    # A row of a stock that the market lacks lands in a spare place at the end.
    values = np.full((len(STYLES), len(days), len(market.panel.symbols) + 1), np.nan, np.float32)
    for style, column in zip(values, STYLES.values(), strict=True):
        style[day, stock] = floats(table[column])
    return values[:, :, :-1]


def _standard_scores(values: np.ndarray, traded: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the model's `scores`, `is_known` and `size_groups` for some days. The outer 1% of values are cut off.

    Small stocks are also illiquid and volatile. So the other styles are measured against stocks of like size.
    """
    has_value = ~np.isnan(values)
    counts = np.count_nonzero(has_value, axis=2, keepdims=True)
    in_order = np.sort(values, axis=2)
    lowest = np.take_along_axis(in_order, counts // 100, axis=2)
    highest = np.take_along_axis(in_order, counts - 1 - counts // 100, axis=2)
    is_known = (counts >= np.maximum(2, traded / 2)[:, None]) & (highest > lowest)
    has_value &= is_known

    size_groups = np.zeros(values.shape[1:], np.int8)
    for day in np.flatnonzero(is_known[0]):
        sizes = in_order[0, day, : counts[0, day, 0]]
        groups = min(_SIZE_GROUPS, max(1, len(sizes) // _LEAST_IN_GROUP))
        lower_bounds = sizes[len(sizes) * np.arange(groups) // groups]
        size_groups[day] = np.searchsorted(lower_bounds, values[0, day], "right") * has_value[0, day]

    values = values.clip(lowest, highest)
    scores = np.zeros((*size_groups.shape, len(STYLES)), np.int8)
    for style in np.flatnonzero(is_known.any(axis=(1, 2))):
        peers = size_groups if style else np.zeros_like(size_groups)
        scores[:, :, style] = np.rint(_standardised(values[style], has_value[style], peers).clip(-3, 3) / SCORE_UNIT)
    return scores, is_known[:, :, 0].T, size_groups


def _standardised(values: np.ndarray, has_value: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Returns, by day and stock, the distance from the mean of the stock's group, in the day's standard deviations."""
    cells = (groups + np.arange(len(groups))[:, None] * (_SIZE_GROUPS + 1)).ravel()
    known = np.where(has_value, values, 0)
    means = np.bincount(cells, known.ravel()) / np.maximum(1, np.bincount(cells, has_value.ravel()))
    distances = (known - means.astype(np.float32)[cells].reshape(known.shape)) * has_value
    # Added up in order, the stocks without a value change nothing.
    variance = np.cumsum(distances * distances, axis=1, dtype=float)[:, -1] / np.maximum(1, has_value.sum(axis=1))
    return np.asarray(distances / np.where(variance > 0, np.sqrt(variance), 1)[:, None])


def _market_values(size: np.ndarray, is_known: bool) -> np.ndarray:
    """`size` is the logarithm. A stock without one counts as the smallest, and with none known all are alike."""
    if not is_known:
        return np.ones(len(size))
    return np.asarray(np.exp(np.fmax(size, np.nanmin(size))))


def _next_returns(market: Market, day: int) -> np.ndarray:
    """Returns each stock's return from the day's close to the next, or NaN if it lacks either bar."""
    before = market.row_at[day]
    after = market.row_at[day + 1]
    close = market.field("CLOSE")
    return np.where((before >= 0) & (after >= 0), close[after] * market.step[after] / close[before] - 1, np.nan)


def _is_locked(market: Market, day: int) -> np.ndarray:
    """Tells which stocks are on their first day, or stayed at a limit all day. Nobody can earn their next return.

    New listings rise so for weeks, which would otherwise pass for the return of small size.
    """
    rows = market.row_at[day]
    close = market.field("CLOSE")
    has_jumped = np.abs(close[rows] * market.step[rows] / close[rows - 1] - 1) > _LEAST_LIMIT
    is_first = (rows == market.panel.stock_edges[:-1]) & (market.bars_by_day[day - 1] > market.bars_by_day[day] / 2)
    return np.asarray((is_first & (day > 0)) | (has_jumped & (market.field("HIGH")[rows] == market.field("LOW")[rows])))


class _MemberWeights:
    """Moves an index's published weights with the prices, until the next ones come."""

    def __init__(self, market: Market, index: str, first_day: int) -> None:
        self._in_force, self._published = published_weights(market, index)
        self._place = -1
        self._weights = np.zeros(len(market.panel.symbols))
        if self._in_force[first_day] >= 0:
            for day in np.flatnonzero(self._in_force[:first_day] == self._in_force[first_day]):
                self.at_close(int(day), _next_returns(market, int(day)))

    def at_close(self, day: int, next_returns: np.ndarray) -> np.ndarray | None:
        """Returns the weights at the close of a day. Call it for each day in turn."""
        place = self._in_force[day]
        if place < 0 or not self._published[place].any():
            return None
        weights = self._weights if place == self._place else self._published[place]
        self._place = place
        self._weights = weights * (1 + np.nan_to_num(next_returns))
        return weights


def _fit_day(
    model: _Fit, styles: Styles, day: int, returns: np.ndarray, influence: np.ndarray, benchmark: np.ndarray
) -> None:
    """Taking each industry's means out first gives the same style returns as a term for each industry would."""
    stocks = np.flatnonzero(~np.isnan(returns))
    industry = styles.industries[day, stocks].astype(np.intp)
    groups = model.industry_returns.shape[1]
    weights = influence[stocks]
    group_weights = np.bincount(industry, weights, groups)
    terms = np.count_nonzero(group_weights) + model.is_known[day].sum()
    if np.count_nonzero(weights) < _STOCKS_PER_TERM * max(1, terms):
        return
    scores = styles.scores[day, stocks].T * SCORE_UNIT
    columns = np.vstack([returns[stocks].clip(-_LARGEST_RETURN, _LARGEST_RETURN), scores])
    sums = np.array([np.bincount(industry, weights * column, groups) for column in columns])
    means = sums / np.where(group_weights > 0, group_weights, 1)
    within = columns - means.take(industry, axis=1)
    products = (within * weights) @ within.T
    style_returns = np.linalg.pinv(products[1:, 1:], 1e-9, hermitian=True) @ products[1:, 0]
    group_returns = means[0] - style_returns @ means[1:]

    model.is_fitted[day] = True
    model.style_returns[day] = style_returns
    model.market_return[day] = group_returns @ group_weights / group_weights.sum()
    model.industry_returns[day] = (group_returns - model.market_return[day]) * (group_weights > 0)
    size_group = styles.size_groups[day, stocks].astype(np.intp)
    left = within[0] - style_returns @ within[1:]
    size_weights = np.bincount(size_group, weights, _SIZE_GROUPS + 1)
    size_sums = np.bincount(size_group, weights * left, _SIZE_GROUPS + 1)
    model.size_group_returns[day, 1:] = (size_sums / np.where(size_weights > 0, size_weights, 1))[1:]

    held = benchmark[stocks]
    model.benchmark_size_group_return[day] = held @ model.size_group_returns[day, size_group]
    model.benchmark_weight[day] = held.sum()
    model.benchmark_return[day] = held @ returns[stocks]
    model.benchmark_industry_return[day] = held @ model.industry_returns[day, industry]
    model.benchmark_exposures[day] = scores @ held
