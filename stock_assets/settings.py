"""The keys of `config.json`."""

from datetime import date
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import FIRST_TRADING_DAY

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    # A misspelt key would otherwise be ignored in silence. Inputs stay out of errors because some are secrets.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class CalendarSettings(Section):
    closed: list[date] = []
    open: list[date] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> "CalendarSettings":
        if both := set(self.closed) & set(self.open):
            raise ValueError(f"{min(both)} is both open and closed")
        if weekend := [day for day in self.open if day.weekday() > 4]:
            raise ValueError(f"{weekend[0]} is a weekend, and the exchanges never open on one")
        return self


class GateSettings(Section):
    max_rejected_pct: float = Field(default=5, ge=0, le=100)
    max_missing_pct: float = Field(default=10, ge=0, le=100)
    min_rejected_rows: int = Field(default=10, ge=1)


class RuleSettings(Section):
    """A new rule, or the parts of a built-in one that the user changes."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")
    when: str | None = None
    action: Literal["reject", "warn", "off"] | None = None
    priority: int | None = None
    description: str | None = None
    counts_against_day: bool | None = None


class Settings(Section):
    history_start: date = Field(ge=FIRST_TRADING_DAY)
    # None means every source that works without set-up. Each source checks its own entry.
    sources: dict[str, dict[str, Any]] | None = Field(default=None, repr=False)
    calendar: CalendarSettings = CalendarSettings()
    gate: GateSettings = GateSettings()
    rules: dict[str, list[RuleSettings]] = {}


def validated(model: type[Model], values: Any, *within: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, (*within, *problem['loc'])))}: "
            + ("there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        ]
        raise StockAssetsError(f"config.json is not valid. {'; '.join(problems)}.") from None
