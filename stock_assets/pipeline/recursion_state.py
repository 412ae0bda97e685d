"""Keeping the recursions' states between runs. The file only saves time: without it, all history is read."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from stock_assets.analyzer.engine.carry import Carry
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import ONE_DAY
from stock_assets.pipeline.planning.affected_stocks import touched_stocks
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.storage.files import replacing
from stock_assets.storage.reading.reader import Reader


@contextmanager
def carried(reader: Reader, dataset: Dataset, days: Sequence[date], staleness: Staleness) -> Iterator[Carry]:
    """Yields the recursions' states before the days, and saves their states after them."""
    path = reader.store.folder / "carry" / f"{dataset.name}.npz"
    carry = Carry()
    with suppress(OSError, ValueError, EOFError, BadZipFile):
        carry = _load(reader, dataset, path, days[0], staleness)
    yield carry
    if carry.states:
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            version = staleness.version
            about = _about(staleness, dataset, days[-1], version)
            with replacing(path) as temporary:
                symbols = list(carry.states)
                states = np.stack(list(carry.states.values()))
                np.savez(temporary, version=version, about=about, digest=carry.digest, symbols=symbols, states=states)


def _about(staleness: Staleness, dataset: Dataset, last: date, version: int) -> str:
    """Returns what the states follow: the last day with bars, and a version that no other store's could pass for."""
    catalog = staleness.store.catalog
    newest = max(catalog.rows_by_day("reference_prices", last=last, version=staleness.version), default=None)
    definition = staleness.definitions(dataset)(newest or last)
    return json.dumps([str(newest), catalog.stamp(version=version), definition])


def _load(reader: Reader, dataset: Dataset, path: Path, first: date, staleness: Staleness) -> Carry:
    with np.load(path) as saved:
        version = int(saved["version"])
        last = first - ONE_DAY
        if version > staleness.version or str(saved["about"]) != _about(staleness, dataset, last, version):
            return Carry()
        touched = touched_stocks(reader, staleness, dataset, version, last)
        if touched is None:
            return Carry()
        carry = Carry(str(saved["digest"]), dict(zip(saved["symbols"].tolist(), saved["states"], strict=True)))
    carry.forget(touched)
    return carry
