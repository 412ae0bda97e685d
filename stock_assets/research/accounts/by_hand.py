"""A line that the user types, which stands until the statement comes."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from stock_assets.analyzer.trading.accounts.records import read_records
from stock_assets.collector.files.format import Sheet
from stock_assets.collector.statements.figures import numbers_in
from stock_assets.collector.statements.reader import read_statement
from stock_assets.collector.statements.words import KIND_OF_WORD
from stock_assets.config.accounts import AccountSettings
from stock_assets.datasets.accounts import BY_HAND, ENTRY_KINDS, FILLS, STATEMENT, TRADES
from stock_assets.market.calendar import FIRST_TRADING_DAY
from stock_assets.market.symbols import TRADABLE_KINDS, kind_of
from stock_assets.pipeline.accounts.delivery import Delivery
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.research.accounts.files import last_opened_day, with_estimated_fees
from stock_assets.research.runner import StudyRunner
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

NOTHING = "nothing"
_LARGEST = 1e12
_SHOWN_AS = {"code": "SYMBOL", "quantity": "SHARES", "price": "PRICE", "cash": "AMOUNT"}


def day_to_enter(clock: MarketClock, given: date | None) -> date:
    newest = last_opened_day(clock.calendar, clock.now())
    if given and not (FIRST_TRADING_DAY <= given <= newest and clock.calendar.is_open(given)):
        raise StockAssetsError(Message("{day} is no trading day that has begun.", day=given))
    return given or newest


def entry_by_hand(
    runner: StudyRunner, account: str, word: str, values: Sequence[str], day: date, fees: float | None = None
) -> Delivery:
    runner.settings.account(account)
    if word == NOTHING and not values:
        return Delivery(BY_HAND, day, day, None, "")
    kind = KIND_OF_WORD.get(word.lower())
    if not kind:
        text = Message("There is no kind {word!r}. The kinds are: {kinds}.")
        raise StockAssetsError(text.format(word=word, kinds=", ".join([*ENTRY_KINDS, NOTHING])))
    _require_not_imported(runner, account, kind, day)
    cells = {"date": str(day), "business": kind, "code": None, "quantity": None, "price": None} | _cells(kind, values)
    if fees is not None:
        cells["fees"] = f"{fees:.2f}"
    sheet = Sheet(pa.table({name: pa.array([cell], pa.string()) for name, cell in cells.items()}))
    lines = read_statement(sheet, AccountSettings(), runner.clock.calendar, runner.clock.today, day).lines
    symbol = lines["_symbol"].iloc[0]
    if ENTRY_KINDS[kind].shares and (pd.isna(symbol) or kind_of(symbol) not in TRADABLE_KINDS):
        raise StockAssetsError(Message("{code!r} is not the code of a stock, a fund or a bond.", code=cells["code"]))
    lines = with_estimated_fees(runner.settings, account, lines).assign(source=BY_HAND)
    return Delivery(BY_HAND, day, day, None, "", lines)


def _require_not_imported(runner: StudyRunner, account: str, kind: str, day: date) -> None:
    """Some programs export only the trades, so any other line can be entered unless the statement would have it."""
    records = read_records(runner.reader.over(), account)
    files = records.statements[records.statements["kind"].isin([STATEMENT, FILLS] if kind in TRADES else [STATEMENT])]
    is_covered = ((files["first_day"] <= day) & (day <= files["last_day"])).any()
    lines = records.entries[records.entries["source"] == STATEMENT]
    has_balances = lines["cash_balance"][lines["trade_date"] >= day].notna().any()
    has_its_like = ((lines["kind"] == kind) & (lines["trade_date"] == day)).any()
    if has_its_like or (is_covered and (kind in TRADES or has_balances)):
        text = Message("The lines of {day} are imported already, so this would count twice. Give the day with --date.")
        raise StockAssetsError(text.format(day=day))


def _cells(kind: str, values: Sequence[str]) -> dict[str, str | None]:
    if kind in TRADES:
        columns = ["code", "quantity", "price"]
    elif ENTRY_KINDS[kind].shares:
        columns = ["code", "quantity", "cash"][: max(2, len(values))]
    else:
        columns = ["code", "cash"] if len(values) > 1 else ["cash"]
    usage = Message("`{kind}` takes {values}.", kind=kind, values=" ".join(_SHOWN_AS[name] for name in columns))
    if len(values) != len(columns):
        raise StockAssetsError(usage)
    cells: dict[str, str | None] = dict(zip(columns, values, strict=True))
    for name in set(columns) - {"code"}:
        number = numbers_in(pd.Series([cells[name]]))[0]
        size = np.abs(number) if kind == "other" else number
        if not 0 < size < _LARGEST or (name == "quantity" and number % 1):
            text = Message("{usage} {cell!r} cannot be its {name}.")
            raise StockAssetsError(text.format(usage=usage, cell=cells[name], name=_SHOWN_AS[name]))
    return cells if kind in TRADES else {"cash": None} | cells
