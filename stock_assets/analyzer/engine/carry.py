"""The states of a program's recursions after each stock's last bar, from which a later day goes on exactly."""

from collections.abc import Collection
from dataclasses import dataclass, field
from hashlib import sha256

import numpy as np

from stock_assets.analyzer.engine.program import Program


@dataclass
class Carry:
    """`states` has an array by recursion for each symbol. They mean something only to the program of this digest."""

    digest: str = ""
    states: dict[str, np.ndarray] = field(default_factory=dict)

    def keep_if_made_by(self, program: Program) -> None:
        columns = [node.name for node in program.columns]
        text = repr((columns, program.constants, program.code.tolist(), program.options.tolist()))
        if self.digest != (digest := sha256(text.encode()).hexdigest()):
            self.digest, self.states = digest, {}

    def forget(self, symbols: Collection[str]) -> None:
        self.states = {symbol: state for symbol, state in self.states.items() if symbol not in symbols}
