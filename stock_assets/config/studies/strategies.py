"""The parameters of a strategy, for a backtest and for a day's orders."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from math import prod
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from stock_assets.config.sections import Section, symbol_of, symbols_of, validated
from stock_assets.config.studies.declaration import ALLOW_UNKNOWN, LISTED, MOST_DAYS, WHERE, Day, OverDays
from stock_assets.config.studies.options import option, traits_of
from stock_assets.market.sessions import CLOSE, OPEN, clock_time, minute_of
from stock_assets.market.symbols import kind_of
from stock_assets.text.messages import Message

MAX_VARIANTS = 500
MARKETS = {"stock": "stock", "fund": "fund", "convertible": "bond"}
STOPS = ("stop_loss_pct", "take_profit_pct", "trailing_stop_pct")
_WEIGHTINGS = {"equal": None, "value": "MARKET_VALUE", "inverse_volatility": "1 / volatility_20"}
# An order takes at most this share of the day's volume. One at the open or the close meets only an auction.
_DAY_CAP_PCT = 10
_AUCTION_CAP_PCT = 1
_FLAT_DIVIDEND_TAX_PCT = 10


def market_of(symbols: Iterable[str]) -> str:
    markets = {MARKETS[str(kind_of(symbol))] for symbol in symbols}
    return markets.pop() if len(markets) == 1 else "mixed"


def _is_count(value: float | Decimal) -> bool:
    return value == value and 1 <= value <= MOST_DAYS and value % 1 == 0


def _interval(value: Any) -> Any:
    if isinstance(value, str) and not value.strip().isdecimal():
        period = value.strip().lower().removesuffix("ly")
        if period not in ("week", "month"):
            raise ValueError(Message("it must be a number of trading days, week or month"))
        return period
    if isinstance(value, str | int | float) and not _is_count(Decimal(value)):
        raise ValueError(Message("it must be a whole number from 1 to {most_days:,}", most_days=MOST_DAYS))
    return value


def _time_of_day(value: Any) -> str:
    # YAML reads 14:50 as a number in base 60, which is the minutes after midnight.
    minute = value if isinstance(value, int) else minute_of(str(value))
    if minute is None or not OPEN < minute <= CLOSE:
        raise ValueError(Message("it must be a time from 09:31 to 15:00"))
    return clock_time(minute)


class Merger(Section):
    into: Annotated[str, symbol_of("stock")]
    # One share becomes this many of the acquirer's.
    ratio: float = Field(gt=0, le=1000)


class Strategy(OverDays):
    """What is traded and how. A backtest follows it over many days, and a day's orders take one step of it."""

    subjects = ("rank", "entry")
    settings_key = "strategies"

    rank: str | None = option(None, "Rank", "Hold the stocks for which this is highest.", "formula", is_in_tool=True)
    top: int = option(50, "How many", "How many to hold.", ge=1, le=10_000, is_in_tool=True)
    every: Annotated[int | Literal["week", "month"], BeforeValidator(_interval)] = option(
        5,
        "Every",
        "Trading days between rebalances, or week or month.",
        metavar="N|week|month",
        is_in_tool=True,
        needs="rank",
    )
    on_day: int = option(
        1,
        "On which day",
        "With week or month, trade on this trading day of it. -1 is the last.",
        ge=-23,
        le=23,
        needs="rank",
        can_be_swept=True,
    )
    at: Annotated[str, BeforeValidator(_time_of_day)] | None = option(
        None,
        "Time of day",
        "Decide at this time, such as 14:50, and trade at once.",
        metavar="TIME",
        needs="rules",
        is_for_backtests=True,
    )
    entry: str | None = option(
        None, "Entry", "Buy when this holds, in order of rank or else of amount.", "condition", is_in_tool=True
    )
    exit: str | None = option(None, "Exit", "Sell when this holds.", "condition", is_in_tool=True)
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN
    market: Literal["stock", "fund", "bond", "mixed"] | None = option(
        None,
        "Market",
        "What to trade: stock, fund, bond or mixed. By default stocks, or what the symbols are.",
        metavar="MARKET",
        for_scripts="too",
    )
    symbols: Annotated[list[str], symbols_of(*MARKETS), LISTED] | None = option(
        None, "Securities", "Choose only among these.", "symbols", min_length=1
    )

    script: str | None = option(
        None,
        "Script",
        "A strategy in Python, written as for JoinQuant.",
        metavar="FILE",
        for_scripts="only",
        is_run=True,
    )
    parameters: dict[str, Annotated[float, Field(ge=-1e15, le=1e15)]] = option(
        {}, "Script's parameters", "A number for `g.NAME` in a script.", "settings", flag="set", for_scripts="only"
    )
    frequency: Literal["day", "minute"] | None = option(
        None,
        "Script's frequency",
        "How often `handle_data` and `every_bar` are called. By default each day, unless they read the time of day.",
        metavar="day|minute",
        for_scripts="only",
    )

    buffer: int = option(
        0,
        "Buffer",
        "Keep a holding until it ranks this many places below the top.",
        ge=0,
        le=10_000,
        needs="rank",
        can_be_swept=True,
    )
    weighting: str = option(
        "equal", "Weighting", "equal, score, value, inverse_volatility, or a formula.", metavar="WAY", needs="rank"
    )
    max_weight_pct: float | None = option(
        None,
        "Cap for a stock, %",
        "The most for one stock, at a rebalance.",
        gt=0,
        le=100,
        needs="rank",
        can_be_swept=True,
    )
    max_industry_pct: float | None = option(
        None,
        "Cap for an industry, %",
        "The most for one industry, at a rebalance.",
        gt=0,
        le=100,
        needs="rank",
        can_be_swept=True,
    )
    invested: str | None = option(
        None, "Share invested", "A formula of the market for the share to invest, from 0 to 1.", "formula"
    )
    enhance: Annotated[str, symbol_of("index")] | None = option(
        None,
        "Index to enhance",
        "Hold this index's members, at the weights with the best rank that the bounds allow.",
        "symbol",
        needs="rank",
    )
    active_weight_pct: float = option(
        1,
        "Active weight, %",
        "How far a stock's weight may be from the index's.",
        ge=0,
        le=100,
        needs="enhance",
        can_be_swept=True,
    )
    active_industry_pct: float | None = option(
        None, "Active industry, %", "The same for an industry.", ge=0, le=100, needs="enhance", can_be_swept=True
    )
    active_size: float | None = option(
        None,
        "Active size",
        "The same for size, in standard deviations.",
        ge=0,
        le=100,
        needs="enhance",
        can_be_swept=True,
    )
    max_turnover_pct: float | None = option(
        None,
        "Most turnover, %",
        "The most of the portfolio that a rebalance of `enhance` sells.",
        gt=0,
        le=100,
        needs="enhance",
        can_be_swept=True,
    )

    stop_loss_pct: float | None = option(
        None,
        "Stop loss, %",
        "Sell as soon as the price is this far below the entry price.",
        gt=0,
        le=99,
        can_be_swept=True,
    )
    take_profit_pct: float | None = option(
        None,
        "Take profit, %",
        "Sell as soon as it is this far above the entry price.",
        gt=0,
        le=10_000,
        can_be_swept=True,
    )
    trailing_stop_pct: float | None = option(
        None,
        "Trailing stop, %",
        "Sell as soon as it is this far below its high since entry.",
        gt=0,
        le=99,
        can_be_swept=True,
    )
    hold_days: int | None = option(
        None, "Holding period", "Sell this many trading days after buying.", ge=1, le=MOST_DAYS, can_be_swept=True
    )

    fill: Literal["open", "close", "vwap"] = option(
        "open", "Fill", "The next day's price at which orders fill.", metavar="open|close|vwap"
    )
    buy_limit: str | None = option(
        None, "Limit price", "Buy only if the next day trades at or below this price.", "formula"
    )
    buy_trigger: str | None = option(None, "Trigger price", "Buy only if the next day rises to this price.", "formula")
    sizing: Literal["open", "close"] = option(
        "close",
        "Sizing",
        "Count shares at the close, as `orders` must, or at the next open, as a script does unless you say.",
        metavar="open|close",
        is_for_backtests=True,
        for_scripts="too",
    )
    same_day: Annotated[list[str], symbols_of("fund"), LISTED] | None = option(
        None,
        "T+0 funds",
        "Further funds that can be sold on the day they are bought (T+0).",
        "symbols",
        needs="rules",
        for_scripts="too",
    )

    cash: float = option(1_000_000, "Cash", "Starting cash, in CNY.", gt=0, le=1e12, is_in_tool=True, for_scripts="too")
    commission_pct: float = option(
        0.025, "Commission, %", "The broker's, on each side.", ge=0, le=5, is_in_tool=True, for_scripts="too"
    )
    min_commission: float = option(
        5, "Least commission", "For each order, in CNY.", ge=0, le=1e6, is_in_tool=True, for_scripts="too"
    )
    slippage_pct: float = option(
        0.1,
        "Slippage, %",
        "How much worse than its price each fill is.",
        ge=0,
        le=10,
        is_in_tool=True,
        for_scripts="too",
    )
    min_trade: float = option(
        2000, "Least top-up or trim, CNY", "A small top-up or trim under this, in CNY, is left out.", ge=0, le=1e12
    )
    volume_cap_pct: float | None = option(
        None,
        "Volume cap, %",
        "The most of a day's volume. By default 1 in an auction, and otherwise 10.",
        gt=0,
        le=100,
        is_in_tool=True,
        for_scripts="too",
    )
    dividend_tax_pct: float | None = option(
        None, "Dividend tax, %", "Tax dividends at this flat rate.", ge=0, le=100, is_in_tool=True, for_scripts="too"
    )
    dividend_tax: Literal["flat", "holding"] | None = option(
        None,
        "How dividends are taxed",
        "By default holding: the tax depends on how long the shares were held, and is paid on sale.",
        metavar="flat|holding",
        needs="rules",
        for_scripts="too",
    )
    recovery_pct: float = option(
        20,
        "Recovery, %",
        "The share of its last close that a stock pays if it is forced off the exchange.",
        ge=0,
        le=100,
        needs="rules",
        for_scripts="too",
    )
    mergers: dict[Annotated[str, symbol_of("stock")], Merger] = option(
        {},
        "Mergers",
        "Delisted stocks that became shares of another.",
        "mergers",
        flag="merger",
        needs="rules",
        for_scripts="too",
    )
    trade_delisting: bool = option(
        False,
        "Trade in delisting periods",
        "Also buy and keep stocks in their delisting period.",
        needs="rules",
        for_scripts="too",
    )
    rules: bool = option(
        True,
        "Exchange rules",
        "Without them, it trades fractions at adjusted prices.",
        is_in_tool=True,
        is_for_backtests=True,
    )
    benchmark: Annotated[str, symbol_of("index")] | None = option(
        None, "Benchmark", "By default the setting's index.", "symbol", is_in_tool=True, for_scripts="too"
    )
    total_return: bool = option(
        True,
        "Benchmark with dividends",
        "Without it, the benchmark lacks the dividends that the account gets.",
        is_for_backtests=True,
        for_scripts="too",
    )
    risk_free_pct: float | None = option(
        None,
        "Risk-free rate, %",
        "For the Sharpe ratio and money funds' income. By default each year's own.",
        ge=0,
        le=20,
        for_scripts="too",
    )
    details: bool = option(
        True,
        "Details",
        "Also give attribution, and the returns for other rebalance days.",
        is_for_backtests=True,
        for_scripts="too",
    )
    sweep: dict[str, Annotated[list[float], Field(min_length=1), LISTED]] = option(
        {},
        "Sweep",
        "Values to try for options or formulas' names.",
        "sweep",
        is_in_tool=True,
        is_for_backtests=True,
        for_scripts="too",
    )
    train: int | None = option(
        None,
        "Training days",
        "Walk forward: choose from the sweep on so many days...",
        ge=5,
        le=MOST_DAYS,
        is_in_tool=True,
        is_for_backtests=True,
    )
    test: int | None = option(
        None,
        "Test days",
        "...and trade the choice for so many.",
        ge=1,
        le=MOST_DAYS,
        is_in_tool=True,
        is_for_backtests=True,
    )

    def uses(self, *names: str) -> list[str]:
        """Returns those of the options that are swept, or do not have their default value."""
        fields = type(self).model_fields
        swept = self.swept_options.values()
        return [name for name in names if getattr(self, name) != fields[name].default or name in swept]

    def _uses_what_needs(self, need: str) -> list[str]:
        return self.uses(*(name for name, traits in self.options().items() if traits.needs == need))

    @model_validator(mode="before")
    @classmethod
    def _sized_as_on_joinquant(cls, options: Any) -> Any:
        is_script = isinstance(options, dict) and options.get("script")
        return {"sizing": "open", **options} if is_script else options

    @model_validator(mode="after")
    def _is_a_script_or_formulas(self) -> "Strategy":
        traits = {name: traits_of(field) for name, field in type(self).model_fields.items()}
        if self.script:
            misplaced = self.uses(*(name for name in traits if not traits[name].for_scripts))
            if misplaced:
                raise ValueError(
                    Message("a script is the whole strategy, so `{option}` does not apply", option=misplaced[0])
                )
        else:
            misplaced = self.uses(*(name for name in traits if traits[name].for_scripts == "only"))
            if misplaced:
                raise ValueError(Message("`{option}` is for a script", option=misplaced[0]))
        return self

    @model_validator(mode="after")
    def _has_one_schedule(self) -> "Strategy":
        if self.on_day == 0 or (self.uses("on_day") and isinstance(self.every, int)):
            raise ValueError(Message("`on_day` counts from 1 or from -1, and needs `every` to be week or month"))
        misplaced = self.uses("fill", "sizing", "buy_limit", "buy_trigger", *STOPS) if self.at else []
        if misplaced:
            raise ValueError(
                Message("with `at`, orders are filled at once, so `{option}` does not apply", option=misplaced[0])
            )
        return self

    @model_validator(mode="after")
    def _is_complete(self) -> "Strategy":
        has_way_out = self.uses("exit", "hold_days", *STOPS)
        if (self.entry is not None and not has_way_out) or (self.exit is not None and not (self.entry or self.rank)):
            raise ValueError(
                Message("entry and exit go together, though a stop or hold_days can take the place of exit")
            )
        if self.entry is not None:
            misplaced = self._uses_what_needs("rank")
            if misplaced:
                raise ValueError(
                    Message("entry and exit are judged daily, so `{option}` does not apply", option=misplaced[0])
                )
        if self.enhance:
            misplaced = self.uses("top", "buffer", "weighting", "max_industry_pct", "symbols")
            if misplaced:
                raise ValueError(
                    Message("`enhance` chooses the weights itself, so `{option}` does not apply", option=misplaced[0])
                )
        if not self.enhance:
            misplaced = self._uses_what_needs("enhance")
            if misplaced:
                raise ValueError(
                    Message("`{option}` is a bound for `enhance`, which names the index", option=misplaced[0])
                )
        if not self.rules:
            misplaced = self._uses_what_needs("rules")
            if misplaced:
                raise ValueError(Message("`{option}` needs the rules", option=misplaced[0]))
        if self.buy_limit and self.buy_trigger:
            raise ValueError(Message("give buy_limit or buy_trigger, and not both"))
        if self.sizing == "open" and self.uses("fill", "buy_limit", "buy_trigger"):
            raise ValueError(Message("only plain fills at the open can be sized at the open"))
        if self.symbols and self.market not in (None, "mixed", market_of(self.symbols)):
            raise ValueError(
                Message("the symbols are not all of the market {market}. Leave `market` out", market=self.market)
            )
        chained = {merger.into for merger in self.mergers.values()} & self.mergers.keys()
        if chained:
            raise ValueError(
                Message(
                    "{chained} is on both sides of the mergers. Give each stock's last acquirer", chained=chained.pop()
                )
            )
        return self

    @model_validator(mode="after")
    def _can_be_swept(self) -> "Strategy":
        if (self.train is None) != (self.test is None) or (self.train and not self.sweep):
            raise ValueError(Message("walking forward takes train, test and a sweep"))
        if prod(map(len, self.sweep.values())) > MAX_VARIANTS:
            raise ValueError(
                Message("the sweep has more than the limit of {max_variants} combinations", max_variants=MAX_VARIANTS)
            )
        if len(set(map(str.lower, self.sweep))) < len(self.sweep):
            raise ValueError(Message("the sweep has a name twice"))
        for name, values in self.sweep.items():
            if name.lower() in ("top", "every") and not self.script and not all(map(_is_count, values)):
                raise ValueError(
                    Message("{name} must be a whole number from 1 to {most_days:,}", name=name, most_days=MOST_DAYS)
                )
        return self

    @property
    def swept_options(self) -> dict[str, str]:
        """Returns the option that each name of the sweep stands for. The other names are constants in formulas."""
        if not self.sweep or self.script:
            return {}
        words = set(re.findall(r"\w+", " ".join(self.formulas).lower()))
        can_be_swept = {name for name, traits in self.options().items() if traits.can_be_swept}
        options = {"top", "every", *(can_be_swept - words)}
        return {name: name.lower() for name in self.sweep if name.lower() in options}

    def variant(self, values: Mapping[str, float]) -> "Strategy":
        """Returns the strategy with these values for the options that are swept."""
        changes = {option: values[option] for option in self.swept_options.values()}
        sizes: dict[str, int] = {name: int(changes.pop(name)) for name in ("top", "every") if name in changes}
        options = self.model_dump(exclude={"sweep", "train", "test"}) | changes
        return (validated(type(self), options, what=Message("The sweep")) if changes else self).model_copy(update=sizes)

    @property
    def market_name(self) -> str:
        return self.market or (market_of(self.symbols) if self.symbols else "stock")

    @property
    def index(self) -> str | None:
        """Returns the index to measure against, if that is not the setting's."""
        return self.benchmark or self.enhance

    @property
    def trades_within_days(self) -> bool:
        return bool(self.uses(*STOPS, "buy_limit", "buy_trigger", "at", "script"))

    @property
    def day_cap_pct(self) -> float:
        """Returns the most of a day's volume for an order that works through the day."""
        return self.volume_cap_pct or _DAY_CAP_PCT

    @property
    def fill_cap_pct(self) -> float:
        """Returns the most of a day's volume for an order at the price that `fill` names."""
        is_continuous = self.fill == "vwap" or self.at not in (None, clock_time(CLOSE))
        return self.volume_cap_pct or (_DAY_CAP_PCT if is_continuous else _AUCTION_CAP_PCT)

    @property
    def flat_tax_pct(self) -> float | None:
        """Returns None if dividends are taxed by holding period."""
        if self.dividend_tax == "holding":
            return None
        if self.dividend_tax == "flat" and self.dividend_tax_pct is None:
            return _FLAT_DIVIDEND_TAX_PCT
        return self.dividend_tax_pct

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


