"""The base class and the validators that settings and studies share."""

from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

Model = TypeVar("Model", bound=BaseModel)
_NO_WHOLE_NUMBER = Message("it must be a whole number")
_NO_NUMBER = Message("it must be a number")
_NO_SWITCH = Message("it must be true or false")
_NO_OBJECT = Message("it must have keys and values, between braces")
_NO_DATE = Message("it must be a date, like 2026-08-21")
# These are pydantic's kinds of error, in our words.
_PROBLEMS = {
    "extra_forbidden": Message("there is no such setting"),
    "missing": Message("it must be given"),
    "greater_than": Message("it must be greater than {gt}"),
    "greater_than_equal": Message("it must be at least {ge}"),
    "less_than": Message("it must be less than {lt}"),
    "less_than_equal": Message("it must be at most {le}"),
    "too_short": Message("its length must be at least {min_length}"),
    "too_long": Message("its length must be at most {max_length}"),
    "string_too_short": Message("its length must be at least {min_length}"),
    "string_too_long": Message("its length must be at most {max_length}"),
    "string_pattern_mismatch": Message("it must match the pattern {pattern}"),
    "literal_error": Message("it must be {expected}"),
    "string_type": Message("it must be text, in quotes"),
    "list_type": Message("it must be a list"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), _NO_WHOLE_NUMBER),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), _NO_NUMBER),
    **dict.fromkeys(("bool_type", "bool_parsing"), _NO_SWITCH),
    **dict.fromkeys(("dict_type", "model_type"), _NO_OBJECT),
    **dict.fromkeys(("date_type", "date_parsing", "date_from_datetime_parsing"), _NO_DATE),
}


class Section(BaseModel):
    # A misspelt key would otherwise be ignored in silence. Inputs stay out of errors because some are secrets.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False)


def checked_symbol(text: object, kinds: tuple[str, ...]) -> str:
    symbol = parse_symbol(str(text)) or ""
    if kind_of(symbol) not in kinds:
        may_mean_index = "index" in kinds and symbol.startswith("000")
        hint = Message(". The index is {symbol}.SH", symbol=symbol[:6]) if may_mean_index else ""
        raise ValueError(
            Message(
                "{text!r} is not the symbol of any {kinds}{hint}", text=text, kinds=joined(" or ", kinds), hint=hint
            )
        )
    return symbol


def symbol_of(*kinds: str) -> BeforeValidator:
    return BeforeValidator(lambda text: checked_symbol(text, kinds))


def symbols_of(*kinds: str) -> BeforeValidator:
    def parse(texts: Any) -> list[str]:
        if not isinstance(texts, list):
            raise ValueError(Message('it must be a list, like ["600519.SH"]'))
        return list(dict.fromkeys(checked_symbol(text, kinds) for text in texts))

    return BeforeValidator(parse)


def validated(model: type[Model], values: Any, *within: str, what: str = "config.json") -> Model:
    try:
        return model.model_validate(values)
    except StockAssetsError as error:
        raise StockAssetsError(Message("{what} is not valid. {error}", what=what, error=error)) from None
    except ValidationError as error:
        problems = joined("; ", (_problem(problem, within) for problem in error.errors()))
        raise StockAssetsError(Message("{what} is not valid. {problems}.", what=what, problems=problems)) from None


def _problem(problem: ErrorDetails, within: tuple[str, ...]) -> str:
    place = ".".join(map(str, (*within, *problem["loc"])))
    context = problem.get("ctx", {})
    if problem["type"] == "value_error":
        text = str(context["error"])
    elif problem["type"] in _PROBLEMS:
        text = _PROBLEMS[problem["type"]].format(**{name: _plain(value) for name, value in context.items()})
    else:
        text = problem["msg"]
    return Message("{place}: {problem}", place=place, problem=text) if place else text


def _plain(bound: object) -> object:
    return f"{bound:,.15g}" if isinstance(bound, int | float) else bound
