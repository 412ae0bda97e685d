"""The base class and the validators that settings and studies share."""

from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.errors import StockAssetsError

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    # A misspelt key would otherwise be ignored in silence. Inputs stay out of errors because some are secrets.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False)


def checked_symbol(text: object, kinds: tuple[str, ...]) -> str:
    symbol = parse_symbol(str(text)) or ""
    if kind_of(symbol) not in kinds:
        may_mean_index = "index" in kinds and symbol.startswith("000")
        hint = f". The index is {symbol[:6]}.SH" if may_mean_index else ""
        raise ValueError(f"{text!r} is not the symbol of any {' or '.join(kinds)}{hint}")
    return symbol


def symbol_of(*kinds: str) -> BeforeValidator:
    return BeforeValidator(lambda text: checked_symbol(text, kinds))


def symbols_of(*kinds: str) -> BeforeValidator:
    def parse(texts: Any) -> list[str]:
        if not isinstance(texts, list):
            raise ValueError('it must be a list, like ["600519.SH"]')
        return list(dict.fromkeys(checked_symbol(text, kinds) for text in texts))

    return BeforeValidator(parse)


def validated(model: type[Model], values: Any, *within: str, what: str = "config.json") -> Model:
    try:
        return model.model_validate(values)
    except StockAssetsError as error:
        raise StockAssetsError(f"{what} is not valid. {error}") from None
    except ValidationError as error:
        problems = [
            (".".join(map(str, (*within, *problem["loc"]))) + ": ").lstrip(": ")
            + ("there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        ]
        message = "; ".join(problems).replace("Value error, ", "")
        raise StockAssetsError(f"{what} is not valid. {message}.") from None