class Backtest(Strategy):
    kind = "backtest"
    module = "trading.backtest"
    summary = Message("Trade a strategy under the A-share rules. It gives statistics and the last holdings.")
    example = {"rank": "reversal_5"}
    preview_table = "holdings"
    tool = "backtest"
    main_options = ("rank", "where", "start", "end", "top", "every", "cash", "stop_loss_pct")


class Orders(Strategy):
    kind = "orders"
    module = "trading.orders"
    main_options = ("rank", "holdings", "cash", "date", "top", "rebalance")
    last_day_option = "date"
    is_for_an_account = True

    cash: float = option(1_000_000, "Cash", "The cash in the account, in CNY.", ge=0, le=1e12, for_scripts="too")
    date: Day | None = option(
        None, "Day", "Decide at this day's close. By default the last finished day.", "day", for_scripts="too"
    )
    rebalance: bool = option(
        False, "Rebalance now", "Rebalance now, even if the strategy would wait.", for_scripts="too"
    )

    @model_validator(mode="after")
    def _is_one_strategy(self) -> "Orders":
        if self.sweep:
            raise ValueError(Message("a sweep is many strategies. For orders, give the values that you chose"))
        if not self.rules:
            raise ValueError(Message("orders are always under the rules"))
        if self.at:
            raise ValueError(Message("it decides at {at}, so its orders are not known the evening before", at=self.at))
        return self
