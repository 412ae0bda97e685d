"""Options, costs and schedules."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from stock_assets.analyzer.trading.scripts.costs import OrderCost, Slippage
from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.analyzer.trading.scripts.schedule import Call
from stock_assets.analyzer.trading.scripts.securities import is_index, symbol_of
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.text.messages import Message

# Prices are always as traded, the future is always hidden, and the rest are about accounts that are not offered.
_WITHOUT_EFFECT = (
    *("use_real_price", "avoid_future_data", "match_with_order_book", "futures_margin_rate"),
    *("margincash_interest_rate", "margincash_margin_rate", "marginsec_interest_rate", "marginsec_margin_rate"),
)
_ONLY_AT_DEFAULT = {"match_by_signal": False, "t0_mode": False, "always_match_market_order": False}


@dataclass(frozen=True)
class PerTrade:
    """`sell_cost` includes the stamp duty."""

    buy_cost: float = 0.0003
    sell_cost: float = 0.0013
    min_cost: float = 5


@dataclass(frozen=True)
class SubPortfolioConfig:
    cash: float
    type: str = "stock"


def set_option(key: str, value: Any) -> None:
    if key == "order_volume_ratio":
        current().costs.volume_ratio = float(value)
    elif key in _ONLY_AT_DEFAULT and value != _ONLY_AT_DEFAULT[key]:
        current().caution(Message("The option {key} is ignored: every order is under the exchanges' rules.", key=key))
    elif key.partition(".")[0] not in (*_WITHOUT_EFFECT, *_ONLY_AT_DEFAULT):
        raise Stop(not_offered(key, ["order_volume_ratio", *_WITHOUT_EFFECT]))


def set_benchmark(security: str | dict[str, float]) -> None:
    if isinstance(security, str) and is_index(security):
        current().benchmark = symbol_of(security)
    else:
        current().caution(Message("Only an index can be the benchmark, so the setting's stands in for the script's."))


def set_order_cost(cost: OrderCost, type: str = "stock", ref: str | None = None) -> None:
    current().costs.fees[_key(type, ref)] = cost


def set_commission(cost: PerTrade) -> None:
    rates = {"open_commission": cost.buy_cost, "close_commission": cost.sell_cost}
    current().costs.fees[None] = OrderCost(**rates, min_commission=cost.min_cost)


def set_slippage(model: Slippage, type: str | None = None, ref: str | None = None) -> None:
    current().costs.slippages[_key(type, ref)] = model


def _key(kind: str | None, code: str | None) -> str | None:
    return symbol_of(code) if code and kind in (None, "stock", "fund", "mmf", "conbond") else kind


def set_subportfolios(configs: list[SubPortfolioConfig]) -> None:
    if len(configs) != 1 or configs[0].type != "stock":
        raise Stop(Message("A script has one account, for stocks, funds and bonds. Others are not offered here."))
    if abs(configs[0].cash - current().study.cash) > 0.005:
        raise Stop(Message("Its account has CNY {cash:,.0f}. Give that as `--cash`.", cash=configs[0].cash))


def set_universe(security_list: str | Iterable[str]) -> None:
    current().universe = [security_list] if isinstance(security_list, str) else list(security_list)


def enable_profile() -> None:
    """Does nothing. It changes no result on JoinQuant either."""


def disable_cache() -> None:
    """Does nothing. It changes no result on JoinQuant either."""


def run_daily(func: Call, time: str = "9:30", reference_security: str | None = None) -> None:
    current().schedule.add(func, time, "day")


def run_weekly(
    func: Call, weekday: int, time: str = "9:30", reference_security: str | None = None, force: bool = True
) -> None:
    """`weekday` counts the week's trading days, and from its end if it is negative."""
    current().schedule.add(func, time, "week", weekday, force)


def run_monthly(
    func: Call, monthday: int, time: str = "9:30", reference_security: str | None = None, force: bool = True
) -> None:
    """`monthday` counts the month's trading days, and from its end if it is negative."""
    current().schedule.add(func, time, "month", monthday, force)


def unschedule_all() -> None:
    current().schedule.clear()
