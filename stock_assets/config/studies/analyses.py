"""The parameters of the studies that do not trade."""

import datetime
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
from stock_assets.datasets.factors import LATER_RETURNS


class Screen(Study):
    kind = "screen"
    summary = "List the stocks that meet a condition on a day."
    example = {"formula": "RANK(RETURNS) > 0.99"}
    subjects = ("formula",)
    settings_key = "screens"
    tool = "screen"
    not_in_tool = ("market", "limit", "allow_unknown")

    formula: str = Field(description="The condition to meet.")
    date: Day | None = Field(None, description="The day. By default the newest stored.")
    sort: str | None = Field(None, description="List the hits by this formula, highest first.")
    limit: int | None = Field(None, ge=1, le=MOST_SECURITIES, description="Keep only so many, from the top.")
    market: MarketName = MARKET
    allow_unknown: bool = ALLOW_UNKNOWN

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"formula": value} if isinstance(value, str) else value

    @property
    def last_day(self) -> datetime.date | None:
        return self.date

    @property
    def formulas(self) -> list[str]:
        return [text for text in (self.formula, self.sort) if text is not None]


class Values(OverDays):
    kind = "values"
    columns: Formulas = Field(description="The formulas.")
    market: MarketName = MARKET
    symbols: Annotated[list[Any], LISTED] | None = Field(None, description="The securities. By default all.")

    @field_validator("symbols")
    @classmethod
    def _of_the_market(cls, texts: list[Any] | None, others: ValidationInfo) -> list[str] | None:
        kind = {"bond": "convertible"}.get(market := others.data.get("market", "stock"), market)
        try:
            return texts and list(dict.fromkeys(checked_symbol(text, (kind,)) for text in texts))
        except ValueError as error:
            raise ValueError(f"{error}. For another kind of security, give `market`") from None

    @property
    def formulas(self) -> list[str]:
        return list(by_name(self.columns).values())


Horizon = Annotated[int, Field(ge=1, le=250)]
PRICES: Any = Field("next_open", description="Where returns start and end.")


class Factor(OverDays):
    kind = "factor"
    summary = "Say how well a factor foretold returns: rank IC by horizon, quantile returns and turnover."
    example = {"formula": "reversal_5"}
    subjects = ("formula",)
    tool = "evaluate_factor"
    not_in_tool = ("cost_pct", "details", "allow_unknown")

    formula: str = Field(description="The factor: a name or a formula.")
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN
    horizons: Annotated[list[Horizon], LISTED] = Field(
        [1, 5, 10, 20], min_length=1, max_length=20, description="Holding periods, in trading days."
    )
    quantiles: int = Field(5, ge=2, le=50, description="The number of groups.")
    prices: Literal["next_open", "close"] = PRICES
    cost_pct: float = Field(0.3, ge=0, le=20, description="The cost of buying and later selling.")
    details: bool = Field(True, description="Also go by industry and size, and compare with the stored factors.")

    @property
    def formulas(self) -> list[str]:
        return [text for text in (self.formula, self.where) if text is not None]


class FactorSet(OverDays):
    kind = "factor_set"
    summary = "Rank many factors by their IC, and say which are unlikely to be luck."
    example = {"factors": ["factors"]}
    subjects = ("factors",)

    factors: Formulas = Field(description="Formulas, or sets such as alpha158.")
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN
    horizon: Horizon = Field(5, description="The holding period, in trading days.")
    quantiles: int = Field(5, ge=2, le=50, description="The number of groups.")
    prices: Literal["next_open", "close"] = PRICES
    false_discovery_pct: float = Field(5, gt=0, lt=100, description="The share of discoveries that may be luck.")

    @property
    def formulas(self) -> list[str]:
        return [*by_name(self.factors).values(), *filter(None, [self.where])]


class Train(OverDays):
    kind = "train"
    summary = "Walk a model forward, and store what it predicts out of sample as a signal."
    example = {"features": ["reversal_5", "volatility_20", "liquidity_20"], "train": 40, "test": 20}
    subjects = ("features",)
    settings_key = "models"

    features: Formulas = Field(description="Formulas, or sets such as alpha158.")
    signal: str | None = Field(None, description="The name for the predictions. By default prediction.")
    model: Literal["ridge", "lightgbm", "own"] = Field("ridge", description="ridge or lightgbm.")
    params: dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]] = Field(
        {}, description="The model's settings, such as num_leaves=31."
    )
    horizon: Horizon = Field(5, description="It predicts the rank of the return over so many days from the next open.")
    train: int = Field(480, ge=5, le=MOST_DAYS, description="Each model learns from so many days...")
    test: int = Field(120, ge=1, le=MOST_DAYS, description="...and predicts so many, before the next one is trained.")
    every: int | None = Field(
        None, ge=1, le=MOST_DAYS, description="It learns from one day in so many. By default the horizon."
    )
    where: str | None = WHERE
    allow_unknown: bool = ALLOW_UNKNOWN

    @property
    def formulas(self) -> list[str]:
        return [*by_name(self.features).values(), *filter(None, [self.where])]


class Correlation(OverDays):
    kind = "correlation"
    summary = "Say how stocks or factors move together."
    example = {"factors": ["reversal_5", "RETURNS", "AMOUNT"]}
    subjects = ("symbols", "factors", "similar_to", "beta")

    symbols: Stocks | None = Field(None, min_length=1, description="The stocks. By default all.")
    factors: Annotated[list[str], LISTED] | None = Field(
        None, min_length=2, max_length=200, description="Correlate these factors, in place of stocks."
    )
    similar_to: Annotated[str, symbol_of("stock")] | None = Field(
        None, description="List the stocks that move most like this one."
    )
    top: int = Field(20, ge=1, le=MOST_SECURITIES, description="How many of them.")
    beta: int | None = Field(
        None, ge=2, le=MOST_DAYS, description="Give rolling beta to the benchmark, over so many bars."
    )
    min_overlap: int = Field(
        20, ge=2, le=MOST_DAYS, description="A pair with fewer days, or stocks, in common is null."
    )

    @model_validator(mode="after")
    def _is_one_question(self) -> "Correlation":
        if sum(each is not None for each in (self.factors, self.similar_to, self.beta)) > 1:
            raise ValueError("give only one of factors, similar_to and beta")
        return self

    @property
    def formulas(self) -> list[str]:
        return self.factors or [f"BETA({LATER_RETURNS}, INDEX_RETURNS, {self.beta})" if self.beta else "RETURNS"]
