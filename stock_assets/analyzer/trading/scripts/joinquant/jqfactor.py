"""The module `jqfactor`: the commonest of JoinQuant's factors, and the functions that prepare them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.analyzer.trading.scripts.figures import FACTORS
from stock_assets.analyzer.trading.scripts.fundamentals import NEWEST
from stock_assets.analyzer.trading.scripts.joinquant.lists import get_industry
from stock_assets.analyzer.trading.scripts.joinquant.prices import Codes, listed
from stock_assets.analyzer.trading.scripts.session import current

__all__ = ["get_factor_values", "neutralize", "standardlize", "winsorize", "winsorize_med"]

_LOGARITHM = "ln_"


def get_factor_values(
    securities: Codes, factors: Codes, start_date: Any = None, end_date: Any = None, count: int | None = None
) -> dict[str, pd.DataFrame]:
    """Returns a frame by day and security for each factor. By default it ends on the day before."""
    session = current()
    clock = session.clock
    codes = listed(securities)
    stocks = session.securities.places_of(codes)
    last = clock.closed_day_of(end_date, "factors")
    count = count or (1 if start_date is None else clock.count_since(start_date, last))
    dates = pd.DatetimeIndex(clock.dates(last, count).astype("M8[ns]"))
    frames = {}
    for name in listed(factors):
        if name not in FACTORS:
            raise Stop(not_offered(name, FACTORS))
        by_day = [
            session.fundamentals.values(name, FACTORS[name], day, NEWEST) for day in range(last - count + 1, last + 1)
        ]
        frames[name] = pd.DataFrame([np.append(values, np.nan)[stocks] for values in by_day], dates, codes)
    return frames


def _for_each_series(data: Any, axis: int, change: Callable[[pd.Series], pd.Series]) -> Any:
    if isinstance(data, pd.DataFrame):
        return data.astype(float).apply(change, axis=axis)
    if isinstance(data, pd.Series):
        return change(data.astype(float))
    return _for_each_series(pd.Series(data) if np.ndim(data) == 1 else pd.DataFrame(data), axis, change).to_numpy()


def _finite(values: pd.Series, drops_infinities: bool = True) -> pd.Series:
    return values.where(np.isfinite(values)) if drops_infinities else values


def _bounded(values: pd.Series, low: float, high: float, clips: bool) -> pd.Series:
    return values.clip(low, high) if clips else values.where(values.between(low, high))


def winsorize(
    data: Any,
    scale: float | None = None,
    range: tuple[float, float] | None = None,
    qrange: tuple[float, float] | None = None,
    inclusive: bool = True,
    inf2nan: bool = True,
    axis: int = 1,
) -> Any:
    """Bounds the values at so many standard deviations, at two values, or at two quantiles."""

    def change(values: pd.Series) -> pd.Series:
        finite = _finite(values)
        reach = (scale or 0) * finite.std()
        low, high = finite.quantile(list(qrange)) if qrange else range or (finite.mean() - reach, finite.mean() + reach)
        return _bounded(_finite(values, inf2nan), low, high, inclusive)

    return _for_each_series(data, axis, change)


def winsorize_med(data: Any, scale: float = 1, inclusive: bool = True, inf2nan: bool = True, axis: int = 1) -> Any:
    """Bounds the values at so many median deviations from their median."""

    def change(values: pd.Series) -> pd.Series:
        median = _finite(values).median()
        reach = scale * (_finite(values) - median).abs().median()
        return _bounded(_finite(values, inf2nan), median - reach, median + reach, inclusive)

    return _for_each_series(data, axis, change)


def standardlize(data: Any, inf2nan: bool = True, axis: int = 1) -> Any:
    def change(values: pd.Series) -> pd.Series:
        return (_finite(values, inf2nan) - _finite(values).mean()) / _finite(values).std()

    return _for_each_series(data, axis, change)


def neutralize(
    data: Any,
    how: Iterable[str] = ("jq_l1", "market_cap"),
    date: Any = None,
    axis: int = 1,
    fillna: str | None = None,
    add_constant: bool = False,
) -> Any:
    """Returns what is left of the values after a regression on Shenwan's industries or on factors."""
    if fillna:
        raise Stop(not_offered("neutralize(fillna=...)"))

    def change(values: pd.Series) -> pd.Series:
        exposures = pd.concat([_exposures(name, list(values.index), date) for name in how], axis=1).astype(float)
        if add_constant:
            exposures["constant"] = 1.0
        is_known = np.isfinite(values.to_numpy()) & np.isfinite(exposures.to_numpy()).all(axis=1)
        known = exposures.to_numpy()[is_known]
        # Market values are in CNY, which would make the regression ill-conditioned.
        known = known / np.abs(known).max(axis=0, initial=1e-12)
        residuals = np.full(len(values), np.nan)
        residuals[is_known] = values[is_known] - known @ np.linalg.lstsq(known, values[is_known].to_numpy())[0]
        return pd.Series(residuals, values.index)

    return _for_each_series(data, axis, change)


def _exposures(name: str, codes: list[str], date: Any) -> pd.DataFrame | pd.Series:
    if name.startswith(("sw_", "jq_", "zjw")):
        industries = get_industry(codes, date)
        groups = [industries[code][name]["industry_code"] if industries[code] else None for code in codes]
        return pd.get_dummies(pd.Series(groups, codes), dummy_na=True)
    factor = name.removeprefix(_LOGARITHM)
    values = get_factor_values(codes, factor, end_date=date, count=1)[factor].iloc[0]
    return np.log(values) if name.startswith(_LOGARITHM) else values
