"""What every kind of study declares, and the types that their options share."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, model_validator

from stock_assets.config.sections import Section, symbols_of
from stock_assets.market.dates import day_of

MAX_FORMULAS = 500
# No count of trading days or of securities comes near these.
MOST_DAYS, MOST_SECURITIES = 100_000, 100_000
# These options of the studies take securities' codes.
SYMBOL_OPTIONS = ("symbols", "similar_to", "benchmark", "enhance", "same_day")


def _listed(value: Any) -> Any:
    """Turns a single value into a list of one, and a range, an array or a column into a list."""
    if isinstance(value, str | int | float):
        return [value]
    return [getattr(each, "item", lambda each=each: each)() for each in value] if hasattr(value, "__iter__") else value


Day = Annotated[datetime.date, BeforeValidator(day_of)]
LISTED = BeforeValidator(_listed)
Stocks = Annotated[list[str], symbols_of("stock"), LISTED]
# These are formulas or names of sets, or else formulas under names of their own.
Formulas = Annotated[
    list[str] | dict[str, str],
    BeforeValidator(lambda value: dict(value) if isinstance(value, Mapping) else _listed(value)),
    Field(min_length=1, max_length=MAX_FORMULAS),
]
MarketName = Literal["stock", "fund", "bond", "index"]
MARKET: Any = Field("stock", description="What to run over: stock, fund, bond or index.")


def by_name(formulas: list[str] | dict[str, str]) -> dict[str, str]:
    return formulas if isinstance(formulas, dict) else {text: text for text in formulas}


class Study(Section):
    """A kind of study is declared only here. Its modules in `analyzer/studies` and `analyzer/reports` bear its name."""

    kind: ClassVar[str]
    # A kind that has a summary is saved as a result, and has an asset and a job.
    summary: ClassVar[str] = ""
    # The job runs this when it is launched with none of the options that say what to study.
    example: ClassVar[dict[str, Any]] = {}
    subjects: ClassVar[tuple[str, ...]] = ()
    # Studies of this kind can be named under this key of config.json. The name then goes in the first subject.
    settings_key: ClassVar[str] = ""
    # This names the table that is shown for the result, if that is not the first.
    preview_table: ClassVar[str] = ""
    # Language models can call the study under this name.
    tool: ClassVar[str] = ""
    # They are not told of these options, because a local model's context is small.
    not_in_tool: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def options_of_result(cls, saved: dict[str, Any]) -> dict[str, Any]:
        """Returns the options that repeat a saved result. One that it lacks gets the value that then applied."""
        return {"allow_unknown": True} | saved if "allow_unknown" in cls.model_fields else saved

    @property
    def market_name(self) -> str:
        return str(getattr(self, "market", "stock"))

    @property
    def last_day(self) -> datetime.date | None:
        raise NotImplementedError

    @property
    def formulas(self) -> list[str]:
        raise NotImplementedError


class OverDays(Study):
    start: Day | None = Field(None, description="The first day. By default the first stored.")
    end: Day | None = Field(None, description="The last day. Nothing later is read.")

    @model_validator(mode="after")
    def _in_order(self) -> "OverDays":
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"its first day, {self.start}, is after its last, {self.end}")
        return self

    @property
    def last_day(self) -> datetime.date | None:
        return self.end


WHERE = Field(None, description="Only stocks that meet this on the day.")
ALLOW_UNKNOWN = Field(False, description="Go on even if a formula lacks its data for most of the stocks.")
