"""A doubt about a result, with how much of the result it touches."""

from collections.abc import Iterable, Sequence
from typing import Self

from stock_assets.text.messages import Joined, Message

# A caution that is plain text has not been measured. It ranks as if it touched this share of the result.
UNMEASURED = 0.02
# With this effect, the result cannot be used at all.
VOIDS = 1.0
MOST_SHOWN = 3


class Caution(Joined):
    """`effect` is the share of the result that it touches: of the equity, the orders, the bars or the days."""

    effect: float

    def __new__(cls, text: str, effect: float = UNMEASURED) -> Self:
        caution = cls.of(text, {})
        caution.separator = ""
        caution.parts = [text]
        caution.effect = abs(float(effect))
        return caution


def worst_first(cautions: Iterable[str]) -> list[str]:
    return sorted(dict.fromkeys(cautions), key=lambda caution: -getattr(caution, "effect", UNMEASURED))


def first_few(cautions: Sequence[str], where: str) -> list[str]:
    """Returns the first cautions, and a count of the rest. `where` tells how to see those."""
    if len(cautions) <= MOST_SHOWN:
        return list(cautions)
    return [
        *cautions[:MOST_SHOWN],
        Message("For the lesser cautions ({count} more), see {where}.", count=len(cautions) - MOST_SHOWN, where=where),
    ]
