"""What a function of the language declares, and the checks of its arguments."""

from collections.abc import Callable
from dataclasses import dataclass

from stock_assets.analyzer.formula.terms import Misuse, Term
from stock_assets.text.messages import Message

LONGEST_WINDOW = 5000


@dataclass(frozen=True)
class Function:
    # The manual shows the parameters like this. N is a number of bars, and `?` marks one that may be left out.
    parameters: str
    description: str
    # This is a formula in the parameters, or it builds the term or such a formula from the arguments.
    build: str | Callable[..., Term | str]
    # The values of these formulas go to `build` before the arguments.
    reads: tuple[str, ...] = ()
    takes_text: bool = False
    takes_industry: bool = False
    # A study that uses the function says this. A function of the arguments can also give it.
    caution: str | Callable[..., str] = ""

    @property
    def names(self) -> list[str]:
        return self.parameters.replace("?", "").split(", ")

    def takes(self, count: int) -> bool:
        return len(self.names) - self.parameters.count("?") <= count <= len(self.names)


def number(term: Term, what: str) -> float:
    if term.constant is None:
        raise Misuse(Message("{what} must be a fixed number", what=what))
    return term.constant


def bars(term: Term, least: int = 1) -> int:
    count = number(term, Message("The number of bars"))
    if count < 0:
        raise Misuse(Message("A negative number of bars would read the future"))
    if count != int(count) or not least <= count <= LONGEST_WINDOW:
        hint = Message(". @alpha101, @gtja or @tdx at the start rounds it down") if count % 1 else ""
        raise Misuse(
            Message(
                "The number of bars must be a whole number from {least} to {longest_window:,}{hint}",
                least=least,
                longest_window=LONGEST_WINDOW,
                hint=hint,
            )
        )
    return int(count)
