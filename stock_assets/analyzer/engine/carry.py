"""The state of a program's recursions after each stock's last bar, which lets a later day continue exactly."""

from collections.abc import Collection
from dataclasses import dataclass, field
from hashlib import sha256

import numpy as np

from stock_assets.analyzer.engine.program import Program


@dataclass
class Carry:
    """Holds an array for each symbol, with a row for each recursion. Only the program with this digest can use them."""

    digest: str = ""
    states: dict[str, np.ndarray] = field(default_factory=dict)

    def keep_if_made_by(self, program: Program) -> None:
        columns = [node.name for node in program.columns]
        text = repr((columns, program.constants, program.code.tolist(), program.options.tolist()))
        digest = sha256(text.encode()).hexdigest()
        if self.digest != digest:
            self.digest = digest
            self.states = {}

    def forget(self, symbols: Collection[str]) -> None:
        self.states = {symbol: state for symbol, state in self.states.items() if symbol not in symbols}
