"""Putting blocks together, in order of stock and day."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from stock_assets.analyzer.engine.panel import LONGEST_HOLE, Panel
from stock_assets.analyzer.engine.series import copy_runs
from stock_assets.analyzer.panel.blocks import Block
from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.tail import Tail
from stock_assets.market.calendar import Calendar


def _number(day: date) -> int:
    return int(np.datetime64(day).astype(np.int64))


@dataclass(frozen=True)
class _Share:
    """What a market takes from a block: `counts` rows of each stock, which go from `sources` to `targets`."""

    block: Block
    sources: np.ndarray
    targets: np.ndarray
    counts: np.ndarray


class Layout:
    """Takes the blocks' bars through the day `last`. With a tail, it takes only the bars that the tail selects."""

    def __init__(self, blocks: Sequence[Block], last: date = date.max, tail: Tail | None = None) -> None:
        starts = [_first_rows(block, tail) for block in blocks]
        ends = [block.rows_from(_number(last) + 1) for block in blocks]
        taken = [end > start for start, end in zip(starts, ends, strict=True)]
        names = [block.symbols[is_taken] for block, is_taken in zip(blocks, taken, strict=True)]
        symbols = np.unique(np.concatenate(names))
        stocks = [np.searchsorted(symbols, block_names) for block_names in names]
        counts = np.zeros((len(blocks), len(symbols)), np.int64)
        for place, is_taken in enumerate(taken):
            counts[place, stocks[place]] = (ends[place] - starts[place])[is_taken]
        self._stock_edges = np.append(0, counts.sum(axis=0).cumsum())
        targets = self._stock_edges[:-1] + counts.cumsum(axis=0) - counts
        self._shares = [
            _Share(block, starts[place][taken[place]], targets[place, stocks[place]], counts[place, stocks[place]])
            for place, block in enumerate(blocks)
        ]
        self._symbols: list[str] = symbols.astype(str).tolist()
        days = np.concatenate([block.days for block in blocks])
        first = _number(tail.since if tail and not tail.whole else date.min)
        self._days = days[(first <= days) & (days <= _number(last))]

    def joined(self, columns_of: Callable[[Block], Columns], kind: type = np.float64) -> Columns:
        """Returns the blocks' columns as one. Only one block's are in memory beside them."""
        joined: Columns = {}
        for share in self._shares:
            if joined and not len(share.counts):
                continue
            for name, values in columns_of(share.block).items():
                if name not in joined:
                    joined[name] = np.empty(self._stock_edges[-1], kind)
                copy_runs(values, share.sources, joined[name], share.targets, share.counts)
        return joined

    def steps(self) -> np.ndarray:
        return self.joined(lambda block: {"step": block.steps()})["step"]

    def flags(self, name: str) -> np.ndarray:
        """Returns one of the conditions that an instrument's query of `steps` has."""
        return self.joined(lambda block: {name: block.layout[name]}, np.bool_)[name]

    def panel(self, calendar: Calendar | None) -> tuple[Panel, np.ndarray]:
        """Returns the panel and each bar's `follows_gap`. With a calendar, that is worked out from it."""

        def days_of(block: Block) -> Columns:
            places = np.searchsorted(self._days, block.days).astype(np.int32)
            return {"day": places.take(block.layout["day"])}

        day = self.joined(days_of, np.int32)["day"]
        edges = self._stock_edges
        stock = np.repeat(np.arange(len(self._symbols), dtype=np.int32), np.diff(edges))
        days = self._days.astype("M8[D]")
        follows_gap = _follows_gap(calendar, days, day, edges) if calendar and len(day) else self.flags("follows_gap")
        after_gap = np.flatnonzero(follows_gap)
        after_hole = after_gap[self._days[day[after_gap]] - self._days[day[after_gap - 1]] > LONGEST_HOLE]
        return Panel(self._symbols, days, stock, day, np.union1d(edges, after_hole)), follows_gap


def _first_rows(block: Block, tail: Tail | None) -> np.ndarray:
    if tail is None:
        return block.layout["edges"][:-1]
    is_whole = _is_among(block.symbols, tail.whole)
    return block.rows_from(np.where(is_whole, 0, _number(tail.since)))


def _is_among(symbols: np.ndarray, wanted: Iterable[str]) -> np.ndarray:
    return np.isin(symbols, np.array(list(wanted), symbols.dtype))


def _follows_gap(calendar: Calendar, days: np.ndarray, day: np.ndarray, stock_edges: np.ndarray) -> np.ndarray:
    """Tells, for each bar, whether the security lacks one on the trading day before."""
    sessions = np.array(calendar.days(days[0].item(), days[-1].item()), "M8[D]")
    session = np.searchsorted(sessions, days).astype(np.int32).take(day)
    follows_gap = np.diff(session, prepend=np.int32(0)) != 1
    follows_gap[stock_edges[:-1]] = True
    return np.asarray(follows_gap)
