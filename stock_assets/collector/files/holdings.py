"""Reading a list of holdings, as a broker's program exports it (持仓) or as a user types it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from stock_assets.collector.files.cash import cash_in
from stock_assets.collector.files.days import day_in, days_in
from stock_assets.collector.files.format import NotUnderstood, Refused, Sheet
from stock_assets.collector.files.headers import NAME, SYMBOL
from stock_assets.collector.files.matching import column_names, header_power, require_distinct
from stock_assets.collector.files.sheets import only_sheet
from stock_assets.collector.files.symbols import UNDECIDED, spelt_symbol
from stock_assets.datasets.batches.cells import present, read_numbers
from stock_assets.datasets.batches.columns import map_distinct
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MOST_HOLDINGS = 20_000
MOST_SHARES = 10**10
# The first of each that a table has is used. After the close, 股票余额 can still lack the day's trades.
_HEADERS = {
    "code": SYMBOL + " security",
    "name": f"{NAME} stock_name",
    "shares": "shares 当前持仓 实际数量 当前拥股 证券数量 持仓数量 持股数量 股份数量 当前数量 参考持股 "
    "股票余额 股份余额 证券余额 持仓 数量 quantity position total_amount volume",
    "entry_price": "entry_price 买入均价 成本价 参考成本价 参考成本 成本价格 持仓成本价 摊薄成本价 "
    "cost_price avg_price avg_cost open_price",
    "entry_date": "entry_date 买入日期 建仓日期 建仓时间 开仓日期",
    "high_since_entry": "high_since_entry",
    "leaving": "leaving",
    "market": "交易市场 市场 市场名称 market",
    "unit": "单位 数量单位",
}
_SCHEMA = pa.schema(
    {
        "symbol": pa.string(),
        "shares": pa.float64(),
        "entry_date": pa.date32(),
        "entry_price": pa.float64(),
        "high_since_entry": pa.float64(),
    }
)
_UNIT_IN_HEADER = re.compile(r"_?\((万?[股份张手元]|人民币)\)$")
_OF_TRADES = {"买卖方向", "买卖标志", "成交日期", "成交数量", "委托数量", "side"}
# Brokers list repos and the pledges behind them among the holdings.
_NO_SECURITIES = ("888880", "888886", "131990", "131991", "204", "1318")
# On an ex-date or under a warning, a name gets a prefix and may lose its end.
_NAME_PREFIX = re.compile(r"^(XD|XR|DR|S?\*?ST|[NCSG])+")
# This gives every name that the store knows for each of some stocks.
NamesOf = Callable[[list[str]], Mapping[str, Collection[str]]]


@dataclass(frozen=True)
class Holdings:
    table: pa.Table
    # This is the cash that the file gives, if it does and it was asked for.
    cash: float | None
    cautions: list[str]


class PastedFile(NamedTuple):
    """Text that a user pasted is read as a file, whose path means nothing to them."""

    path: Path


def read_holdings(source: Any, names_of: NamesOf, needs_cash: bool = True) -> Holdings:
    """Reads a file, a frame, or a mapping from symbols to shares."""
    is_file = isinstance(source, str | Path)
    try:
        if isinstance(source, PastedFile):
            sheet = only_sheet(source.path)
        else:
            sheet = only_sheet(Path(source)) if is_file else Sheet(_as_text(source))
        return holdings_in(sheet, names_of, needs_cash)
    except (NotUnderstood, Refused) as reason:
        what = source if is_file else Message("What was given")
        raise StockAssetsError(
            Message("{what} cannot be read as holdings: {reason}.", what=what, reason=reason)
        ) from None


def holdings_in(sheet: Sheet, names_of: NamesOf, needs_cash: bool = True) -> Holdings:
    table, cautions = _holdings(sheet.table, names_of)
    return Holdings(table, cash_in(sheet) if needs_cash else None, cautions)


def _as_text(holdings: Any) -> pa.Table:
    if isinstance(holdings, Mapping | pd.Series):
        holdings = pd.DataFrame(list(holdings.items()), columns=["symbol", "shares"])
    if not isinstance(holdings, pd.DataFrame):
        raise Refused(Message("give a file, a DataFrame, or a dict of shares by symbol"))
    frame = holdings.reset_index(drop=holdings.index.name is None or holdings.index.name in holdings.columns)
    names = require_distinct(column_names(list(map(str, frame.columns))))
    # A float's repr reads back as the same float.
    texts = [[None if pd.isna(value) else str(value) for value in column] for _, column in frame.items()]
    return pa.table([pa.array(column, pa.string()) for column in texts], names)


def _holdings(table: pa.Table, names_of: NamesOf) -> tuple[pa.Table, list[str]]:
    if "_damaged" in table.column_names:
        table = _with_spaced_names(table)
    headers = _headers_of(table)
    blank = pa.nulls(table.num_rows, pa.string())
    frame = pd.DataFrame({name: table[header] if header else blank for name, header in headers.items()}, dtype="string")
    frame["code"] = frame.code.fillna("").str.strip(" =\"'")
    frame["symbol"] = _symbols(frame)
    frame["shares"] = _shares(frame, str(headers["shares"]))
    frame = frame[frame.shares > 0]

    is_other = frame.symbol.isna() | _is_named_otherwise(frame, names_of)
    others = [f"{row.code} {row.name}".strip() for row in frame[is_other].fillna({"name": ""}).itertuples()]
    cautions: list[str] = []
    if others:
        cautions.append(
            Message("These are no A shares, funds or bonds, and are left alone: {others}.", others=", ".join(others))
        )
    frame = frame[~is_other].sort_values("symbol")
    twice = frame.symbol.duplicated()
    if twice.any():
        raise Refused(
            Message(
                "it has {symbol} twice. If that is two accounts, add them up in one row",
                symbol=frame.symbol[twice].iloc[0],
            )
        )

    columns = {"symbol": pa.array(frame.symbol, pa.string()), "shares": pa.array(frame.shares, pa.float64())}
    for name in ("entry_date", "entry_price", "high_since_entry"):
        cells = present(pa.array(frame[name], pa.string()))
        columns[name], unreadable = _dates(cells) if name == "entry_date" else _prices(cells)
        if unreadable:
            # A strategy that needs such a value stops for want of it.
            cautions.append(
                Message(
                    "Under `{headers}`, {unreadable!r} cannot be read, and counts as blank.",
                    headers=headers[name],
                    unreadable=unreadable[0][:40],
                )
            )
    holdings = pa.table(columns, _SCHEMA)
    if headers["leaving"]:
        holdings = holdings.append_column("leaving", pa.array(frame.leaving, pa.string()))
    return holdings, cautions


def _headers_of(table: pa.Table) -> dict[str, str | None]:
    """Returns the table's header for each of our columns."""
    of_trades = _OF_TRADES.intersection(table.column_names)
    if of_trades:
        raise Refused(
            Message("it has the column {of_trades}, so it is a list of trades or orders", of_trades=min(of_trades))
        )
    if table.num_rows > MOST_HOLDINGS:
        raise Refused(Message("it has more than the limit of {most_holdings:,} rows", most_holdings=MOST_HOLDINGS))
    by_bare_name = {_UNIT_IN_HEADER.sub("", header): header for header in table.column_names}
    if not by_bare_name.keys().isdisjoint(("high", "low", "close")):
        # These are QMT's names for the holding and its cost. Beside a day's prices they mean something else.
        by_bare_name.pop("volume", None)
        by_bare_name.pop("open_price", None)
    headers = {}
    for name, aliases in _HEADERS.items():
        headers[name] = next((by_bare_name[alias] for alias in aliases.split() if alias in by_bare_name), None)
    for name, header, example in (("code", "symbol", "证券代码"), ("shares", "shares", "证券数量 or 股票余额")):
        if not headers[name]:
            raise Refused(
                Message(
                    "it has no column `{header}`, {example}. It has {column_names}",
                    header=header,
                    example=example,
                    column_names=", ".join(table.column_names[:12]),
                )
            )
    return headers


