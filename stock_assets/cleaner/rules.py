"""A dataset's rules, with the user's additions and overrides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from stock_assets.cleaner.conditions import ConditionError, rows_where
from stock_assets.cleaner.context import Context
from stock_assets.cleaner.facts import Facts
from stock_assets.cleaner.mapping import map_piece
from stock_assets.config.settings import RuleSettings
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

DEFAULT_PRIORITY = 10
# The store's keys and days rest on the first four, and the rest are the names of checks that are not rules.
FIXED_NAMES = (
    "valid_symbol",
    "trading_day",
    "key_unique",
    "not_repeated",
    "day_published",
    "all_stocks_present",
    "first_source_served",
    "sources_agree",
)


def rules_for(dataset: Dataset, changes: Sequence[RuleSettings], origin: str = "config.json") -> list[Rule]:
    """Returns the rules in force, highest priority first.

    A user's rule that cannot run is refused here, before any data is read.
    """
    rules = {rule.name: rule for rule in dataset.rules}
    for change in changes:
        where = Message(
            "{origin}, rule `{change}` of {dataset}", origin=origin, change=change.name, dataset=dataset.name
        )
        if change.name in FIXED_NAMES:
            raise StockAssetsError(Message("{where}: this name is fixed, because the store relies on it.", where=where))
        if change.name not in rules and change.when is None:
            raise StockAssetsError(
                Message(
                    "{where}: a new rule needs `when`. The built-in rules are: {rules}.",
                    where=where,
                    rules=", ".join(rules),
                )
            )
        if change.action == "off":
            rules.pop(change.name, None)
            continue
        new = Rule(change.name, "", "warn", DEFAULT_PRIORITY, f"No row has `{change.when}`")
        rules[change.name] = replace(rules.get(change.name, new), **change.model_dump(exclude_none=True))
        try:
            rows_where(rules[change.name].when, _no_facts(dataset))
        except ConditionError as error:
            raise StockAssetsError(Message("{where}: {error}", where=where, error=error)) from None
    return sorted(rules.values(), key=lambda rule: -rule.priority)


def _no_facts(dataset: Dataset) -> Facts:
    raw = pa.table({"_symbol": pa.array([], pa.string()), "_day": pa.array([], pa.date32())})
    return Facts(dataset, map_piece(dataset, Piece("", raw), {}, ""), np.zeros(0, np.int64), Context())
