"""From a statement's table to an account's raw rows. No message here quotes a cell that could be private."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from stock_assets.collector.files.days import day_in, days_in, times_in
from stock_assets.collector.files.format import Refused, Sheet
from stock_assets.collector.files.matching import column_names
from stock_assets.collector.files.symbols import UNDECIDED, spelt_symbol
from stock_assets.collector.statements import words
from stock_assets.collector.statements.figures import numbers_in, with_figures
from stock_assets.collector.statements.kinds import settled_kinds
from stock_assets.collector.statements.layout import CELLS
from stock_assets.collector.statements.privacy import private_words, scrubbed
from stock_assets.config.accounts import AccountSettings
from stock_assets.datasets.accounts import FILLS, STATEMENT
from stock_assets.datasets.batches.cells import present
from stock_assets.datasets.batches.columns import map_distinct
from stock_assets.market.calendar import FIRST_TRADING_DAY, Calendar
from stock_assets.market.repos import repo_symbol
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.messages import Message

MOST_LINES = 1_000_000
_UNIT = re.compile(r"_?\((元|股|股/张|人民币)\)$")
_FIRST_WORD = re.compile(r"^\d\d$|[^\W\d]+")
_NEEDED = {"date": "成交日期", "business": "业务名称", "code": "证券代码", "quantity": "成交数量", "price": "成交价格"}
_LONGEST_TEXT = 30
_IS_LABELLED = re.compile(r"\W*\w*(日期|时间|期间)")


@dataclass(frozen=True)
class Statement:
    # These are oldest first, with the columns of the raw rows but `account` and `line`.
    lines: pd.DataFrame
    # It is `statement`, or `fills` if it does not say what was settled.
    source: str
    cautions: list[str]


def is_statement(sheet: Sheet, settings: AccountSettings) -> bool:
    headers = _headers_of(sheet.table, settings)
    return bool(headers["date"] and headers["business"])


def read_statement(
    sheet: Sheet, settings: AccountSettings, calendar: Calendar, today: date, undated: date
) -> Statement:
    """`undated` is the day of a list that has only times, as 当日成交 has."""
    if sheet.table.num_rows > MOST_LINES:
        raise Refused(Message("it has more than the limit of {most_lines:,} lines. Split it", most_lines=MOST_LINES))
    headers = _headers_of(sheet.table, settings)
    _require_columns(headers)
    table, cautions = _in_yuan(_without_notes(sheet.table))
    _require_one_account(table)
    private = private_words(sheet)
    lines = pd.DataFrame({name: _cells(table, names) for name, names in headers.items()}, dtype=object)
    lines["business"], lines["kind"] = _kinds(table, headers["business"], settings.kinds, private)
    is_cancelled = _cells(table, words.STATUS).fillna("").str.contains(words.CANCELLED).astype(bool)
    lines["kind"] = lines["kind"].mask(is_cancelled, "notice")
    if headers["date"][0] in headers["time"] and _has_only_times(lines["date"]):
        lines["_day"] = pd.Series(undated, lines.index, object).where(lines["date"].notna())
    else:
        lines["_day"] = _days(table, headers, lines["kind"])
    lines["_symbol"] = _symbols(lines["code"], _cells(table, words.MARKET))
    lines["kind"] = settled_kinds(lines)
    lines["time"] = _times(lines["time"])
    for name in ("name", *CELLS):
        lines[name] = _each(lines[name], partial(_without_private, private=private, is_text=name == "name"))
    lines["name"] = lines["name"].where(lines["_symbol"].notna())
    lines["stated_fees"] = _stated_fees(table, lines)

    lines = _oldest_first(_dated(lines, today))
    lines["_day"] = _each(lines["_day"], lambda day: day if calendar.is_open(day) else calendar.shift(day, 1))
    if not numbers_in(lines["cash_balance"], 0).any():
        lines["cash_balance"] = None
    source = STATEMENT if headers["cash"] else FILLS
    lines = with_figures(lines, lines["stated_fees"].to_numpy(), source == STATEMENT)
    return Statement(lines.assign(source=source), source, cautions)


def _each(cells: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    """Applies a function once to each distinct cell."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(np.array([*map(function, distinct), None], object)[codes], cells.index, object)


