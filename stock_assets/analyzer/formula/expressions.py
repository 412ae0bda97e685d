"""The parser of expressions. It builds terms as it reads, and no part of a formula is ever run as code."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from stock_assets.analyzer.formula.cursor import Cursor
from stock_assets.analyzer.formula.dialects import qlib, tdx
from stock_assets.analyzer.formula.dialects.markers import Dialect
from stock_assets.analyzer.formula.dialects.tdx_indicators import INDICATORS
from stock_assets.analyzer.formula.fields import INDUSTRIES, field_term, with_text
from stock_assets.analyzer.formula.functions.arithmetic import choose, floor
from stock_assets.analyzer.formula.functions.declaration import Function
from stock_assets.analyzer.formula.functions.names import FUNCTIONS
from stock_assets.analyzer.formula.graph import Graph, are_market_wide
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.suggestions import suggestion
from stock_assets.analyzer.formula.terms import Misuse, Term, constant, text_term
from stock_assets.analyzer.formula.tokens import FormulaError, ReadsTheFuture, Token
from stock_assets.analyzer.formula.vocabulary import formula_named, function_named
from stock_assets.text.messages import Message

MAX_DEPTH = 60
MAX_OPERATIONS = 2000
_LONGEST_LIKELY_WINDOW = 260
_NOT = 3
_COMPARISON = 4
_SIGNED = 7
_BINARY: dict[str, tuple[int, Callable[[Term, Term], Term]]] = {
    **dict.fromkeys(("OR", "||", "|"), (1, operator.or_)),
    **dict.fromkeys(("AND", "&&", "&"), (2, operator.and_)),
    ">": (_COMPARISON, operator.gt),
    "<": (_COMPARISON, operator.lt),
    ">=": (_COMPARISON, lambda a, b: ~(a < b)),
    "<=": (_COMPARISON, lambda a, b: ~(a > b)),
    **dict.fromkeys(("=", "=="), (_COMPARISON, lambda a, b: a.compared(Op.EQUAL, b))),
    **dict.fromkeys(("<>", "!="), (_COMPARISON, lambda a, b: ~a.compared(Op.EQUAL, b))),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, operator.truediv),
    **dict.fromkeys(("^", "**"), (8, operator.pow)),
}
_EQUALITIES = ("=", "==", "<>", "!=")
_MULTIPLES = {"万": 1e4, "亿": 1e8}
_COMPARING = ("CROSS", "LONGCROSS", "BETWEEN", "RANGE", "GT", "GE", "LT", "LE", "EQ", "NE")
_RUN_ON = re.compile(r"(AND|OR)(?=[^\W\d])")
_OF_AN_INDEX = re.compile(r"(\w+)\$(O|H|L|C)(?:PEN|IGH|OW|LOSE)?")
_PRICES = {"O": "OPEN", "H": "HIGH", "L": "LOW", "C": "CLOSE"}
# Each has its text in the formula.
Arguments = list[tuple[str, Term]]


@dataclass(frozen=True)
class Formula:
    result: Term
    # These are the statements written as `NAME: ...`.
    outputs: dict[str, Term]
    dialect: Dialect


class Names(Protocol):
    graph: Graph
    cautions: list[str]

    def known(self) -> Iterable[str]: ...

    def term(self, name: str, depth: int) -> Term | None: ...

    def expand(self, text: str, variables: Mapping[str, Term], depth: int) -> Formula: ...


class Expressions:
    def __init__(self, cursor: Cursor, dialect: Dialect, names: Names, depth: int) -> None:
        self._cursor = cursor
        self._dialect = dialect
        self._names = names
        self._depth = depth
        # A statement that could not be read is an error only if another one uses it.
        self.variables: dict[str, Term | FormulaError] = {}
        self._most_nodes = len(names.graph) + MAX_OPERATIONS

    @contextmanager
    def _building(self, token: Token) -> Iterator[None]:
        try:
            yield
        except Misuse as misuse:
            self._cursor.fail(str(misuse), token)
        if len(self._names.graph) > self._most_nodes:
            self._cursor.fail(
                Message(
                    "The formula has more than the limit of {max_operations:,} operations",
                    max_operations=MAX_OPERATIONS,
                ),
                token,
            )

    def _expanded(self, text: str, variables: Mapping[str, Term] | None = None) -> Formula:
        """Reads one of our own formulas. The user never wrote it, so an error must not point into it."""
        try:
            return self._names.expand(text, variables or {}, self._depth)
        except FormulaError as error:
            raise Misuse(error.problem) from None

    def value(self, above: int = 0, given_to: Function | None = None, may_be_word: bool = False) -> Term:
        """Parses an expression whose operators all have a precedence above the one given."""
        self._depth += 1
        try:
            if self._depth > MAX_DEPTH:
                self._cursor.fail(
                    Message("The formula is nested deeper than the limit of {max_depth}", max_depth=MAX_DEPTH)
                )
            first = self._cursor.next
            left = self._with_period(self._operand())
            stands_alone = self._cursor.next.text not in (*_BINARY, "?")
            if not (stands_alone and may_be_word):
                self._require_number(left, first, given_to if stands_alone else None)
            left = self._operations(left, first, above)
            return self._choice(left) if above == 0 and self._cursor.next.text == "?" else left
        finally:
            self._depth -= 1

    def _require_number(self, term: Term, token: Token, given_to: Function | None) -> None:
        if term.node.name in INDUSTRIES and not (given_to and given_to.takes_industry):
            self._cursor.fail(
                Message("INDUSTRY is no number. It is for NEUTRALIZE, WITHIN and INDUSTRY = '银行'"), token
            )
        if term.text and not (given_to and given_to.takes_text):
            uses = "IN_INDEX('000300.SH'), NAMELIKE('ST') and INDUSTRY = '银行'"
            self._cursor.fail(
                Message("Text is only for uses such as {uses}", uses=uses)
                if token.kind == "text"
                else Message("This is no number"),
                token,
            )

    def _operations(self, left: Term, first: Token, above: int) -> Term:
        cursor = self._cursor
        was_comparison = False
        while self._has_operator() and _BINARY[cursor.next.text][0] > above:
            left_text = cursor.text_since(first.start)
            precedence, build = _BINARY[cursor.next.text]
            if precedence == _COMPARISON and was_comparison:
                self._of_chain(left_text)
            sign = cursor.advance()
            start = cursor.next.start
            was_comparison = precedence == _COMPARISON
            # Powers group from the right, so the right operand may be another power.
            right = self.value(precedence - 1 if build is operator.pow else precedence)
            compared = ((left_text, left), (cursor.text_since(start), right))
            with self._building(sign):
                left = build(left, right)
            if was_comparison:
                left = replace(left, evidence=compared)
        return left

    def _has_operator(self) -> bool:
        """Web pages lose the space after AND and OR. No name could stand there, so it is put back."""
        cursor = self._cursor
        is_pasted = self._dialect.is_of_a_terminal and cursor.next.kind == "name"
        if is_pasted and cursor.ahead(1).text not in (":", ":="):
            word = _RUN_ON.match(cursor.next.text)
            if word:
                cursor.split(word.end())
        return cursor.next.text in _BINARY

    def _of_chain(self, comparison: str) -> None:
        if not self._dialect.is_of_a_terminal:
            self._cursor.fail(Message("Comparisons cannot be chained. Write A < B AND B < C"))
        self._names.cautions.append(
            Message(
                "As in TDX, {comparison} gives 1 or 0, and that is what is compared next. Write A < B AND B < C if "
                "you mean both.",
                comparison=comparison,
            )
        )

    def _choice(self, condition: Term) -> Term:
        sign = self._cursor.advance()
        yes = self.value()
        if not self._cursor.take(":"):
            self._cursor.fail(Message("This ? has no : in the same brackets"), sign)
        no = self.value()
        with self._building(sign):
            return choose(condition, yes, no)

    def _with_period(self, term: Term) -> Term:
        if self._cursor.next.kind != "period":
            return term
        return self._by_period(term, self._cursor.advance())

    def _by_period(self, term: Term, period: Token) -> Term:
        with self._building(period):
            if period.text not in tdx.PERIODS:
                raise Misuse(Message("The periods are {periods}", periods=", ".join(tdx.PERIODS)))
            return self._expanded(tdx.PERIODS[period.text], {"X": term}).result

    def _operand(self) -> Term:
        cursor = self._cursor
        token = cursor.next
        is_call = cursor.ahead(1).text == "("
        if cursor.take("NOT", "!", "~"):
            # As in TDX, NOT(A) is a call, and binds before what follows.
            return ~self.value(_SIGNED if is_call else _NOT)
        if cursor.take("-", "+"):
            return -self.value(_SIGNED) if token.text == "-" else self.value(_SIGNED)
        if cursor.take("("):
            inner = self.value()
            cursor.close(token)
            return inner
        if token.kind == "marker":
            cursor.fail(Message("A marker goes at the very start of the formula"))
        is_qlib = self._dialect in (qlib.QLIB, qlib.WITH_DOLLARS)
        if token.kind not in ("name", "number", "text") and not (is_call and is_qlib and token.text in ("AND", "OR")):
            cursor.fail(Message("A value is missing"))
        cursor.advance()
        if token.kind == "text":
            return text_term(self._names.graph, token.text)
        if token.kind == "number":
            with self._building(token):
                return constant(self._names.graph, float(token.text.rstrip("万亿")) * _MULTIPLES.get(token.text[-1], 1))
        if token.text in tdx.READ_THE_FUTURE and (is_call or not self._is_a_name(token.text)):
            problem = Message(
                "{text} reads the future, so its past signals could not have been traded", text=token.text
            )
            raise ReadsTheFuture(problem, cursor.text, token.start, token.end)
        has_parameters = is_call or (cursor.next.kind == "period" and cursor.ahead(1).text == "(")
        if "." in token.text and has_parameters:
            return self._line_with_parameters(token)
        term = self._call(token) if is_call else self._named(token)
        is_word = term.node.name in INDUSTRIES or term.text == tdx.CODE
        if is_word and cursor.next.text in _EQUALITIES and cursor.ahead(1).kind == "text":
            return self._compared_with_text(term, token)
        return term

    def _is_a_name(self, word: str) -> bool:
        return word in self.variables or word in self._names.known()

    def _compared_with_text(self, word: Term, token: Token) -> Term:
        sign = self._cursor.advance()
        text = self._cursor.advance()
        if word.text and len(text.text) - 2 != word.constant:
            self._cursor.fail(Message("This is compared with {constant:g} digits", constant=word.constant), text)
        is_in = field_term(self._names.graph, with_text("CODELIKE" if word.text else word.node.name, text.text[1:-1]))
        is_in = replace(is_in, evidence=((self._cursor.text_since(token.start), is_in),))
        return is_in if sign.text in ("=", "==") else ~is_in

    def _named(self, token: Token) -> Term:
        term = self.variables.get(token.text)
        if isinstance(term, FormulaError):
            raise term
        with self._building(token):
            term = term or self._defined(token)
        evidence = term.evidence or ((self._cursor.spelt(token), term),)
        return replace(term, evidence=evidence) if term.is_condition else term

    def _defined(self, token: Token) -> Term:
        name = qlib.FIELDS.get(token.text, token.text.lstrip("$").replace(".", "_"))
        name = self._dialect.slips.get(name, name)
        if name not in self._dialect.names:
            term = self._names.term(name, self._depth)
            if term:
                return term
        formula = self._dialect.names.get(name) or formula_named(name)
        if formula:
            self._warn_of_money(name)
            return self._expanded(formula).result
        match = _OF_AN_INDEX.fullmatch(name)
        if match:
            code = match[1].removeprefix("SH").replace("999999", "000001")
            return self._expanded(f"INDEX_{_PRICES[match[2]]}('{code}')").result
        if "." in token.text and token.text.partition(".")[0] in INDICATORS:
            return self._line(token, [])
        if name in FUNCTIONS:
            raise Misuse(
                Message("This is a function: {name}({parameters})", name=name, parameters=FUNCTIONS[name].parameters)
            )
        hint = suggestion(name, [*self.variables, *self._names.known()])
        if not hint and self._dialect.is_of_a_terminal and name.isascii() and len(name) <= 3:
            hint = Message(". If it is a parameter, give it a value first, as in {name} := 5;", name=name)
        raise Misuse(Message("{spelt} is unknown{hint}", spelt=self._cursor.spelt(token), hint=hint))

    def _warn_of_money(self, name: str) -> None:
        if name.startswith("ADV") and any(token.text == "VOLUME" for token in self._cursor.tokens):
            self._names.cautions.append(
                Message(
                    "As the paper defines it, adv20 and the like are means of the money traded, while volume is in "
                    "shares. Most implementations take MA(volume, 20). Write that for their values."
                )
            )

    def _line_with_parameters(self, token: Token) -> Term:
        cursor = self._cursor
        parameters = []
        period = cursor.advance() if cursor.next.kind == "period" else None
        if cursor.ahead(1).kind == "period" and not period:
            bracket = cursor.advance()
            period = cursor.advance()
            cursor.close(bracket)
        else:
            parameters = [term for _, term in self._arguments(None)]
        with self._building(token):
            line = self._line(token, parameters)
        return self._by_period(line, period) if period else line

    def _line(self, token: Token, arguments: list[Term]) -> Term:
        name, _, line = token.text.partition(".")
        if name not in INDICATORS:
            raise Misuse(
                Message(
                    "The indicator {name} is not known. Paste its formula, or use one of {indicators}",
                    name=name,
                    indicators=", ".join(INDICATORS),
                )
            )
        defaults, formula = INDICATORS[name]
        if len(arguments) > len(defaults):
            raise Misuse(Message("{name} takes {count} parameters", name=name, count=len(defaults)))
        values = [
            *arguments,
            *(constant(self._names.graph, value) for value in list(defaults.values())[len(arguments) :]),
        ]
        lines = self._expanded(formula, dict(zip(defaults, values, strict=True))).outputs
        if line not in lines:
            raise Misuse(Message("The lines of {name} are {lines}", name=name, lines=", ".join(lines)))
        return lines[line]

    def _arguments(self, function: Function | None) -> Arguments:
        cursor = self._cursor
        arguments = Arguments()
        bracket = cursor.advance()
        if function and function.parameters.startswith("'") and cursor.next.kind != "text":
            # Web pages lose the quotes.
            words = cursor.take_until(")")
            cursor.close(bracket)
            return [(words, text_term(self._names.graph, f"'{words.upper()}'"))]
        while not arguments or cursor.take(","):
            start = cursor.next.start
            value = self.value(given_to=function)
            arguments.append((cursor.text_since(start), value))
        cursor.close(bracket)
        return arguments

    def _call(self, token: Token) -> Term:
        with self._building(token):
            name, function = function_named(token.text, self._dialect, self._names.known())
        arguments = self._arguments(function)
        terms = [term for _, term in arguments]
        if not function.takes(len(terms)):
            hint = (
                Message("The plain mean is MA")
                if name == "SMA"
                else Message("Is one missing, or a bracket out of place?")
            )
            self._cursor.fail(
                Message(
                    "It is written {name}({parameters}), and has {count} here. {hint}",
                    name=name,
                    parameters=function.parameters,
                    count=len(terms),
                    hint=hint,
                ),
                token,
            )
        if token.text in ("MAX", "MIN"):
            self._check_window(token, name, *terms)
        with self._building(token._replace(end=self._cursor.last.end)):
            result = self._applied(function, list(map(self._as_meant, function.names, terms)))
        if are_market_wide(term.node for term in terms):
            result = result.on_market_days()
        if name in _COMPARING:
            return replace(result, evidence=tuple(arguments))
        if function.takes_text and result.is_condition:
            return replace(result, evidence=((self._cursor.text_since(token.start), result),))
        return result

    def _as_meant(self, parameter: str, argument: Term) -> Term:
        if parameter == "N" and self._dialect.rounds_windows and not argument.text:
            return floor(argument)
        return argument.as_condition if parameter == "COND" and self._dialect.is_of_a_terminal else argument

    def _applied(self, function: Function, terms: list[Term]) -> Term:
        read = [self._expanded(formula).result for formula in function.reads]
        built = function.build if isinstance(function.build, str) else function.build(*read, *terms)
        caution = function.caution if isinstance(function.caution, str) else function.caution(*terms)
        if caution:
            self._names.cautions.append(caution)
        if isinstance(built, str):
            return self._expanded(built, dict(zip(function.names, terms, strict=False))).result
        return built

    def _check_window(self, token: Token, name: str, first: Term, second: Term) -> None:
        """Qlib and the papers write MAX(X, 5) for the highest of five bars."""
        cursor = self._cursor
        markers = Message("start the formula with @qlib, @alpha101 or @gtja")
        if name != token.text and not second.constant and self._dialect is not qlib.QLIB:
            cursor.fail(
                Message("With $ fields this takes a number of bars, as in Qlib. For two, write Greater or Less"), token
            )
        if name != token.text or self._dialect.marker:
            return
        if cursor.spelt(token) in ("Max", "Min") and second.constant:
            cursor.fail(
                Message(
                    "This is ambiguous. For a window, write HHV or LLV, or {markers}. Else write MAX or MIN",
                    markers=markers,
                ),
                token,
            )
        if first.constant is None and second.constant in range(2, _LONGEST_LIKELY_WINDOW + 1):
            bound, window, pair = (
                (Message("least"), "HHV", "GREATER") if token.text == "MAX" else (Message("most"), "LLV", "LESS")
            )
            self._names.cautions.append(
                Message(
                    "{call} means at {bound} {constant:g}, and is no window. Write {window} for a window of "
                    "{constant:g} bars, or {markers}. If you mean the bound, write {pair}.",
                    call=cursor.text_since(token.start),
                    bound=bound,
                    constant=second.constant,
                    window=window,
                    markers=markers,
                    pair=pair,
                )
            )
