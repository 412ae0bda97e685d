"""The parser of whole formulas: the marker, the statements, and which of them is the result."""

from collections.abc import Mapping
from typing import NamedTuple

from stock_assets.analyzer.formula.cursor import Cursor
from stock_assets.analyzer.formula.dialects import qlib, tdx
from stock_assets.analyzer.formula.dialects.markers import DIALECTS, PLAIN, Dialect
from stock_assets.analyzer.formula.expressions import Expressions, Formula, Names
from stock_assets.analyzer.formula.terms import Term
from stock_assets.analyzer.formula.tokens import FormulaError, ReadsTheFuture
from stock_assets.text.messages import Message

# Posted formulas give these names to the output that selects.
_SELECTING = ("XG", "选股")


class Statement(NamedTuple):
    name: str | None
    # It is written with a plain colon, or has no name.
    is_output: bool
    value: Term | FormulaError


class Parser:
    def __init__(self, text: str, names: Names, depth: int = 0, variables: Mapping[str, Term] | None = None) -> None:
        self._cursor = Cursor(text)
        self._names = names
        self._dialect = self._marked()
        self._expressions = Expressions(self._cursor, self._dialect, names, depth)
        self._expressions.variables.update(variables or {})
        # Our own formulas may stand for what is no number, as INDUSTRY is.
        self._is_ours = variables is not None and depth > 0

    def _marked(self) -> Dialect:
        cursor = self._cursor
        if cursor.next.kind != "marker":
            return qlib.WITH_DOLLARS if any(token.text.startswith("$") for token in cursor.tokens) else PLAIN
        if cursor.next.text.lower() not in DIALECTS:
            cursor.fail(Message("The markers are {dialects}, with a space after them", dialects=", ".join(DIALECTS)))
        return DIALECTS[cursor.advance().text.lower()]

    def formula(self) -> Formula:
        """Parses the whole text. Statements end with semicolons, and those that only draw are passed over."""
        cursor = self._cursor
        statements: list[Statement] = []
        while cursor.next.kind != "end":
            if cursor.take(";") or self._passed_over_drawing():
                continue
            if statements and statements[-1].name is None and not self._dialect.is_of_a_terminal:
                cursor.fail(
                    Message(
                        "Only the last statement is the result. Join the one before with AND, or name it with :=. For "
                        "a formula from TDX, start with @tdx"
                    )
                )
            statements.append(self._statement())
        if not statements:
            draws = any(tdx.DRAWING.fullmatch(token.text) for token in cursor.tokens)
            cursor.fail(Message("The formula only draws") if draws else Message("A value is missing"))
        outputs = {
            name: value for name, is_output, value in statements if name and is_output and isinstance(value, Term)
        }
        result = self._chosen(statements) if self._dialect.is_of_a_terminal else statements[-1].value
        if isinstance(result, FormulaError):
            raise result
        return Formula(result, outputs, self._dialect)

    def _is_named(self) -> bool:
        return self._cursor.next.kind == "name" and self._cursor.ahead(1).text in (":", ":=")

    def _passed_over_drawing(self) -> bool:
        cursor = self._cursor
        skipped = 2 * self._is_named()
        call = cursor.ahead(skipped)
        if not tdx.DRAWING.fullmatch(call.text) or cursor.ahead(skipped + 1).text != "(":
            return False
        if skipped:
            looks_ahead = call.text in tdx.READ_THE_FUTURE
            kind, why = (
                (ReadsTheFuture, Message("reads the future")) if looks_ahead else (FormulaError, Message("only draws"))
            )
            self._expressions.variables[cursor.next.text] = kind(
                Message("{text} {why}", text=call.text, why=why), cursor.text, call.start, call.end
            )
        cursor.take_until(";")
        return True

    def _statement(self) -> Statement:
        cursor = self._cursor
        name = None
        is_output = True
        if self._is_named():
            name = cursor.advance()
            is_output = cursor.advance().text == ":"
        value: Term | FormulaError
        try:
            value = self._value()
        except FormulaError as error:
            if isinstance(error, ReadsTheFuture) or not self._dialect.is_of_a_terminal or self._runs_on():
                raise
            value = error
            cursor.take_until(";")
        if name:
            self._expressions.variables[name.text] = value
        return Statement(name and cursor.spelt(name), is_output, value)

    def _runs_on(self) -> bool:
        """Tells whether a semicolon is missing, so that passing over this statement would lose the next one too."""
        tokens = self._cursor.tokens
        at = self._cursor.at
        end = next(place for place in range(at, len(tokens)) if tokens[place].text in (";", ""))
        return any(token.text in (":", ":=") for token in tokens[at:end])

    def _value(self) -> Term:
        cursor = self._cursor
        value = self._expressions.value(may_be_word=self._is_ours)
        while cursor.next.text == "," and (cursor.ahead(1).text == "," or tdx.STYLE.fullmatch(cursor.ahead(1).text)):
            cursor.at += 1 if cursor.ahead(1).text == "," else 2
        # A pasted formula often lacks the semicolon before a name that starts the next statement.
        is_followed = self._dialect.is_of_a_terminal and self._is_named()
        if cursor.next.kind != "end" and cursor.next.text != ";" and not is_followed:
            cursor.fail(
                Message("This bracket closes nothing")
                if cursor.next.text == ")"
                else Message("An operator or ; is missing")
            )
        return value

    def _chosen(self, statements: list[Statement]) -> Term | FormulaError:
        """Takes the output that is named for selecting, or else the last condition, or else the last output."""
        outputs = [statement for statement in statements if statement.is_output] or statements[-1:]
        named = [output for output in outputs if str(output.name).upper() in _SELECTING]
        conditions = [
            output for output in outputs if isinstance(output.value, FormulaError) or output.value.is_condition
        ]
        chosen = (named or conditions or outputs)[-1]
        if len(outputs) > 1:
            which = chosen.name or Message("number {place}", place=outputs.index(chosen) + 1)
            self._names.cautions.append(
                Message(
                    "The formula has {count} outputs, and {which} is taken as its result. For another, add a last "
                    "statement such as XG: NAME;",
                    count=len(outputs),
                    which=which,
                )
            )
        return chosen.value
