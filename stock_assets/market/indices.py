"""The main indices: their names, and how many members they have."""

from datetime import date

from stock_assets.market.calendar import Calendar
from stock_assets.market.symbols import kind_of, parse_symbol

INDEX_NICKNAMES = {
    "000300.SH": "沪深300 hs300 csi300",
    "000905.SH": "中证500 zz500 csi500",
    "000852.SH": "中证1000 zz1000 csi1000",
    "000016.SH": "上证50 sz50 sse50",
    "000688.SH": "科创50",
    "000001.SH": "上证指数 上证综指",
    "399001.SZ": "深证成指",
    "399006.SZ": "创业板指",
}
# The members and weights of these are collected.
INDEX_SIZES = {"000016.SH": 50, "000300.SH": 300, "000905.SH": 500, "000852.SH": 1000}
# Each of these is its parts together.
INDEX_PARTS = {"000906.SH": ("000300.SH", "000905.SH")}
# These have all the stocks whose codes start so, apart from the newest, and from ST stocks in recent years.
COMPOSITE_PREFIXES = {
    **dict.fromkeys(("000001.SH", "000002.SH"), ("6",)),
    **dict.fromkeys(("399106.SZ", "399107.SZ"), ("0", "3")),
    "399101.SZ": ("002", "003"),
    "399102.SZ": ("3",),
}
# These have a twin that counts dividends, under a code of the exchange.
TOTAL_RETURN_INDICES = {"000001.SH": "000888.SH", "399001.SZ": "399002.SZ", "399006.SZ": "399606.SZ"}
# Shenzhen quotes these under a code of its own.
_SECOND_CODES = {"399300.SZ": "000300.SH", "399905.SZ": "000905.SH", "399852.SZ": "000852.SH"}


def index_named(text: str) -> str | None:
    """Returns the symbol under which an index's members are stored, given a code or a nickname."""
    text = text.strip().lower()
    nicknamed = next((symbol for symbol, names in INDEX_NICKNAMES.items() if text in names.split()), None)
    if nicknamed:
        return nicknamed
    code = text.zfill(6) if text.isdecimal() else text
    symbol = parse_symbol(f"{code}.SH" if code.isdecimal() and code.startswith("000") else code) or ""
    return _SECOND_CODES.get(symbol, symbol) if kind_of(symbol) == "index" else None


def first_day_after_review(day: date, calendar: Calendar) -> date:
    """A regular review applies after the close of the second Friday of June or December. Some lists give that day."""
    is_review = day.month in (6, 12) and day.weekday() == 4 and 8 <= day.day <= 14
    return calendar.shift(day, 1) if is_review else day
