"""The module `jqlib.technical_analysis`: the commonest of TDX's indicators, as formulas of daily bars.

Each returns a dict by security for each of its lines. Prices are adjusted to the level of `check_date`.
"""

from typing import Any

from stock_assets.analyzer.trading.scripts.errors import Stop, from_the_future
from stock_assets.analyzer.trading.scripts.joinquant.prices import Codes, listed
from stock_assets.analyzer.trading.scripts.securities import is_index, symbol_of
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.text.messages import Message

__all__ = [
    *("ATR", "BBI", "BIAS", "CCI", "EMA", "EXPMA", "KDJ", "MA", "MACD", "MTM", "RSI", "VOL", "WR"),
    *("Bollinger_Bands",),
]


def _lines(securities: Codes, check_date: Any, options: dict[str, Any], *formulas: str) -> Any:
    """The formulas name the bar's fields as {C}, {H}, {L} and {V}, so that they can be an index's."""
    session = current()
    if options.get("unit", "1d") != "1d":
        raise Stop(Message("Indicators are offered here only on daily bars."))
    day = session.clock.day_of(check_date)
    if day > session.clock.last_closed:
        if options.get("include_now", True):
            raise from_the_future(Message("today's {what}", what="close"))
        day -= 1
    codes = listed(securities)
    stocks = session.securities.places_of(codes)
    lines = []
    for formula in formulas:
        values = session.fundamentals.of_formula(formula.format(C="C", H="H", L="L", V="VOLUME"), day, stocks)
        line = dict(zip(codes, values.tolist(), strict=True))
        lines.append(line | {code: _of_index(code, formula, day) for code in codes if is_index(code)})
    return tuple(lines) if len(lines) > 1 else lines[0]


def _of_index(code: str, formula: str, day: int) -> float:
    session = current()
    symbol = symbol_of(code)
    session.daily.index_value(symbol, "close", day)
    fields = {name[0]: f"INDEX_{name}('{symbol}')" for name in ("CLOSE", "HIGH", "LOW", "VOLUME")}
    # Every security that traded on the day has the index's value.
    traded = session.clock.market.row_at[day].argmax(keepdims=True)
    return float(session.fundamentals.of_formula(formula.format(**fields), day, traded)[0])


def MA(security_list: Codes, check_date: Any, timeperiod: int = 5, **options: Any) -> Any:
    return _lines(security_list, check_date, options, f"MA({{C}}, {timeperiod})")


def EMA(security_list: Codes, check_date: Any, timeperiod: int = 30, **options: Any) -> Any:
    return _lines(security_list, check_date, options, f"EMA({{C}}, {timeperiod})")


def EXPMA(security_list: Codes, check_date: Any, timeperiod: int = 12, **options: Any) -> Any:
    return EMA(security_list, check_date, timeperiod, **options)


def MTM(security_list: Codes, check_date: Any, timeperiod: int = 12, **options: Any) -> Any:
    return _lines(security_list, check_date, options, f"DELTA({{C}}, {timeperiod})")


def MACD(security_list: Codes, check_date: Any, SHORT: int = 12, LONG: int = 26, MID: int = 9, **options: Any) -> Any:
    fast = f"(EMA({{C}}, {SHORT}) - EMA({{C}}, {LONG}))"
    signal = f"EMA({fast}, {MID})"
    return _lines(security_list, check_date, options, fast, signal, f"2 * ({fast} - {signal})")


def KDJ(security_list: Codes, check_date: Any, N: int = 9, M1: int = 3, M2: int = 3, **options: Any) -> Any:
    k = f"SMA(100 * ({{C}} - LLV({{L}}, {N})) / (HHV({{H}}, {N}) - LLV({{L}}, {N})), {M1}, 1, 50)"
    d = f"SMA({k}, {M2}, 1, 50)"
    return _lines(security_list, check_date, options, k, d, f"3 * {k} - 2 * {d}")


def RSI(security_list: Codes, check_date: Any, N1: int = 6, **options: Any) -> Any:
    formula = f"100 * SMA(MAX(DELTA({{C}}, 1), 0), {N1}, 1) / SMA(ABS(DELTA({{C}}, 1)), {N1}, 1)"
    return _lines(security_list, check_date, options, formula)


def WR(security_list: Codes, check_date: Any, N: int = 10, N1: int = 6, **options: Any) -> Any:
    formulas = [f"100 * (HHV({{H}}, {n}) - {{C}}) / (HHV({{H}}, {n}) - LLV({{L}}, {n}))" for n in (N, N1)]
    return _lines(security_list, check_date, options, *formulas)


def BIAS(security_list: Codes, check_date: Any, N1: int = 6, N2: int = 12, N3: int = 24, **options: Any) -> Any:
    return _lines(security_list, check_date, options, *(f"100 * ({{C}} / MA({{C}}, {n}) - 1)" for n in (N1, N2, N3)))


def CCI(security_list: Codes, check_date: Any, N: int = 14, **options: Any) -> Any:
    typical = "(({H} + {L} + {C}) / 3)"
    formula = f"({typical} - MA({typical}, {N})) / (0.015 * AVEDEV({typical}, {N}))"
    return _lines(security_list, check_date, options, formula)


def ATR(security_list: Codes, check_date: Any, timeperiod: int = 14, **options: Any) -> Any:
    true_range = "(MAX({H}, REF({C}, 1)) - MIN({L}, REF({C}, 1)))"
    return _lines(security_list, check_date, options, true_range, f"MA({true_range}, {timeperiod})")


def VOL(security_list: Codes, check_date: Any, M1: int = 5, M2: int = 10, **options: Any) -> Any:
    """It is in lots of 100, as in TDX."""
    return _lines(security_list, check_date, options, "{V} / 100", *(f"MA({{V}}, {n}) / 100" for n in (M1, M2)))


def BBI(
    security_list: Codes,
    check_date: Any,
    timeperiod1: int = 3,
    timeperiod2: int = 6,
    timeperiod3: int = 12,
    timeperiod4: int = 24,
    **options: Any,
) -> Any:
    means = " + ".join(f"MA({{C}}, {n})" for n in (timeperiod1, timeperiod2, timeperiod3, timeperiod4))
    return _lines(security_list, check_date, options, f"({means}) / 4")


def Bollinger_Bands(
    security_list: Codes, check_date: Any, timeperiod: int = 20, nbdevup: float = 2, nbdevdn: float = 2, **options: Any
) -> Any:
    middle = f"MA({{C}}, {timeperiod})"
    deviation = f"STD({{C}}, {timeperiod})"
    formulas = f"{middle} + {nbdevup} * {deviation}", middle, f"{middle} - {nbdevdn} * {deviation}"
    return _lines(security_list, check_date, options, *formulas)
