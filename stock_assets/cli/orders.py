"""The commands `orders` and `paper`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from stock_assets.cli.options import as_of_option, output_format, remember_home, table_option
from stock_assets.cli.output import print_arrow, print_rows, print_summary, say
from stock_assets.cli.overwriting import require_separate_files
from stock_assets.cli.runs import open_labelled
from stock_assets.cli.studies import print_table, run_study, say_where_saved, warn_of
from stock_assets.cli.study_options import StudyCommand, weights_option
from stock_assets.market.dates import day_of
from stock_assets.text.messages import Message

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(cls=StudyCommand)
@click.argument("rank", metavar="[STRATEGY]", required=False)
@click.option("--holdings", type=_FILE, help="What the account holds, as your broker's program exports it.")
@click.option("--account", metavar="NAME", help="Take the holdings and the cash from this real account's ledger.")
@click.option(
    "--take-over/--no-take-over", default=None, help="With --account, give the strategy the holdings that no other has."
)
@click.option("--basket", type=_FILE, help="Also write the orders to this CSV file, for a broker's basket.")
@click.option("--basket-layout", type=click.Choice(["plain", "qmt"]), default="plain", help="The basket's columns.")
@weights_option
@table_option
@as_of_option
@output_format
@remember_home
def orders(basket: Path | None, basket_layout: str, table: str | None, style: str, **options: Any) -> None:
    """Say what a strategy trades on the next day. Nothing is sent to a broker.

    STRATEGY is a name in config.json, a script such as rotation.py, or a rank formula with the options of `backtest`.
    It refuses if the data is stale or held, or if the account's ledger is behind.
    """
    from stock_assets.research.basket import write_basket

    with _setting_aside_on_failure(basket) if basket else nullcontext():
        store, saved = run_study("orders", **options)
        print_table(store, saved, table, style)
        warn_of(saved.cautions)
        trade_date, day, equity = (saved.summary[name] for name in ("trade_date", "day", "equity"))
        say(
            Message(
                "These orders are for {trade_date}. At the close of {day}, the equity was CNY {equity:,.2f}.",
                trade_date=trade_date,
                day=day,
                equity=equity,
            )
        )
        if basket:
            warn_of(write_basket(store, saved, basket, basket_layout))
            say(Message("The basket is in {basket}.", basket=basket))
    say_where_saved(store, saved)


@contextmanager
def _setting_aside_on_failure(basket: Path) -> Iterator[None]:
    from stock_assets.research.basket import require_place_for_basket, set_aside

    require_separate_files()
    require_place_for_basket(basket)
    earlier = basket.stat() if basket.exists() else None
    try:
        yield
    except BaseException:
        is_unchanged = earlier and basket.exists() and basket.stat().st_mtime_ns == earlier.st_mtime_ns
        stale = set_aside(basket) if is_unchanged else None
        if stale:
            say(Message("The earlier basket is now {stale}, so that it is not sent by mistake.", stale=stale))
        raise


@click.command()
@click.argument("name", metavar="STRATEGY")
@click.option("--date", "day", metavar="DAY", help="Record through this day. By default the last finished day.")
@click.option("--close", is_flag=True, help="End the account, so that it starts anew. Its record is kept.")
@click.option("--delete", is_flag=True, help="Delete the record of a closed account.")
@table_option
@output_format
@remember_home
def paper(name: str, day: str | None, close: bool, delete: bool, table: str | None, style: str) -> None:
    """Bring a named strategy's paper account up to date, and compare it with a backtest on today's data.

    Exits with 1 if a day could not be recorded.
    """
    from stock_assets.reports.pages import result_page, write_page
    from stock_assets.research.paper import close_account, delete_closed_account
    from stock_assets.storage.results.results import read_table

    opened = open_labelled()
    if close:
        closed = close_account(opened.store, name)
        say(
            Message(
                "Closed the paper account {name}. To see its record, run `stock-assets paper {closed}`.",
                name=name,
                closed=closed,
            )
        )
        return
    if delete:
        say(
            Message(
                "Deleted the paper account {name}. Days recorded: {delete_closed_account:,}.",
                name=name,
                delete_closed_account=delete_closed_account(opened.store, name),
            )
        )
        return
    saved, obstacles = opened.paper_account(name, day_of(day))
    if table:
        print_arrow(read_table(opened.store, saved, table), style)
    elif style == "table":
        print_summary(saved.summary)
    else:
        print_rows(list(saved.summary), [list(saved.summary.values())], style)
    for caution in obstacles + saved.cautions:
        say(Message("Warning: {caution}", caution=caution))
    say(Message("Its tables: {tables}.", tables=", ".join(saved.tables)))
    if not opened.home.is_read_only:
        say(Message("Its page: {path}", path=write_page(opened.home, saved.id, result_page(opened.store, saved))))
    click.get_current_context().exit(bool(obstacles))
