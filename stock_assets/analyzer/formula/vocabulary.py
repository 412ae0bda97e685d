"""Which function or formula a word stands for in a dialect."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from stock_assets.analyzer.formula.dialects.markers import DIALECTS, Dialect
from stock_assets.analyzer.formula.dialects.qlib import OPERATOR_NAMES
from stock_assets.analyzer.formula.dialects.tdx import DRAWING
from stock_assets.analyzer.formula.functions.declaration import Function
from stock_assets.analyzer.formula.functions.names import FUNCTIONS, OTHER_NAMES
from stock_assets.analyzer.formula.suggestions import suggestion
from stock_assets.analyzer.formula.terms import Misuse
from stock_assets.text.messages import Message, joined

Meaning = TypeVar("Meaning")
_CALLS = FUNCTIONS | {name: Function("X, Y", "", f"X {sign} Y") for name, sign in OPERATOR_NAMES.items()}


def _only_meaning(word: str, tables: Mapping[str, Mapping[str, Meaning]]) -> Meaning | None:
    """Returns what the word means in the dialects that have it, if they agree."""
    for dialect in DIALECTS.values():
        if word in dialect.refused:
            raise Misuse(Message("{word} {refused}", word=word, refused=dialect.refused[word]))
    meanings = {marker: table[word] for marker, table in tables.items() if word in table}
    if len(set(meanings.values())) > 1:
        how = (
            Message("is to base 10 in TDX, and natural elsewhere. Write LOG10 or LN, or")
            if word == "LOG"
            else Message("differs, so")
        )
        raise Misuse(
            Message(
                "{word} {how} start the formula with its source: {meanings}",
                word=word,
                how=how,
                meanings=", ".join(meanings),
            )
        )
    return next(iter(meanings.values()), None)


def function_named(word: str, dialect: Dialect, names: Iterable[str]) -> tuple[str, Function]:
    """Returns the function with its plain name. `names` are the values that the formula could have meant instead."""
    word = dialect.slips.get(word, word)
    function_name = dialect.functions.get(word) or OTHER_NAMES.get(word) or _CALLS.get(word)
    function_name = function_name or _only_meaning(
        word, {marker: marked.functions for marker, marked in DIALECTS.items()}
    )
    if function_name:
        return (function_name, _CALLS[function_name]) if isinstance(function_name, str) else (word, function_name)
    if DRAWING.fullmatch(word):
        raise Misuse(Message("This only draws, and has no value"))
    lines = [name.lower() for name in names if name.rstrip("0123456789") == word]
    lines = lines or [name.lower() for name in names if name.startswith(f"{word}_")][:3]
    hint = (
        Message(". Write {lines}, with no brackets", lines=joined(" or ", lines))
        if lines
        else suggestion(word, [*FUNCTIONS, *OTHER_NAMES])
    )
    raise Misuse(Message("There is no function {word}{hint}", word=word, hint=hint))


def formula_named(word: str) -> str | None:
    """Returns the formula for a name that the plain language lacks."""
    return _only_meaning(word, {marker: marked.names for marker, marked in DIALECTS.items()})
