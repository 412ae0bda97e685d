"""The tokenizer, and the error that points at a place in a formula."""

import re
import unicodedata
from typing import NamedTuple

from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MAX_CHARACTERS = 10_000
_SHOWN_AROUND = 50
# Typesetting turns a minus sign into one of these.
_DASHES = str.maketrans("–—−", "---")
_LINE_END = re.compile("[\r\n]")
_TOKEN = re.compile(
    r"""(?P<blank>[\s\ufeff]+|\{[^}]*\}|(?://|\#[ \t])[^\r\n]*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?[万亿]?)
    |(?P<name>\$?(?:[^\W\d]|[←-⯿])(?:[\w←-⯿]|(?<=[一-鿿])%)*(?:\.[^\W\d]\w*)?
        |"(?:[^\W\d]\w*\.|\w+\$)\w+(?:"|(?=\#\w+")))
    |(?P<period>\#\w+"?)
    |(?P<marker>@\w+)
    |(?P<text>['‘’][^'‘’\n]*['‘’]|["“”][^"“”\n]*["“”])
    |(?P<sign>:=|>=|<=|<>|!=|==|&&|\|\||\*\*|[-+*/^()<>=,;:?&|!~])""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    # The text is in capitals.
    text: str
    start: int
    end: int


class FormulaError(StockAssetsError):
    def __init__(self, message: str, formula: str, start: int, end: int) -> None:
        from rich.cells import cell_len

        self.problem = message
        before = _LINE_END.split(formula[:start])[-1][-_SHOWN_AROUND:]
        after = _LINE_END.split(formula[start:])[0]
        line = "".join(letter if letter.isprintable() else " " for letter in before + after[: 2 * _SHOWN_AROUND])
        pointer = " " * cell_len(line[: len(before)]) + "^" * max(1, cell_len(line[len(before) :][: end - start]))
        sentence = message if message.endswith("?") else Message("{problem}.", problem=message)
        super().__init__(sentence + f"\n  {line}\n  {pointer}")


class ReadsTheFuture(FormulaError):
    pass


def tokens_of(formula: str) -> list[Token]:
    if len(formula) > MAX_CHARACTERS:
        raise StockAssetsError(
            Message(
                "The formula is longer than the limit of {max_characters:,} characters.", max_characters=MAX_CHARACTERS
            )
        )
    # A Chinese keyboard types full-width signs. Each becomes one plain sign, so that positions stay the same.
    text = "".join(unicodedata.normalize("NFKC", sign) if "！" <= sign <= "～" else sign for sign in formula)
    text = text.translate(_DASHES)
    tokens = []
    at = 0
    while at < len(text):
        match = _TOKEN.match(text, at)
        if not match:
            hint = Message(". Write 5% as 0.05") if text[at] == "%" else ""
            if text[at] == "{":
                unended = "comment"
            elif text[at] in "'‘’\"“”":
                unended = "text"
            else:
                unended = ""
            problem = (
                Message("This {unended} has no end", unended=unended)
                if unended
                else Message("{formula!r} has no meaning here{hint}", formula=formula[at], hint=hint)
            )
            raise FormulaError(problem, formula, at, at + 1)
        # Text keeps its quotes, so that it is never taken for a sign or a name.
        word = f"'{match[0][1:-1].strip().upper()}'" if match.lastgroup == "text" else match[0].upper().strip('"')
        if match.lastgroup != "blank":
            tokens.append(Token("sign" if word in ("AND", "OR", "NOT") else str(match.lastgroup), word, *match.span()))
        at = match.end()
    return [*tokens, Token("end", "", at, at + 1)]
