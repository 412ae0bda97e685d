"""Money that has left the cash and is still the account's: in repos, in subscriptions and in conversions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

KINDS = ("repo", "repo_maturity", "subscription", "refund", "allotment", "conversion_out", "conversion_in")
# No repo earns this share of its principal.
_MOST_INTEREST = 0.1
_LEAST_PRINCIPAL = 1000


@dataclass
class Claim:
    kind: str
    symbol: str
    day: int
    amount: float
    # It ends on this day.
    settled: int | None = None


@dataclass
class Receivables:
    claims: list[Claim] = field(default_factory=list)
    # This much was owed to the account before its first line.
    opening: float = 0
    _open: list[Claim] = field(default_factory=list)

    def changes(self, lines: pd.DataFrame, market_values: np.ndarray) -> np.ndarray:
        """Returns by how much each line changes what is owed. `market_values` has the worth of each line's shares."""
        changes = np.zeros(len(lines))
        lines = lines.assign(market_value=market_values)
        for line in lines[lines["kind"].isin(KINDS)].itertuples():
            changes[line.Index] = round(self._change(line), 2)
        return changes

    def _change(self, line: Any) -> float:
        if line.kind == "repo":
            return self._add("repo", line, -line.cash - line.fees)
        if line.kind == "repo_maturity":
            return -self._matured(line)
        if line.kind in ("subscription", "refund"):
            return self._subscribed(line)
        if line.cash:
            # The line has its own money, as a purchase or a sale has.
            return 0
        if line.kind == "conversion_out":
            return self._add("conversion", line, -line.market_value)
        return -self._paid_for(line, "subscription" if line.kind == "allotment" else "conversion")

    def _add(self, kind: str, line: Any, amount: float) -> float:
        self.claims.append(Claim(kind, line.symbol, line.day, amount))
        self._open.append(self.claims[-1])
        return amount

    def _settle(self, claim: Claim, line: Any) -> float:
        claim.settled = line.day
        self._open = [other for other in self._open if other is not claim]
        return claim.amount

    def _matured(self, line: Any) -> float:
        lent = [claim for claim in self._open if claim.kind == "repo"]
        fitting = [claim for claim in lent if claim.amount <= line.cash < claim.amount * (1 + _MOST_INTEREST)]
        if fitting:
            return self._settle(max(fitting, key=lambda claim: (claim.symbol == line.symbol, claim.amount)), line)
        # Several loans of one day can come back in one line, and one loan in several.
        principal = float(line.cash // _LEAST_PRINCIPAL * _LEAST_PRINCIPAL)
        self._draw([claim for claim in lent if claim.symbol == line.symbol], principal, line)
        return principal

    def _draw(self, claims: list[Claim], amount: float, line: Any) -> None:
        for claim in claims:
            if amount > 0:
                left = claim.amount - amount
                amount = max(0, amount - self._settle(claim, line))
                if left > 0:
                    self._add(claim.kind, line, left)
                    self._open[-1].symbol = claim.symbol
        self.opening += amount

    def _subscribed(self, line: Any) -> float:
        if line.cash < 0:
            return self._add("subscription", line, -line.cash)
        paid = [claim for claim in self._open if claim.kind == "subscription"]
        self._draw(sorted(paid, key=lambda claim: claim.symbol != line.symbol), line.cash, line)
        return float(-line.cash)

    def _paid_for(self, line: Any, kind: str) -> float:
        """A new issue is paid for under another code, so its payment is found by its amount, or else by its age."""
        stated = line.shares * line.price if line.price > 0 else None
        paid = [claim for claim in self._open if claim.kind == kind]
        if not paid:
            cost = stated or float(np.nan_to_num(line.market_value))
            self.opening += cost
            return cost
        claim = min(paid, key=lambda claim: (claim.symbol != line.symbol, abs(claim.amount - stated) if stated else 0))
        return self._settle(claim, line)
