"""The keys of `config.json`."""

from datetime import date
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError, model_validator

from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import FIRST_TRADING_DAY
from stock_assets.market.symbols import kind_of, parse_symbol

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
    max_unexplained_pct: float = Field(default=2, ge=0, le=100)
    min_rejected_rows: int = Field(default=10, ge=1)


class RuleSettings(Section):
    """A new rule, or the parts of a built-in one that the user changes."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")
    when: str | None = None
    action: Literal["reject", "warn", "off"] | None = None
    priority: int | None = None
    description: str | None = None
    counts_against_day: bool | None = None


Percent = Annotated[float, Field(ge=0, le=100)] | None
Limit = Annotated[float, Field(ge=1, lt=100)] | None


class RulebookChange(Section):
    """A change of the exchanges' rules. Terms that it leaves out stay as they were."""

    start: date = Field(alias="from")
    boards: list[Literal["sh_main", "sz_main", "chinext", "star", "beijing"]] | None = Field(None, min_length=1)
    limit_pct: Limit = None
    st_limit_pct: Limit = None
    # Trading days without a limit, counting the listing day. It applies to stocks listed from the date.
    free_days: int | None = Field(None, ge=0, le=60)
    min_buy: int | None = Field(None, ge=1)
    buy_step: int | None = Field(None, ge=1)
    max_order: int | None = Field(None, ge=1)
    stamp_duty_buy_pct: Percent = None
    stamp_duty_sell_pct: Percent = None
    transfer_fee_pct: Percent = None


class RedisSettings(Section):
    # It can hold a password.
    url: SecretStr | None = None


class LiveSettings(Section):
    enabled: bool = True
    interval_seconds: float = Field(default=5, ge=1)
    # How often the whole market is covered. 0 keeps to the watchlist.
    market_interval_seconds: float = Field(default=120, ge=0)
    stale_seconds: int = Field(default=180, ge=1)
    expire_seconds: int = Field(default=6 * 3600, ge=1)


def _symbols(*kinds: str) -> BeforeValidator:
    def parse(texts: Any) -> list[str]:
        if not isinstance(texts, list):
            raise ValueError('it must be a list, like ["600519.SH"]')
        symbols = [parse_symbol(str(text)) or "" for text in texts]
        if wrong := [text for text, symbol in zip(texts, symbols, strict=True) if kind_of(symbol) not in kinds]:
            raise ValueError(f"{wrong[0]!r} is not the symbol of any {' or '.join(kinds)}")
        return list(dict.fromkeys(symbols))

    return BeforeValidator(parse)


MAIN_INDICES = ["000001.SH", "000016.SH", "000300.SH", "000688.SH", "000905.SH", "399001.SZ", "399006.SZ", "899050.BJ"]


class Settings(Section):
    history_start: date = Field(ge=FIRST_TRADING_DAY)
    # None means every source that works without set-up. Each source checks its own entry.
    sources: dict[str, dict[str, Any]] | None = Field(default=None, repr=False)
    # By dataset, or under "default".
    source_order: dict[str, list[str]] = {}
    watchlist: Annotated[list[str], _symbols("stock", "fund")] = []
    indices: Annotated[list[str], _symbols("index")] = MAIN_INDICES
    # Heavy datasets to collect for every stock even over the network, and datasets not to collect at all.
    whole_market: list[str] = []
    skip_datasets: list[str] = []
    # By dataset, in place of its first source's own publication time.
    ready_minutes_after_close: dict[str, Annotated[int, Field(ge=30, le=1000)]] = {}
    cross_check_stocks: int = Field(default=10, ge=0)
    redis: RedisSettings = RedisSettings()
    live: LiveSettings = LiveSettings()
    calendar: CalendarSettings = CalendarSettings()
    gate: GateSettings = GateSettings()
    rules: dict[str, list[RuleSettings]] = {}
    rulebook: list[RulebookChange] = []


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
