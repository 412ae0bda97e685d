"""What to suggest for an unknown name. A name that only looks alike is worse than none: ROE is not ROA."""

import re
from collections.abc import Iterable

from stock_assets.extensions.declarations import OWN_PREFIXES
from stock_assets.extensions.registry import broken_extensions
from stock_assets.text.messages import Message, joined

# Papers and other tools use these names for what this language writes otherwise.
_WRITTEN_AS = {"SHIFT": "REF", "LAG": "REF", "PE": "1 / ep", "PS": "1 / sp"}
# These TDX names are one letter away from one of ours, and mean something else.
_NO_SLIPS = ("TFILTER", "BARSLASTS", "RESID", "SUMBARSX", "PWINNER", "LWINNER")
# In a shorter word, one other letter is as likely to be another word, as in ROA and ROE.
_SHORTEST_WORD = 5
_WITH_LENGTH = re.compile(r"(E?MA)(\d+)")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a sentence to add to the error, or nothing."""
    if name.lower().startswith(OWN_PREFIXES) and broken_extensions():
        return Message(". It may belong to the extension {name}, which is broken", name=broken_extensions()[0].name)
    if name in _WRITTEN_AS:
        return Message(". Write {written_as}", written_as=_WRITTEN_AS[name])
    average = _WITH_LENGTH.fullmatch(name)
    if average:
        return Message(". Write {average}(C, {length})", average=average[1], length=average[2])
    meant = [] if name in _NO_SLIPS else [candidate for candidate in dict.fromkeys(known) if _is_slip(name, candidate)]
    return Message(". Did you mean {meant}?", meant=joined(" or ", meant[:2])) if meant else ""


def _is_slip(typed: str, name: str) -> bool:
    """Tells whether the two differ only by their underscores, or by one slip of the keys in one word."""
    if typed.replace("_", "") == name.replace("_", ""):
        return True
    if re.findall(r"\d+", typed) != re.findall(r"\d+", name) or typed.count("_") != name.count("_"):
        return False
    differing = [pair for pair in zip(typed.split("_"), name.split("_"), strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    ours, word = differing[0]
    swapped = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    if len(word) < _SHORTEST_WORD:
        return len(word) > 3 and ours in swapped
    shortened, ours_shortened = (
        [spelling[:at] + spelling[at + 1 :] for at in range(len(spelling))] for spelling in (word, ours)
    )
    is_mistyped = len(ours) == len(word) and sum(a != b for a, b in zip(ours, word, strict=True)) == 1
    return is_mistyped or ours in swapped or ours in shortened or word in ours_shortened
