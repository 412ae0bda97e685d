"""`get_current_data()`, and the `data` that `handle_data` is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stock_assets.analyzer.trading.scripts.daily_history import FIELDS
from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.analyzer.trading.scripts.joinquant.prices import attribute_history
from stock_assets.analyzer.trading.scripts.securities import ABSENT, is_index, symbol_of
from stock_assets.analyzer.trading.scripts.session import current


@dataclass(frozen=True, slots=True)
class Quote:
    security: str
    _stock: int

    def _of_index(self, field: str) -> float | None:
        if self._stock != ABSENT or not is_index(self.security):
            return None
        return current().recent.index_now(symbol_of(self.security), field)

    @property
    def code(self) -> str:
        return self.security

    @property
    def last_price(self) -> float:
        session = current()
        session.quotes.reads_the_unknown |= session.clock.is_rehearsal
        return self._of_index("close") or session.quotes.price(self._stock)

    @property
    def day_open(self) -> float:
        return self._of_index("open") or float(current().quotes.opens()[self._stock])

    @property
    def high_limit(self) -> float:
        return self._of_index("high_limit") or float(current().quotes.limits[0, self._stock])

    @property
    def low_limit(self) -> float:
        return self._of_index("low_limit") or float(current().quotes.limits[1, self._stock])

    @property
    def paused(self) -> bool:
        return bool(current().quotes.is_paused[self._stock]) and not (self._stock == ABSENT and is_index(self.security))

    @property
    def is_st(self) -> bool:
        return bool(current().quotes.is_st[self._stock])

    @property
    def name(self) -> str:
        session = current()
        return self.security if self._stock == ABSENT else session.securities.names_on(session.clock.today)[self._stock]

    @property
    def industry_code(self) -> str:
        raise Stop(not_offered("industry_code", ["get_industry"]))


class CurrentData(dict[str, Quote]):
    def __missing__(self, security: str) -> Quote:
        quote = self[security] = Quote(security, current().securities.place_of(security))
        return quote


def get_current_data(security_list: Any = None) -> dict[str, Quote]:
    """Returns each security's price, limits and status now, under its code."""
    return CurrentData()


@dataclass(frozen=True)
class LastBar:
    """This is the day before's, or the minute before's if the script runs by the minute."""

    security: str

    def __getattr__(self, name: str) -> Any:
        if name not in FIELDS:
            raise AttributeError(name)
        unit = "1m" if current().schedule.is_by_minute else "1d"
        value = attribute_history(self.security, 1, unit, name, skip_paused=False, df=False)[name][0]
        return bool(value) if name == "paused" else float(value)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def _last(self, days: int, field: str) -> np.ndarray:
        return np.asarray(attribute_history(self.security, days, "1d", field, df=False)[field])

    @property
    def returns(self) -> float:
        return float(self.close / self.pre_close - 1)

    def isnan(self) -> bool:
        return bool(np.isnan(self.close))

    def mavg(self, days: int, field: str = "close") -> float:
        return float(self._last(days, field).mean())

    def vwap(self, days: int) -> float:
        return float(self._last(days, "money").sum() / self._last(days, "volume").sum())

    def stddev(self, days: int) -> float:
        return float(self._last(days, "close").std(ddof=1))


class LastBars(dict[str, LastBar]):
    def __missing__(self, security: str) -> LastBar:
        return LastBar(security)
