"""Finding a security by its code, its name, or the initials of that name's pinyin."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from stock_assets.market.indices import INDEX_NICKNAMES
from stock_assets.market.symbols import parse_symbol
from stock_assets.storage.reading.reader import Reader

TABLES = ("stock_list", "name_changes", "bond_terms", "kline", "fund_kline", "bond_kline", "index_kline")
_NAMES = """SELECT symbol, name, 0 AS age FROM stock_list UNION ALL SELECT symbol, name, 0 FROM bond_terms
    UNION ALL SELECT symbol, name, 1 FROM stock_names ORDER BY age, symbol"""
_TRADED = " UNION ".join(f"SELECT DISTINCT symbol FROM {table}" for table in TABLES[3:])


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).lower().split()).replace("*", "")


@cache
def _initials(character: str) -> str:
    """A character can be read in several ways, as 行 is in 银行."""
    from pypinyin import Style, pinyin

    return "".join(pinyin(character, Style.FIRST_LETTER, heteronym=True)[0])


def _has_initials(name: str, letters: str) -> bool:
    return len(letters) <= len(name) and all(
        letter in _initials(character) for letter, character in zip(letters, name, strict=False)
    )


@dataclass(frozen=True)
class Directory:
    # These are the present names of the securities that have bars. A fund's is not stored.
    names: dict[str, str | None]
    # These are their present and former names, in plain form.
    known_as: list[tuple[str, str]]

    @classmethod
    def read(cls, reader: Reader) -> "Directory":
        traded = set(reader.query(_TRADED)["symbol"].to_pylist())
        pairs = [(symbol, name) for symbol, names in INDEX_NICKNAMES.items() for name in names.split()]
        pairs += zip(*reader.query(_NAMES).select(["symbol", "name"]).to_pydict().values(), strict=True)
        pairs = [(symbol, name) for symbol, name in dict.fromkeys(pairs) if name and symbol in traded]
        return cls(
            dict.fromkeys(sorted(traded)) | dict(reversed(pairs)), [(symbol, _plain(name)) for symbol, name in pairs]
        )

    def find(self, text: str) -> tuple[list[str], list[str]]:
        """Returns the symbols that the text names in full, and then all that it may mean, the likeliest first."""
        text = _plain(text[:40])
        if not text:
            return [], []
        exact = [
            symbol
            for symbol in self.names
            if text == symbol[:6] or (symbol == parse_symbol(text) and not text.isdecimal())
        ]
        exact += [symbol for symbol, name in self.known_as if name == text]
        others = [symbol for symbol in self.names if symbol.startswith(text)]
        others += [symbol for symbol, name in self.known_as if text in name]
        if re.fullmatch("[a-z][a-z0-9]+", text):
            spelt = [
                (symbol, bare)
                for symbol, name in self.known_as
                for bare in {name, name.removeprefix("st")}
                if _has_initials(bare, text)
            ]
            others += [symbol for symbol, name in sorted(spelt, key=lambda pair: len(pair[1]))]
        return list(dict.fromkeys(exact)), list(dict.fromkeys(exact + others))
