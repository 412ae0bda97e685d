"""A study's form, which follows from its parameters."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from starlette.datastructures import QueryParams

from stock_assets.config.studies import KINDS
from stock_assets.config.studies.options import Traits
from stock_assets.config.studies.typed import as_typed, typed_options
from stock_assets.text.messages import Message

FORMS = ("screen", "factor", "factor_set", "backtest", "train", "correlation", "orders")
_STRATEGIES = json.loads(files("stock_assets.examples").joinpath("strategies.json").read_bytes())["strategies"]
_TRADABLE = "LIST_DAYS > 90 AND NOT IS_DELISTING"
EXAMPLES: dict[str, dict[str, dict[str, Any]]] = {
    "screen": {
        Message("Golden cross"): {"formula": "CROSS(MA(C, 5), MA(C, 20)) AND AMOUNT > 1亿"},
        Message("New high on volume"): {"formula": "C > REF(HHV(H, 20), 1) AND V > 2 * MA(V, 5)", "sort": "AMOUNT"},
        Message("Pasted from TDX"): {"formula": "@tdx XG:VOL>2*MA(VOL,5) AND C>O;"},
    },
    "factor": {
        Message("Reversal"): {"formula": "reversal_20", "where": _TRADABLE},
        Message("Low volatility"): {"formula": "-volatility_20"},
    },
    "factor_set": {Message("The stored factors"): {"factors": ["factors"]}, "Alpha158": {"factors": ["alpha158"]}},
    "backtest": {
        Message("Reversal"): {"rank": "reversal_20", "top": 20, "every": "week"},
        Message("Small-cap rotation"): _STRATEGIES["small_cap"],
        Message("CSI 300 enhancement"): _STRATEGIES["csi300_plus"],
        Message("ETF momentum"): _STRATEGIES["etf_momentum"],
        Message("Double-low convertibles"): _STRATEGIES["double_low"],
        Message("Buying at the limit"): _STRATEGIES["limit_up"],
    },
    "train": {Message("Three factors"): {**KINDS["train"].example, "signal": "my_ridge"}},
    "correlation": {
        Message("Stocks like Moutai"): {"similar_to": "600519"},
        Message("Three factors"): KINDS["correlation"].example,
    },
    "orders": {Message("Reversal"): {"rank": "reversal_20", "top": 5, "cash": 200_000}},
}


@dataclass(frozen=True)
class Input:
    name: str
    label: str
    # This is formula, lines, choice, date or text.
    kind: str
    description: str
    value: str
    default: str = ""
    choices: tuple[str, ...] = ()


def inputs_of(kind: str, parameters: QueryParams) -> list[Input]:
    model = KINDS[kind]
    schemas = model.model_json_schema()["properties"]
    inputs = {}
    for name, traits in model.options().items():
        if traits.is_run:
            continue
        choices = _choices(schemas[name])
        default = as_typed(model, {name: schemas[name].get("default")}).get(name, "")
        description = str(model.model_fields[name].description)
        value = parameters.get(name, "")
        inputs[name] = Input(name, traits.label, _widget(traits, choices), description, value, default, choices)
    if model.is_for_an_account:
        advice = Message("Paste the table that your broker's program exports, with its header.")
        inputs["holdings"] = Input("holdings", Message("Holdings"), "lines", advice, parameters.get("holdings", ""))
    return [inputs[name] for name in dict.fromkeys([*model.main_options, *inputs])]


def _choices(schema: dict[str, Any]) -> tuple[str, ...]:
    first = schema.get("anyOf", [schema])[0]
    if first.get("type") == "boolean":
        return "true", "false"
    # A model of the user's own class can be given only from Python.
    return tuple(choice for choice in first.get("enum", ()) if choice != "own")


def _widget(traits: Traits, choices: tuple[str, ...]) -> str:
    if traits.is_one_formula or traits.shape == "formulas":
        return "formula"
    if traits.is_repeated:
        return "lines"
    if choices:
        return "choice"
    return "date" if traits.shape == "day" else "text"


def options_of(kind: str, inputs: list[Input]) -> dict[str, Any]:
    """Returns the options that a form has been given. Pasted holdings stay as they are."""
    filled: dict[str, Any] = {field.name: field.value for field in inputs if field.value.strip()}
    pasted = {"holdings": filled.pop("holdings")} if "holdings" in filled else {}
    for name, traits in KINDS[kind].options().items():
        if name in filled and traits.is_repeated:
            filled[name] = [line.strip() for line in filled[name].splitlines() if line.strip()]
    return typed_options(KINDS[kind], filled) | pasted
