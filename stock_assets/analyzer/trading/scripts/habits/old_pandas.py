"""Giving pandas and numpy back what JoinQuant's versions have. This is done only in a script's own process."""

from collections.abc import Callable
from datetime import date
from functools import cache, wraps
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

_STATISTICS = ("sum", "mean", "std", "var", "max", "min", "median", "prod", "skew", "kurt")
_FREQUENCIES = {"M": "ME", "Q": "QE", "A": "YE", "Y": "YE"}
_ROLLING = ("mean", "std", "var", "sum", "max", "min", "median")
# These took positional arguments that must now be named.
_POSITIONAL = {
    **dict.fromkeys((*_STATISTICS, "any", "all"), ("axis", "skipna")),
    "drop": ("labels", "axis"),
    "dropna": ("axis", "how"),
    "sort_index": ("axis",),
    "drop_duplicates": ("subset", "keep"),
    "reset_index": ("level", "drop"),
    "set_index": ("keys", "drop"),
}


def _is_position(index: pd.Index, key: Any) -> bool:
    """A whole number was a position wherever the labels were not whole numbers."""
    if isinstance(key, slice):
        bounds = [bound for bound in (key.start, key.stop) if bound is not None]
        return bool(bounds) and all(_is_position(index, bound) for bound in bounds)
    if isinstance(key, list | range | np.ndarray):
        return len(key) > 0 and _is_position(index, key[0])
    if not isinstance(key, int | np.integer) or isinstance(key, bool):
        return False
    return index.dtype.kind not in "iuf" and (
        index.dtype != object or index.inferred_type not in ("integer", "mixed-integer")
    )


def _without_sets(key: Any) -> Any:
    return sorted(key) if isinstance(key, set) else key


def _restore_labels() -> None:
    """A date used to find its midnight, and a set of labels served as a list."""
    find = pd.DatetimeIndex.get_loc
    indexer = type(pd.Series().loc)
    read = indexer.__getitem__
    pd.DatetimeIndex.get_loc = lambda index, key: find(index, pd.Timestamp(key) if type(key) is date else key)
    indexer.__getitem__ = lambda data, key: read(data, _without_sets(key))


def _restore_positions() -> None:
    read = pd.Series.__getitem__
    write = pd.Series.__setitem__

    def __getitem__(series: pd.Series, key: Any) -> Any:
        key = _without_sets(key)
        return series.iloc[key] if _is_position(series.index, key) and len(series) else read(series, key)

    def __setitem__(series: pd.Series, key: Any, value: Any) -> None:
        key = _without_sets(key)
        if _is_position(series.index, key) and len(series):
            series.iloc[key] = value
        else:
            write(series, key, value)

    pd.Series.__getitem__ = __getitem__
    pd.Series.__setitem__ = __setitem__