def _with_spaced_names(table: pa.Table) -> pa.Table:
    """In columns that are aligned by spaces, a name such as 五 粮 液 looks like several cells."""
    lines = table["_damaged"].drop_null().to_pylist()
    table = table.filter(table["_damaged"].is_null()).drop_columns("_damaged")
    place = next((place for place, name in enumerate(table.column_names) if name in NAME.split()), None)
    rows = []
    for cells in map(str.split, lines):
        extra = len(cells) - table.num_columns
        name_cells = cells[place : place + extra + 1] if place is not None and extra > 0 else []
        if place is None or not name_cells or any(re.fullmatch(r"[-\d.,]+", cell) for cell in name_cells):
            raise Refused(Message("this line has the wrong number of cells: {cells!r}", cells=" ".join(cells)[:100]))
        cells[place : place + extra + 1] = ["".join(name_cells)]
        rows.append(dict(zip(table.column_names, cells, strict=True)))
    return pa.concat_tables([table, pa.Table.from_pylist(rows, table.schema)])


def _symbols(frame: pd.DataFrame) -> pd.Series:
    """Returns each row's symbol, or null for a repo or a Hong Kong stock."""
    symbols = []
    for code, market in zip(frame.code, frame.market.fillna(""), strict=True):
        # Five digits that start with 0 are a Hong Kong code. A spreadsheet that drops zeros drops them all.
        is_abroad = re.search("港|HK", market + code.upper()) or re.fullmatch(r"0\d{4}", code)
        is_repo = code.startswith(_NO_SECURITIES) and len(code) >= 6
        symbols.append(None if is_abroad or is_repo else parse_symbol(spelt_symbol(code).removesuffix(UNDECIDED)))
        if not (symbols[-1] or is_abroad or re.search(r"\d{5}", code)):
            raise Refused(Message("{code!r} is not a code like 600519", code=code[:40]))
    return pd.Series(symbols, frame.index, "string")


