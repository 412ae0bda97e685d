"""Lists of securities and of days. None of them has what was listed, or joined a group, after the simulated day."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from stock_assets.analyzer.panel.dated import Dated
from stock_assets.analyzer.panel.groups import MEMBERS_DAYS
from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.analyzer.trading.scripts.clock import moment_of
from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.analyzer.trading.scripts.joinquant.prices import Codes, listed
from stock_assets.analyzer.trading.scripts.securities import ABSENT, Securities, code_of, is_index, symbol_of
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.datasets.origins import INDUSTRY, MEMBERS, WEIGHTS
from stock_assets.market.indices import COMPOSITE_PREFIXES, INDEX_NICKNAMES, INDEX_PARTS, INDEX_SIZES
from stock_assets.market.industries import LEVEL_1, LEVEL_1_OF_INDEX
from stock_assets.market.symbols import kind_of
from stock_assets.text.messages import Message

STILL_LISTED = date(2200, 1, 1)
_FIRST_DAY_OF_JOINQUANT = date(2005, 1, 4)
_ETF_CODES = ("51", "52", "53", "56", "58", "159")
_LOF_CODES = ("16", "501", "502", "506")
_TYPES = ("stock", "bjse", "fund", "etf", "lof", "conbond")
_INDUSTRIES = """SELECT symbol, first_day AS since, left(industry_code, 2) AS digits, industry_code, level_2, level_3
    FROM industries"""
_INDEX_OF_LEVEL_1 = {digits: index for index, digits in LEVEL_1_OF_INDEX.items()}
_WEIGHTS = "SELECT symbol, weight_date, weight_pct FROM index_weights WHERE index_symbol = $index"


@dataclass(frozen=True)
class SecurityInfo:
    code: str
    display_name: str
    name: str
    start_date: date
    end_date: date
    type: str


def _type_of(code: str) -> str:
    kind = str(kind_of(symbol_of(code)))
    if kind != "fund":
        return {"convertible": "conbond"}.get(kind, kind)
    if code.startswith(_ETF_CODES):
        return "etf"
    return "lof" if code.startswith(_LOF_CODES) else "fund"


@once_for_a_market
def _types(market: Market) -> np.ndarray:
    return np.array([_type_of(code_of(symbol)) for symbol in market.panel.symbols], object)


def _last_days(stocks: np.ndarray) -> np.ndarray:
    session = current()
    panel = session.clock.market.panel
    has_gone = session.securities.gone_on[stocks] <= session.clock.last_opened
    return np.where(has_gone, panel.days[panel.day[panel.stock_edges[stocks + 1] - 1]], np.datetime64(STILL_LISTED))


def get_all_securities(types: Codes = (), date: Any = None) -> pd.DataFrame:
    """Returns the securities that were listed on a day, or else all that have been so far. By default, the stocks."""
    session = current()
    market = session.clock.market
    securities = session.securities
    day = min(session.clock.day_of(date), session.clock.last_opened)
    if listed(types) == ["index"]:
        return _all_indices(session.clock.dates(day, 1)[0].item())
    is_wanted = np.zeros(len(securities.codes), bool)
    for kind in listed(types) or ["stock"]:
        if kind not in _TYPES:
            raise Stop(
                not_offered(f"get_all_securities('{kind}')", (f"get_all_securities('{name}')" for name in _TYPES))
            )
        is_of_kind = {
            "stock": securities.is_stock_of_joinquant,
            "bjse": market.is_of_kind("stocks") & ~securities.is_stock_of_joinquant,
            "fund": market.is_of_kind("funds"),
        }.get(kind, _types(market) == kind)
        if not is_of_kind.any():
            lack = Message("No bars of the type {kind} are loaded. Import them, and give `--market mixed`.", kind=kind)
            session.caution(lack)
        is_wanted |= is_of_kind
    if not is_wanted.any():
        raise Stop(lack)
    is_listed = securities.is_listed_on(day)
    is_wanted &= securities.first_days <= day if date is None else is_listed
    stocks = np.flatnonzero(is_wanted)
    names = securities.names_on(session.clock.date_of(date))[stocks]
    columns = {
        "display_name": names,
        "name": names,
        "start_date": securities.list_dates[stocks].astype(object),
        "end_date": _last_days(stocks).astype(object),
        "type": _types(market)[stocks],
    }
    return pd.DataFrame(columns, securities.codes[stocks])


@once_for_a_market
def _first_days_of_indices(market: Market) -> dict[str, date]:
    table = market.query("SELECT symbol, min(trade_date) FROM index_kline GROUP BY 1 ORDER BY 1", {}, ("index_kline",))
    return dict(zip(map(code_of, table[0].to_pylist()), table[1].to_pylist(), strict=True))


def _all_indices(day: date) -> pd.DataFrame:
    session = current()
    session.caution(Message("The list of indices has only those that are stored, each from its first stored bar."))
    codes = [code for code, first in _first_days_of_indices(session.clock.market).items() if first <= day]
    columns = ["display_name", "name", "start_date", "end_date", "type"]
    return pd.DataFrame([vars(get_security_info(code)) for code in codes], codes, columns)


def get_security_info(code: str, date: Any = None) -> SecurityInfo:
    """A security that has no bar so far is given a listing that is still to come."""
    session = current()
    securities = session.securities
    stock = securities.place_of(code)
    if stock == ABSENT and is_index(code):
        name = INDEX_NICKNAMES.get(symbol_of(code), code).split()[0]
        first = _first_days_of_indices(session.clock.market).get(code_of(symbol_of(code)), STILL_LISTED)
        return SecurityInfo(
            code, name, name, first if first <= session.clock.today else STILL_LISTED, STILL_LISTED, "index"
        )
    if stock == ABSENT or securities.first_days[stock] > session.clock.last_opened:
        return SecurityInfo(code, code, code, STILL_LISTED, STILL_LISTED, _type_of(code))
    name = securities.names_on(session.clock.date_of(date))[stock]
    has_gone = securities.gone_on[stock] <= session.clock.last_opened
    last_day = _last_days(np.array([stock]))[0].item() if has_gone else STILL_LISTED
    return SecurityInfo(
        code, name, name, securities.list_dates[stock].item(), last_day, _types(session.clock.market)[stock]
    )


def normalize_code(code: Any) -> Any:
    if isinstance(code, str | int):
        return code_of(symbol_of(str(code).zfill(6)))
    return list(map(normalize_code, code))


@once_for_a_market
def _memberships(market: Market) -> dict[str, pd.DataFrame]:
    periods = market.query("FROM index_members", {}, MEMBERS.tables).to_pandas(date_as_object=False)
    periods["code"] = periods["symbol"].map(code_of)
    periods["last_day"] = periods["last_day"].fillna(periods["known_through"] + pd.Timedelta(days=MEMBERS_DAYS))
    return dict(list(periods.sort_values("code").groupby("index_symbol")))


def get_index_stocks(index_symbol: str, date: Any = None) -> list[str]:
    session = current()
    index = symbol_of(index_symbol)
    day = np.datetime64(session.clock.date_of(date))
    session.securities.has_listed_the_market = True
    periods = _memberships(session.clock.market).get(index)
    if periods is not None:
        is_member = (periods["first_day"].to_numpy() <= day) & (day <= periods["last_day"].to_numpy())
        if is_member.sum() >= max(1, 0.98 * INDEX_SIZES.get(index, 0)):
            return list(periods["code"].to_numpy()[is_member])
    if index in INDEX_PARTS:
        return sorted(code for part in INDEX_PARTS[index] for code in get_index_stocks(part, date))
    if index in COMPOSITE_PREFIXES:
        session.caution(
            Message("The members of {index} are taken to be all the listed stocks of its board.", index=index)
        )
        is_listed = session.securities.is_listed_on(min(session.clock.day_of(date), session.clock.last_opened))
        stocks = session.securities.codes[is_listed & session.securities.is_stock_of_joinquant]
        return [code for code in stocks if code.startswith(COMPOSITE_PREFIXES[index])]
    raise Stop(
        Message(
            "The store does not have the members of {index} on {day}. Import its lists or its weights.",
            index=index,
            day=day,
        )
    )


def get_index_weights(index_id: str, date: Any = None) -> pd.DataFrame:
    """Returns the last weights that were published, in percent."""
    clock = current().clock
    index = symbol_of(index_id)
    day = clock.dates(min(clock.day_of(date), clock.day - 1), 1)[0].item()
    weights = clock.market.query(_WEIGHTS, {"index": index}, WEIGHTS.tables).filter(pc.field("weight_date") <= day)
    if not weights.num_rows:
        raise Stop(Message("The store has no weights of {index} by {day}.", index=index, day=day))
    weights = weights.filter(pc.field("weight_date") == pc.max(weights["weight_date"])).sort_by("symbol")
    columns = {"date": weights["weight_date"].to_pylist(), "weight": weights["weight_pct"].to_pylist()}
    return pd.DataFrame(columns, list(map(code_of, weights["symbol"].to_pylist())))


@once_for_a_market
def _industries(market: Market) -> tuple[Dated, dict[str, np.ndarray]]:
    dated = Dated.read(market, _INDUSTRIES, INDUSTRY.tables)
    if not len(dated.keys):
        raise Stop(Message("The store has no industries. `stock-assets setup` fetches Shenwan's."))
    names = ("digits", "industry_code", "level_2", "level_3")
    return dated, {name: np.array([*dated.table[name].to_pylist(), ""], object) for name in names}


def _industries_on(when: Any, column: str) -> np.ndarray:
    session = current()
    return _column_in_force(session.securities, session.clock.date_of(when), column)


@lru_cache(maxsize=8)
def _column_in_force(securities: Securities, day: date, column: str) -> np.ndarray:
    dated, columns = _industries(current().clock.market)
    return np.asarray(columns[column][securities.rows_in_force(dated, day)])


def _only_shenwan(name: str) -> Stop:
    return Stop(
        Message("Of the industries, only Shenwan's are offered here, such as 801780. {name} is another's.", name=name)
    )


def get_industry_stocks(industry_code: str, date: Any = None) -> list[str]:
    """The code is that of one of Shenwan's first-level indices, such as 801780 for the banks."""
    session = current()
    digits = LEVEL_1_OF_INDEX.get(str(industry_code))
    if not digits:
        raise _only_shenwan(industry_code)
    is_listed = session.securities.is_listed_on(min(session.clock.day_of(date), session.clock.last_opened))
    is_member = is_listed & session.securities.is_stock_of_joinquant & (_industries_on(date, "digits") == digits)
    return list(session.securities.codes[is_member])