def _headers_of(table: pa.Table, settings: AccountSettings) -> dict[str, list[str]]:
    """Returns, for each of our columns, the table's headers that can have it, best first."""
    by_bare_name = {_UNIT.sub("", header): header for header in table.column_names}
    headers = {}
    for name, aliases in words.HEADERS.items():
        headers[name] = [by_bare_name[alias] for alias in aliases.split() if alias in by_bare_name]
    for name, header in settings.columns.items():
        headers[name] = [header for header in column_names([header]) if header in table.column_names] or headers[name]
    return headers


def _require_columns(headers: Mapping[str, list[str]]) -> None:
    lacking = {name: example for name, example in _NEEDED.items() if not headers[name]}
    if lacking:
        name, example = next(iter(lacking.items()))
        text = Message("it has no column like {example}. Name its own under `columns.{name}` in the account's settings")
        raise Refused(text.format(example=example, name=name))


def _cells(table: pa.Table, headers: Iterable[str]) -> pd.Series:
    header = next((header for header in headers if header in table.column_names), None)
    cells = present(table[header].combine_chunks()).to_pylist() if header else [None] * table.num_rows
    return pd.Series(cells, dtype=object)


def _without_notes(table: pa.Table) -> pa.Table:
    """A line with the wrong number of cells is a note or a part of another table, unless it starts with a date."""
    if "_damaged" not in table.column_names:
        return table
    for line in table["_damaged"].drop_null().to_pylist():
        day = next(filter(None, map(day_in, re.findall(r"\d{4}[-/]?\d\d?[-/]?\d\d?\b", line[:30]))), None)
        if day and not _IS_LABELLED.match(line):
            raise Refused(Message("a line of {day} has the wrong number of cells", day=day))
    return table.filter(table["_damaged"].is_null()).drop_columns("_damaged")


