"""Writing orders as a file that a broker's basket (篮子) or batch order can import."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from stock_assets.config.renaming import rename
from stock_assets.market import sessions
from stock_assets.storage.files import replacing
from stock_assets.storage.results.results import SavedResult, read_table
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

Order = dict[str, Any]
MOST_LINES = 100_000
# No board's least order is larger.
_LEAST_SHARES = 200
_OPEN = sessions.clock_time(sessions.OPEN)
# Brokers' programs run on Chinese Windows, and read its encoding.
_ENCODING = "gbk"


@dataclass(frozen=True)
class BasketLayout:
    header: tuple[str, ...]
    # This takes the code, the exchange, whether it is a purchase, the shares and the price.
    line: Callable[[str, str, bool, int, float | None], list[object]]
    has_prices: bool


LAYOUTS = {
    "plain": BasketLayout(
        ("证券代码", "市场", "买卖方向", "委托数量", "委托价格"),
        lambda code, exchange, buys, shares, price: [code, exchange, "买入" if buys else "卖出", shares, price],
        has_prices=True,
    ),
    "qmt": BasketLayout(
        ("代码", "市场", "数量", "相对权重", "方向"),
        lambda code, exchange, buys, shares, price: [code, exchange, shares, 1, 0 if buys else 1],
        has_prices=False,
    ),
}


def _is_basket(path: Path) -> bool:
    with path.open("rb") as file:
        first_line = file.readline(200).decode(_ENCODING, "replace").strip()
    return any(first_line == ",".join(layout.header) for layout in LAYOUTS.values())


def require_place_for_basket(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".txt"):
        raise StockAssetsError(Message("A basket is a CSV file, so {path} must end in .csv.", path=path.name))
    if not path.absolute().parent.is_dir():
        raise StockAssetsError(Message("There is no folder {parent}.", parent=path.parent))
    if path.is_dir():
        raise StockAssetsError(Message("{path} is a folder. Give the name of a file.", path=path))
    if path.exists() and path.stat().st_size and not _is_basket(path):
        raise StockAssetsError(
            Message("{path} is no earlier basket, so it is not overwritten. Choose another name.", path=path)
        )


def set_aside(path: Path) -> Path | None:
    """Renames an earlier basket after the day on which it was written, so that it is not sent again."""
    if not path.is_file() or not _is_basket(path):
        return None
    written = date.fromtimestamp(path.stat().st_mtime)
    stale = path.with_name(f"{path.stem}.stale-{written}{path.suffix}")
    rename(path, stale)
    return stale


def _parts(order: Order) -> Iterator[int]:
    """The exchange refuses an order that is too large, or too small."""
    left = int(order["shares"])
    most = int(order["max_order"])
    while left > most:
        part = most if left - most >= _LEAST_SHARES or most <= _LEAST_SHARES else most - _LEAST_SHARES
        yield part
        left -= part
    yield left


def _lines(order: Order, layout: BasketLayout) -> Iterator[list[object]]:
    """The exchange refuses a price outside the day's limits."""
    price = order["price"] and min(order["price"], order["up_limit"] or order["price"])
    if price and price < (order["down_limit"] or 0):
        return
    code, exchange = order["symbol"].split(".")
    for shares in _parts(order):
        yield layout.line(code, exchange, order["side"] == "buy", shares, price)


def write_basket(store: Store, saved: SavedResult, path: Path, layout_name: str = "plain") -> list[str]:
    """A basket is sent at once, so it takes no order that is to wait for a price. Returns cautions about those."""
    if layout_name not in LAYOUTS:
        raise StockAssetsError(
            Message(
                "There is no layout {layout_name!r}. The layouts are: {layouts}.",
                layout_name=layout_name,
                layouts=", ".join(LAYOUTS),
            )
        )
    if "sales" not in saved.summary:
        raise StockAssetsError(Message("Only orders make a basket, and this is a {kind}.", kind=saved.kind))
    if store.home.is_synthetic:
        raise StockAssetsError(Message("These orders are from synthetic data, so they must not reach a broker."))
    require_place_for_basket(path)
    layout = LAYOUTS[layout_name]
    planned = read_table(store, saved, "orders").to_pylist()
    # A script's later orders depend on prices that are not known yet.
    orders = [order for order in planned if order.get("time", _OPEN) == _OPEN]
    if sum(order["shares"] / order["max_order"] for order in orders) > MOST_LINES:
        raise StockAssetsError(
            Message("The basket would have more than the limit of {most_lines:,} lines.", most_lines=MOST_LINES)
        )
    unpriced = [order for order in orders if order["price"] is None]
    priced = [order for order in orders if (order["side"], order["type"]) == ("buy", "limit")]
    taken = [*unpriced, *priced] if layout.has_prices else unpriced
    with replacing(path) as temporary, temporary.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(layout.header)
        for order in taken:
            writer.writerows(_lines(order, layout))
    cautions = _cautions(len(orders) - len(unpriced) - len(priced), len(priced), layout)
    if len(planned) > len(orders):
        cautions.append(
            Message("{count:,} orders for later in the day are not in the basket.", count=len(planned) - len(orders))
        )
    return cautions


def _cautions(conditional: int, priced: int, layout: BasketLayout) -> list[str]:
    cautions: list[str] = []
    if conditional:
        cautions.append(
            Message(
                "{conditional:,} stops, targets and triggers are not in the basket. Enter them as conditional orders "
                "(条件单).",
                conditional=conditional,
            )
        )
    if priced and not layout.has_prices:
        cautions.append(
            Message("{priced:,} limit orders are not in the basket, because this layout has no prices.", priced=priced)
        )
    elif priced:
        cautions.append(
            Message(
                "Send the basket before 09:25. After 09:30, the exchange refuses a purchase that is priced more than "
                "about 2% above the best offer."
            )
        )
    return cautions
