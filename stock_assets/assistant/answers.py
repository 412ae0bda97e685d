"""What a tool gives back: rows, with their version, their units, and whether they are all."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from stock_assets.datasets import all_datasets
from stock_assets.text.json import to_json
from stock_assets.text.messages import Message

MAX_CHARACTERS = 100_000
_MONEY = ("price", "value", "cash", "equity", "fees", "final_equity")


@dataclass
class Rows:
    version: int
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]
    # The columns' units are looked up in the tables that this text names.
    about: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    cautions: Sequence[str] = ()

    @classmethod
    def of(cls, version: int, table: Any, *rest: Any) -> "Rows":
        rows = (list(row.values()) for batch in table.to_batches(1000) for row in batch.to_pylist())
        return cls(version, table.column_names, rows, *rest)

    def _units(self) -> dict[str, str]:
        named = [all_datasets()[name] for name in all_datasets().keys() & re.findall(r"\w+", self.about.lower())]
        units = {}
        for name in (*self.columns, *self.summary):
            declared_units = {column.unit for dataset in named for column in dataset.columns if column.name == name} - {
                ""
            }
            if declared_units:
                units[name] = " or ".join(sorted(declared_units))
            elif name.endswith("_pct"):
                units[name] = "%"
            elif name in _MONEY:
                units[name] = "CNY"
        return units | {"*": Message("Money is in CNY, and volume in shares.")}

    def answer(self, max_rows: int, is_synthetic: bool) -> dict[str, Any]:
        rows: list[Sequence[Any]] = []
        size = 0
        cut = None
        for row in islice(self.rows, max_rows + 1):
            if len(rows) == max_rows or (size := size + len(to_json(row))) > MAX_CHARACTERS:
                limit = (
                    Message("{max_rows:,} rows", max_rows=max_rows)
                    if len(rows) == max_rows
                    else Message("{max_characters:,} characters", max_characters=MAX_CHARACTERS)
                )
                cut = Message(
                    "There are more rows than these {count:,}. An answer has at most {limit}.",
                    count=len(rows),
                    limit=limit,
                )
                break
            rows.append(row)
        about = {"version": self.version, "synthetic": is_synthetic, "units": self._units(), "cut_short": cut}
        return about | {"cautions": self.cautions, "summary": self.summary, "columns": self.columns, "rows": rows}
