from dataclasses import replace

from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import ALL_HISTORY, Column, Dataset, Rule

SETTLING_BARS = 120
# A terminal shows two decimals, or three of MACD. The volume is whole already.
_DECIMALS = {"CNY": 4, "": 3, "shares": None}


def _indicator(name: str, description: str, formula: str, unit: str = "") -> Column:
    return Column(name, "DOUBLE", description, unit, formula=formula, decimals=_DECIMALS[unit])


def _rsi(bars: int) -> str:
    return f"100 * SMA(MAX(DELTA(C, 1), 0), {bars}, 1) / SMA(ABS(DELTA(C, 1)), {bars}, 1)"


DATASET = Dataset(
    name="technical",
    title="Technical indicators",
    description="Indicators in TDX's conventions, to at least four decimals in CNY, and otherwise to three. Each is "
    "computed on adjusted prices and given at its own day's price level, as a terminal showed it that day, so a later "
    "dividend never rewrites it.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        *(_indicator(f"ma{n}", "Moving average", f"MA(C, {n})", "CNY") for n in (5, 10, 20)),
        # The market's breadth compares each close with it.
        replace(_indicator("ma60", "Moving average", "MA(C, 60)", "CNY"), decimals=6),
        *(_indicator(f"ema{n}", "Exponential average", f"EMA(C, {n})", "CNY") for n in (12, 26)),
        _indicator("macd_dif", "MACD's fast line", "ema12 - ema26", "CNY"),
        _indicator("macd_dea", "Its signal line", "EMA(macd_dif, 9)", "CNY"),
        _indicator("macd_hist", "Its bar, doubled", "2 * (macd_dif - macd_dea)", "CNY"),
        _indicator("kdj_k", "K, from 50", "SMA(100 * (C - LLV(L, 9)) / (HHV(H, 9) - LLV(L, 9)), 3, 1, 50)"),
        _indicator("kdj_d", "D, from 50", "SMA(kdj_k, 3, 1, 50)"),
        _indicator("kdj_j", "J", "3 * kdj_k - 2 * kdj_d"),
        *(_indicator(f"rsi{n}", "Relative strength", _rsi(n)) for n in (6, 12, 24)),
        _indicator("boll_upper", "Upper band, by the sample deviation", "ma20 + 2 * STD(C, 20)", "CNY"),
        _indicator("boll_mid", "Middle band", "ma20", "CNY"),
        _indicator("boll_lower", "Lower band", "ma20 - 2 * STD(C, 20)", "CNY"),
        _indicator("atr14", "Plain mean of the true range", "MA(MAX(H, REF(C, 1)) - MIN(L, REF(C, 1)), 14)", "CNY"),
        _indicator("cci14", "Channel index", "T := (H + L + C) / 3; (T - MA(T, 14)) / (0.015 * AVEDEV(T, 14))"),
        *(
            _indicator(
                f"wr{n}", "Williams, high when oversold", f"100 * (HHV(H, {n}) - C) / (HHV(H, {n}) - LLV(L, {n}))"
            )
            for n in (10, 6)
        ),
        _indicator("obv", "On-balance volume", "SUM(FILL(SIGN(DELTA(C, 1)), 0) * RAW(V), 0)", "shares"),
        Column("bars", "BIGINT", f"The bars behind it. EMA, MACD, KDJ and RSI take about {SETTLING_BARS} to settle"),
        Column("bars_since_gap", "BIGINT", "Bars since the store may last have lacked one of the stock's"),
    ),
    key=("symbol", "trade_date"),
    layer="analysis",
    page="chart",
    numbers="all_different",
    inputs=("kline", "reference_prices"),
    lookback=ALL_HISTORY,
    rules=(
        Rule(
            "history_unbroken",
            f"bars_since_gap < {SETTLING_BARS}",
            "warn",
            10,
            "No recent bar may be missing, which would make it differ from a terminal's",
        ),
    ),
)
