"""The parameters of a strategy, for a backtest and for a day's orders."""

import datetime
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from math import prod
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from stock_assets.config.sections import Section, symbol_of, symbols_of, validated
from stock_assets.config.studies.declaration import ALLOW_UNKNOWN, LISTED, MOST_DAYS, WHERE, Day, OverDays
from stock_assets.market.symbols import kind_of

MAX_VARIANTS = 500
MARKETS = {"stock": "stock", "fund": "fund", "convertible": "bond"}
STOPS = ("stop_loss_pct", "take_profit_pct", "trailing_stop_pct")
_WEIGHTINGS = {"equal": None, "value": "MARKET_VALUE", "inverse_volatility": "1 / volatility_20"}
_SHAPING = ("buffer", "weighting", "max_weight_pct", "max_industry_pct", "enhance")
_BOUNDS = ("active_weight_pct", "active_industry_pct", "active_size", "max_turnover_pct")
_SWEPT_UNLESS_NAMED = (*STOPS, "hold_days", "buffer", "max_weight_pct", "max_industry_pct", *_BOUNDS)
_NEED_RULES = ("same_day", "dividend_tax", "recovery_pct", "mergers", "trade_delisting")
# An order takes at most this share of the day's volume. One at the open or the close meets only an auction.
_DAY_CAP_PCT, _AUCTION_CAP_PCT = 10, 1
_FLAT_DIVIDEND_TAX_PCT = 10


def market_of(symbols: Iterable[str]) -> str:
    markets = {MARKETS[str(kind_of(symbol))] for symbol in symbols}
    return markets.pop() if len(markets) == 1 else "mixed"


def _is_count(value: float | Decimal) -> bool:
    return value == value and 1 <= value <= MOST_DAYS and value % 1 == 0


def _interval(value: Any) -> Any:
    if isinstance(value, str) and not value.strip().isdecimal():
        if (period := value.strip().lower().removesuffix("ly")) not in ("week", "month"):
            raise ValueError("it must be a number of trading days, week or month")
        return period
    if isinstance(value, str | int | float) and not _is_count(Decimal(value)):
        raise ValueError(f"it must be a whole number from 1 to {MOST_DAYS:,}")
    return value


def _percent(description: str, most: float = 100) -> Any:
    return Field(None, gt=0, le=most, description=description)


class Merger(Section):
    into: Annotated[str, symbol_of("stock")]
    # One share becomes this many of the acquirer's.
    ratio: float = Field(gt=0, le=1000)


