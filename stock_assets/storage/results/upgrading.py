"""Giving a saved result the options that were added since, each with the value that applied when it was made."""

from typing import Any

_STRATEGIES = ("backtest", "orders", "paper_day")
_WITH_FORMULAS = ("screen", "factor", "factor_set", "train", *_STRATEGIES)
_ONLY_UNDER_RULES = ("same_day", "dividend_tax", "recovery_pct", "mergers", "trade_delisting")


def upgraded_options(kind: str, saved: dict[str, Any]) -> dict[str, Any]:
    """Running a study with these repeats the result. What is stored is not changed."""
    if kind not in _WITH_FORMULAS or "allow_unknown" in saved:
        return saved
    options = saved | {"allow_unknown": True}
    return _as_first_traded(options) if kind in _STRATEGIES else options


def _as_first_traded(saved: dict[str, Any]) -> dict[str, Any]:
    options = saved | {"total_return": False, "risk_free_pct": 0, "min_trade": 0}
    if not saved.get("sizing"):
        waits_for_a_price = saved.get("buy_limit") or saved.get("buy_trigger")
        is_at_open = saved.get("fill", "open") == "open" and not waits_for_a_price
        options["sizing"] = "open" if is_at_open else "close"
    if saved.get("rules", True):
        return {"recovery_pct": 100, "trade_delisting": True} | options
    return {name: value for name, value in options.items() if name not in _ONLY_UNDER_RULES}
