"""Index enhancement: the weights with the best score within bounds, as a linear programme for HiGHS."""

from dataclasses import dataclass
from datetime import date

import highspy
import numpy as np

from stock_assets.analyzer.trading.plans import Chosen
from stock_assets.analyzer.trading.portfolio import Candidates
from stock_assets.config.studies import Strategy
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

# Below this share of the index's weight, the members with bars are said to be too few.
_LEAST_COVERED_PCT = 90


@dataclass(frozen=True)
class Bound:
    """Keeps `rows @ weights` within `width` of `centre`."""

    name: str
    rows: np.ndarray
    centre: np.ndarray
    width: float


def _solve(
    costs: np.ndarray, lower: np.ndarray, upper: np.ndarray, rows: np.ndarray, least: np.ndarray, most: np.ndarray
) -> np.ndarray | None:
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("solver", "simplex")
    solver.addVars(len(costs), lower, upper)
    solver.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
    row, column = np.nonzero(rows)
    starts = np.searchsorted(row, np.arange(len(rows))).astype(np.int32)
    solver.addRows(len(rows), least, most, len(row), starts, column.astype(np.int32), rows[row, column])
    solver.run()
    is_solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(solver.getSolution().col_value) if is_solved else None


def _weights(
    scores: np.ndarray | None, held: np.ndarray, ranges: np.ndarray, total: float, bounds: list[Bound], sold: float
) -> np.ndarray | None:
    """Solves for the best score or, with none, the least that must be sold. It gives None if the bounds conflict.

    Each weight is what is held, plus a purchase and less a sale. Those are the variables.
    """
    rows = np.vstack([np.ones(len(held)), *(bound.rows for bound in bounds)])
    centre = np.concatenate([[total], *(bound.centre for bound in bounds)]) - rows @ held
    width = np.concatenate([[0], *(np.full(len(bound.centre), bound.width) for bound in bounds)])
    sales = np.repeat([0.0, 1.0], len(held))
    lower, upper = ranges - held
    solution = _solve(
        sales if scores is None else np.concatenate([-scores, scores]),
        np.concatenate([lower, -upper]).clip(0),
        np.concatenate([upper, -lower]).clip(0),
        np.vstack([np.hstack([rows, -rows]), sales]),
        np.append(centre - width, -np.inf),
        np.append(centre + width, sold),
    )
    return None if solution is None else np.asarray(held + solution[: len(held)] - solution[len(held) :])


def _bounds(members: Candidates, study: Strategy, index: np.ndarray) -> list[Bound]:
    bounds = []
    if study.active_industry_pct is not None:
        rows = (members.industries == np.arange(members.industries.max() + 1)[:, None]).astype(float)
        bounds.append(Bound("active_industry_pct", rows, rows @ index, study.active_industry_pct / 100))
    if study.active_size is not None:
        sizes = _standardised(members.values["size"])[None]
        bounds.append(Bound("active_size", sizes, sizes @ index, study.active_size * index.sum()))
    return bounds


def _standardised(values: np.ndarray) -> np.ndarray:
    """A missing value counts as the mean."""
    known = values[~np.isnan(values)]
    return np.nan_to_num((values - known.mean()) / known.std()) if len(known) and known.std() else np.zeros(len(values))


def enhanced(candidates: Candidates, study: Strategy, day: date, held: np.ndarray) -> Chosen:
    members = candidates.take(np.flatnonzero(candidates.values["index_weight"] > 0))
    # A halted holding cannot be traded, so it keeps its weight. Whatever else is no member is sold.
    halted = np.setdiff1d(np.flatnonzero(held), candidates.stocks)
    total = max(0.0, candidates.invested - held[halted].sum())
    covered = members.values["index_weight"].sum()
    if not len(members.stocks):
        raise StockAssetsError(Message("On {day}, no member of {enhance} has a bar.", day=day, enhance=study.enhance))
    index = total * members.values["index_weight"] / covered
    now = held[members.stocks]
    active = study.active_weight_pct / 100
    lower = (index - active).clip(0)
    upper = np.minimum(np.where(members.is_eligible, index + active, lower), (study.max_weight_pct or 100) / 100)
    ranges = np.stack([lower, upper])
    bounds = _bounds(members, study, index)
    scores = _standardised(members.values["rank"])
    forced = held.sum() - held[halted].sum() - now.sum()
    allowed = np.inf if study.max_turnover_pct is None else study.max_turnover_pct / 100 - forced
    notes = []
    if (lower > upper + 1e-12).any():
        raise StockAssetsError(
            Message(
                "On {day} the bounds cannot be met: a member has {index:.2f}% of the index, so it cannot be within "
                "both `max_weight_pct` and `active_weight_pct`.",
                day=day,
                index=100 * index.max(),
            )
        )
    weights = _weights(scores, now, ranges, total, bounds, allowed)
    if weights is None:
        nearest = _weights(None, now, ranges, total, bounds, np.inf)
        if nearest is None:
            raise StockAssetsError(
                Message(
                    "On {day} the bounds cannot be met: {conflict}.",
                    day=day,
                    conflict=_conflict(now, ranges, total, bounds),
                )
            )
        needed = (now - nearest).clip(0).sum()
        weights = _weights(scores, now, ranges, total, bounds, needed + 1e-7)
        weights = nearest if weights is None else weights
        notes.append(
            Message(
                "`max_turnover_pct` could not be met, because the other bounds needed {needed:.1f}%",
                needed=100 * (needed + forced),
            )
        )
    if covered < _LEAST_COVERED_PCT:
        notes.append(
            Message(
                "The members with bars were only {covered:.0f}% of the index, and stood for all of it", covered=covered
            )
        )
    weights = weights.round(8)
    is_held = weights > 0
    return Chosen(
        np.append(members.stocks[is_held], halted),
        np.append(weights[is_held], held[halted]),
        np.append(members.prices[is_held], np.full(len(halted), np.nan)),
        joined(". ", notes),
    )


def _conflict(held: np.ndarray, ranges: np.ndarray, total: float, bounds: list[Bound]) -> str:
    stocks = Message("`active_weight_pct`, `max_weight_pct` and the members that `rank` and `where` leave out")
    if ranges[1].sum() < total:
        return Message("with {stocks}, only {ranges:.0%} can be invested", stocks=stocks, ranges=ranges[1].sum())
    alone = [bound for bound in bounds if _weights(None, held, ranges, total, [bound], np.inf) is None]
    names = joined(" and ", (f"`{bound.name}`" for bound in alone or bounds))
    return Message("{names} cannot hold together with {stocks}", names=names, stocks=stocks)
