"""Symbols: one spelling (`600519.SH`) for each security, and what kind of security it is."""

import re
import unicodedata
from functools import lru_cache

from stock_assets.market.renumbering import CURRENT_SYMBOL
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_SPELLING = re.compile(r"(?:(SH|SZ|BJ)[.#]?)?([0-9]{6})(?:\.?(SH|SZ|BJ|SS|XSHG|XSHE|BJSE))?")
_WITH_SUFFIX = re.compile(r"[0-9A-Z][0-9A-Z!_-]{0,19}\.([A-Z]{1,4})")
_EXCHANGE_ALIASES = {"SS": "SH", "XSHG": "SH", "XSHE": "SZ", "BJSE": "BJ"}
# 999999.SH is TDX's second name for the Shanghai Composite.
_ALIASES = {"999999.SH": "000001.SH", **CURRENT_SYMBOL}

_BOARDS = {
    "sh_main": ("SH", ("600", "601", "603", "605")),
    "star": ("SH", ("688", "689")),
    "sz_main": ("SZ", ("000", "001", "002", "003", "004")),
    "chinext": ("SZ", ("300", "301", "302")),
    "beijing": ("BJ", ("920", "43", "83", "87", "88")),
}
BOARDS = tuple(_BOARDS)
TRADABLE_KINDS = ("stock", "fund", "convertible")
_OTHER_KINDS: dict[str, dict[str, tuple[str, ...]]] = {
    # 880 and 881 are TDX's own sector indices, which it files under Shanghai.
    "index": {"SH": ("000", "880", "881"), "SZ": ("399",), "BJ": ("899",)},
    "fund": {"SH": ("50", "51", "52", "53", "55", "56", "58"), "SZ": ("15", "16", "18")},
    Message("B share"): {"SH": ("900",), "SZ": ("20",)},
    # These include the exchangeable bonds, 132 and 120.
    "convertible": {"SH": ("100", "110", "111", "113", "118", "132"), "SZ": ("120", "123", "125", "126", "127", "128")},
    "bond": {"SH": ("01", "02", "1", "20", "24"), "SZ": ("10", "11", "12", "13", "14"), "BJ": ("81", "82")},
}
# For a bare code, the first match wins: 920 and 899 must come before 9 and 88, and a bare 000 code is a stock.
_EXCHANGE_OF_BARE_CODE = (
    ("BJ", ("920", "899", "43", "83", "87")),
    ("SH", ("5", "6", "9", "11", "88")),
    ("SZ", ("0", "12", "15", "16", "18", "2", "3")),
)


@lru_cache(maxsize=65536)
def parse_symbol(text: str) -> str | None:
    """Returns the symbol for any usual spelling, under the security's current code, or None if it is no symbol."""
    match = _SPELLING.fullmatch(unicodedata.normalize("NFKC", text).strip().lstrip("'").upper())
    if not match:
        return None
    prefix, code, suffix = match.groups()
    suffix = _EXCHANGE_ALIASES.get(suffix, suffix)
    if prefix and suffix and prefix != suffix:
        return None
    exchange = prefix or suffix or next((ex for ex, starts in _EXCHANGE_OF_BARE_CODE if code.startswith(starts)), None)
    if exchange is None:
        return None
    return _ALIASES.get(f"{code}.{exchange}", f"{code}.{exchange}")


def board_of(symbol: str) -> str | None:
    """Returns the board of an A share, and None for anything else."""
    for board, (exchange, prefixes) in _BOARDS.items():
        if symbol[7:] == exchange and symbol.startswith(prefixes):
            return board
    return None


@lru_cache(maxsize=65536)
def kind_of(symbol: str) -> str | None:
    """Returns `stock` (an A share), `index`, `fund`, `B share`, `convertible`, `bond` or `other`.

    It returns None for text that is no symbol.
    """
    if parse_symbol(symbol) != symbol:
        return None
    if board_of(symbol):
        return "stock"
    return next((kind for kind, by in _OTHER_KINDS.items() if symbol.startswith(by.get(symbol[7:], ()))), "other")


def is_of_another_market(text: str) -> bool:
    """Tells whether text is a code from abroad, from the New Third Board or of an index publisher, like 0700.HK."""
    match = _WITH_SUFFIX.fullmatch(text.strip().upper())
    return match is not None and match[1] not in ("SH", "SZ", "BJ", *_EXCHANGE_ALIASES)


def prefixed(symbol: str) -> str:
    """Returns the symbol as most vendors spell it, such as `sh600519` for `600519.SH`."""
    return symbol[7:].lower() + symbol[:6]


def required_symbol(text: str) -> str:
    symbol = parse_symbol(text)
    if not symbol:
        raise StockAssetsError(Message("{text!r} is not a symbol. Write it like 600519.SH.", text=text))
    return symbol