class Backtest(OverDays):
    kind = "backtest"
    summary = "Trade a strategy under the A-share rules. It gives statistics and the last holdings."
    example = {"rank": "reversal_5"}
    subjects = ("rank", "entry")
    settings_key = "strategies"
    preview_table = "holdings"
    tool = "backtest"
    not_in_tool = (
        *(*STOPS, *_SHAPING, *_BOUNDS, *_NEED_RULES),
        *("market", "symbols", "invested", "hold_days", "fill", "sizing", "buy_limit", "buy_trigger", "details"),
        *("min_trade", "risk_free_pct", "total_return", "allow_unknown"),
    )

    rank: str | None = Field(None, description="Hold the stocks for which this is highest.")
    top: int = Field(50, ge=1, le=10_000, description="How many to hold.")
    every: Annotated[int | Literal["week", "month"], BeforeValidator(_interval)] = Field(
        5, description="Trading days between rebalances, or week or month."
    )
    entry: str | None = Field(None, description="Buy when this holds, in order of rank or else of amount.")
    exit: str | None = Field(None, description="Sell when this holds.")
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN
    market: Literal["stock", "fund", "bond", "mixed"] | None = Field(
        None, description="What to trade: stock, fund, bond or mixed. By default stocks, or what the symbols are."
    )
    symbols: Annotated[list[str], symbols_of(*MARKETS), LISTED] | None = Field(
        None, min_length=1, description="Choose only among these."
    )

    buffer: int = Field(0, ge=0, le=10_000, description="Keep a holding until it ranks this many places below the top.")
    weighting: str = Field("equal", description="equal, score, value, inverse_volatility, or a formula.")
    max_weight_pct: float | None = _percent("The most for one stock, at a rebalance.")
    max_industry_pct: float | None = _percent("The most for one industry, at a rebalance.")
    invested: str | None = Field(None, description="A formula of the market for the share to invest, from 0 to 1.")
    enhance: Annotated[str, symbol_of("index")] | None = Field(
        None, description="Hold this index's members, at the weights with the best rank that the bounds allow."
    )
    active_weight_pct: float = Field(1, ge=0, le=100, description="How far a stock's weight may be from the index's.")
    active_industry_pct: float | None = Field(None, ge=0, le=100, description="The same for an industry.")
    active_size: float | None = Field(None, ge=0, le=100, description="The same for size, in standard deviations.")
    max_turnover_pct: float | None = _percent("The most of the portfolio that a rebalance of `enhance` sells.")

    stop_loss_pct: float | None = _percent("Sell as soon as the price is this far below the entry price.", 99)
    take_profit_pct: float | None = _percent("Sell as soon as it is this far above the entry price.", 10_000)
    trailing_stop_pct: float | None = _percent("Sell as soon as it is this far below its high since entry.", 99)
    hold_days: int | None = Field(None, ge=1, le=MOST_DAYS, description="Sell this many trading days after buying.")

    fill: Literal["open", "close", "vwap"] = Field("open", description="The next day's price at which orders fill.")
    buy_limit: str | None = Field(None, description="Buy only if the next day trades at or below this price.")
    buy_trigger: str | None = Field(None, description="Buy only if the next day rises to this price.")
    sizing: Literal["open", "close"] = Field(
        "close", description="Count shares at the close, as `orders` must, or at the next open."
    )
    same_day: Annotated[list[str], symbols_of("fund"), LISTED] | None = Field(
        None, description="Further funds that can be sold on the day they are bought (T+0)."
    )

    cash: float = Field(1_000_000, gt=0, le=1e12, description="Starting cash, in CNY.")
    commission_pct: float = Field(0.025, ge=0, le=5, description="The broker's, on each side.")
    min_commission: float = Field(5, ge=0, le=1e6, description="For each order, in CNY.")
    slippage_pct: float = Field(0.1, ge=0, le=10, description="How much worse than its price each fill is.")
    min_trade: float = Field(2000, ge=0, le=1e12, description="A small top-up or trim under this, in CNY, is left out.")
    volume_cap_pct: float | None = _percent("The most of a day's volume. By default 1 in an auction, and otherwise 10.")
    dividend_tax_pct: float | None = Field(None, ge=0, le=100, description="Tax dividends at this flat rate.")
    dividend_tax: Literal["flat", "holding"] | None = Field(
        None, description="By default holding: the tax depends on how long the shares were held, and is paid on sale."
    )
    recovery_pct: float = Field(
        20, ge=0, le=100, description="The share of its last close that a stock pays if it is forced off the exchange."
    )
    mergers: dict[Annotated[str, symbol_of("stock")], Merger] = Field(
        {}, description="Delisted stocks that became shares of another."
    )
    trade_delisting: bool = Field(False, description="Also buy and keep stocks in their delisting period.")
    rules: bool = Field(True, description="Without them, it trades fractions at adjusted prices.")
    benchmark: Annotated[str, symbol_of("index")] | None = Field(None, description="By default the setting's index.")
    total_return: bool = Field(True, description="Without it, the benchmark lacks the dividends that the account gets.")
    risk_free_pct: float | None = Field(
        None, ge=0, le=20, description="For the Sharpe ratio and money funds' income. By default each year's own."
    )
    details: bool = Field(True, description="Also give attribution, and the returns for other rebalance days.")
    sweep: dict[str, Annotated[list[float], Field(min_length=1), LISTED]] = Field(
        {}, description="Values to try for options or formulas' names."
    )
    train: int | None = Field(
        None, ge=5, le=MOST_DAYS, description="Walk forward: choose from the sweep on so many days..."
    )
    test: int | None = Field(None, ge=1, le=MOST_DAYS, description="...and trade the choice for so many.")

    def uses(self, *names: str) -> list[str]:
        """Returns those of the options that are swept, or do not have their default value."""
        fields, swept = type(self).model_fields, self.swept_options.values()
        return [name for name in names if getattr(self, name) != fields[name].default or name in swept]

    @model_validator(mode="after")
    def _is_complete(self) -> "Backtest":
        has_way_out = self.uses("exit", "hold_days", *STOPS)
        if (self.entry is not None and not has_way_out) or (self.exit is not None and not (self.entry or self.rank)):
            raise ValueError("entry and exit go together, though a stop or hold_days can take the place of exit")
        if self.entry is not None and (found := self.uses("every", *_SHAPING)):
            raise ValueError(f"entry and exit are judged daily, so `{found[0]}` does not apply")
        if self.enhance and (found := self.uses("top", "buffer", "weighting", "max_industry_pct", "symbols")):
            raise ValueError(f"`enhance` chooses the weights itself, so `{found[0]}` does not apply")
        if not self.enhance and (found := self.uses(*_BOUNDS)):
            raise ValueError(f"`{found[0]}` is a bound for `enhance`, which names the index")
        if not self.rules and (found := self.uses(*_NEED_RULES)):
            raise ValueError(f"`{found[0]}` needs the rules")
        if self.buy_limit and self.buy_trigger:
            raise ValueError("give buy_limit or buy_trigger, and not both")
        if self.sizing == "open" and self.uses("fill", "buy_limit", "buy_trigger"):
            raise ValueError("only plain fills at the open can be sized at the open")
        if self.symbols and self.market not in (None, "mixed", market_of(self.symbols)):
            raise ValueError(f"the symbols are not all of the market {self.market}. Leave `market` out")
        if chained := {merger.into for merger in self.mergers.values()} & self.mergers.keys():
            raise ValueError(f"{chained.pop()} is on both sides of the mergers. Give each stock's last acquirer")
        return self

    @model_validator(mode="after")
    def _can_be_swept(self) -> "Backtest":
        if (self.train is None) != (self.test is None) or (self.train and not self.sweep):
            raise ValueError("walking forward takes train, test and a sweep")
        if prod(map(len, self.sweep.values())) > MAX_VARIANTS:
            raise ValueError(f"the sweep has more than the limit of {MAX_VARIANTS} combinations")
        if len(set(map(str.lower, self.sweep))) < len(self.sweep):
            raise ValueError("the sweep has a name twice")
        for name, values in self.sweep.items():
            if name.lower() in ("top", "every") and not all(map(_is_count, values)):
                raise ValueError(f"{name} must be a whole number from 1 to {MOST_DAYS:,}")
        return self

    @property
    def swept_options(self) -> dict[str, str]:
        """Returns the option that each name of the sweep stands for. The other names are constants in formulas."""
        words = set(re.findall(r"\w+", " ".join(self.formulas).lower())) if self.sweep else set()
        options = {"top", "every", *set(_SWEPT_UNLESS_NAMED) - words}
        return {name: name.lower() for name in self.sweep if name.lower() in options}

    def variant(self, values: Mapping[str, float]) -> "Backtest":
        """Returns the strategy with these values for the options that are swept."""
        changes = {option: values[option] for option in self.swept_options.values()}
        sizes: dict[str, int] = {name: int(changes.pop(name)) for name in ("top", "every") if name in changes}
        own = self.model_dump(exclude={"sweep", "train", "test"}) | changes
        return (validated(Backtest, own, what="The sweep") if changes else self).model_copy(update=sizes)

    @property
    def market_name(self) -> str:
        return self.market or (market_of(self.symbols) if self.symbols else "stock")

    @property
    def index(self) -> str | None:
        """Returns the index to measure against, if that is not the setting's."""
        return self.benchmark or self.enhance

    @property
    def trades_within_days(self) -> bool:
        return bool(self.uses(*STOPS, "buy_limit", "buy_trigger"))

    @property
    def day_cap_pct(self) -> float:
        """Returns the most of a day's volume for an order that works through the day."""
        return self.volume_cap_pct or _DAY_CAP_PCT

    @property
    def fill_cap_pct(self) -> float:
        """Returns the most of a day's volume for an order at the price that `fill` names."""
        return self.volume_cap_pct or (_DAY_CAP_PCT if self.fill == "vwap" else _AUCTION_CAP_PCT)

    @property
    def flat_tax_pct(self) -> float | None:
        """Returns None if dividends are taxed by holding period."""
        if self.dividend_tax == "holding":
            return None
        if self.dividend_tax == "flat" and self.dividend_tax_pct is None:
            return _FLAT_DIVIDEND_TAX_PCT
        return self.dividend_tax_pct

    @classmethod
    def options_of_result(cls, saved: dict[str, Any]) -> dict[str, Any]:
        if "total_return" in saved:
            return saved
        options = super().options_of_result(saved) | {"total_return": False, "risk_free_pct": 0, "min_trade": 0}
        if not saved.get("sizing"):
            waits = saved.get("buy_limit") or saved.get("buy_trigger")
            options["sizing"] = "open" if saved.get("fill", "open") == "open" and not waits else "close"
        if saved.get("rules", True):
            return {"recovery_pct": 100, "trade_delisting": True} | options
        return {name: value for name, value in options.items() if name not in _NEED_RULES}

    @property
    def roles(self) -> dict[str, str]:
        """Returns the strategy's formulas, under the part that each plays."""
        swept = set(map(str.lower, self.sweep))
        texts = {
            **{role: getattr(self, role) for role in ("rank", "where", "entry", "exit", "invested")},
            "weight": self.rank if self.weighting == "score" else _WEIGHTINGS.get(self.weighting, self.weighting),
            "price": self.buy_limit or self.buy_trigger,
            "index_weight": self.enhance and f"INDEX_WEIGHT('{self.enhance}')",
            "size": "size" if self.enhance and (self.active_size is not None or "active_size" in swept) else None,
        }
        return {role: text for role, text in texts.items() if text is not None}

    @property
    def formulas(self) -> list[str]:
        return list(self.roles.values())

    @property
    def reads_industries(self) -> bool:
        return bool(self.uses("max_industry_pct", "active_industry_pct"))


class Orders(Backtest):
    kind = "orders"
    summary = tool = preview_table = ""

    cash: float = Field(1_000_000, ge=0, le=1e12, description="The cash in the account, in CNY.")
    date: Day | None = Field(None, description="Decide at this day's close. By default the last finished day.")
    rebalance: bool = Field(False, description="Rebalance now, even if the strategy would wait.")

    @model_validator(mode="after")
    def _is_one_strategy(self) -> "Orders":
        if self.sweep:
            raise ValueError("a sweep is many strategies. For orders, give the values that you chose")
        if not self.rules:
            raise ValueError("orders are always under the rules")
        return self

    @property
    def last_day(self) -> datetime.date | None:
        return self.date