class _MixedIndexer:
    """`.ix` took labels or positions, on either axis."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def _as_labels(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        labels = tuple(
            axis[key] if _is_position(axis, key) else key for axis, key in zip(self._data.axes, keys, strict=False)
        )
        return labels if isinstance(key, tuple) else labels[0]

    def __getitem__(self, key: Any) -> Any:
        return self._data.loc[self._as_labels(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._data.loc[self._as_labels(key)] = value


def _append(data: Any, other: Any, ignore_index: bool = False, sort: bool = False) -> Any:
    others = other if isinstance(other, list) else [other]
    if isinstance(data, pd.DataFrame):
        others = [part if isinstance(part, pd.DataFrame) else pd.DataFrame([part]) for part in others]
    return pd.concat(
        [data, *others] if len(data) or len(data.axes[-1]) else others, ignore_index=ignore_index, sort=sort
    )


def _sort_frame(frame: pd.DataFrame, columns: Any = None, **options: Any) -> Any:
    return frame.sort_index(**options) if columns is None else frame.sort_values(columns, **options)


def _named_arguments(method: Callable[..., Any], names: tuple[str, ...]) -> Callable[..., Any]:
    @wraps(method)
    def with_names(data: Any, *arguments: Any, **options: Any) -> Any:
        options |= dict(zip(names, arguments, strict=False))
        if "by" in options and method.__name__ == "sort_index":
            return data.sort_values(**options)
        return method(data, **options)

    return with_names


def _by_numeric_column(reduce: Callable[..., Any]) -> Callable[..., Any]:
    """`np.mean(frame)` used to give a value for each column, and columns of text were passed over."""

    @wraps(reduce)
    def reduced(frame: pd.DataFrame, axis: Any = None, **options: Any) -> Any:
        try:
            return reduce(frame, axis=axis or 0, **options)
        except TypeError:
            return reduce(frame, axis=axis or 0, **options | {"numeric_only": True})

    return reduced


def _without_texts(reduce: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(reduce)
    def reduced(groups: Any, **options: Any) -> Any:
        has_numbers = any(dtype.kind in "iuf" for dtype in groups.obj.infer_objects().dtypes)
        has_texts = any(dtype.kind == "O" for dtype in groups.obj.infer_objects().dtypes)
        return reduce(groups, **{"numeric_only": has_numbers and has_texts} | options)

    return reduced


def _with_statistic(resample: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(resample)
    def resampled(data: Any, rule: str, how: Any = None, **options: Any) -> Any:
        periods = resample(data, _FREQUENCIES.get(rule, rule), **options)
        return periods.agg(how) if how else periods

    return resampled


def _with_old_frequencies(date_range: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(date_range)
    def dates(*arguments: Any, freq: Any = None, **options: Any) -> Any:
        return date_range(*arguments, freq=_FREQUENCIES.get(freq, freq), **options)

    return dates


def _with_fill_method(fillna: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(fillna)
    def with_method(data: Any, value: Any = None, method: str | None = None, **options: Any) -> Any:
        if method is None:
            return fillna(data, value, **options)
        return data.ffill(**options) if method in ("ffill", "pad") else data.bfill(**options)

    return with_method


def _widening(assign: Callable[..., None]) -> Callable[..., None]:
    """A column of whole numbers used to take a fraction or a text, by changing its type."""

    @wraps(assign)
    def widened(indexer: Any, key: Any, value: Any) -> None:
        try:
            assign(indexer, key, value)
        except TypeError as error:
            if "Invalid value" not in str(error):
                raise
            _widen(getattr(indexer, "obj", indexer), key, float if isinstance(value, float | pd.Series) else object)
            assign(indexer, key, value)

    return widened


def _widen(data: Any, key: Any, dtype: type) -> None:
    if isinstance(data, pd.Series):
        data._update_inplace(data.astype(dtype if data.dtype.kind in "iub" else object))
        return
    column = key[1] if isinstance(key, tuple) else None
    if isinstance(column, int) and column not in data.columns:
        column = data.columns[column]
    for name in [column] if isinstance(column, str | int) else data.columns:
        data[name] = data[name].astype(dtype if data[name].dtype.kind in "iubf" else object)


def _rolling(statistic: str) -> Callable[..., Any]:
    def rolled(values: Any, window: int, min_periods: int | None = None) -> Any:
        is_array = isinstance(values, np.ndarray)
        result = getattr((pd.Series(values) if is_array else values).rolling(window, min_periods), statistic)()
        return result.to_numpy() if is_array else result

    return rolled


def _ewma(values: Any, com: float | None = None, span: float | None = None, **options: Any) -> Any:
    return values.ewm(com=com, span=span, **options).mean()


@cache
def restore() -> None:
    pd.set_option("future.infer_string", False)
    _restore_positions()
    _restore_labels()
    for name in _STATISTICS:
        setattr(pd.DataFrame, name, _by_numeric_column(getattr(pd.DataFrame, name)))
    for name in ("sum", "mean", "median"):
        setattr(DataFrameGroupBy, name, _without_texts(getattr(DataFrameGroupBy, name)))
    series = pd.Series()
    for owner in (pd.Series, type(series.loc), type(series.iloc), type(series.at)):
        owner.__setitem__ = _widening(owner.__setitem__)
    for kind in (pd.Series, pd.DataFrame):
        kind.ix = property(_MixedIndexer)
        kind.append = _append
        kind.iteritems = kind.items
        kind.as_matrix = kind.get_values = lambda data: data.to_numpy()
        kind.resample = _with_statistic(kind.resample)
        kind.fillna = _with_fill_method(kind.fillna)
        for name, arguments in _POSITIONAL.items():
            if hasattr(kind, name):
                setattr(kind, name, _named_arguments(getattr(kind, name), arguments))
    pd.DataFrame.sort = _sort_frame
    pd.DataFrame.applymap = pd.DataFrame.map
    pd.Series.order = pd.Series.sort_values
    pd.Series.sort = lambda series, **options: series.sort_values(**{"inplace": True} | options)
    pd.date_range = _with_old_frequencies(pd.date_range)
    pd.ewma = _ewma
    for statistic in _ROLLING:
        setattr(pd, f"rolling_{statistic}", _rolling(statistic))
    for name, value in {
        "float": float,
        "int": int,
        "object": object,
        "NaN": np.nan,
        "NAN": np.nan,
        "Inf": np.inf,
    }.items():
        setattr(np, name, value)
    np.mat = np.asmatrix  # type: ignore[attr-defined]
