"""The factors that `datasets.factors` declares, the user's own, and why any of them is null."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.program import bars_needed
from stock_assets.analyzer.formula.alpha158 import ALPHA158
from stock_assets.analyzer.formula.graph import Node, ancestry, fields_of
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import nullable
from stock_assets.datasets.factors import DATASET
from stock_assets.text.messages import Message


def compute(inputs: Inputs) -> Iterator[pa.Table]:
    library = Library(inputs.settings.factors)
    explained = {name: library.node(name) for name in (*DATASET.formulas, *inputs.settings.factors)}
    nodes = explained | {name: library.node(name) for name in (ALPHA158 if inputs.settings.alpha158 else ())}
    reasons = _Reasons(explained)
    counts_bars = not {"BARS", "BARS_SINCE_GAP", "STARTS_LATE"}.isdisjoint(reasons.fields)
    fields = {node.name: node for node in ancestry([*explained.values(), library.node("BARS")]) if node.op == Op.FIELD}
    for block, rows in inputs.evaluate([*nodes.values(), *fields.values()], counts_bars):
        values = rows[: len(nodes)]
        # Seven digits take half the space, and Qlib keeps no more. A user's own factor may be a count or a date.
        columns = {
            name: nullable(row if name in inputs.settings.factors else row.astype(np.float32))
            for name, row in zip(nodes, values, strict=True)
        }
        inputs_of = dict(zip(fields, rows[len(nodes) :], strict=True))
        yield inputs.table(block, columns | {"why_null": reasons.of(values[: len(explained)], inputs_of)})


class _Reasons:
    def __init__(self, factors: dict[str, Node]) -> None:
        self.fields = fields_of(factors.values())
        self._needs = {name: (fields_of([node]), bars_needed(node)) for name, node in factors.items()}

    def of(self, values: list[np.ndarray], inputs: dict[str, np.ndarray]) -> pa.Array:
        """Returns each row's reasons for its nulls. Most rows lack the same things, so each text is built only once."""
        lengths = sorted({bars for _, bars in self._needs.values()})
        kinds = np.searchsorted(lengths, inputs["BARS"], "right").astype(np.int64)
        for place, column in enumerate((*values, *(inputs[name] for name in self.fields))):
            if place % 40 == 39:
                kinds = np.asarray(pc.dictionary_encode(kinds).indices, np.int64)
            kinds *= 2
            kinds += np.isnan(column)
        encoded = pc.dictionary_encode(kinds)
        examples = np.empty(len(encoded.dictionary), np.int64)
        examples[np.asarray(encoded.indices)] = np.arange(len(kinds))
        texts = [
            self._text([column[row] for column in values], {name: column[row] for name, column in inputs.items()})
            for row in examples
        ]
        return pa.array(texts, pa.string()).dictionary_encode().take(encoded.indices)

    def _text(self, values: list[float], inputs: dict[str, float]) -> str | None:
        by_reason: dict[str, list[str]] = {}
        for (name, (fields, bars)), value in zip(self._needs.items(), values, strict=True):
            if value != value:
                absent = " or ".join(field.lower() for field in fields if inputs[field] != inputs[field])
                other = (
                    Message("too few bars")
                    if inputs["BARS"] < bars
                    else Message("undefined, or an earlier input is absent")
                )
                by_reason.setdefault(f"no {absent}" if absent else other, []).append(name)
        return (
            "; ".join(
                Message("{names}: {reason}", names=", ".join(names), reason=reason)
                for reason, names in by_reason.items()
            )
            or None
        )
