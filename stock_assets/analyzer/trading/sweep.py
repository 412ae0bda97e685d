"""The variants of a strategy, and how one of them is chosen."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, groupby, product
from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.studies.context import StudyContext, table_of
from stock_assets.analyzer.trading.plans import Plan, joined
from stock_assets.analyzer.trading.signals import Signals
from stock_assets.analyzer.trading.statistics import sharpe
from stock_assets.config.studies import Strategy
from stock_assets.market.money_rates import risk_free_rates
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

Variant = dict[str, float]
# A Spread computes the pieces of a stage, in this process or elsewhere. The function that it is given must return
# values that can be written as JSON.
Spread = Callable[[str, Sequence[Any], Callable[[Any], Any]], list[Any]]
LAST_STAGE = "outcomes"
# Variants that share their signals stay together, unless that leaves fewer pieces than this.
_LEAST_PIECES = 8


def alone(stage: str, pieces: Sequence[Any], compute: Callable[[Any], Any]) -> list[Any]:
    return list(map(compute, pieces))


class Sweep:
    """Holds a strategy's variants, or a single one if there is nothing to sweep.

    All of them start on the day when the slowest has its first signal.
    """

    def __init__(self, context: StudyContext, study: Strategy, days: range, spread: Spread = alone) -> None:
        self._context = context
        self._study = study
        self._spread = spread
        options = set(study.swept_options.values())
        sweep = {study.swept_options.get(name, name): values for name, values in study.sweep.items()}
        # The options vary fastest, so that neighbours share their signals.
        names = sorted(sweep, key=lambda name: name in options)
        self.variants = [
            dict(zip(names, combination, strict=True)) for combination in product(*(sweep[name] for name in names))
        ]

        def constants_of(variant: Variant) -> Variant:
            return {name: value for name, value in variant.items() if name not in options}

        @lru_cache(maxsize=1)
        def signals(**constants: float) -> Signals:
            library = context.library(**constants)
            signals = Signals(context, study, library, days)
            unused = [name for name in constants if not library.has_used(name)]
            if unused:
                raise StockAssetsError(
                    Message(
                        "The sweep has {unused}, which is no option that can be swept, and no free name in a formula.",
                        unused=unused[0],
                    )
                )
            return signals

        self._signals = lambda variant: signals(**constants_of(variant))
        self._groups = [list(group) for _, group in groupby(self.variants, constants_of)]
        firsts = spread("first_days", self._groups, lambda group: self._start_of(group[0]))
        first_day, self.slowest = max(map(tuple, firsts))
        self.days = range(first_day, days.stop)
        last = self._signals(self.variants[-1])
        self.nodes = list(last.nodes.values())
        self.cautions = last.cautions + last.require_known(days)

    def _start_of(self, variant: Variant) -> tuple[int, str]:
        signals = self._signals(variant)
        return signals.first_day, signals.slowest

    def outcomes(self, compute: Callable[[Variant], Any]) -> list[Any]:
        pieces = self._groups if len(self._groups) >= _LEAST_PIECES else [[variant] for variant in self.variants]
        return list(chain(*self._spread(LAST_STAGE, pieces, lambda piece: list(map(compute, piece)))))

    def plan(self, variant: Variant, days: range, delay: int = 0) -> Plan:
        """With a `delay`, each regular rebalance after the first day comes so many trading days later."""
        signals = self._signals(variant)
        study = self._study.variant(variant)
        if study.at and days.start == self.days.start:
            # The first day's close is where the account starts, so it can trade only on the next.
            days = days[1:]
        return signals.plan(days, study, signals.rebalance_days(days, study, delay))

    def walk_forward(self, equities: Sequence[np.ndarray], train: int, test: int) -> tuple[Plan, range, pa.Table]:
        """Plans each test period with the variant that had the best Sharpe ratio over the `train` days before it."""
        starts = range(train, len(self.days) - 1, test)
        if not starts:
            raise StockAssetsError(
                Message(
                    "Training on {train} days leaves none of the {count} to test on.", train=train, count=len(self.days)
                )
            )
        dates = self._context.market.panel.days
        rates = risk_free_rates(dates[self.days.start :], self._study.risk_free_pct)
        trained = [slice(start - train, start + 1) for start in starts]
        scores = np.array([[sharpe(equity[days], rates[days]) for equity in equities] for days in trained])
        chosen = [self.variants[best(row)] for row in scores]
        spans = [self.days[start : start + test] for start in starts]
        folds = table_of(
            decided=dates[[span[0] for span in spans]],
            until=dates[[min(span.stop, self.days[-1]) for span in spans]],
            **{name: [variant[name] for variant in chosen] for name in chosen[0]},
            train_sharpe=[row[best(row)] for row in scores],
        )
        return joined(list(map(self.plan, chosen, spans))), self.days[train:], folds


def best(scores: Sequence[float] | np.ndarray) -> int:
    """Returns the index of the highest score. A variant that never traded has no ratio, and counts as 0."""
    return int(np.nan_to_num(scores).argmax())
