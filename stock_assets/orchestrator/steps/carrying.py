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
from stock_assets.orchestrator.steps.dependants import touched_stocks
from stock_assets.orchestrator.steps.staleness import Staleness
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.files import replacing


@contextmanager
def carried(work: Work, dataset: Dataset, days: Sequence[date], staleness: Staleness) -> Iterator[Carry]:
    """Goes around computing the days for all stocks."""
    path, carry = work.platform.store.folder / "carry" / f"{dataset.name}.npz", Carry()
    with suppress(OSError, ValueError, EOFError, BadZipFile):
        carry = _load(work, dataset, path, days[0], staleness)
    yield carry
    if carry.states:
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            about = _about(staleness, dataset, days[-1], version := staleness.version)
            with replacing(path) as temporary:
                symbols, states = list(carry.states), np.stack(list(carry.states.values()))
                np.savez(temporary, version=version, about=about, digest=carry.digest, symbols=symbols, states=states)


def _about(staleness: Staleness, dataset: Dataset, last: date, version: int) -> str:
    """What the states follow: the last day with bars, and a version that another store's cannot be taken for."""
    catalog = staleness.platform.store.catalog
    newest = max(catalog.rows_by_day("reference_prices", last=last, version=staleness.version), default=None)
    return json.dumps([str(newest), catalog.fingerprint(version), staleness.definition(dataset)])


def _load(work: Work, dataset: Dataset, path: Path, first: date, staleness: Staleness) -> Carry:
    with np.load(path) as saved:
        version, last = int(saved["version"]), first - ONE_DAY
        if version > staleness.version or str(saved["about"]) != _about(staleness, dataset, last, version):
            return Carry()
        if (touched := touched_stocks(work, dataset, version, staleness.version, last)) is None:
            return Carry()
        carry = Carry(str(saved["digest"]), dict(zip(saved["symbols"].tolist(), saved["states"], strict=True)))
    carry.forget(touched)
    return carry
