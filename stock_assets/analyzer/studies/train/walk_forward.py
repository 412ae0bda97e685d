"""Walking a model forward: each fold learns from the days before it, and predicts its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.day_ranks import rank_by_day
from stock_assets.analyzer.formula.graph import Node, fields_of
from stock_assets.analyzer.formula.sets import expanded
from stock_assets.analyzer.studies.cautions import data_cautions, span_cautions, universe_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext, table_of
from stock_assets.analyzer.studies.scoring import Scorer, decay
from stock_assets.analyzer.studies.train.features import DAYS_AT_ONCE, Features, features_on
from stock_assets.analyzer.studies.train.models import Model, model_named, pieces
from stock_assets.config.studies import Train, by_name
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_LEAST_ROWS = 30
_QUANTILES = 5


class SavedModels(Protocol):
    def get(self, key: str) -> str | None: ...

    def put(self, key: str, text: str) -> None: ...


class Fold(NamedTuple):
    train: range
    test: range


class Examples(NamedTuple):
    day: np.ndarray
    features: np.ndarray
    labels: np.ndarray


def folds_of(days: range, study: Train) -> list[Fold]:
    """A label runs from the next open, so the last one of a fold's training ends on the day before its test."""
    gap = study.horizon + 1
    if len(days) <= study.train + gap:
        raise StockAssetsError(
            Message(
                "Training on {train} days, and a gap of {gap} for their labels, leaves none of the {count} to "
                "predict. Give a smaller `train`.",
                train=study.train,
                gap=gap,
                count=len(days),
            )
        )
    return [
        Fold(range(start - gap - study.train, start - gap), range(start, min(start + study.test, days.stop)))
        for start in range(days.start + study.train + gap, days.stop, study.test)
    ]


@dataclass
class Walk:
    """Goes through the days once. It keeps only the examples that a later fold can still learn from."""

    context: StudyContext
    study: Train
    nodes: list[Node]
    model: Model
    saved: SavedModels | None
    scorer: Scorer

    def __post_init__(self) -> None:
        selection = self.scorer.selection
        horizon = self.study.horizon
        self._is_eligible = selection.column(self.scorer.is_eligible.astype(float)) == 1
        self._labels = selection.column(rank_by_day(self.scorer.gains(horizon), selection) - 0.5)
        self._examples: list[Examples] = []
        self.predictions = np.full(len(selection.panel), np.nan)
        self.counts = np.zeros(len(self.nodes), np.int64)

    def pass_over(self, days: range, predicts: bool) -> None:
        for first in days[::DAYS_AT_ONCE]:
            part = range(first, min(first + DAYS_AT_ONCE, days.stop))
            self._take(
                features_on(self.context.market, self.nodes, part, self._is_eligible, self.model.takes_ranks), predicts
            )

    def _take(self, features: Features, predicts: bool) -> None:
        usable = np.flatnonzero(features.is_usable)
        rows = features.rows[usable]
        if predicts:
            for piece in pieces(len(usable)):
                self.predictions[rows[piece]] = self.model.predict(features.of(usable[piece]))
        day = self.context.market.panel.day[rows]
        every = self.study.every or self.study.horizon
        is_taken = ((day - self.scorer.selection.days.start) % every == 0) & ~np.isnan(self._labels[rows])
        self._examples.append(Examples(day[is_taken], features.of(usable[is_taken]), self._labels[rows[is_taken]]))
        self.counts += features.counts

    def learn(self, fold: Fold) -> int:
        """Trains the model, or loads one that had the very same examples. Returns their number, or 0 if too few."""
        self._examples = [example for example in self._examples if (example.day >= fold.train.start).any()]
        taken = [np.flatnonzero((fold.train.start <= e.day) & (e.day < fold.train.stop)) for e in self._examples]
        count = sum(map(len, taken))
        if count < _LEAST_ROWS:
            return 0
        features = np.empty((count, len(self.nodes)), np.float32)
        labels = np.empty(count)
        done = 0
        for examples, places in zip(self._examples, taken, strict=True):
            features[done : done + len(places)] = examples.features[places]
            labels[done : done + len(places)] = examples.labels[places]
            done += len(places)
        digest = sha256(self.study.model_dump_json(include={"model", "params"}).encode())
        digest.update(features.data)
        digest.update(labels.data)
        key = f"{self.context.date_of(fold.test.start)}-{self.study.model}-{digest.hexdigest()[:16]}"
        text = self.saved and self.saved.get(key)
        if not text:
            text = self.model.fit(features, labels)
            if text and self.saved:
                self.saved.put(key, text)
        if text:
            self.model.load(text)
        return count


