"""Messages in the reader's language.

The code and the store have every message in English only, and it is translated as it is shown. That way a caution in
an old result is translated too. The catalogue has a sentence for each entry, with `{}` for the parts that vary.
"""

import json
import re
from functools import cache
from importlib.resources import files

ENGLISH = "en"
CHINESE = "zh"
NAMED_STOCKS = 10
# Longer text is data, and no message.
_LONGEST = 2000
_SENTENCE_END = re.compile(r"(?<=[^\s.]\.) +(?=\S)")
_CLAUSES = {"; ": "；", ", or ": "，或", ": ": "：", ", ": "、", " and ": " 和 ", " or ": " 或 "}
# An entry with less fixed text, such as "{} on {}", fits many sentences. It is used only if it leaves no English over.
_LOOSE = 8
_ENGLISH_WORDS = re.compile(r"^[^`]*\b[a-z]{2,} [a-z]{2,}\b")
_QUOTES = "'\"`"


def language_of(locale: str | None) -> str:
    """Reads a browser's Accept-Language, or a system's locale such as zh_CN.UTF-8 or Chinese (Simplified)_China."""
    known = re.search(r"\b(zh|chinese|en)", (locale or "").lower())
    return CHINESE if known and known[1] != "en" else ENGLISH


def counted(number: int, noun: str) -> str:
    """Returns "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def name_some(symbols: list[str]) -> str:
    more = len(symbols) - NAMED_STOCKS
    return ", ".join(symbols[:NAMED_STOCKS]) + (f" and {more:,} more" if more > 0 else "")


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text.strip())


@cache
def catalogue() -> dict[str, str]:
    return dict(json.loads(files(__package__).joinpath("zh.json").read_bytes()))


@cache
def _patterns() -> list[tuple[list[str], str]]:
    """The entries with more fixed text come first, since they are the more particular."""
    found = [(english.split("{}"), chinese) for english, chinese in catalogue().items() if "{}" in english]
    return sorted(found, key=lambda pattern: -sum(map(len, pattern[0])))


def _filling(parts: list[str], text: str) -> list[str] | None:
    """Returns what stands between the fixed parts, or None if the text does not have them."""
    if not text.startswith(parts[0]) or not text[len(parts[0]) :].endswith(parts[-1]):
        return None
    rest = text[len(parts[0]) : len(text) - len(parts[-1])]
    values = []
    for part in parts[1:-1]:
        value, found, rest = rest.partition(part)
        if not found:
            return None
        values.append(value)
    # What stands before a colon is a clause of its own, and no part of the first value.
    return None if not parts[0] and ": " in [*values, rest][0] else [*values, rest]


def _chinese(text: str, depth: int = 0) -> str:
    exact = catalogue().get(text)
    if exact is not None:
        return exact
    # What is in quotes is the user's own.
    if " " not in text or depth > 5 or (text[0] in _QUOTES and text.find(text[0], 1) == len(text) - 1):
        return text
    if text != text.strip(" .,;:"):
        core = text.strip(" .,;:")
        lead = text[: text.index(core)].strip().translate(str.maketrans(".,;:", "。，；："))
        said = _chinese(core, depth + 1)
        return text if said == core else lead + said
    for parts, chinese in _patterns():
        values = _filling(parts, text)
        if values is not None:
            # What stands between backticks is a name or a command.
            is_quoted = ("".join(parts[: place + 1]).count("`") % 2 for place in range(len(values)))
            filling = [v if quoted else _chinese(v, depth + 1) for v, quoted in zip(values, is_quoted, strict=True)]
            if sum(map(len, parts)) >= _LOOSE or not any(map(_ENGLISH_WORDS.search, filling)):
                return chinese.format(*filling)
    for separator, joint in _CLAUSES.items():
        clauses = text.split(separator)
        if len(clauses) > 1:
            each_said = [_chinese(each, depth + 1) for each in clauses]
            if each_said != clauses:
                return joint.join(each_said)
    return text


def _sentence(text: str) -> str:
    core = text.removesuffix(".")
    said = _chinese(core)
    return f"{text} " if said == core else said + ("。" if core != text else "")


def translated(text: str, language: str) -> str:
    """Returns the message in the language. What the catalogue lacks, such as a vendor's own words, stays as it is."""
    if language == ENGLISH or len(text) > _LONGEST:
        return text
    first, *others = text.split("\n")
    # The lines under a formula's error show the formula itself.
    if others and others[-1].strip().startswith("^"):
        return "\n".join((translated(first, language), *others))
    return "\n".join(
        line[: len(line) - len(line.lstrip())] + "".join(map(_sentence, sentences(line))).rstrip()
        for line in (first, *others)
    )
