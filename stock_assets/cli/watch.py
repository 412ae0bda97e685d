"""The live table of quotes."""

import sys
import time
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_rows, printable, say
from stock_assets.cli.runs import open_checked
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from rich.table import Table

_NAMES = ["symbol", "name", "price", "change_pct", "high", "low", "volume", "amount", "quote_time", "stale", "source"]


@click.command()
@click.argument("symbols", nargs=-1)
@click.option("--once", is_flag=True, help="Print the table and stop. That is the default unless it is on a terminal.")
@output_format
@remember_home
def watch(symbols: tuple[str, ...], once: bool, style: str) -> None:
    """Show live quotes of these stocks or funds, or else of the watchlist."""
    from stock_assets.pipeline.live_quotes import Poller, is_quoting, stock_names
    from stock_assets.storage.reading.live import current_quotes, quotes_of

    opened = open_checked()
    watched = list(dict.fromkeys(map(_symbol, symbols))) or opened.settings.watchlist
    if not watched:
        raise StockAssetsError(Message("Name some symbols, or put a `watchlist` in config.json."))
    poller = Poller(opened.sources)
    store = quotes_of(opened.home)
    names = stock_names(opened.store)
    if not poller.feeds.ranked:
        raise StockAssetsError(Message("No source in config.json delivers quotes."))
    if opened.home.is_synthetic:
        say(Message("This home holds synthetic data."))

    def refreshed(should_poll: bool) -> tuple[list[list[object]], str]:
        trouble = ""
        quotes = {}
        try:
            try:
                if should_poll:
                    poller.poll(watched)
            finally:
                quotes = {quote["symbol"]: quote for quote in current_quotes(store)}
        except StockAssetsError as error:
            trouble = str(error)
        return [_row(symbol, names.get(symbol), quotes.get(symbol, {})) for symbol in watched], trouble

    rows, trouble = refreshed(True)
    if once or style != "table" or not sys.stdout.isatty():
        print_rows(_NAMES, rows, style)
        if trouble:
            raise StockAssetsError(trouble)
        return
    from rich.live import Live

    with Live(auto_refresh=False) as screen:
        try:
            while True:
                screen.update(
                    _table(rows, trouble or ("" if is_quoting(opened.clock) else Message("The market is closed."))),
                    refresh=True,
                )
                time.sleep(opened.settings.live.interval_seconds)
                rows, trouble = refreshed(is_quoting(opened.clock))
        except KeyboardInterrupt:
            pass


def _symbol(text: str) -> str:
    from stock_assets.market.symbols import kind_of, parse_symbol

    symbol = parse_symbol(text)
    if not symbol or kind_of(symbol) not in ("stock", "fund"):
        raise StockAssetsError(
            Message("{text!r} is not the symbol of an A share or a fund. Write it like 600519.SH.", text=text)
        )
    return symbol


def _row(symbol: str, name: str | None, quote: dict) -> list[object]:
    change = round((quote["price"] / quote["pre_close"] - 1) * 100, 2) if quote.get("pre_close") else None
    values = {**quote, "symbol": symbol, "name": name, "change_pct": change}
    return [values.get(column) for column in _NAMES]


def _table(rows: list[list[object]], caption: str) -> "Table":
    from rich.box import SIMPLE_HEAD
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, caption=Text(printable(f"{caption} Ctrl-C stops.".strip())), collapse_padding=True)
    for heading in ("symbol", "name", "price", "change", "CNY m", "time", ""):
        table.add_column(heading, justify="right" if heading in ("price", "change", "CNY m") else "left", no_wrap=True)
    for row in rows:
        quote: dict = dict(zip(_NAMES, row, strict=True))
        cells = [quote["symbol"], printable(quote["name"] or ""), "", "", "", "", Message("no quote")]
        change = quote["change_pct"]
        if quote["price"]:
            cells[2:] = [
                f"{quote['price']:.3f}".removesuffix("0"),
                "" if change is None else f"{change:+.2f}%",
                f"{quote['amount'] / 1e6:,.1f}" if quote["amount"] else "",
                quote["quote_time"][5:],
                "stale" if quote["stale"] else "",
            ]
        # In China, red marks a rise and green a fall.
        style = "dim"
        if change and not quote["stale"]:
            style = "red" if change > 0 else "green"
        table.add_row(*map(Text, cells), style=style)
    return table
