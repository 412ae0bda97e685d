"""A place among a formula's tokens."""

from typing import NoReturn

from stock_assets.analyzer.formula.tokens import FormulaError, Token, tokens_of
from stock_assets.text.messages import Message


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokens_of(text)
        self.at = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    @property
    def last(self) -> Token:
        return self.tokens[self.at - 1]

    def ahead(self, count: int) -> Token:
        return self.tokens[min(self.at + count, len(self.tokens) - 1)]

    def advance(self) -> Token:
        self.at += 1
        return self.last

    def take(self, *texts: str) -> bool:
        if self.next.text not in texts:
            return False
        self.at += 1
        return True

    def close(self, bracket: Token) -> None:
        if self.next.kind == "end" or self.next.text in (";", ":"):
            self.fail(Message("This bracket is not closed"), bracket)
        if not self.take(")"):
            self.fail(Message("An operator or a closing bracket is missing"))

    def take_until(self, *texts: str) -> str:
        """Returns the text up to one of these tokens, or else to the end of the statement."""
        start = self.next.start
        while self.next.kind != "end" and self.next.text not in (";", *texts):
            self.at += 1
        return self.text_since(start)

    def split(self, length: int) -> None:
        """Turns the next name into a sign of this length and a shorter name."""
        _, text, start, end = self.next
        self.tokens[self.at : self.at + 1] = [
            Token("sign", text[:length], start, start + length),
            Token("name", text[length:], start + length, end),
        ]

    def spelt(self, token: Token) -> str:
        return self.text[token.start : token.end]

    def text_since(self, start: int) -> str:
        return " ".join(self.text[start : self.last.end].split())

    def fail(self, message: str, token: Token | None = None) -> NoReturn:
        token = token or self.next
        raise FormulaError(message, self.text, token.start, token.end)
