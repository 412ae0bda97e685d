"""The securities as a script knows them: their codes, dates, names and groups."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cached_property, lru_cache

import numpy as np

from stock_assets.analyzer.panel.dated import Dated, in_force, keys_of
from stock_assets.analyzer.panel.delistings import delisted_days
from stock_assets.analyzer.panel.listing import dates_of, listings
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.trading.scripts.errors import Stop
from stock_assets.market.indices import index_named
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.messages import Message

_SUFFIXES = {"SH": "XSHG", "SZ": "XSHE", "BJ": "BJSE"}
_PLURALS = {"stock": "stocks", "fund": "funds", "convertible": "bonds"}
_OF_FUTURES = re.compile(r".*\.(CCFX|XSGE|XDCE|XZCE|XINE|GFEX|OF)")
_WARNING_MARKS = re.compile(r"^(S?\*?ST|退市|PT)|退$")
_NAMES = "SELECT symbol, first_day AS since, name FROM stock_names WHERE name IS NOT NULL"
# A name of another day must not show that the stock was, or will be, ST.
_ANY_NAMES = """SELECT symbol, coalesce(arg_min(stock_names.name, first_day), any_value(stock_list.name)) AS name
    FROM stock_list FULL JOIN stock_names USING (symbol) GROUP BY symbol
    UNION ALL SELECT symbol, name FROM bond_terms"""
# A security that has no bars in the market has this place.
ABSENT = -1


def code_of(symbol: str) -> str:
    return f"{symbol[:6]}.{_SUFFIXES[symbol[7:]]}"


@lru_cache(maxsize=65536)
def symbol_of(code: str) -> str:
    if _OF_FUTURES.fullmatch(str(code)):
        raise Stop(Message("{code} is a future, an option or an unlisted fund, which are not offered here.", code=code))
    symbol = parse_symbol(str(code))
    if not symbol:
        raise ValueError(Message("{code!r} is no security's code. Write it like 600519.XSHG.", code=code))
    return (index_named(symbol) or symbol) if kind_of(symbol) == "index" else symbol


def is_index(code: str) -> bool:
    return kind_of(symbol_of(code)) == "index"


class Securities:
    def __init__(self, market: Market) -> None:
        self._market = market
        self.codes = np.array(list(map(code_of, market.panel.symbols)), object)
        self._places = {code: place for place, code in enumerate(self.codes)}
        self.first_rows = market.panel.stock_edges[:-1]
        self.gone_on = delisted_days(market)
        # These were asked about, and have no bars.
        self.absent: set[str] = set()
        # The script has chosen among a list of the market, which may lack delisted stocks.
        self.has_listed_the_market = False
        self.names_on = lru_cache(maxsize=4)(self._names_on)

    def place_of(self, code: str) -> int:
        place = self._places.get(code)
        if place is None:
            place = self._places[code] = self._find(symbol_of(code))
        return place

    def places_of(self, codes: Iterable[str]) -> np.ndarray:
        codes = list(codes)
        try:
            return np.fromiter(map(self._places.__getitem__, codes), np.int64, len(codes))
        except KeyError:
            return np.fromiter(map(self.place_of, codes), np.int64, len(codes))

    def _find(self, symbol: str) -> int:
        kind = str(kind_of(symbol))
        if code_of(symbol) in self._places:
            return self._places[code_of(symbol)]
        if kind in _PLURALS and _PLURALS[kind] not in [part.plural for part in self._market.instrument.parts]:
            raise Stop(Message("{symbol} is outside the market that was loaded. Give `--market mixed`.", symbol=symbol))
        if kind != "index":
            self.absent.add(symbol)
        return ABSENT

    @cached_property
    def _keys(self) -> np.ndarray:
        panel = self._market.panel
        return panel.stock * np.int32(len(panel.days)) + panel.day

    def last_rows(self, day: int, stocks: np.ndarray) -> np.ndarray:
        """Returns each security's last bar up to a day, or -1."""
        if day < 0:
            return np.full(len(stocks), -1)
        rows = np.where(stocks == ABSENT, -1, self._market.row_at[day, stocks])
        halted = np.flatnonzero((rows < 0) & (stocks != ABSENT))
        if len(halted):
            keys = (stocks[halted] * len(self._market.panel.days) + day).astype(np.int32)
            earlier = self._keys.searchsorted(keys, "right") - 1
            rows[halted] = np.where(earlier >= self.first_rows[stocks[halted]], earlier, -1)
        return rows

    @cached_property
    def first_days(self) -> np.ndarray:
        """Returns the place of each security's first day on an exchange."""
        panel = self._market.panel
        unlisted = np.bincount(panel.stock[listings(self._market).is_unlisted], minlength=len(panel.symbols))
        rows = self.first_rows + unlisted
        return np.where(rows < panel.stock_edges[1:], panel.day[rows.clip(max=len(panel) - 1)], len(panel.days))

    @cached_property
    def list_dates(self) -> np.ndarray:
        """With no listing date stored, the first bar stands for it."""
        panel = self._market.panel
        listed = dates_of(self._market, "list_date")
        return np.where(np.isnat(listed), panel.days[panel.day[self.first_rows]], listed)

    def is_listed_on(self, day: int) -> np.ndarray:
        self.has_listed_the_market = True
        return np.asarray((self.first_days <= day) & (day < self.gone_on))

    @cached_property
    def is_stock_of_joinquant(self) -> np.ndarray:
        """JoinQuant's lists of stocks leave out Beijing, so its scripts do not think to."""
        is_of_beijing = np.array([code.endswith("BJSE") for code in self.codes], bool)
        return np.asarray(self._market.is_of_kind("stocks") & ~is_of_beijing)

    @cached_property
    def _dated_names(self) -> tuple[Dated, np.ndarray]:
        dated = Dated.read(self._market, _NAMES, ("stock_names",))
        return dated, np.array([*dated.table["name"].to_pylist(), None], object)

    @cached_property
    def _plain_names(self) -> np.ndarray:
        table = self._market.query(_ANY_NAMES, {}, ("stock_list", "stock_names", "bond_terms"))
        names = self.codes.copy()
        for stock, name in zip(self._market.stocks_of(table["symbol"]), table["name"].to_pylist(), strict=True):
            if stock >= 0 and name:
                names[stock] = _WARNING_MARKS.sub("", name)
        return names

    def _names_on(self, day: date) -> np.ndarray:
        dated, names = self._dated_names
        places = self.rows_in_force(dated, day)
        return np.where(places >= 0, names[places], self._plain_names)

    def rows_in_force(self, dated: Dated, day: date) -> np.ndarray:
        """Returns each security's row of a dated table on a day, or -1."""
        return in_force(dated.keys, keys_of(np.arange(len(self.codes)), np.array(day, "M8[D]")))