def run(context: StudyContext, study: Train, estimator: Any = None, saved: SavedModels | None = None) -> Findings:
    library = context.library()
    days = context.days_of(study)
    model = model_named(study.model, study.params, estimator)
    formulas = expanded(by_name(study.features), context.own_factors)
    folds = folds_of(days, study)
    nodes = list(map(library.node, formulas.values()))
    scorer = Scorer(context, days, study.where, "next_open")
    if str(study.signal).upper() in fields_of([*nodes, *scorer.nodes]):
        raise StockAssetsError(Message("A model cannot read {signal}, which is what it predicts.", signal=study.signal))
    walk = Walk(context, study, nodes, model, saved, scorer)
    examples = []
    importances = []
    walk.pass_over(range(days.start, folds[0].test.start), predicts=False)
    for number, fold in enumerate(folds, 1):
        context.say(
            Message(
                "Fold {number} of {count}, from {day}",
                number=number,
                count=len(folds),
                day=context.date_of(fold.test.start),
            )
        )
        examples.append(walk.learn(fold))
        importances += [model.importance()] if examples[-1] else []
        walk.pass_over(fold.test, predicts=examples[-1] > 0)
    predictions = walk.predictions[scorer.selection.rows]
    is_predicted = np.isfinite(predictions)
    if not is_predicted.any():
        why = context.why_null(nodes, scorer.selection)
        raise StockAssetsError(
            Message(
                "No fold has {least_rows} bars with half of the features to learn from: {why}.",
                least_rows=_LEAST_ROWS,
                why=why,
            )
        )
    predictions[~is_predicted] = np.nan
    scores = scorer.scores(predictions, [study.horizon], _QUANTILES)
    by_fold = pa.concat_tables(
        decay(scores, [study.horizon], slice(f.test.start - days.start, f.test.stop - days.start)) for f in folds
    )
    scored = np.flatnonzero(np.isfinite(scores.ic[:, 0]))
    first = folds[np.flatnonzero(examples)[0]].test.start
    tables = {
        "folds": _folds(context, folds, examples, by_fold),
        "importance": _importance(list(formulas), importances),
        "ic": table_of(trade_date=scorer.dates[scored], stocks=scores.stocks[scored], ic=scores.ic[scored, 0]),
        "predictions": pa.table(scorer.selection.labels() | {"value": predictions}).filter(is_predicted),
    }
    summary = {"signal": study.signal, "first_day": context.date_of(first), "last_day": context.date_of(days[-1])}
    summary |= {"folds": len(importances), "features": len(nodes)} | decay(scores, [study.horizon]).to_pylist()[0]
    cautions = [*span_cautions(context, study), *scorer.cautions, *_of_learning(list(formulas), walk.counts, examples)]
    return Findings(
        summary,
        tables,
        cautions + data_cautions(context, days, [*nodes, *scorer.nodes]) + universe_cautions(context, days),
    )


def _folds(context: StudyContext, folds: list[Fold], examples: list[int], scores: pa.Table) -> pa.Table:
    dates = context.market.panel.days
    return table_of(
        train_from=dates[[fold.train[0] for fold in folds]],
        train_to=dates[[fold.train[-1] for fold in folds]],
        test_from=dates[[fold.test[0] for fold in folds]],
        test_to=dates[[fold.test[-1] for fold in folds]],
        examples=examples,
        **{name: scores[name] for name in ("days", "ic_mean", "icir", "spread_pct")},
    )


def _importance(names: list[str], by_fold: list[np.ndarray | None]) -> pa.Table:
    """Averages each feature's share of the folds' importance. It is null if the model gives none."""
    shares = [
        100 * importance / importance.sum()
        for importance in by_fold
        if importance is not None and len(importance) == len(names) and importance.any()
    ]
    mean = np.mean(shares, axis=0, dtype=float) if shares else np.full(len(names), np.nan)
    return table_of(feature=pa.array(names), importance_pct=mean).take(np.argsort(-mean, kind="stable"))


def _of_learning(names: list[str], counts: np.ndarray, examples: list[int]) -> Iterator[str]:
    empty = [name for name, count in zip(names, counts, strict=True) if not count]
    if empty:
        yield Message(
            "{count} of the features never have a value, such as {empty}.", count=len(empty), empty=", ".join(empty[:3])
        )
    untrained = examples.count(0)
    if untrained:
        yield Message(
            "{untrained} of the folds had too few examples to learn from, so their days have no predictions.",
            untrained=untrained,
        )
