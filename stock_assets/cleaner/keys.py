"""Ordering rows by key, and finding those that share one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.batches.columns import encoded, one_array
from stock_assets.datasets.declaration import Column, Dataset


def key_numbers(table: pa.Table, key: tuple[str, ...]) -> np.ndarray:
    """Returns one integer for each row, which sorts as the row's key does."""
    numbers = np.zeros(table.num_rows, np.int64)
    for name in key:
        column = encoded(table[name])
        ranks = pc.rank(column.dictionary, tiebreaker="dense").cast(pa.int64())
        size = len(ranks) + 1
        if int(numbers.max(initial=0) + 1) * size >= 2**63:
            numbers = np.unique(numbers, return_inverse=True)[1]
        numbers *= size
        numbers += pc.fill_null(ranks.take(column.indices), 0).to_numpy()
    return numbers


def shared_keys(
    dataset: Dataset, table: pa.Table, numbers: np.ndarray, among: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Marks the rows that disagree with another row of their key, and those that only repeat the first.

    The rows must be sorted by key.
    """
    conflicting = np.zeros(len(numbers), bool)
    repeated = np.zeros(len(numbers), bool)
    if not np.any(numbers[1:] == numbers[:-1]):
        return conflicting, repeated
    rows = np.flatnonzero(among)
    keys = numbers[rows]
    later = rows[1:][keys[1:] == keys[:-1]]
    if len(later):
        first = rows[np.searchsorted(keys, numbers[later])]
        disputed = numbers[later][disagree(dataset, table.take(first), table.take(later))]
        conflicting = np.isin(numbers, disputed) & among
        repeated[later] = True
    return conflicting, repeated & ~conflicting


def told_again(dataset: Dataset, table: pa.Table, among: np.ndarray) -> np.ndarray:
    """Marks the rows that repeat others under another key, as when two vendors' dividends come in one import."""
    is_repeat = np.zeros(table.num_rows, bool)
    if dataset.replace_by and dataset.replace_by != dataset.key:
        is_repeat |= _of_a_second_source(dataset, table, among)
    if dataset.same_when:
        rows = np.flatnonzero(among & ~is_repeat)
        _, firsts = np.unique(key_numbers(table, dataset.same_when)[rows], return_index=True)
        is_repeat[np.delete(rows, firsts)] = True
    return is_repeat


def _of_a_second_source(dataset: Dataset, table: pa.Table, among: np.ndarray) -> np.ndarray:
    """Of the rows that replace stored ones together, only one source's count: the first whose keys are whole."""
    sources = key_numbers(table, ("_layout",))
    lacks_key = np.any([np.asarray(table[name].is_null()) for name in dataset.key], axis=0)
    ranks = lacks_key * (sources.max(initial=0) + 1) + sources
    if not len(ranks) or ranks.min() == ranks.max():
        return np.zeros(table.num_rows, bool)
    _, groups = np.unique(key_numbers(table, dataset.replace_by), return_inverse=True)
    best = np.full(groups.max() + 1, ranks.max())
    np.minimum.at(best, groups[among], ranks[among])
    return np.asarray(among & (ranks > best[groups]))


def disagree(dataset: Dataset, left: pa.Table, right: pa.Table) -> np.ndarray:
    across_sources = pc.not_equal(left["_layout"].cast(pa.string()), right["_layout"].cast(pa.string()))

    def differs(column: Column) -> np.ndarray:
        a, b = (one_array(side[column.name]) for side in (left, right))
        if column.type == "VARCHAR":
            a = a.cast(pa.string())
            b = b.cast(pa.string())
        different = pc.not_equal(a, b)
        if column.tolerance or column.noise:
            a = a.cast(pa.float64(), safe=False)
            b = b.cast(pa.float64(), safe=False)
            share = pc.if_else(across_sources, max(column.tolerance, column.noise), column.noise)
            different = pc.greater(pc.abs(pc.subtract(a, b)), pc.multiply(pc.abs(a), share))
        return np.asarray(pc.fill_null(different, False))

    return np.asarray(np.any([differs(column) for column in dataset.compared], axis=0))
