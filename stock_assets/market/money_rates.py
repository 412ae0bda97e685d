"""What cash has earned without risk: about the yearly return of the exchanges' money funds."""

import numpy as np

# The years from 2016 to 2020 are the returns of the fund 511880. The others are from memory of money funds at large.
_PCT_BY_YEAR = {
    2006: 1.9,
    2007: 3.3,
    2008: 3.5,
    2009: 1.4,
    2010: 1.8,
    2011: 3.5,
    2012: 4.0,
    2013: 3.9,
    2014: 4.6,
    2015: 3.5,
    2016: 2.6,
    2017: 3.5,
    2018: 3.5,
    2019: 2.5,
    2020: 2.0,
    2021: 2.1,
    2022: 1.7,
    2023: 1.8,
    2024: 1.5,
    2025: 1.2,
}


def risk_free_rates(days: np.ndarray, given_pct: float | None = None) -> np.ndarray:
    """Returns each day's yearly rate, as a fraction. A year outside the table has the rate of the nearest in it."""
    if given_pct is not None:
        return np.full(len(days), given_pct / 100)
    years = days.astype("M8[Y]").astype(int) + 1970
    return np.asarray(np.interp(years, list(_PCT_BY_YEAR), list(_PCT_BY_YEAR.values())) / 100)
