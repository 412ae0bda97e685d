"""Comparing a sample of the daily bars collected with a second source's."""

import random
from collections import Counter
from collections.abc import Sequence
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.bundled import sql_text
from stock_assets.collector.collect import Collection
from stock_assets.collector.source import Offer
from stock_assets.datasets.batches import Coverage, Piece
from stock_assets.datasets.batches.columns import where
from stock_assets.orchestrator.steps.cleaning import cleaner_for
from stock_assets.orchestrator.steps.work import Work

CROSS_CHECKED = ("kline",)


class CrossCheck:
    def __init__(self, work: Work, collection: Collection) -> None:
        self.work, self.collection = work, collection
        roll = collection.roll
        wanted = work.platform.settings.cross_check_stocks if collection.dataset.name in CROSS_CHECKED else 0
        candidates = roll.symbols[roll.is_listed].tolist()
        # Another sample each day, and one for all the runs of a backfill.
        chooser = random.Random(str(work.horizon[1] if work.horizon else roll.days[-1]))
        self.sample = chooser.sample(candidates, min(wanted, len(candidates)))
        self._first: list[Piece] = []
        # The sources that were compared.
        self.parties: set[str] = set()

    def note(self, piece: Piece) -> None:
        if self.sample:
            rows = where(piece.table, pc.is_in(piece.table["_symbol"].cast(pa.string()), pa.array(self.sample)))
            self._first += [Piece(piece.layout, rows)] if rows.num_rows else []

    def add_findings(self, offers: Sequence[Offer], coverage: dict[date, Coverage]) -> None:
        served: Counter[str] = Counter()
        for piece in self._first:
            served[piece.source] += piece.table.num_rows
        others = [offer for offer in offers if served and offer.source.name != served.most_common(1)[0][0]]
        if not others:
            return
        if not (second := self.collection.sample(self.sample, self.collection.roll.days, others)):
            return
        self.parties = {piece.source for piece in (*self._first, *second)}
        cleaner, duck = cleaner_for(self.work.platform, self.collection.dataset), self.work.duck
        duck.register("first_source", cleaner.clean(self._first)[0])
        duck.register("second_source", cleaner.clean(second)[0])
        for day, compared, disagreements in duck.execute(sql_text("cleaning/cross_check")).fetchall():
            if day in coverage:
                coverage[day].compared, coverage[day].disagreements = compared, disagreements or []
