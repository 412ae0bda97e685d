"""Two saved results, side by side."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.trading.statistics import DAYS_A_YEAR
from stock_assets.config.studies import KINDS
from stock_assets.storage.results.results import SavedResult, read_table
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_SCHEMA = pa.schema(dict.fromkeys(("part", "name", "first", "second"), pa.string()) | {"difference": pa.float64()})


def _row(part: str, name: str, first: Any, second: Any) -> dict[str, Any]:
    def text(value: Any) -> str | None:
        if isinstance(value, float):
            return f"{round(value, 4):.15g}"
        return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)

    are_numbers = all(type(value) in (int, float) for value in (first, second))
    values = part, name, text(first), text(second), second - first if are_numbers else None
    return dict(zip(_SCHEMA.names, values, strict=True))


def inputs_of(saved: SavedResult) -> dict[str, Any]:
    """An option that a result does not name had its default."""
    fields = KINDS[saved.kind].model_fields if saved.kind in KINDS else {}
    defaults = {name: field.default for name, field in fields.items() if not field.is_required()}
    settings = {f"config.{key}": value for key, value in saved.settings.items()}
    return {"version": saved.version} | defaults | saved.parameters | settings


def side_by_side(store: Store, first: SavedResult, second: SavedResult) -> pa.Table:
    if first.kind != second.kind:
        raise StockAssetsError(
            Message(
                "{id} is a {kind} and {other_id} is a {other_kind}. Compare two of a kind.",
                id=first.id,
                kind=first.kind,
                other_id=second.id,
                other_kind=second.kind,
            )
        )
    ours = inputs_of(first)
    theirs = inputs_of(second)
    rows = [
        _row("input", name, ours.get(name), theirs.get(name))
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]
    rows += [
        _row("figure", name, first.summary.get(name), second.summary.get(name))
        for name in first.summary | second.summary
    ]
    for name in {"weights", "signal", "given_holdings", "script"}.intersection(first.tables, second.tables):
        if not read_table(store, first, name).equals(read_table(store, second, name)):
            rows.insert(
                0, _row("input", name, Message("those of {id}", id=first.id), Message("those of {id}", id=second.id))
            )
    if "equity" in first.tables:
        rows += _on_shared_days(*(read_table(store, saved, "equity") for saved in (first, second)))
    return pa.Table.from_pylist(rows, _SCHEMA)


def _on_shared_days(first: pa.Table, second: pa.Table) -> list[dict[str, Any]]:
    days, *places = np.intersect1d(first["trade_date"].to_numpy(), second["trade_date"].to_numpy(), return_indices=True)
    if len(days) < 3:
        return []
    equity = np.array(
        [table["equity"].to_numpy()[shared] for table, shared in zip((first, second), places, strict=True)]
    )
    returns = equity[:, 1:] / equity[:, :-1] - 1
    both = {"first_day": str(days[0]), "last_day": str(days[-1])}
    apart = {
        "correlation": float(np.corrcoef(returns)[0, 1]) if returns.std(axis=1).all() else None,
        "tracking_error_pct": float(100 * np.diff(returns, axis=0).std(ddof=1) * DAYS_A_YEAR**0.5),
    }
    return [
        *(_row(Message("shared days"), name, value, value) for name, value in both.items()),
        _row(Message("shared days"), "total_return_pct", *(100 * (equity[:, -1] / equity[:, 0] - 1)).tolist()),
        *(_row(Message("shared days"), name, value, None) for name, value in apart.items()),
    ]
