"""Compares the results of a screen or a backtest on two versions of the data, in a trader's terms."""

from collections import Counter
from typing import Any

import pyarrow as pa

from stock_assets.analyzer.studies.context import Findings

Row = dict[str, Any]
_TEXT = pa.string()
_DAY = pa.date32()
_COUNT = pa.int64()
_NUMBER = pa.float64()
_TRADE = {"trade_date": _DAY, "symbol": _TEXT, "action": _TEXT, "shares": _NUMBER, "price": _NUMBER}
_COLUMNS = {
    "screens": {"day": _DAY, "symbol": _TEXT, "name": _TEXT, "change": _TEXT},
    "backtests": dict.fromkeys(("trades_before", "trades_after", "trades_changed"), _COUNT)
    | dict.fromkeys(("return_before_pct", "return_after_pct"), _NUMBER),
    "trades": {"only": _TEXT, **_TRADE},
}


class ResultComparison:
    def __init__(self) -> None:
        self._rows: dict[str, list[Row]] = {name: [] for name in _COLUMNS}
        self.changed = Counter[str]()

    def add(self, kind: str, label: str, result: str | None, before: Findings, after: Findings) -> None:
        differences = _screen(before, after) if kind == "screen" else _backtest(before, after)
        self.changed[kind] += 1 if any(differences.values()) else 0
        for name, rows in differences.items():
            self._rows[name] += [{"study": label, "result": result} | row for row in rows]

    @property
    def tables(self) -> dict[str, pa.Table]:
        return {
            name: pa.Table.from_pylist(self._rows[name], pa.schema({"study": _TEXT, "result": _TEXT} | columns))
            for name, columns in _COLUMNS.items()
        }


def _screen(before: Findings, after: Findings) -> dict[str, list[Row]]:
    old, new = (
        dict(zip(*findings.tables["hits"].select(["symbol", "name"]).to_pydict().values(), strict=True))
        for findings in (before, after)
    )
    return {
        "screens": [
            {"day": after.summary["day"], "symbol": symbol, "name": hits[symbol], "change": change}
            for change, hits, other in (("entered", new, old), ("left", old, new))
            for symbol in sorted(hits.keys() - other.keys())
        ]
    }


def _backtest(before: Findings, after: Findings) -> dict[str, list[Row]]:
    old, new = (
        Counter(zip(*findings.tables["trades"].select(list(_TRADE)).to_pydict().values(), strict=True))
        for findings in (before, after)
    )
    if old == new and before.tables["equity"]["equity"].equals(after.tables["equity"]["equity"]):
        return {}
    trades = [
        {"only": side, **dict(zip(_TRADE, trade, strict=True))}
        for side, only_there in (("before", old - new), ("after", new - old))
        for trade in only_there.elements()
    ]
    figures = {"trades_changed": len(trades)}
    for side, findings in (("before", before), ("after", after)):
        figures |= {
            f"trades_{side}": findings.summary["trades"],
            f"return_{side}_pct": findings.summary["total_return_pct"],
        }
    return {"backtests": [figures], "trades": sorted(trades, key=lambda row: (row["trade_date"], row["symbol"]))}
