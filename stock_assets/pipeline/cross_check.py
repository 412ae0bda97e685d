"""Comparing a sample of the daily bars collected with a second source's."""

import random
from collections import Counter
from collections.abc import Sequence
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from stock_assets.collector.collect import Collection
from stock_assets.collector.source import SourceFeed
from stock_assets.datasets.batches.columns import where
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.outcome import Coverage
from stock_assets.pipeline.cleaning import cleaner_for
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.text.bundled import sql_text


class CrossCheck:
    def __init__(self, feeds: DatasetFeeds, collection: Collection, duck: DuckDBPyConnection, last_day: date) -> None:
        self.feeds = feeds
        self.collection = collection
        self.duck = duck
        tracker = collection.tracker
        wanted = feeds.settings.cross_check_stocks if feeds.dataset.is_cross_checked else 0
        candidates = tracker.symbols[tracker.is_listed].tolist()
        # Each day has another sample, and all the runs of a backfill have the same.
        chooser = random.Random(str(last_day))
        self.sample = chooser.sample(candidates, min(wanted, len(candidates)))
        self._first: list[Piece] = []
        # These are the sources that were compared.
        self.parties: set[str] = set()

    def note(self, piece: Piece) -> None:
        if self.sample:
            rows = where(piece.table, pc.is_in(piece.table["_symbol"].cast(pa.string()), pa.array(self.sample)))
            self._first += [Piece(piece.layout, rows)] if rows.num_rows else []

    def add_findings(self, source_feeds: Sequence[SourceFeed], coverage: dict[date, Coverage]) -> None:
        served: Counter[str] = Counter()
        for piece in self._first:
            served[piece.vendor] += piece.table.num_rows
        others = [
            source_feed
            for source_feed in source_feeds
            if served and not source_feed.feed.is_by_day and source_feed.source.name != served.most_common(1)[0][0]
        ]
        if not others:
            return
        second = self.collection.sample(self.sample, self.collection.tracker.days, others)
        if not second:
            return
        self.parties = {piece.vendor for piece in (*self._first, *second)}
        feeds = self.feeds
        duck = self.duck
        cleaner = cleaner_for(feeds.dataset, feeds.store, feeds.settings, feeds.clock)
        duck.register("first_source", cleaner.clean(self._first)[0])
        duck.register("second_source", cleaner.clean(second)[0])
        for day, compared, disagreements in duck.execute(sql_text("cleaning/cross_check")).fetchall():
            if day in coverage:
                coverage[day].compared = compared
                coverage[day].disagreements = disagreements or []
