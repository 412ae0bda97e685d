"""A study's options as they are typed, on a command line or in a form."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from stock_assets.config.studies.declaration import Study
from stock_assets.config.studies.options import Shape
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def typed_options(model: type[Study], typed: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the options that are not given, and splits those that hold several values."""
    traits = model.options()
    options = {}
    for name, value in typed.items():
        if value is None or value == ():
            continue
        if isinstance(value, str):
            value = value.strip()
        if name in traits and traits[name].shape in _READERS:
            value = _READERS[traits[name].shape](value)
        options[name] = value
    return options


def as_typed(model: type[Study], options: dict[str, Any]) -> dict[str, str]:
    """Returns the options as they would be typed into a form."""
    shapes = {name: traits.shape for name, traits in model.options().items()}
    return {name: _text(value, shapes.get(name, "plain")) for name, value in options.items() if value not in (None, {})}


def _items(typed: str | Sequence[str]) -> list[str]:
    text = typed if isinstance(typed, str) else " ".join(typed)
    return text.replace("，", " ").replace(",", " ").split()


def _formulas(typed: Sequence[str] | dict[str, str]) -> list[str] | dict[str, str]:
    return typed if isinstance(typed, dict) else [formula.strip() for formula in typed]


def _settings(lines: Sequence[str]) -> dict[str, str]:
    pairs = [line.partition("=") for line in lines]
    return {name.strip(): value for name, _, value in pairs}


def _sweep(lines: Sequence[str]) -> dict[str, list[str]]:
    sweep = {name: _items(values) for name, values in _settings(lines).items()}
    if len(sweep) < len(lines) or not all(sweep.values()):
        raise StockAssetsError(Message("Give each name of the sweep once, with its values: --sweep top=20,50."))
    return sweep


def _mergers(lines: Sequence[str]) -> dict[str, dict[str, str]]:
    mergers = [re.split("[=:：]", line) for line in lines]
    if any(len(merger) != 3 for merger in mergers):
        raise StockAssetsError(
            Message("Give a merger with the shares that one old share became, as in 600837=601211:0.62.")
        )
    return {old: {"into": new, "ratio": ratio} for old, new, ratio in mergers}


_READERS: dict[Shape, Callable[[Any], Any]] = {
    "symbols": _items,
    "numbers": _items,
    "formulas": _formulas,
    "settings": _settings,
    "sweep": _sweep,
    "mergers": _mergers,
}


def _text(value: Any, shape: Shape = "plain") -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if not isinstance(value, dict | list):
        return str(value)
    if shape == "formulas":
        return "\n".join(value.values() if isinstance(value, dict) else value)
    if isinstance(value, list):
        return ",".join(map(_text, value))
    if shape == "mergers":
        return "\n".join(f"{old}={merger['into']}:{merger['ratio']}" for old, merger in value.items())
    return "\n".join(f"{name}={_text(values)}" for name, values in value.items())
