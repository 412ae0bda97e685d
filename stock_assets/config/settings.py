"""The keys of `config.json`."""

import re
from collections.abc import Mapping
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, HttpUrl, JsonValue, SecretStr, field_validator, model_validator

from stock_assets.config.accounts import AccountSettings
from stock_assets.config.sections import Section, symbol_of, symbols_of, validated
from stock_assets.config.studies import KINDS, Backtest, Screen, Study, Train, study_of
from stock_assets.config.studies.declaration import MOST_DAYS
from stock_assets.market.calendar import FIRST_TRADING_DAY
from stock_assets.market.rulebook import Amendment, Rulebook
from stock_assets.market.symbols import BOARDS
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

A_DAY_IN_SECONDS = 86_400
MOST_MEMORY_MB = 10_000_000
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")]


class CalendarSettings(Section):
    closed: list[date] = []
    open: list[date] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> "CalendarSettings":
        both = set(self.closed) & set(self.open)
        if both:
            raise ValueError(Message("{both} is both open and closed", both=min(both)))
        weekend = [day for day in self.open if day.weekday() > 4]
        if weekend:
            raise ValueError(Message("{weekend} is a weekend, and the exchanges never open on one", weekend=weekend[0]))
        return self


class GateSettings(Section):
    max_rejected_pct: float = Field(default=5, ge=0, le=100)
    max_missing_pct: float = Field(default=10, ge=0, le=100)
    max_unexplained_pct: float = Field(default=2, ge=0, le=100)
    min_rejected_rows: int = Field(default=10, ge=1, le=10**9)


class RuleSettings(Section):
    """A new rule, or the parts of a built-in one that the user changes."""

    name: Name
    when: str | None = None
    action: Literal["reject", "warn", "off"] | None = None
    priority: int | None = Field(None, ge=-(10**6), le=10**6)
    description: str | None = None
    counts_against_day: bool | None = None


Percent = Annotated[float, Field(ge=0, le=100)] | None
Shares = Annotated[int, Field(ge=100, le=10**10)] | None
Limit = Annotated[float, Field(ge=1, lt=100)] | None


def _board(name: str) -> str:
    if name not in BOARDS:
        raise ValueError(Message("it must be {expected}", expected=joined(" or ", BOARDS)))
    return name


Board = Annotated[str, AfterValidator(_board)]


class RulebookChange(Section):
    """A change to the exchanges' rules from a date. Terms that it leaves out stay as they were."""

    start: date = Field(alias="from")
    boards: list[Board] | None = Field(None, min_length=1)
    limit_pct: Limit = None
    st_limit_pct: Limit = None
    # A new stock trades this many days without a limit, counting the listing day. It applies to stocks that are listed
    # from `start` on.
    free_days: int | None = Field(None, ge=0, le=60)
    min_buy: int | None = Field(None, ge=1, le=1_000_000)
    buy_step: int | None = Field(None, ge=1, le=1_000_000)
    max_order: Shares = None
    max_market_order: Shares = None
    max_st_purchase: Shares = None
    stamp_duty_buy_pct: Percent = None
    stamp_duty_sell_pct: Percent = None
    transfer_fee_pct: Percent = None


class RedisSettings(Section):
    # The URL can hold a password.
    url: SecretStr | None = None


class PostgresSettings(Section):
    url: SecretStr | None = None


class WorkerSettings(Section):
    broker_url: SecretStr | None = None
    # At most this many runs go at once, on all the workers together.
    runs: int = Field(default=4, ge=1, le=256)

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.fullmatch(
            r"rediss?://([^@/?#\[\]]*@)?[\w.-]+(:\d+)?(/\d*)?(\?[^@]*)?", url.get_secret_value()
        ):
            raise ValueError(
                Message("it must look like redis://:password@host:6379/0, with any @ / ? # in the password as %XX")
            )
        return url


class LiveSettings(Section):
    enabled: bool = True
    interval_seconds: float = Field(default=5, ge=1, le=A_DAY_IN_SECONDS)
    # The whole market is polled this often. With 0, only the watchlist is polled.
    market_interval_seconds: float = Field(default=120, ge=0, le=A_DAY_IN_SECONDS)
    stale_seconds: int = Field(default=180, ge=1, le=366 * A_DAY_IN_SECONDS)
    expire_seconds: int = Field(default=6 * 3600, ge=1, le=366 * A_DAY_IN_SECONDS)


Days = Annotated[int, Field(ge=1, le=36_500)] | None


class RetentionSettings(Section):
    """For how many days versions, raw rows, runs and results are kept. None keeps them for ever."""

    version_days: Days = 365
    raw_days: Days = None
    run_days: Days = 30
    result_days: Days = None


