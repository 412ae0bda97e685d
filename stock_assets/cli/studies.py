"""Running a study for a command, and saying what became of it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from stock_assets.cli.output import print_arrow, say
from stock_assets.cli.runs import open_labelled
from stock_assets.cli.study_options import parsed_options
from stock_assets.text.caution import first_few
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.storage.results.results import SavedResult
    from stock_assets.storage.store import Store


def run_study(kind: str, as_of: str | None, **typed: Any) -> "tuple[Store, SavedResult]":
    from stock_assets.research.requests import request_for, script_among
    from stock_assets.research.studies import run

    opened = open_labelled()
    inputs = {name: typed.pop(name) for name in ("weights", "holdings", "account", "take_over") if name in typed}
    script, options = script_among(parsed_options(kind, typed))
    runner = opened.studies(as_of)
    saved = run(runner, opened.writer, request_for(runner, kind, options, script=script, **inputs))
    if saved.name and not inputs.get("account"):
        say(Message("Running {saved}, from config.json.", saved=saved.name))
    return opened.store, saved


def show_study(kind: str, style: str, table: str | None = None, **typed: Any) -> None:
    """Runs a study, prints one of its tables, and writes its page."""
    store, saved = run_study(kind, **typed)
    print_table(store, saved, table, style)
    say_cautions(store, saved)
    say_where_saved(store, saved, writes_page=True)


def print_table(store: "Store", saved: "SavedResult", table: str | None, style: str) -> None:
    from stock_assets.storage.results.results import read_table

    print_arrow(read_table(store, saved, table or saved.tables[0]), style)


def say_cautions(store: "Store", saved: "SavedResult") -> None:
    """A result that is not saved has only this list, so then it is given whole."""
    listing = store.home.named_in(f"`stock-assets results {saved.id}`")
    warn_of(saved.cautions if store.home.is_read_only else first_few(saved.cautions, listing))


def warn_of(cautions: Iterable[str]) -> None:
    for caution in cautions:
        say(Message("Warning: {caution}", caution=caution))


def say_where_saved(store: "Store", saved: "SavedResult", writes_page: bool = False) -> None:
    if store.home.is_read_only:
        say(
            Message(
                "The home is read-only, so the result is not saved. Its tables: {tables}.",
                tables=", ".join(saved.tables),
            )
        )
        return
    say(
        Message(
            "Saved as {id}, from version {version}. Its tables: {tables}.",
            id=saved.id,
            version=saved.version,
            tables=", ".join(saved.tables),
        )
    )
    if writes_page:
        from stock_assets.reports.pages import result_page, write_page

        say(Message("Its page: {path}", path=write_page(store.home, saved.id, result_page(store, saved))))
