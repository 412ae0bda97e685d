"""What every kind of study declares, and the types that their options share."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, cast

from pydantic import BeforeValidator, Field, model_validator

from stock_assets.config.sections import Section, symbols_of
from stock_assets.config.studies.options import Traits, option, traits_of
from stock_assets.market.dates import day_of
from stock_assets.text.messages import Message

MAX_FORMULAS = 500
# No count of trading days or of securities comes near these.
MOST_DAYS = 100_000
MOST_SECURITIES = 100_000


def _listed(value: Any) -> Any:
    """Turns a single value into a list of one, and a range, an array or a column into a list."""
    if isinstance(value, str | int | float):
        return [value]
    if not hasattr(value, "__iter__"):
        return value
    return [item.item() if hasattr(item, "item") else item for item in value]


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
MARKET: Any = option("stock", "Market", "What to run over: stock, fund, bond or index.", metavar="MARKET")


def by_name(formulas: list[str] | dict[str, str]) -> dict[str, str]:
    return formulas if isinstance(formulas, dict) else {text: text for text in formulas}


class Study(Section):
    """A kind of study is declared only here. Its page is made by the module in `reports` that bears its name."""

    kind: ClassVar[str]
    # This module of the analyzer has its function `run`.
    module: ClassVar[str]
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
    # Its form shows these first, and folds the other options away. A kind with none has no form.
    main_options: ClassVar[tuple[str, ...]] = ()
    # This option gives the last day that it reads.
    last_day_option: ClassVar[str] = "date"
    # It leaves out the stocks that could not be bought at a limit.
    reads_limits: ClassVar[bool] = False
    # It is about an account as it stood, so it is neither named nor run again, and each caution asks for an action.
    is_for_an_account: ClassVar[bool] = False

    @classmethod
    def options(cls) -> dict[str, Traits]:
        """Returns the traits of each option that a user is offered."""
        traits = {name: traits_of(field) for name, field in cls.model_fields.items()}
        if cls.is_for_an_account:
            return {name: trait for name, trait in traits.items() if not trait.is_for_backtests}
        return traits

    @property
    def market_name(self) -> str:
        return str(getattr(self, "market", "stock"))

    @property
    def last_day(self) -> datetime.date | None:
        return cast(datetime.date | None, getattr(self, self.last_day_option))

    @property
    def formulas(self) -> list[str]:
        raise NotImplementedError


class OverDays(Study):
    last_day_option = "end"

    start: Day | None = option(
        None,
        "From",
        "The first day. By default the first stored.",
        "day",
        flag="from",
        is_in_tool=True,
        for_scripts="too",
    )
    end: Day | None = option(
        None,
        "To",
        "The last day. Nothing later is read.",
        "day",
        flag="to",
        is_in_tool=True,
        is_for_backtests=True,
        for_scripts="too",
    )

    @model_validator(mode="after")
    def _in_order(self) -> "OverDays":
        if self.start and self.end and self.start > self.end:
            raise ValueError(
                Message("its first day, {start}, is after its last, {end}", start=self.start, end=self.end)
            )
        return self


WHERE = option(None, "Only where", "Only stocks that meet this on the day.", "condition", is_in_tool=True)
ALLOW_UNKNOWN = option(
    False,
    "Go on if data is lacking",
    "Go on even if a formula lacks its data for most of the stocks.",
    for_scripts="too",
)
