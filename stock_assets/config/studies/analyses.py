"""The parameters of the studies that do not trade."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from stock_assets.config.sections import checked_symbol, symbol_of
from stock_assets.config.studies.declaration import (
    ALLOW_UNKNOWN,
    LISTED,
    MARKET,
    MOST_DAYS,
    MOST_SECURITIES,
    WHERE,
    Day,
    Formulas,
    MarketName,
    OverDays,
    Stocks,
    Study,
    by_name,
)
from stock_assets.config.studies.options import option
from stock_assets.datasets.factors import LATER_RETURNS
from stock_assets.text.messages import Message


class Screen(Study):
    kind = "screen"
    module = "studies.screen"
    main_options = ("formula", "date", "market", "sort", "limit")
    summary = Message("List the stocks that meet a condition on a day.")
    example = {"formula": "RANK(RETURNS) > 0.99"}
    subjects = ("formula",)
    settings_key = "screens"
    tool = "screen"

    formula: str = option(..., "Formula", "The condition to meet.", "condition", is_in_tool=True)
    date: Day | None = option(None, "Day", "The day. By default the newest stored.", "day", is_in_tool=True)
    sort: str | None = option(
        None, "Sorted by", "List the hits by this formula, highest first.", "formula", is_in_tool=True
    )
    limit: int | None = option(None, "At most", "Keep only so many, from the top.", ge=1, le=MOST_SECURITIES)
    market: MarketName = MARKET
    allow_unknown: bool = ALLOW_UNKNOWN

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"formula": value} if isinstance(value, str) else value

    @property
    def formulas(self) -> list[str]:
        return [text for text in (self.formula, self.sort) if text is not None]


class Values(OverDays):
    kind = "values"
    module = "studies.values"

    columns: Formulas = option(..., "Formulas", "The formulas.", "formulas")
    market: MarketName = MARKET
    symbols: Annotated[list[Any], LISTED] | None = option(
        None, "Securities", "The securities. By default all.", "symbols"
    )

    @field_validator("symbols")
    @classmethod
    def _of_the_market(cls, texts: list[Any] | None, others: ValidationInfo) -> list[str] | None:
        market = others.data.get("market", "stock")
        kind = {"bond": "convertible"}.get(market, market)
        try:
            return texts and list(dict.fromkeys(checked_symbol(text, (kind,)) for text in texts))
        except ValueError as error:
            raise ValueError(Message("{error}. For another kind of security, give `market`", error=error)) from None

    @property
    def formulas(self) -> list[str]:
        return list(by_name(self.columns).values())


Horizon = Annotated[int, Field(ge=1, le=250)]
PRICES: Any = option("next_open", "Prices", "Where returns start and end.", metavar="next_open|close", is_in_tool=True)


class Factor(OverDays):
    kind = "factor"
    module = "studies.factor"
    main_options = ("formula", "where", "start", "end", "horizons", "quantiles")
    reads_limits = True
    summary = Message("Say how well a factor foretold returns: rank IC by horizon, quantile returns and turnover.")
    example = {"formula": "reversal_5"}
    subjects = ("formula",)
    tool = "evaluate_factor"

    formula: str = option(..., "Formula", "The factor: a name or a formula.", "formula", is_in_tool=True)
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN
    horizons: Annotated[list[Horizon], LISTED] = option(
        [1, 5, 10, 20],
        "Horizons",
        "Holding periods, in trading days.",
        "numbers",
        min_length=1,
        max_length=20,
        is_in_tool=True,
    )
    quantiles: int = option(5, "Quantiles", "The number of groups.", ge=2, le=50, is_in_tool=True)
    prices: Literal["next_open", "close"] = PRICES
    cost_pct: float = option(0.3, "Cost", "The cost of buying and later selling.", ge=0, le=20)
    details: bool = option(True, "Details", "Also go by industry and size, and compare with the stored factors.")

    @property
    def formulas(self) -> list[str]:
        return [text for text in (self.formula, self.where) if text is not None]


class FactorSet(OverDays):
    kind = "factor_set"
    module = "studies.factor_set"
    main_options = ("factors", "where", "start", "end", "horizon")
    reads_limits = True
    summary = Message("Rank many factors by their IC, and say which are unlikely to be luck.")
    example = {"factors": ["factors"]}
    subjects = ("factors",)

    factors: Formulas = option(..., "Factors", "Formulas, or sets such as alpha158.", "formulas")
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN
    horizon: Horizon = option(5, "Horizon", "The holding period, in trading days.")
    quantiles: int = option(5, "Quantiles", "The number of groups.", ge=2, le=50)
    prices: Literal["next_open", "close"] = PRICES
    false_discovery_pct: float = option(
        5, "False discoveries, %", "The share of discoveries that may be luck.", gt=0, lt=100
    )

    @property
    def formulas(self) -> list[str]:
        return [*by_name(self.factors).values(), *filter(None, [self.where])]


class Train(OverDays):
    kind = "train"
    module = "studies.train.walk_forward"
    main_options = ("features", "signal", "model", "start", "horizon", "train", "test")
    reads_limits = True
    summary = Message("Walk a model forward, and store what it predicts out of sample as a signal.")
    example = {"features": ["reversal_5", "volatility_20", "liquidity_20"], "train": 40, "test": 20}
    subjects = ("features",)
    settings_key = "models"

    features: Formulas = option(..., "Features", "Formulas, or sets such as alpha158.", "formulas")
    signal: str | None = option(None, "Signal", "The name for the predictions. By default prediction.", metavar="NAME")
    model: Literal["ridge", "lightgbm", "own"] = option(
        "ridge", "Model", "ridge or lightgbm.", metavar="ridge|lightgbm"
    )
    params: dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]] = option(
        {}, "Model settings", "The model's settings, such as num_leaves=31.", "settings", flag="param"
    )
    horizon: Horizon = option(5, "Horizon", "It predicts the rank of the return over so many days from the next open.")
    train: int = option(480, "Training days", "Each model learns from so many days...", ge=5, le=MOST_DAYS)
    test: int = option(120, "Test days", "...and predicts so many, before the next one is trained.", ge=1, le=MOST_DAYS)
    every: int | None = option(
        None, "Every", "It learns from one day in so many. By default the horizon.", ge=1, le=MOST_DAYS
    )
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN

    @property
    def formulas(self) -> list[str]:
        return [*by_name(self.features).values(), *filter(None, [self.where])]


class Correlation(OverDays):
    kind = "correlation"
    module = "studies.correlation"
    main_options = ("symbols", "similar_to", "factors", "start", "end")
    summary = Message("Say how stocks or factors move together.")
    example = {"factors": ["reversal_5", "RETURNS", "AMOUNT"]}
    subjects = ("symbols", "factors", "similar_to", "beta")

    symbols: Stocks | None = option(None, "Securities", "The stocks. By default all.", "symbols", min_length=1)
    factors: Annotated[list[str], LISTED] | None = option(
        None,
        "Factors",
        "Correlate these factors, in place of stocks.",
        "formulas",
        min_length=2,
        max_length=200,
        flag="factor",
    )
    similar_to: Annotated[str, symbol_of("stock")] | None = option(
        None, "Similar to", "List the stocks that move most like this one.", "symbol"
    )
    top: int = option(20, "How many", "How many of them.", ge=1, le=MOST_SECURITIES)
    beta: int | None = option(
        None, "Beta", "Give rolling beta to the benchmark, over so many bars.", ge=2, le=MOST_DAYS
    )
    min_overlap: int = option(
        20, "Least overlap", "A pair with fewer days, or stocks, in common is null.", ge=2, le=MOST_DAYS
    )

    @model_validator(mode="after")
    def _is_one_question(self) -> "Correlation":
        if sum(subject is not None for subject in (self.factors, self.similar_to, self.beta)) > 1:
            raise ValueError(Message("give only one of factors, similar_to and beta"))
        return self

    @property
    def formulas(self) -> list[str]:
        return self.factors or [f"BETA({LATER_RETURNS}, INDEX_RETURNS, {self.beta})" if self.beta else "RETURNS"]
