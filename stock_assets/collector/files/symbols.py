"""Which security each row of a file is about."""

import re
import unicodedata
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import ImportOptions, Refused
from stock_assets.datasets.batches.columns import CachedMapping, constant_text, map_distinct
from stock_assets.market.indices import INDEX_NICKNAMES
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.messages import Message

_IN_NAME = re.compile(
    r"(?<![0-9a-z])(?:(sh|sz|bj)[.#_]?)?(\d{6})(?:[._]?(sh|sz|bj|ss|xshg|xshe)(?![a-z]))?(?!\d)", re.I
)
# This is appended to a bare code that starts with 000, which may be a Shenzhen stock's or a Shanghai index's.
UNDECIDED = "?"


def spelt_symbol(text: str) -> str:
    """Returns the symbol that a cell spells, with the leading zeros that spreadsheets drop.

    Text that is not a symbol stays as it is, so that a rule rejects it.
    """
    code = unicodedata.normalize("NFKC", text).strip(" \t=\"'").lower()
    code = re.sub(r"^of\.|^stock_(..)_", r"\1", code)
    if re.fullmatch(r"\d{1,6}(\.0+)?", code):
        code = code.partition(".")[0].zfill(6)
        if code.startswith("000"):
            return code + UNDECIDED
    return parse_symbol(code) or text


_spellings = CachedMapping(spelt_symbol)


def _in_name(name: str) -> str | None:
    for prefix, code, suffix in _IN_NAME.findall(name):
        symbol = spelt_symbol(f"{prefix}{code}{suffix}")
        if symbol.endswith(UNDECIDED) or kind_of(symbol) in ("stock", "index", "fund", "convertible"):
            return symbol
    return None


def nicknamed_index(*names: str) -> str | None:
    text = " ".join(names).lower()
    candidates = [
        s
        for s, nicks in INDEX_NICKNAMES.items()
        if re.search(f"({nicks.replace(' ', '|')})(指数)?(成[分份]股?|历[年史]|调整|日线|行情|(?![^\\W_]))", text)
    ]
    return candidates[0] if len(candidates) == 1 else None


def symbol_of_file(path: Path, title: str, options: ImportOptions) -> str | None:
    """Takes a file's symbol from the flag, the title, the file's name or its folders' names, in that order."""
    folders = [folder.name for folder in path.absolute().parents[:2]]
    named = list(filter(None, map(_in_name, (title, path.stem))))
    if options.symbol:
        if named and options.symbol[:6] != named[0][:6]:
            raise Refused(
                Message(
                    "its name or title says {named}, and --symbol says {symbol}",
                    named=named[0].rstrip(UNDECIDED),
                    symbol=options.symbol,
                )
            )
        return options.symbol
    named = named or list(filter(None, map(_in_name, folders)))
    if not named:
        return None
    if named[0].endswith(UNDECIDED):
        exchanges = (candidate for candidate in named if candidate[:6] == named[0][:6] and kind_of(candidate))
        in_folder = (f"{named[0][:6]}.{name.upper()}" for name in folders if name.lower() in ("sh", "sz"))
        return next(exchanges, next(in_folder, named[0]))
    return named[0]


def symbols_in(
    column: pa.Array | None, rows: int, path: Path, title: str, options: ImportOptions, fallback: str | None = None
) -> pa.Array:
    """Returns the symbol of each row. A code that may be a stock's or an index's ends in `UNDECIDED`."""
    if column is None:
        symbol = symbol_of_file(path, title, options) or fallback
        if not symbol:
            raise Refused(
                Message("neither a column nor its name says which security it holds. Give --symbol, such as 600519.SH")
            )
        return constant_text(symbol, rows)
    spelt = _spellings(column)
    used = spelt.indices.dictionary_encode()
    symbols = pa.DictionaryArray.from_arrays(used.indices, spelt.dictionary.take(used.dictionary))
    if len(symbols.dictionary) == 1:
        only = symbols.dictionary[0].as_py()
        if only.endswith(UNDECIDED):
            named = options.symbol or symbol_of_file(path, title, options)
            return constant_text(named, rows) if named and named[:6] == only[:6] else symbols
    return symbols


def decided(symbols: pa.Array, exchange: str) -> pa.Array:
    def decide(symbol: str) -> str:
        return (parse_symbol(f"{symbol[:6]}.{exchange}") or symbol) if symbol.endswith(UNDECIDED) else symbol

    return map_distinct(symbols, decide, pa.string()) if has_undecided(symbols) else symbols


def has_undecided(symbols: pa.Array) -> bool:
    return bool(pc.any(pc.ends_with(symbols.dictionary, UNDECIDED)).as_py())