def get_industries(name: str = "sw_l1", date: Any = None) -> pd.DataFrame:
    if name != "sw_l1":
        raise _only_shenwan(name)
    in_use = set(_industries_on(date, "digits"))
    names = {index: f"{LEVEL_1[digits]}I" for index, digits in sorted(LEVEL_1_OF_INDEX.items()) if digits in in_use}
    return pd.DataFrame({"name": names})


class _Industries(dict[str, dict[str, str]]):
    def __missing__(self, scheme: str) -> dict[str, str]:
        if scheme.startswith("sw_"):
            raise KeyError(scheme)
        raise _only_shenwan(scheme)


def get_industry(security: Codes, date: Any = None) -> dict[str, dict[str, dict[str, str]]]:
    """Returns each stock's `sw_l1`, `sw_l2` and `sw_l3`. The lower two have the codes of Shenwan's classification."""
    securities = current().securities
    codes, level_2, level_3 = (_industries_on(date, name) for name in ("industry_code", "level_2", "level_3"))
    industries: dict[str, dict[str, dict[str, str]]] = {}
    for code in listed(security):
        stock = securities.place_of(code)
        industries[code] = _Industries()
        if stock != ABSENT and codes[stock][:2] in _INDEX_OF_LEVEL_1:
            digits = codes[stock]
            industries[code] |= {
                "sw_l1": {"industry_code": _INDEX_OF_LEVEL_1[digits[:2]], "industry_name": f"{LEVEL_1[digits[:2]]}I"},
                "sw_l2": {"industry_code": f"{digits[:4]}00", "industry_name": level_2[stock] or digits[:4]},
                "sw_l3": {"industry_code": digits, "industry_name": level_3[stock] or digits},
            }
    return industries


