"""Reading an account's files. A file's name can have the account's number, so it goes no further than this."""

from datetime import date, datetime
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from stock_assets.collector.files.days import named_day, saved_at
from stock_assets.collector.files.format import NotUnderstood, Refused, Sheet
from stock_assets.collector.files.holdings import holdings_in
from stock_assets.collector.statements.reader import Statement, is_statement, read_statement
from stock_assets.collector.statements.sheet import sheet_of
from stock_assets.config.settings import Settings
from stock_assets.config.studies import Backtest
from stock_assets.datasets.accounts import HOLDINGS, STATEMENT, TRADES
from stock_assets.market.calendar import Calendar
from stock_assets.market.clock import CLOSING_BELL, QUOTING_HOURS, at
from stock_assets.market.symbols import TRADABLE_KINDS, kind_of
from stock_assets.pipeline.accounts.delivery import Delivery
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.research.requests import names_of
from stock_assets.research.runner import StudyRunner
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx")


def files_in(path: Path) -> list[Path]:
    """Returns a folder's tables, oldest first. Excel keeps a file whose name starts with ~ beside one that is open."""
    if not path.is_dir():
        return [path]
    tables = [file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES and file.is_file()]
    return sorted((file for file in tables if not file.name.startswith(("~", "."))), key=saved_at)


def digest_of(path: Path) -> str:
    """A file that is saved again with the same lines still shows that nothing has happened since."""
    status = path.stat()
    return sha256(f"{status.st_size}:{status.st_mtime_ns}".encode()).hexdigest()[:16]


def read_account_file(runner: StudyRunner, account: str, path: Path, day: date | None = None) -> Delivery:
    """Reads a statement, a list of fills or an export of holdings. `day` is the last day that the file covers."""
    clock = runner.clock
    settings = runner.settings.account(account)
    if runner.reader.store.home.is_synthetic:
        raise StockAssetsError(Message("This is the demo's home. Real data never shares a home with synthetic data."))
    if day and day > clock.today:
        raise StockAssetsError(Message("{day} has not come yet.", day=day))
    try:
        sheet = sheet_of(path)
        if not is_statement(sheet, settings):
            return _of_holdings(runner, sheet, path, day)
        undated = day or last_opened_day(clock.calendar, _saved(clock, path))
        statement = read_statement(sheet, settings, clock.calendar, clock.today, undated)
        return _of_statement(runner, account, statement, path, day)
    except (NotUnderstood, Refused) as reason:
        raise StockAssetsError(Message("Refused {path}: {refused}.", path=path, refused=reason)) from None


def _saved(clock: MarketClock, path: Path) -> datetime:
    saved = saved_at(path)
    return min(at(saved.date(), saved.time()), clock.now())


def last_opened_day(calendar: Calendar, moment: datetime) -> date:
    has_opened = calendar.is_open(moment.date()) and moment >= at(moment.date(), QUOTING_HOURS[0][0])
    return moment.date() if has_opened else calendar.last_finished(moment)


def _of_statement(runner: StudyRunner, account: str, statement: Statement, path: Path, day: date | None) -> Delivery:
    calendar = runner.clock.calendar
    lines = with_estimated_fees(runner.settings, account, statement.lines)
    saved = _saved(runner.clock, path)
    saved_after = calendar.last_finished(saved)
    if day:
        last = day if calendar.is_open(day) else calendar.shift(day, -1)
        last = max([last, *lines["_day"][-1:]])
    elif len(lines):
        last = lines["_day"].iloc[-1]
        has_trades = lines["kind"][lines["_day"] == last].isin(TRADES).any()
        # A transfer is in the statement at once, and the day's trades only after the evening's clearing.
        may_lack_trades = statement.source == STATEMENT and not has_trades
        if may_lack_trades or saved < at(last, CLOSING_BELL):
            last = calendar.shift(last, -1)
    else:
        raise Refused(Message("it has no lines. If nothing happened, give its last day with --date"))
    first = lines["_day"].iloc[0] if len(lines) else last
    return Delivery(statement.source, first, last, saved_after, digest_of(path), lines, None, statement.cautions)


def with_estimated_fees(settings: Settings, account: str, lines: pd.DataFrame) -> pd.DataFrame:
    """A fill with no fees is given those of the account's first strategy, until the statement says what they were."""
    lacking = lines[
        lines["kind"].isin(TRADES) & lines["_fees"].isna() & lines["_cash"].notna() & (lines["_shares"] != 0)
    ]
    lacking = lacking[[isinstance(symbol, str) and kind_of(symbol) in TRADABLE_KINDS for symbol in lacking["_symbol"]]]
    if lacking.empty:
        return lines
    # This loads the compiled step, which a statement does not need.
    from stock_assets.analyzer.trading.accounts.terms import fees_of, terms_of

    names = settings.account(account).strategies
    study = settings.strategies[names[0]] if names else Backtest()
    terms = terms_of(settings.amended_rulebook, study, lacking["_symbol"], lacking["_day"])
    fees = fees_of(study, terms, lacking["_shares"], np.abs(lacking["_cash"] / lacking["_shares"]))
    lines = lines.copy()
    lines.loc[lacking.index, "_fees"] = fees
    lines.loc[lacking.index, "_cash"] = (lacking["_cash"] - fees).round(2)
    return lines


def _of_holdings(runner: StudyRunner, sheet: Sheet, path: Path, day: date | None) -> Delivery:
    try:
        holdings = holdings_in(sheet, partial(names_of, runner.reader))
    except Refused as reason:
        text = Message(
            "it is no statement, for want of columns like 成交日期 and 业务名称, which `columns.date` and "
            "`columns.business` in the account's settings can name. As a list of holdings, {reason}"
        )
        raise Refused(text.format(reason=reason)) from None
    day = _day_of_holdings(runner.clock, path, day)
    cash = pd.DataFrame({"cash": [holdings.cash]}, dtype=float)
    rows = pd.concat([holdings.table.to_pandas(), cash], ignore_index=True).assign(trade_date=day)
    cautions: list[str] = [Message("The holdings are taken as those at the close of {day}.", day=day)]
    if holdings.cash is None:
        cautions.append(Message("The file does not give the cash. If no statement does either, enter it as a deposit."))
    return Delivery(HOLDINGS, day, day, day, digest_of(path), None, rows, cautions)


def _day_of_holdings(clock: MarketClock, path: Path, given: date | None) -> date:
    calendar = clock.calendar
    saved = _saved(clock, path)
    day = given or min(named_day(path) or saved.date(), saved.date())
    if not calendar.is_open(day):
        return calendar.shift(day, -1)
    if given or saved >= at(day, CLOSING_BELL):
        return day
    if saved < at(day, QUOTING_HOURS[0][0]):
        return calendar.shift(day, -1)
    raise Refused(Message("it was saved while the market was open. Export it after the close, or give --date"))
