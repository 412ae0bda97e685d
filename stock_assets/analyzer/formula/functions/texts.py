"""The functions of a text in quotes: an index, or a part of a code or a name."""

from functools import partial

from stock_assets.analyzer.formula.fields import OF_A_TEXT, OF_AN_INDEX, field_term, with_text
from stock_assets.analyzer.formula.functions.arithmetic import choose
from stock_assets.analyzer.formula.functions.declaration import Function
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.formula.terms import Misuse, Term, null
from stock_assets.market.indices import index_named
from stock_assets.text.messages import Message


def quoted(term: Term, example: str) -> str:
    if not term.text or term.text[0] != "'" or len(term.text) < 3:
        raise Misuse(Message("It takes a text in quotes, as in {example}", example=example))
    return term.text[1:-1]


def _of_index(name: str, text: Term) -> Term:
    index = index_named((text.text or "").strip("'"))
    if not index:
        raise Misuse(Message("It takes an index in quotes, as in {name}('000300.SH')", name=name))
    return field_term(text.graph, with_text(name, index))


def _code_starts(text: Term) -> Term:
    digits = quoted(text, "CODELIKE('60')")
    if not digits.isdecimal():
        raise Misuse(Message("It takes the first digits of a code, as in CODELIKE('60')"))
    return field_term(text.graph, with_text("CODELIKE", digits))


def _of_old_codes(text: Term) -> str:
    is_old = str(text.text).startswith(("'4", "'8"))
    return (
        Message("Beijing's stocks have codes from 920 on all days here. For that exchange, write IS_BEIJING.")
        if is_old
        else ""
    )


def _of_name(function: str, text: Term) -> Term:
    """Names are known on fewer days than the ST flag, so the flag answers where it can."""
    graph = text.graph
    part = quoted(text, f"{function}('银行')")
    by_name = field_term(graph, with_text(function, part))
    if part not in "S*ST":
        return by_name
    is_st = field_term(graph, "IS_ST")
    has_st = field_term(graph, with_text("NAMEINCLUDE", "ST"))
    is_outdated = (~is_st.compared(Op.EQUAL, has_st)).alike(Op.FILL, 0)
    by_flag = is_st if (function, part) == ("NAMEINCLUDE", "ST") else choose(is_st, null(graph), text.like(0))
    return choose(is_outdated, null(graph), by_name).alike(Op.FILL, by_flag).as_condition


FUNCTIONS = {
    **{
        name: Function("'000300.SH'", field.description, partial(_of_index, name), takes_text=True)
        for name, field in OF_AN_INDEX.items()
    },
    "CODELIKE": Function(
        "'60'", OF_A_TEXT["CODELIKE"].description, _code_starts, takes_text=True, caution=_of_old_codes
    ),
    **{
        name: Function("'银行'", OF_A_TEXT[name].description, partial(_of_name, name), takes_text=True)
        for name in ("NAMELIKE", "NAMEINCLUDE")
    },
}
