"""The module `jqlib.technical_analysis`: the commonest of TDX's indicators, as formulas of daily bars.

Each takes the securities, `check_date` and its periods, and returns a dict by security for each of its lines. Prices
are adjusted to the level of `check_date`.
"""

from dataclasses import dataclass
from datetime import time
from typing import Any

from stock_assets.analyzer.trading.scripts.clock import moment_of
from stock_assets.analyzer.trading.scripts.errors import Stop, from_the_future
from stock_assets.analyzer.trading.scripts.joinquant.prices import Codes, listed
from stock_assets.analyzer.trading.scripts.securities import is_index, symbol_of
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.text.messages import Message

__all__ = [
    *("ATR", "BBI", "BIAS", "CCI", "CYE", "DMA", "DMI", "EMA", "EXPMA", "HSL", "KD", "KDJ", "MA", "MACD", "MTM"),
    *("PSY", "RSI", "TRIX", "VOL", "WR", "Bollinger_Bands"),
]
_OPTIONS = {"unit": "1d", "include_now": True, "fq_ref_date": None}
_BAR = {"C": "CLOSE", "H": "HIGH", "L": "LOW", "V": "VOLUME"}


@dataclass(frozen=True)
class Indicator:
    """The formulas name the bar's fields as {C}, {H}, {L} and {V}, so that they can be an index's."""

    periods: dict[str, float]
    formulas: tuple[str, ...]

    def __call__(self, security_list: Codes, check_date: Any, *in_order: Any, **by_name: Any) -> Any:
        session = current()
        given: dict[str, Any] = self.periods | _OPTIONS
        for name in set(by_name) - set(given):
            raise TypeError(Message("This indicator has no parameter {name}.", name=name))
        given |= dict(zip(given, in_order, strict=False)) | by_name
        if given["unit"] != "1d":
            raise Stop(Message("Indicators are offered here only on daily bars."))
        codes = listed(security_list)
        stocks = session.securities.places_of(codes)
        day = _last_day(check_date, given["include_now"])
        if day > session.clock.last_closed:
            session.quotes.bars(stocks)
        lines = []
        for template in self.formulas:
            formula = template.format(**given, **_BAR)
            if day > session.clock.last_closed:
                values = session.fundamentals.of_formula_so_far(formula, stocks, session.quotes.minute)
            else:
                values = session.fundamentals.of_formula(formula, day, stocks)
            line = dict(zip(codes, values.tolist(), strict=True))
            lines.append(line | {code: _of_index(code, template, given, day) for code in codes if is_index(code)})
        return tuple(lines) if len(lines) > 1 else lines[0]


def _last_day(check_date: Any, includes_now: bool) -> int:
    """Today counts, with its unfinished bar, only if `check_date` has the time. A bare date stands for its close."""
    clock = current().clock
    day = clock.day_of(check_date)
    if day <= clock.last_closed:
        return day
    moment = moment_of(check_date)
    if includes_now and (moment.time() == time() or moment > clock.now):
        raise from_the_future(Message("today's {what}", what="close"))
    return day if includes_now and clock.has_auction_ended else day - 1


def _of_index(code: str, template: str, given: dict[str, Any], day: int) -> float:
    session = current()
    symbol = symbol_of(code)
    if day > session.clock.last_closed and not session.quotes.is_index_at_its_close():
        raise from_the_future(Message("today's {what}", what="close"))
    session.daily.index_value(symbol, "close", day)
    formula = template.format(**given, **{letter: f"INDEX_{name}('{symbol}')" for letter, name in _BAR.items()})
    # Every security that traded on the day has the index's value.
    traded = session.clock.market.row_at[day].argmax(keepdims=True)
    return float(session.fundamentals.of_formula(formula, day, traded)[0])


def _each(formula: str, *periods: str) -> tuple[str, ...]:
    """Returns the formula once for each period, which takes the place of #."""
    return tuple(formula.replace("#", f"{{{period}}}") for period in periods)


