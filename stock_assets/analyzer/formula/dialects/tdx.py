"""The formulas of TDX (通达信)."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from stock_assets.analyzer.formula.dialects.declaration import Dialect
from stock_assets.analyzer.formula.dialects.papers import TRUE_RANGE
from stock_assets.analyzer.formula.dialects.tdx_series import series_functions
from stock_assets.analyzer.formula.functions.declaration import Function, number
from stock_assets.analyzer.formula.functions.texts import quoted
from stock_assets.analyzer.formula.terms import Misuse, Term
from stock_assets.market.indices import index_named
from stock_assets.text.messages import Message

# The past values of these change as later bars arrive.
READ_THE_FUTURE = (
    *("BACKSET", "BARSNEXT", "REFX", "REFXV", "XMA", "FILTERX", "DRAWLINE", "ZIG", "ZIGA", "FLATZIG", "FLATZIGA"),
    *("PEAK", "PEAKA", "PEAKBARS", "PEAKBARSA", "TROUGH", "TROUGHA", "TROUGHBARS", "TROUGHBARSA"),
    *("CONST", "CURRBARSCOUNT", "TOTALBARSCOUNT", "ISLASTBAR", "DHIGH", "DLOW", "DCLOSE", "DOPEN", "DVOL"),
)
# TDX counts these in lots of 100 shares.
IN_LOTS = ("V", "VOL", "CAPITAL")
# STYLE matches what follows a statement to say how it is drawn. DRAWING matches the functions that only draw.
STYLE = re.compile(
    r"(COLOR|RGBX)\w+|(LINETHICK|PRECIS|MOVE|LAYER|ALIGN|VALIGN)\d+|(VOL|LINE)?STICK|(CROSS|CIRCLE|POINT)DOT"
    r"|DOTLINE|LINEDOT|NODRAW|NOTEXT|NOFRAME|NOKEY|DRAWABOVE"
)
DRAWING = re.compile(r"DRAW(?!NULL)\w+|STICKLINE|PLOYLINE|POLYLINE|PARTLINE|FILLRGN|VERTLINE|PLAYSOUND")
# This marks a term that stands for so many of a code's first digits.
CODE = "CODE"
PERIODS = {"#DAY": "X", "#WEEK": "WEEKLY(X)", "#MONTH": "MONTHLY(X)"}

_LOTS = "RAW(VOLUME) / LOT"
_REFERENCE = "C / (1 + RETURNS)"
_EXCHANGE = "IF(IS_SHENZHEN, 0, IF(IS_SHANGHAI, 1, 2))"
_PROFIT = "FILL(NET_PROFIT, TOTAL_NET_PROFIT)"
FINANCE = {
    1: "RAW(TOTAL_SHARES)",
    2: _EXCHANGE,
    3: "IS_MAIN_BOARD + 2 * IS_BEIJING + 3 * IS_CHINEXT + 4 * IS_STAR",
    7: "RAW(FLOAT_SHARES)",
    9: "FILL(DEBT_RATIO_PCT, 100 * TOTAL_LIABILITIES / TOTAL_ASSETS)",
    **{10: "TOTAL_ASSETS", 11: "CURRENT_ASSETS", 12: "FIXED_ASSETS", 15: "CURRENT_LIABILITIES"},
    **{16: "TOTAL_EQUITY - EQUITY", 19: "EQUITY", 20: "REVENUE", 21: "OPERATING_COST", 22: "RECEIVABLES"},
    **{23: "OPERATING_PROFIT", 25: "OPERATING_CASH_FLOW", 27: "INVENTORY", 28: "TOTAL_PROFIT"},
    **{29: "TOTAL_NET_PROFIT", 30: "NET_PROFIT", 33: "EPS * 4 / REPORT_QUARTER", 34: "BOOK_VALUE_PER_SHARE"},
    **{37: "REPORT_QUARTER", 38: "EPS", 39: "MARKET_VALUE", 40: "FLOAT_VALUE", 41: "MARKET_VALUE", 42: "LIST_DAYS"},
    **{43: "PROFIT_GROWTH_PCT", 44: "REVENUE_GROWTH_PCT", 45: "DIVIDEND_YIELD_PCT", 50: "IN_INDEX('000300.SH')"},
    **{54: "RECURRING_PROFIT", 55: "RESEARCH_EXPENSE", 57: "MONETARY_FUNDS"},
}
DYNAINFO = {
    **{3: _REFERENCE, 4: "O", 5: "H", 6: "L", 7: "C", 8: _LOTS, 10: "AMOUNT", 11: "VWAP"},
    **{12: f"C - {_REFERENCE}", 13: f"(H - L) / ({_REFERENCE})", 14: "RETURNS"},
    16: f"REF(MA({_LOTS}, 5), 1) / 240",
    17: "RAW(VOLUME) / REF(MA(RAW(VOLUME), 5), 1)",
    **{26: "UP_LIMIT", 27: "DOWN_LIMIT", 34: "REF(RETURNS, 1)", 37: "TURNOVER_PCT / 100"},
    39: f"MARKET_VALUE / ({_PROFIT} * 4 / REPORT_QUARTER)",
    40: "1 / ep",
}
_BLOCKS = {
    **dict.fromkeys(("全部A股", "沪深京A股"), "C > 0"),
    **{"沪深A股": "NOT IS_BEIJING", "上证A股": "IS_SHANGHAI", "深证A股": "IS_SHENZHEN", "北证A股": "IS_BEIJING"},
    **{"北交所": "IS_BEIJING", "创业板": "IS_CHINEXT", "科创板": "IS_STAR", "沪深主板": "IS_MAIN_BOARD"},
    **{"上证主板": "IS_MAIN_BOARD AND IS_SHANGHAI", "深证主板": "IS_MAIN_BOARD AND IS_SHENZHEN"},
    **{"ST板块": "IS_ST", "ST板塊": "IS_ST", "次新股": "LIST_DAYS < 365"},
}


def _numbered(name: str, meanings: Mapping[int, str], item: Term) -> str:
    asked = number(item, Message("The item"))
    if asked not in meanings:
        known = ", ".join(map(str, meanings))
        raise Misuse(
            Message(
                "No stored table gives {name}({asked:g}) for each day. Those that work are {known}",
                name=name,
                asked=asked,
                known=known,
            )
        )
    return meanings[int(asked)]


def _block(text: Term) -> str:
    name = quoted(text, "INBLOCK('创业板')").removeprefix("HY.")
    if name.startswith(("GN.", "MY.")) or name.endswith("概念") or name == "自选股":
        raise Misuse(Message("Concept blocks and your own blocks are not stored. Boards, indices and industries work"))
    return _BLOCKS.get(name) or (f"IN_INDEX('{name}')" if index_named(name) else f'INDUSTRY = "{name}"')


def _of_industry(text: Term) -> str:
    is_industry = _block(text).startswith("INDUSTRY")
    return (
        Message("INBLOCK({text}) is taken as Shenwan's industry, which can differ from TDX's block.", text=text.text)
        if is_industry
        else ""
    )


def _start_of_code(text: Term, first: Term, count: Term) -> Term:
    if text.text not in (CODE, "'CODE'") or first.constant != 1 or count.constant not in range(1, 7):
        raise Misuse(Message("It takes only the start of the code, as in SUBSTR(CODE, 1, 2) = '60'"))
    return replace(count, text=CODE)


def _own_index(field: str) -> str:
    """TDX takes the main index of the stock's own market."""
    indices = {"IS_CHINEXT": "399006.SZ", "IS_STAR": "000688.SH", "IS_BEIJING": "899050.BJ", "IS_SHENZHEN": "399001.SZ"}
    choices = "".join(f"{board} ? {field}('{index}') : " for board, index in indices.items())
    return f"{choices}{field}('000001.SH')"