class RecheckSettings(Section):
    days: int = Field(default=5, ge=0, le=250)
    stocks: int = Field(default=50, ge=0, le=100_000)
    requests: int = Field(default=200, ge=0, le=1_000_000)


class ChoiceSettings(Section):
    factors: list[Annotated[str, Field(pattern=r"^-?[A-Za-z][A-Za-z0-9_]{0,59}$")]] = Field(
        default=["reversal_20", "momentum_120", "-volatility_20", "-liquidity_20"], min_length=1, max_length=20
    )
    min_days: int = Field(default=60, ge=1, le=MOST_DAYS)


class AssistantSettings(Section):
    base_url: HttpUrl | None = Field(default=None, repr=False)
    model: str | None = None
    api_key: SecretStr | None = None
    timeout_seconds: float = Field(default=120, gt=0, le=3600)
    max_steps: int = Field(default=12, ge=1, le=100)
    allow_collection: bool = False
    allow_accounts: bool = False
    max_rows: int = Field(default=200, ge=1, le=10_000)
    sql_seconds: float = Field(default=30, gt=0, le=3600)
    sql_memory_mb: int = Field(default=1000, ge=100, le=MOST_MEMORY_MB)
    study_seconds: float = Field(default=600, gt=0, le=86_400)
    # These fields go into every request, for an endpoint that needs some of its own.
    extra_body: dict[str, JsonValue] = Field(default={}, repr=False)


class ScriptSettings(Section):
    """A script that takes longer, or more memory, is stopped."""

    max_minutes: float = Field(default=60, gt=0, le=100_000)
    max_memory_mb: int = Field(default=6000, ge=100, le=10**7)


class AlertSettings(Section):
    # The URLs hold tokens and passwords.
    urls: list[SecretStr] = Field(default=[], max_length=20)
    digest_at: Annotated[str, Field(pattern=r"^([01]\d|2[0-3]):[0-5]\d$")] | None = None


LOOPBACK = ("127.0.0.1", "localhost")


class WebSettings(Section):
    host: str = "127.0.0.1"
    password: SecretStr | None = Field(default=None, min_length=8)
    # These are PEM files. Without them, a certificate is made for the home.
    certificate: Path | None = None
    key: Path | None = None

    @property
    def is_local(self) -> bool:
        return self.host in LOOPBACK

    @property
    def scheme(self) -> str:
        return "http" if self.is_local else "https"


MAIN_INDICES = ["000001.SH", "000016.SH", "000300.SH", "000688.SH", "000905.SH", "399001.SZ", "399006.SZ", "899050.BJ"]


def _module_name(name: str) -> str:
    if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(
            Message(
                '{name!r} is not a module\'s name. For the file extensions/mine.py in the home, write "mine"', name=name
            )
        )
    return name


