"""Making one list of an account's orders, with no purchase and sale of one security at one price."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from stock_assets.analyzer.trading.kernels.state import AT_THE_MARKET, BUY_STEP
from stock_assets.analyzer.trading.kernels.step import whole_lots

# It is a row of the table `orders`.
Line = dict[str, Any]
Terms = Mapping[str, np.ndarray]


def _signed(line: Line) -> float:
    return float(line["shares"] if line["side"] == "buy" else -line["shares"])


def _grouped(lines: list[Line]) -> tuple[list[list[Line]], list[Line]]:
    """Returns the orders that can be netted, in groups, and those that wait for a price or a time."""
    groups = defaultdict(list)
    for line in lines:
        if line["type"] in AT_THE_MARKET:
            groups[line["symbol"], line["type"]].append(line)
    return list(groups.values()), [line for line in lines if line["type"] not in AT_THE_MARKET]


def _tradable(shares: float, held: float, terms: np.ndarray) -> float:
    """A purchase is of whole lots. A sale can also have all of the holding's odd shares."""
    if shares > 0:
        return float(whole_lots(shares, terms))
    sold = min(-shares, held)
    has_all_odd_shares = terms[BUY_STEP] > 1 and sold % terms[BUY_STEP] == held % terms[BUY_STEP]
    return float(-sold if sold == held or has_all_odd_shares else -whole_lots(float(sold), terms))


def _net_line(group: list[Line], held: Mapping[str, float], terms: Terms) -> Line | None:
    symbol = group[0]["symbol"]
    shares = _tradable(sum(map(_signed, group)), held.get(symbol, 0), terms[symbol])
    if not shares:
        return None
    return next(line for line in group if _signed(line) * shares > 0) | {"shares": abs(shares)}


def netted_within(missed: list[Line], decided: list[Line], held: Mapping[str, float], terms: Terms) -> list[Line]:
    """Joins one strategy's missed orders with its new ones. A stop is only for shares that are really held."""
    types = {line["symbol"]: line["type"] for line in decided if line["type"] in AT_THE_MARKET}
    missed = [line | {"type": types.get(line["symbol"], line["type"])} for line in missed]
    groups, waiting = _grouped([*missed, *decided])
    lines = list(filter(None, (_net_line(group, held, terms) for group in groups)))
    sold = {line["symbol"]: line["shares"] for line in lines if line["side"] == "sell" and line["type"] != "close"}
    for line in waiting:
        left = held.get(line["symbol"], 0) - sold.get(line["symbol"], 0)
        is_cut = line["side"] == "sell" and line["reason"] != "script"
        lines.append(line | {"shares": min(line["shares"], left)} if is_cut else line)
    return [line for line in lines if line["shares"] > 0]


def netted_across(lines: list[Line], held: Mapping[str, float], terms: Terms) -> list[Line]:
    """Returns the orders to send. Each strategy's own line is given `netted`, the shares that need no broker."""
    for line in lines:
        line["netted"] = 0.0
    groups, waiting = _grouped(lines)
    sent = []
    for group in groups:
        sides = [[line for line in group if line["side"] == side] for side in ("buy", "sell")]
        crossed = min(sum(line["shares"] for line in side) for side in sides)
        for side in sides:
            left = crossed
            for line in side:
                line["netted"] = min(left, line["shares"])
                left -= line["netted"]
        net = _net_line(group, held, terms)
        if net:
            sent.append(net | {"strategy": ", ".join(line["strategy"] for line in group)})
    # The purchases count on the money of the sales.
    return [*sorted(sent, key=lambda line: line["side"] == "buy"), *waiting]