def _shares(frame: pd.DataFrame, header: str) -> pd.Series:
    cells = frame.shares.fillna("").str.strip()
    power = header_power(header)
    is_in_lots = cells.str.endswith("手") | (frame.unit.fillna("").str.strip() == "手") | ("手" in header)
    numbers = read_numbers(pa.array(cells.str.removesuffix("手"), pa.string()), header_power=power).values
    lots = [10 if kind_of(symbol) == "convertible" else 100 for symbol in frame.symbol.fillna("")]
    multiples = pd.Series(lots, frame.index, float).where(is_in_lots, 1) * 10**power
    shares = (multiples * numbers.to_numpy(zero_copy_only=False)).round(4)
    # Nothing is traded in the other rows, so their shares need not be readable.
    shares = shares.where(frame.symbol.notna() | (shares == 0), 1)
    is_wrong = ~shares.between(0, MOST_SHARES) | (shares % 1 != 0)
    if is_wrong.any():
        raise Refused(
            Message(
                "the shares of {symbol}, {cell!r}, are not a whole number from 0 to {most_shares:,}",
                symbol=frame.code[is_wrong].iloc[0],
                cell=cells[is_wrong].iloc[0][:40],
                most_shares=MOST_SHARES,
            )
        )
    return shares


def _is_named_otherwise(frame: pd.DataFrame, names_of: NamesOf) -> pd.Series:
    """Marks the rows whose name shows that they are not the stock of their code.

    Once a spreadsheet has dropped the zeros, only the name tells Hong Kong's 00001 from Shenzhen's 000001.
    """
    has_lost_zeros = frame.code.str.fullmatch(r"\d{1,5}(\.0+)?")
    doubtful = frame[has_lost_zeros & frame.symbol.notna() & frame["name"].notna()]
    known = names_of(doubtful.symbol.tolist()) if len(doubtful) else {}
    is_other = pd.Series(False, frame.index)
    for row in doubtful.itertuples():
        if not known.get(row.symbol):
            raise Refused(
                Message(
                    "{code} {row} may be {symbol} or a Hong Kong stock, and no stored list has the name of that code. "
                    "Write all six digits, or five for Hong Kong",
                    code=row.code,
                    row=row.name,
                    symbol=row.symbol,
                )
            )
        is_other[row.Index] = not any(_is_same_name(row.name, name) for name in known[row.symbol])
    return is_other


def _is_same_name(first: str, second: str) -> bool:
    plain = ["".join(unicodedata.normalize("NFKC", name).upper().split()) for name in (first, second)]
    shorter, longer = sorted((_NAME_PREFIX.sub("", name) for name in plain), key=len)
    return len(shorter) >= 2 and shorter in longer


def _dates(cells: pa.Array) -> tuple[pa.Array, list[str]]:
    """Returns the dates, and the cells that are none."""
    try:
        days = days_in(cells)
    except Refused:
        days = map_distinct(cells, day_in, pa.date32())
    return days, cells.filter(days.is_null()).drop_null().to_pylist()


def _prices(cells: pa.Array) -> tuple[pa.Array, list[str]]:
    """Brokers take earlier profits off the cost, which can leave it at nothing or less. That counts as blank too."""
    values, is_unreadable = read_numbers(cells)
    prices = [price if price and 0 < price < float("inf") else None for price in values.to_pylist()]
    return pa.array(prices, pa.float64()), [] if is_unreadable is None else cells.filter(is_unreadable).to_pylist()
