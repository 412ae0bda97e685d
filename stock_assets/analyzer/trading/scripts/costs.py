"""The costs that a script sets. Whatever it leaves unset is as in any other backtest."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.state import Broker
from stock_assets.market.rulebook import pays_income_daily
from stock_assets.market.symbols import kind_of

_TYPES = {"stock": "stock", "fund": "fund", "convertible": "conbond"}


@dataclass(frozen=True)
class OrderCost:
    """Rates are fractions of the value traded. They are the whole cost, so no transfer fee is added."""

    open_tax: float = 0
    close_tax: float = 0
    open_commission: float = 0
    close_commission: float = 0
    close_today_commission: float = 0
    min_commission: float = 0


@dataclass(frozen=True)
class Slippage:
    """`value` is the whole spread, and each side pays half of it."""

    value: float

    def share_of(self, price: float, tick: float) -> float:
        raise NotImplementedError


class FixedSlippage(Slippage):
    """The spread is in CNY."""

    def share_of(self, price: float, tick: float) -> float:
        return self.value / 2 / price


class PriceRelatedSlippage(Slippage):
    """The spread is a fraction of the price."""

    def __init__(self, value: float = 0.00246) -> None:
        super().__init__(value)

    def share_of(self, price: float, tick: float) -> float:
        return self.value / 2


class StepRelatedSlippage(Slippage):
    """The spread is a number of ticks."""

    def share_of(self, price: float, tick: float) -> float:
        return self.value // 2 * tick / price


@dataclass
class Costs:
    """Each is set for a symbol, for a type of security, or under None for all."""

    fees: dict[str | None, OrderCost] = field(default_factory=dict)
    slippages: dict[str | None, Slippage] = field(default_factory=dict)
    volume_ratio: float = 1

    def fees_of(self, symbol: str) -> OrderCost | None:
        return next((self.fees[key] for key in _keys_of(symbol) if key in self.fees), None)

    def broker_for(self, broker: Broker, symbol: str, is_buy: bool, price: float, tick: float) -> Broker:
        fees = self.fees_of(symbol)
        if fees:
            commission = fees.open_commission if is_buy else fees.close_commission
            broker = broker._replace(commission=float(commission), min_commission=float(fees.min_commission))
        slippage = next((self.slippages[key] for key in _keys_of(symbol) if key in self.slippages), None)
        if slippage:
            share = 0 if "mmf" in _keys_of(symbol) else slippage.share_of(price, tick)
            broker = broker._replace(slippage=float(share))
        return broker


@cache
def _keys_of(symbol: str) -> tuple[str | None, ...]:
    kind = _TYPES[str(kind_of(symbol))]
    return (symbol, "mmf", kind, None) if pays_income_daily(symbol) else (symbol, kind, None)


def with_taxes(terms: np.ndarray, fees: OrderCost) -> np.ndarray:
    """Returns the exchanges' terms, with the script's taxes in place of their duty and transfer fee."""
    terms = terms.copy()
    terms[..., state.BUYERS_DUTY] = 100 * fees.open_tax
    terms[..., state.SELLERS_DUTY] = 100 * fees.close_tax
    terms[..., [state.TRANSFER_PCT, state.TRANSFER_PER_SHARE]] = 0
    return terms