_DIF = "(EMA({C}, {SHORT}) - EMA({C}, {LONG}))"
_K = "SMA(100 * ({C} - LLV({L}, {N})) / (HHV({H}, {N}) - LLV({L}, {N})), {M1}, 1, 50)"
_D = f"SMA({_K}, {{M2}}, 1, 50)"
_TYPICAL = "(({H} + {L} + {C}) / 3)"
_RANGE = "(MAX({H}, REF({C}, 1)) - MIN({L}, REF({C}, 1)))"
_MEAN = "MA({C}, {timeperiod})"
_MEANS_APART = "(MA({C}, {N1}) - MA({C}, {N2}))"
_TRIX = "(100 * EMA(EMA(EMA({C}, {N}), {N}), {N}) / REF(EMA(EMA(EMA({C}, {N}), {N}), {N}), 1) - 100)"
_UP = "DELTA({H}, 1)"
_DOWN = "(-DELTA({L}, 1))"
_PDI = f"(100 * SUM(IF({_UP} > MAX(0, {_DOWN}), {_UP}, 0), {{N}}) / SUM({_RANGE}, {{N}}))"
_MDI = f"(100 * SUM(IF({_DOWN} > MAX(0, {_UP}), {_DOWN}, 0), {{N}}) / SUM({_RANGE}, {{N}}))"
_ADX = f"MA(100 * ABS({_MDI} - {_PDI}) / ({_MDI} + {_PDI}), {{MM}})"
_FOUR_PERIODS: dict[str, float] = {"timeperiod1": 3, "timeperiod2": 6, "timeperiod3": 12, "timeperiod4": 24}

MA = Indicator({"timeperiod": 5}, (_MEAN,))
EMA = Indicator({"timeperiod": 30}, ("EMA({C}, {timeperiod})",))
EXPMA = Indicator({"timeperiod": 12}, EMA.formulas)
MTM = Indicator({"timeperiod": 12}, ("DELTA({C}, {timeperiod})",))
MACD = Indicator(
    {"SHORT": 12, "LONG": 26, "MID": 9}, (_DIF, f"EMA({_DIF}, {{MID}})", f"2 * ({_DIF} - EMA({_DIF}, {{MID}}))")
)
KD = Indicator({"N": 9, "M1": 3, "M2": 3}, (_K, _D))
KDJ = Indicator(KD.periods, (_K, _D, f"3 * {_K} - 2 * {_D}"))
RSI = Indicator({"N1": 6}, ("100 * SMA(MAX(DELTA({C}, 1), 0), {N1}, 1) / SMA(ABS(DELTA({C}, 1)), {N1}, 1)",))
WR = Indicator({"N": 10, "N1": 6}, _each("100 * (HHV({H}, #) - {C}) / (HHV({H}, #) - LLV({L}, #))", "N", "N1"))
BIAS = Indicator({"N1": 6, "N2": 12, "N3": 24}, _each("100 * ({C} / MA({C}, #) - 1)", "N1", "N2", "N3"))
CCI = Indicator({"N": 14}, (f"({_TYPICAL} - MA({_TYPICAL}, {{N}})) / (0.015 * AVEDEV({_TYPICAL}, {{N}}))",))
ATR = Indicator({"timeperiod": 14}, (_RANGE, f"MA({_RANGE}, {{timeperiod}})"))
# It is in lots of 100, as in TDX.
VOL = Indicator({"M1": 5, "M2": 10}, ("{V} / 100", *_each("MA({V}, #) / 100", "M1", "M2")))
BBI = Indicator(_FOUR_PERIODS, (f"({' + '.join(_each('MA({C}, #)', *_FOUR_PERIODS))}) / 4",))
Bollinger_Bands = Indicator(
    {"timeperiod": 20, "nbdevup": 2, "nbdevdn": 2},
    (_MEAN + " + {nbdevup} * STD({C}, {timeperiod})", _MEAN, _MEAN + " - {nbdevdn} * STD({C}, {timeperiod})"),
)
DMA = Indicator({"N1": 10, "N2": 50, "M": 10}, (_MEANS_APART, f"MA({_MEANS_APART}, {{M}})"))
TRIX = Indicator({"N": 12, "M": 9}, (_TRIX, f"MA({_TRIX}, {{M}})"))
DMI = Indicator({"N": 14, "MM": 6}, (_PDI, _MDI, _ADX, f"({_ADX} + REF({_ADX}, {{MM}})) / 2"))
PSY = Indicator({"timeperiod": 12}, ("100 * COUNT({C} > REF({C}, 1), {timeperiod}) / {timeperiod}",))
HSL = Indicator({"N": 5}, ("TURNOVER_PCT", "MA(TURNOVER_PCT, {N})"))
CYE = Indicator(
    {}, ("100 * MA({C}, 5) / REF(MA({C}, 5), 1) - 100", "100 * MA(MA({C}, 20), 5) / REF(MA(MA({C}, 20), 5), 1) - 100")
)