_DAYS_SINCE_OPENING = """M := MOD(FLOOR(X / 100), 100); Y := FLOOR(X / 1万) + 1900 - (M < 3);
    365 * Y + FLOOR(Y / 4) - FLOOR(Y / 100) + FLOOR(Y / 400) + FLOOR((153 * MOD(M + 9, 12) + 2) / 5) + MOD(X, 100)
    - 727126"""
_DATE = "(YEAR - 1900) * 1万 + MONTH * 100 + DAY"
TDX = Dialect(
    "@tdx",
    functions={
        "LOG": "LOG10",
        "FINANCE": Function("ITEM", "", partial(_numbered, "FINANCE", FINANCE)),
        "DYNAINFO": Function("ITEM", "", partial(_numbered, "DYNAINFO", DYNAINFO)),
        "INBLOCK": Function("'创业板'", "", _block, takes_text=True, caution=_of_industry),
        "SUBSTR": Function("X, FIRST, COUNT", "", _start_of_code, takes_text=True),
        "REFDATE": Function("X, D", "", f"IF({_DATE} >= D, VALUEWHEN({_DATE} <= D, X), NULL)"),
        "DATETODAY": Function("X", "", _DAYS_SINCE_OPENING),
        **series_functions(_own_index("INDEX_RETURNS")),
        "TMA": Function("X, A, B", "", "DMA(IF(MISSING(REF(X, 1)), X, X * B / (1 - A)), 1 - A)"),
    },
    names={
        **dict.fromkeys(("V", "VOL", "VOLUME"), _LOTS),
        "CAPITAL": "RAW(FLOAT_SHARES) / 100",
        "TOTALCAPITAL": "RAW(TOTAL_SHARES) / 100",
        "HSL": "TURNOVER_PCT",
        "TR": TRUE_RANGE,
        **{f"INDEX{name[0]}": _own_index(f"INDEX_{name}") for name in ("OPEN", "HIGH", "LOW", "CLOSE", "AMOUNT")},
        "INDEXV": f"({_own_index('INDEX_VOLUME')}) / 100",
        "HYBLOCK": "INDUSTRY",
        "SETCODE": _EXCHANGE,
        "CODE": "SUBSTR('CODE', 1, 6)",
        **dict.fromkeys(("DATE", "MACHINEDATE"), _DATE),
        # The bars are daily, and the day is over.
        **{"PERIOD": "5", "FROMOPEN": "240", "TOTALFZNUM": "240"},
        "DRAWNULL": "NULL",
        **{"ISUP": "C > O", "ISDOWN": "C < O", "ISEQUAL": "C = O"},
    },
    refused={
        **dict.fromkeys(
            ("EXTDATA_USER", "SIGNALS_USER"), Message("reads a file of your own. Import that with --signal")
        ),
        **dict.fromkeys(("BUYVOL", "SELLVOL", "TIME", "HOUR", "MINUTE"), Message("needs quotes from within the day")),
        **dict.fromkeys(
            ("GNBLOCK", "DYBLOCK", "FGBLOCK", "BLOCKSETNUM", "HORCALC"),
            Message("needs TDX's own blocks, which are not stored"),
        ),
        **dict.fromkeys(
            ("FINVALUE", "GPJYVALUE", "GPONEDAT"), Message("is not mapped. The data dictionary has our fields")
        ),
    },
    rounds_windows=True,
    is_of_a_terminal=True,
)
