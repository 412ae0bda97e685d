"""What a home can do with what it holds, and what each dataset that it lacks would add."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from stock_assets.datasets.reference_prices import UNADJUSTED_BASES
from stock_assets.market.calendar import Calendar
from stock_assets.storage.reading.reader import Reader
from stock_assets.text.messages import Message

# Below this share, a part is only partly there.
_NEARLY_ALL = 0.97


@dataclass(frozen=True)
class Part:
    name: str
    gives: str
    comes_from: str
    # This query returns the share of the span that is covered. `$days` is the span's number of trading days.
    share: str


def _of_bars(table: str, condition: str) -> str:
    return f"SELECT count_if({condition}) / (SELECT count(*) FROM kline) FROM {table}"


def _of_days(table: str, condition: str = "true") -> str:
    return f"SELECT count(DISTINCT trade_date) / $days FROM {table} WHERE {condition}"


def _since(table: str, column: str) -> str:
    return (
        f"SELECT ($last - greatest(min({column}), $first) + 1) / ($last - $first + 1) FROM {table} HAVING count(*) > 0"
    )


_BEIJING = """SELECT count(DISTINCT trade_date) FILTER (symbol LIKE '%.BJ') / count(DISTINCT trade_date)
    FROM kline WHERE trade_date >= DATE '2021-11-15'"""
# No free source has Beijing's past flags, which do not bear on its limits.
_ST_FLAGS = "SELECT count(is_st) / count(*) FROM price_limits WHERE symbol NOT LIKE '%.BJ'"
_PARTS = (
    Part(
        Message("Daily bars"),
        Message("indicators, screens and backtests"),
        Message("tdx, baostock or tushare"),
        _of_days("kline"),
    ),
    Part(Message("Beijing's bars"), Message("the Beijing exchange's stocks"), Message("tdx or tushare"), _BEIJING),
    Part(
        Message("Adjusted prices"),
        Message("true returns over ex-dates"),
        Message("tdx or baostock"),
        _of_bars("reference_prices", f"basis NOT IN {UNADJUSTED_BASES}"),
    ),
    Part(
        Message("Price limits"),
        Message("LIMIT_UP, and backtests that cannot buy at a limit"),
        Message("baostock or tushare"),
        _of_bars("price_limits", "status IN ('limited', 'no_limit')"),
    ),
    Part(
        "ST flags", Message("IS_ST in Shanghai and Shenzhen"), Message("baostock, or tushare's former names"), _ST_FLAGS
    ),
    Part(
        Message("Market values"),
        Message("MARKET_VALUE, size and small-cap strategies"),
        Message("tdx, eastmoney or tushare"),
        _of_bars("factors", "size IS NOT NULL"),
    ),
    Part(
        Message("Valuation ratios"),
        "PE_TTM, PB and PS_TTM",
        Message("baostock, eastmoney or tushare"),
        _of_days("published_valuation"),
    ),
    Part(
        "Statements",
        Message("ep, bp, roe and the lines of the reports"),
        Message("tdx, eastmoney or tushare"),
        _of_bars("factors", "bp IS NOT NULL"),
    ),
    Part(
        Message("Index bars"),
        Message("benchmarks and beta"),
        Message("tencent, tdx or baostock"),
        _of_days("index_kline"),
    ),
    Part(
        Message("Index members"),
        "IN_INDEX('000300.SH')",
        Message("baostock or tushare"),
        _since("index_members", "first_day"),
    ),
    Part(
        Message("Index weights"),
        "INDEX_WEIGHT('000300.SH')",
        Message("tushare, as csi has only the latest"),
        _since("index_weights", "weight_date"),
    ),
    Part(
        "Industries",
        "INDUSTRY = '银行' and NEUTRALIZE",
        Message("shenwan or tushare"),
        _since("industries", "first_day"),
    ),
    Part(Message("Margin trading"), "FINANCING_BALANCE", Message("eastmoney or tushare"), _of_days("margin")),
    Part(Message("Limit details"), "LIMIT_OPEN_TIMES", "tushare", _of_days("limit_details")),
    Part("Funds", Message("adjusted prices of ETFs"), Message("tdx, baostock or tushare"), _of_days("fund_kline")),
    Part("Convertibles", Message("their bars"), Message("tdx or tushare"), _of_days("bond_kline")),
)


@dataclass(frozen=True)
class Readiness:
    part: Part
    share: float

    @property
    def state(self) -> Literal["ready", "partial", "missing"]:
        if self.share >= _NEARLY_ALL:
            return "ready"
        return "partial" if self.share > 0 else "missing"


def readiness(reader: Reader, calendar: Calendar, first: date, last: date) -> list[Readiness]:
    values = {"days": len(calendar.days(first, last)), "first": first, "last": last}
    entries = []
    for part in _PARTS:
        used = {name: value for name, value in values.items() if f"${name}" in part.share}
        share = next(iter(reader.over(first, last)(part.share, used)[0].to_pylist()), None) or 0
        entries.append(Readiness(part, min(1, share) if share > 0 else 0))
    return entries
