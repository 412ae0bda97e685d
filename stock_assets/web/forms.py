"""A study's form, which follows from its parameters."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from starlette.datastructures import QueryParams

from stock_assets.config.studies import KINDS
from stock_assets.config.studies.typed import typed_options

# Each form shows these first, and folds the other options away.
MAIN = {
    "screen": ("formula", "date", "market", "sort", "limit"),
    "factor": ("formula", "where", "start", "end", "horizons", "quantiles"),
    "factor_set": ("factors", "where", "start", "end", "horizon"),
    "backtest": ("rank", "where", "start", "end", "top", "every", "cash", "stop_loss_pct"),
    "train": ("features", "signal", "model", "start", "horizon", "train", "test"),
    "correlation": ("symbols", "similar_to", "factors", "start", "end"),
    "orders": ("rank", "holdings", "cash", "date", "top", "rebalance"),
}
_FORMULAS = (
    "formula",
    "rank",
    "where",
    "entry",
    "exit",
    "sort",
    "invested",
    "buy_limit",
    "buy_trigger",
    "factors",
    "features",
)
# These take one item on each line.
_LINES = ("factors", "features", "sweep", "params", "mergers")
_NOT_FOR_ORDERS = ("end", "sweep", "train", "test", "rules", "details", "sizing", "total_return")
_STRATEGIES = json.loads(files("stock_assets.examples").joinpath("strategies.json").read_bytes())["strategies"]
_TRADABLE = "LIST_DAYS > 90 AND NOT IS_DELISTING"
EXAMPLES: dict[str, dict[str, dict[str, Any]]] = {
    "screen": {
        "Golden cross": {"formula": "CROSS(MA(C, 5), MA(C, 20)) AND AMOUNT > 1亿"},
        "New high on volume": {"formula": "C > REF(HHV(H, 20), 1) AND V > 2 * MA(V, 5)", "sort": "AMOUNT"},
        "Pasted from TDX": {"formula": "@tdx XG:VOL>2*MA(VOL,5) AND C>O;"},
    },
    "factor": {
        "Reversal": {"formula": "reversal_20", "where": _TRADABLE},
        "Low volatility": {"formula": "-volatility_20"},
    },
    "factor_set": {"The stored factors": {"factors": ["factors"]}, "Alpha158": {"factors": ["alpha158"]}},
    "backtest": {
        "Reversal": {"rank": "reversal_20", "top": 20, "every": "week"},
        "Small-cap rotation": _STRATEGIES["small_cap"],
        "CSI 300 enhancement": _STRATEGIES["csi300_plus"],
        "ETF momentum": _STRATEGIES["etf_momentum"],
        "Double-low convertibles": _STRATEGIES["double_low"],
        "Buying at the limit": _STRATEGIES["limit_up"],
    },
    "train": {"Three factors": {**KINDS["train"].example, "signal": "my_ridge"}},
    "correlation": {"Stocks like Moutai": {"similar_to": "600519"}, "Three factors": KINDS["correlation"].example},
    "orders": {"Reversal": {"rank": "reversal_20", "top": 5, "cash": 200_000}},
}


@dataclass(frozen=True)
class Input:
    name: str
    # This is formula, lines, choice, date or text.
    kind: str
    description: str
    value: str
    default: str = ""
    choices: tuple[str, ...] = ()


def as_typed(options: dict[str, Any]) -> dict[str, str]:
    """Returns the options as they would be typed into the form."""

    def text(name: str, value: Any) -> str:
        if name == "mergers":
            return "\n".join(f"{old}={each['into']}:{each['ratio']}" for old, each in value.items())
        if isinstance(value, dict):
            return "\n".join(v if isinstance(v, str) else f"{key}={text('', v)}" for key, v in value.items())
        if isinstance(value, list):
            return ("\n" if name in _LINES else ",").join(text("", each) for each in value)
        return (
            f"{value:.15g}"
            if isinstance(value, float)
            else str(value).lower()
            if isinstance(value, bool)
            else str(value)
        )

    return {name: text(name, value) for name, value in options.items() if value not in (None, {})}


def inputs_of(kind: str, given: QueryParams) -> list[Input]:
    found = {}
    for name, schema in KINDS[kind].model_json_schema()["properties"].items():
        own = schema.get("anyOf", [schema])[0]
        choices = (
            ("true", "false") if own.get("type") == "boolean" else tuple(c for c in own.get("enum", ()) if c != "own")
        )
        shape = (
            "formula"
            if name in _FORMULAS
            else "lines"
            if name in _LINES
            else "choice"
            if choices
            else "date"
            if own.get("format")
            else "text"
        )
        default = as_typed({name: schema.get("default")}).get(name, "")
        found[name] = Input(name, shape, schema["description"], given.get(name, ""), default, choices)
    if kind == "orders":
        found = {name: each for name, each in found.items() if name not in _NOT_FOR_ORDERS}
        advice = "Paste the table that your broker's program exports, with its header."
        found["holdings"] = Input("holdings", "lines", advice, given.get("holdings", ""))
    return [found[name] for name in dict.fromkeys([*MAIN[kind], *found])]


def options_of(inputs: list[Input]) -> dict[str, Any]:
    filled = {each.name: each.value for each in inputs if each.value.strip()}
    lines = {
        name: [line.strip() for line in filled[name].splitlines() if line.strip()] for name in filled.keys() & _LINES
    }
    return typed_options(filled | lines) | ({"holdings": filled["holdings"]} if "holdings" in filled else {})