def _in_yuan(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """B shares are paid for from balances of their own."""
    is_foreign = _cells(table, words.CURRENCY).fillna("").str.contains("港|美|HKD|USD").to_numpy(bool)
    if not is_foreign.any():
        return table, []
    caution = Message("{count:,} lines in other currencies are left out", count=int(is_foreign.sum()))
    return table.filter(~is_foreign), [caution]


def _require_one_account(table: pa.Table) -> None:
    if _cells(table, words.ACCOUNT_NUMBER).str.lstrip("0'").nunique() > 1:
        raise Refused(Message("it has the lines of several accounts. Export each by itself"))


def _word_of(cell: str, private: list[str]) -> str | None:
    """What follows the first word can be a bank account or a name."""
    text = scrubbed(unicodedata.normalize("NFKC", cell), private).replace("帐", "账")
    word = _FIRST_WORD.search(text)
    return word[0][:_LONGEST_TEXT] if word else None


def _kinds(
    table: pa.Table, headers: list[str], own_kinds: Mapping[str, str], private: list[str]
) -> tuple[pd.Series, pd.Series]:
    """Returns each line's word and kind. A later column serves where the first is blank, or says only "other"."""
    known = words.KIND_OF_WORD | {word.replace("帐", "账").lower(): kind for word, kind in own_kinds.items()}
    business = pd.Series([None] * table.num_rows, dtype=object)
    for header in headers:
        further = _each(_cells(table, [header]), partial(_word_of, private=private))
        is_known = _each(further, lambda word: word.lower() in known).astype(bool)
        business = business.mask(business.isna() | (business.isin(["其他", "其它"]) & is_known), further)
    return business, _each(business, lambda word: known.get(word.lower()))


def _symbols(codes: pd.Series, markets: pd.Series) -> pd.Series:
    is_abroad = markets.fillna("").str.contains("港|HK")
    return _each(codes, _symbol).mask(is_abroad, _each(codes, _hong_kong_symbol))


def _hong_kong_symbol(code: str) -> str | None:
    return f"{code:0>5}.HK" if re.fullmatch(r"\d{1,5}", code) else None


def _symbol(cell: str) -> str | None:
    code = unicodedata.normalize("NFKC", cell).strip(" =\"'").removesuffix(".0")
    # A spreadsheet that drops zeros drops them all, so five digits that start with 0 are Hong Kong's.
    if re.fullmatch(r"0\d{4}", code):
        return _hong_kong_symbol(code)
    if not code.strip("0"):
        return None
    symbol = repo_symbol(code[:6]) or parse_symbol(spelt_symbol(code).removesuffix(UNDECIDED))
    if symbol and kind_of(symbol) != "other":
        return symbol
    return code.zfill(6) if re.fullmatch(r"\d{1,6}", code) else None


def _without_private(cell: str, private: list[str], is_text: bool) -> str:
    if is_text:
        return "".join(scrubbed(cell, private).split())[:_LONGEST_TEXT]
    # Where cells have slipped, a column of figures can have the account's number.
    return "#REF!" if cell in private and len(cell) > 5 else cell


def _has_only_times(cells: pd.Series) -> bool:
    texts = cells.dropna().astype(str)
    return bool(len(texts) and texts.str.fullmatch(r"\d\d?:\d\d(:\d\d)?|\d{5,6}").all())


def _days(table: pa.Table, headers: Mapping[str, list[str]], kinds: pd.Series) -> pd.Series:
    def days_under(header: str) -> pd.Series:
        return pd.Series(map_distinct(present(table[header]), day_in, pa.date32()).to_pylist(), dtype=object)

    days = days_under(headers["date"][0])
    if days.isna().all():
        days = pd.Series(days_in(table[headers["date"][0]]).to_pylist(), dtype=object)
    for header in headers["date"][1:]:
        days = days.where(days.notna(), days_under(header))
    # East Money dates a repo's return by the day on which the money was lent.
    for header in headers["settlement_date"]:
        settled = days_under(header)
        days = days.mask((kinds == "repo_maturity") & settled.notna(), settled)
    return days


def _times(cells: pd.Series) -> pd.Series:
    times = times_in(pa.array(cells, pa.string()))
    return _each(pd.Series(times.to_pylist() if times else None, cells.index, object), str)


def _stated_fees(table: pa.Table, lines: pd.DataFrame) -> np.ndarray:
    """Returns NaN where the statement gives none."""
    commission = numbers_in(_cells(table, words.COMMISSION))
    further = [lines["stamp_duty"], *(_cells(table, [header]) for header in words.FURTHER_FEES)]
    summed = commission + sum(numbers_in(cells, 0) for cells in further)
    total = numbers_in(lines["fees"])
    return np.abs(np.where(np.isnan(total), summed, total))


def _dated(lines: pd.DataFrame, today: date) -> pd.DataFrame:
    """A 对账单 ends with notes and other tables, whose rows have no date."""
    is_undated = lines["_day"].isna()
    is_lost = is_undated & lines["kind"].notna()
    is_lost |= is_undated & lines["_day"].bfill().notna() & (np.nan_to_num(numbers_in(lines["cash"])) != 0)
    if is_lost.any():
        raise Refused(Message("row {row} of its table has no date that can be read", row=int(is_lost.argmax()) + 1))
    lines = lines[~is_undated]
    if len(lines) and not FIRST_TRADING_DAY <= lines["_day"].min() <= lines["_day"].max() <= today:
        wrong = lines["_day"].max() if lines["_day"].max() > today else lines["_day"].min()
        raise Refused(Message("it has a line of {day}, which cannot be right", day=wrong))
    return lines


def _oldest_first(lines: pd.DataFrame) -> pd.DataFrame:
    """Many programs put the newest line first. Within one day, the balances or the times show it."""
    if len(lines) > 1:
        balances = numbers_in(lines["cash_balance"])
        cash = numbers_in(lines["cash"])
        follows = np.abs(balances[:-1] + cash[1:] - balances[1:]) < 0.005
        precedes = np.abs(balances[1:] + cash[:-1] - balances[:-1]) < 0.005
        first = lines.iloc[0]
        last = lines.iloc[-1]
        at_start = (first["_day"], precedes.sum(), first["time"] or "")
        at_end = (last["_day"], follows.sum(), last["time"] or "")
        lines = lines[::-1] if at_start > at_end else lines
    return lines.sort_values("_day", kind="stable").reset_index(drop=True)
