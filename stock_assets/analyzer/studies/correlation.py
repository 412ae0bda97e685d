"""How stocks, or factors, move together."""

from itertools import combinations_with_replacement

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.engine.ranking import unit_ranks
from stock_assets.analyzer.formula.graph import Node
from stock_assets.analyzer.studies.cautions import data_cautions, span_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext, table_of
from stock_assets.config.studies import Correlation
from stock_assets.datasets.batches.columns import nullable
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_BLOCK = 512
_FACTOR_CELLS = 20_000_000


class _Series:
    """Prepares columns for sums over the rows that two of them share."""

    def __init__(self, matrix: np.ndarray) -> None:
        is_there = ~np.isnan(matrix.T)
        self.values = np.ascontiguousarray(np.where(is_there, matrix.T, 0))
        # Centring first keeps the sums from cancelling.
        self.values -= (self.values.sum(axis=1) / np.maximum(1, is_there.sum(axis=1)))[:, None]
        self.values *= is_there
        self.squares = self.values**2
        self.mask = np.ascontiguousarray(is_there, np.float64)
        # Counts are exact in single precision, which takes half the time.
        self.counts = self.mask.astype(np.float32)

    def against(self, ours: slice, theirs: slice, min_overlap: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the correlation of each pair of columns, and the number of rows that the pair shares."""
        x = self.values[ours]
        y = self.values[theirs].T
        x_mask = self.mask[ours]
        y_mask = self.mask[theirs].T
        overlap = self.counts[ours] @ self.counts[theirs].T
        x_sum = x @ y_mask
        y_sum = x_mask @ y
        x_squares = self.squares[ours] @ y_mask
        y_squares = x_mask @ self.squares[theirs].T
        with np.errstate(all="ignore"):
            x_spread = x_squares - x_sum**2 / overlap
            y_spread = y_squares - y_sum**2 / overlap
            correlations = (x @ y - x_sum * y_sum / overlap) / np.sqrt(x_spread * y_spread)
        is_defined = (overlap >= min_overlap) & (x_spread > 1e-12 * x_squares) & (y_spread > 1e-12 * y_squares)
        return np.where(is_defined, correlations.clip(-1, 1), np.nan), overlap


def pairwise(matrix: np.ndarray, min_overlap: int) -> np.ndarray:
    """Returns the correlation of each pair of columns, over the rows that both have."""
    series = _Series(matrix)
    result = np.empty((matrix.shape[1],) * 2)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(result), _BLOCK)]
    for ours, theirs in combinations_with_replacement(blocks, 2):
        correlations = series.against(ours, theirs, min_overlap)[0]
        if ours == theirs:
            correlations = np.triu(correlations) + np.triu(correlations, 1).T
            np.fill_diagonal(correlations, correlations.diagonal().round())
        result[ours, theirs] = correlations
        result[theirs, ours] = correlations.T
    return result


def run(context: StudyContext, study: Correlation) -> Findings:
    library = context.library()
    days = context.days_of(study)
    symbols = study.symbols
    if symbols:
        symbols = list(dict.fromkeys([*symbols, study.similar_to] if study.similar_to else symbols))
    nodes = list(map(library.node, study.formulas))
    stocks = context.stocks(symbols)
    selection = context.market.panel.select(days, stocks)
    if study.factors:
        tables = {"matrix": _factors(context, study, dict(zip(study.factors, nodes, strict=True)), days, stocks)}
    elif study.beta:
        beta = nullable(context.market.evaluate(nodes, selection)[0])
        if beta.null_count == len(beta):
            raise context.no_value(Message("beta to {benchmark}", benchmark=context.market.benchmark), nodes, selection)
        tables = {"beta": pa.table(selection.labels() | {"beta": beta}).drop_null()}
    else:
        tables = _stocks(context, study, nodes[0], selection, stocks)
    summary = {"first_day": context.date_of(days[0]), "last_day": context.date_of(days[-1]), "days": len(days)}
    return Findings(summary, tables, span_cautions(context, study) + data_cautions(context, days, nodes, stocks))


def _square(label: str, names: list[str], matrix: np.ndarray, study: Correlation) -> pa.Table:
    if np.isnan(matrix).all():
        raise _no_overlap(study)
    return pa.table([names, *map(nullable, matrix)], [label, *names])


def _no_overlap(study: Correlation) -> StockAssetsError:
    return StockAssetsError(
        Message(
            "No pair has {min_overlap} values in common that vary. See `min_overlap`.", min_overlap=study.min_overlap
        )
    )


def _stocks(
    context: StudyContext, study: Correlation, daily: Node, selection: Selection, stocks: np.ndarray | None
) -> dict[str, pa.Table]:
    panel = context.market.panel
    returns = context.market.evaluate([daily], selection)[0]
    # The return after a suspension covers many days, and a first day's is from the issue price.
    is_one_day = (np.diff(panel.day, prepend=0) == 1) & (np.diff(panel.stock, prepend=-1) == 0)
    returns[~is_one_day[selection.rows]] = np.nan
    stocks = np.unique(panel.stock[selection.first]) if stocks is None else stocks
    if study.similar_to:
        target = np.asarray(context.stocks([study.similar_to]))
        stocks = np.append(target, stocks[stocks != target])
    matrix = selection.matrix(returns)[:, stocks]
    symbols = pa.array(panel.symbols).take(stocks)
    if not study.similar_to:
        return {"matrix": _square("symbol", symbols.to_pylist(), pairwise(matrix, study.min_overlap), study)}
    (coefficient,), (overlap,) = _Series(matrix).against(slice(1), slice(1, None), study.min_overlap)
    best = np.argsort(-coefficient, kind="stable")[: min(study.top, np.isfinite(coefficient).sum())]
    if not len(best):
        raise _no_overlap(study)
    symbols = symbols.take(best + 1)
    names = context.names(symbols, selection.days[-1])
    return {
        "similar": table_of(symbol=symbols, name=names, correlation=coefficient[best], days=overlap[best].astype(int))
    }


def _factors(
    context: StudyContext, study: Correlation, factors: dict[str, Node], days: range, stocks: np.ndarray | None
) -> pa.Table:
    """Returns each pair's rank correlation, averaged over the days."""
    market = context.market
    nodes = list(factors.values())
    sums, counts = np.zeros((2, len(nodes), len(nodes)))
    has_value = np.zeros(len(nodes), bool)
    step = max(1, _FACTOR_CELLS // len(nodes) // len(market.panel.symbols))
    for start in range(0, len(days), step):
        part = market.panel.select(days[start : start + step], stocks)
        matrices = np.stack([part.matrix(values) for values in market.evaluate(nodes, part)], axis=1)
        has_value |= ~np.isnan(matrices).all(axis=(0, 2))
        for day in matrices:
            day_correlations = _rank_correlations(day, study.min_overlap)
            sums = sums + np.nan_to_num(day_correlations)
            counts = counts + np.isfinite(day_correlations)
    if not has_value.all():
        text = list(factors)[has_value.argmin()]
        raise context.no_value(text, [factors[text]], market.panel.select(days, stocks))
    return _square("factor", list(factors), (sums / np.where(counts, counts, np.nan)).clip(-1, 1), study)


def _rank_correlations(rows: np.ndarray, min_overlap: int) -> np.ndarray:
    """Correlates each pair of rows by rank, on the stocks that the pair shares.

    Rows that lack the same stocks are ranked together.
    """
    is_there = ~np.isnan(rows)
    correlations = np.full((len(rows), len(rows)), np.nan)
    orders = [stocks[row[stocks].argsort()] for row, stocks in zip(rows, map(np.flatnonzero, is_there), strict=True)]
    alike: dict[bytes, list[int]] = {}
    for place, mask in enumerate(is_there):
        alike.setdefault(mask.tobytes(), []).append(place)
    for ours, theirs in combinations_with_replacement(alike.values(), 2):
        shared = is_there[ours[0]] & is_there[theirs[0]]
        if shared.sum() >= min_overlap:
            places = shared.cumsum() - 1
            x, y = (
                np.array([unit_ranks(rows[row][shared], places[orders[row][shared[orders[row]]]]) for row in side])
                for side in (ours, theirs)
            )
            correlations[np.ix_(ours, theirs)] = block = x @ y.T
            correlations[np.ix_(theirs, ours)] = block.T
    return correlations