class Settings(Section):
    history_start: date = Field(ge=FIRST_TRADING_DAY)
    # None means every source that works without set-up. Each source checks its own entry.
    sources: dict[str, dict[str, Any]] | None = Field(default=None, repr=False)
    # None means the system's proxy, and "none" means no proxy. The address can hold a password.
    proxy: SecretStr | None = None
    # Each key is a dataset's name, or "default".
    source_order: dict[str, list[str]] = {}
    watchlist: Annotated[list[str], symbols_of("stock", "fund")] = []
    indices: Annotated[list[str], symbols_of("index")] = MAIN_INDICES
    # The heavy datasets in `whole_market` are collected for every stock, even over the network. Those in
    # `skip_datasets` are not collected at all.
    whole_market: list[str] = []
    skip_datasets: list[str] = []
    # For each dataset named here, this replaces the publication time of its first source.
    ready_minutes_after_close: dict[str, Annotated[int, Field(ge=30, le=1000)]] = {}
    cross_check_stocks: int = Field(default=10, ge=0, le=100_000)
    recheck: RecheckSettings = RecheckSettings()
    redis: RedisSettings = RedisSettings()
    postgres: PostgresSettings = PostgresSettings()
    workers: WorkerSettings = WorkerSettings()
    memory_mb: int = Field(default=2000, ge=1000, le=MOST_MEMORY_MB)
    live: LiveSettings = LiveSettings()
    calendar: CalendarSettings = CalendarSettings()
    gate: GateSettings = GateSettings()
    rules: dict[str, list[RuleSettings]] = {}
    rulebook: list[RulebookChange] = []
    benchmark: Annotated[str, symbol_of("index")] = "000300.SH"
    factors: dict[Name, str] = Field(default={}, max_length=500)
    alpha158: bool = False
    model_choice: ChoiceSettings = ChoiceSettings()
    learning: bool = True
    # Each is a file in the home's `extensions` folder, named without `.py`, or else a module.
    extensions: list[Annotated[str, AfterValidator(_module_name)]] = Field(default=[], max_length=100)
    assistant: AssistantSettings = AssistantSettings()
    screens: dict[Name, Screen] = {}
    strategies: dict[Name, Backtest] = {}
    models: dict[Name, Train] = {}
    accounts: dict[Name, AccountSettings] = {}
    scripts: ScriptSettings = ScriptSettings()
    alerts: AlertSettings = AlertSettings()
    retention: RetentionSettings = RetentionSettings()
    hung_minutes: float = Field(default=10, ge=0.5, le=100_000)
    # By default, commands follow the locale and the workbench follows the browser.
    language: Literal["zh", "en"] | None = None
    web: WebSettings = WebSettings()
    # By default the port is derived from the home's path.
    report_port: int | None = Field(default=None, ge=1, le=65535)

    @model_validator(mode="after")
    def _can_share(self) -> "Settings":
        if self.workers.broker_url and not self.postgres.url:
            raise ValueError(Message("workers.broker_url needs postgres.url"))
        return self

    @model_validator(mode="after")
    def _accounts_name_strategies(self) -> "Settings":
        for account, settings in self.accounts.items():
            for name in settings.strategies:
                if name not in self.strategies or settings.strategies.count(name) > 1:
                    text = Message("accounts.{account} has {name!r} twice, or it is not under `strategies`")
                    raise ValueError(text.format(account=account, name=name))
                if self.strategies[name].at:
                    text = Message("{name} decides within the session, so accounts.{account} can have no orders of it")
                    raise ValueError(text.format(account=account, name=name))
        return self

    def account(self, name: str) -> AccountSettings:
        """An account needs no entry in config.json. Its name is in tables and logs, so it has no long number."""
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name) or re.search(r"\d{6}", name):
            raise StockAssetsError(
                Message("An account's name takes lower-case letters, digits and _, as in main. Do not use its number.")
            )
        return self.accounts.get(name, AccountSettings())

    def digest(self, *keys: str) -> str:
        return sha256(self.model_dump_json(include=set(keys)).encode()).hexdigest()[:12]

    @property
    def analysis_digest(self) -> str:
        """Returns a digest of all the settings that the stored analyses depend on."""
        return self.digest("benchmark", "factors", "alpha158", "model_choice", "rulebook")

    @property
    def duckdb_memory(self) -> str:
        """Returns DuckDB's memory limit, which is half of `memory_mb`.

        By default DuckDB takes most of the machine's memory before it spills to disk, and several runs go at once.
        """
        return f"{self.memory_mb // 2}MB"

    @property
    def amended_rulebook(self) -> Rulebook:
        """Returns the exchanges' rules, with the user's changes."""
        return Rulebook(
            [
                Amendment(c.start, c.boards or BOARDS, c.model_dump(exclude={"start", "boards"}, exclude_none=True))
                for c in self.rulebook
            ]
        )

    def overlaid(self, saved: dict[str, Any]) -> "Settings":
        """Returns these settings, overridden by those that a result was saved with."""
        theirs = validated(Settings, {"history_start": self.history_start} | saved)
        return self.model_copy(update={key: getattr(theirs, key) for key in saved})

    @property
    def of_studies(self) -> dict[str, Any]:
        """Returns the settings that affect a study's result."""
        return self.model_dump(mode="json", include={"benchmark", "factors", "rulebook"}, by_alias=True)

    @property
    def studies(self) -> dict[str, Mapping[str, Study]]:
        """Returns the named studies, first by their key in config.json and then by name."""
        return {model.settings_key: getattr(self, model.settings_key) for model in KINDS.values() if model.settings_key}

    def study(self, kind: str, options: dict[str, Any]) -> tuple[Study, str | None]:
        """Returns the study that the options describe, and its name in config.json if it has one.

        If the formula is the name of a screen, a strategy or a model, that study is used, and the other options
        override its own.
        """
        if options.get("script"):
            raise StockAssetsError(
                Message("A script is run only from the command line, from Python, or under a name in config.json.")
            )
        key = KINDS[kind].settings_key
        if not key:
            return study_of(kind, options), None
        main = KINDS[kind].subjects[0]
        name = options.get(main)
        name = name[0] if isinstance(name, list) and len(name) == 1 else name
        if not isinstance(name, str) or name not in self.studies[key]:
            return study_of(kind, options), None
        further = {option: value for option, value in options.items() if value is not None and option != main}
        return study_of(kind, self.studies[key][name].model_dump(exclude_unset=True) | further), name