def get_concept_stocks(concept_code: str, date: Any = None) -> list[str]:
    """The wizard's scripts all have this call, and few reach it. So it stops a script only when it is made."""
    raise Stop(Message("The store has no members of concepts, which `get_concept_stocks` needs."))


@once_for_a_market
def _trading_days(market: Market) -> np.ndarray:
    last_year = max(market.calendar.known_through.year, market.sessions[-1].item().year)
    return np.array(market.calendar.days(_FIRST_DAY_OF_JOINQUANT, date(last_year, 12, 31)), "M8[D]")


def get_all_trade_days() -> np.ndarray:
    """Holidays are announced ahead, so this goes beyond today."""
    return _trading_days(current().clock.market).astype(object)


def get_trade_days(start_date: Any = None, end_date: Any = None, count: int | None = None) -> np.ndarray:
    """Returns the trading days from `start_date` through `end_date`, by default today, or so many from either."""
    clock = current().clock
    days = _trading_days(clock.market)
    first = 0 if start_date is None else int(days.searchsorted(np.datetime64(moment_of(start_date).date())))
    if count is not None and start_date is not None and end_date is None:
        return days[first : first + int(count)].astype(object)
    last = clock.today if end_date is None else moment_of(end_date).date()
    end = int(days.searchsorted(np.datetime64(last), "right"))
    return days[first if count is None else max(0, end - int(count)) : end].astype(object)
