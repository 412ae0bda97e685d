"""What the commands of the studies share: their options, and running and printing one."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stock_assets.cli.output import print_arrow, print_rows, print_summary, say
from stock_assets.cli.runs import open_labelled

if TYPE_CHECKING:
    import pyarrow as pa

_SWITCHES = ("rules", "details", "rebalance", "allow_unknown", "trade_delisting", "total_return")
_FLAGS = {"start": "from", "end": "to", "factors": "factor", "params": "param", "mergers": "merger"} | {
    name: f"{name}/--no-{name}" for name in _SWITCHES
}
_REPEATED = dict.fromkeys(("factors", "sweep", "params", "mergers"), " It can be repeated.")
_METAVARS = {
    **dict.fromkeys(("start", "end", "date"), "DAY"),
    **dict.fromkeys(("where", "entry", "exit", "factors", "sort", "invested", "buy_limit", "buy_trigger"), "FORMULA"),
    **dict.fromkeys(("similar_to", "benchmark", "enhance"), "SYMBOL"),
    "horizons": "N,N...",
    "prices": "next_open|close",
    "sweep": "NAME=N,N...",
    "params": "NAME=N",
    "market": "MARKET",
    "model": "ridge|lightgbm",
    "signal": "NAME",
    **dict.fromkeys(("symbols", "same_day"), "SYMBOL,SYMBOL..."),
    "every": "N|week|month",
    "weighting": "WAY",
    "fill": "open|close|vwap",
    "sizing": "open|close",
    "dividend_tax": "flat|holding",
    "mergers": "OLD=NEW:RATIO",
}
_KINDS = {"correlate": "correlation", "compute": "values", "factor-set": "factor_set"}
# These options take one formula, or the name of a file that has it.
_OF_ONE_FORMULA = ("formula", "rank", "where", "entry", "exit", "sort")
# A strategy for `orders` is one strategy, under the rules, on one day.
_NOT_FOR_ORDERS = ("end", "sweep", "train", "test", "rules", "details", "sizing", "total_return")
weights_option = click.option(
    "--weights", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Follow the weights in this file."
)


class StudyCommand(click.Command):
    """Takes a study's parameters as its options. They are loaded on demand, so that other commands start quickly."""

    def get_params(self, context: click.Context) -> list[click.Parameter]:
        return [*self._options, *super().get_params(context)]

    @cached_property
    def _options(self) -> list[click.Parameter]:
        from stock_assets.config.studies import KINDS

        fields = KINDS[_KINDS.get(str(self.name), str(self.name))].model_fields
        return [
            click.Option(
                [f"--{_FLAGS.get(name, name).replace('_', '-')}", name],
                help=f"{field.description}{_default(field.default)}{_REPEATED.get(name, '')}",
                metavar=_METAVARS.get(name, "N"),
                multiple=name in _REPEATED,
                default=None,
            )
            for name, field in fields.items()
            if name not in {parameter.name for parameter in self.params}
            and not (self.name == "orders" and name in _NOT_FOR_ORDERS)
        ]

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        # A formula can start with a minus sign, which must not make it an option.
        return super().parse_args(context, [f" {each}" if _is_negated_formula(each) else each for each in arguments])


def _is_negated_formula(argument: str) -> bool:
    return argument.startswith("-") and not argument.startswith("--") and argument != "-h"


def _default(value: object) -> str:
    shown = ",".join(map(str, value)) if isinstance(value, list) else value
    return f" By default {shown}." if value and value is not True else ""


def named_formulas(arguments: Iterable[str]) -> dict[str, str] | list[str]:
    """Returns the formulas, with those of any files among them under their names."""
    from stock_assets.collector.files.formulas import formulas_in

    found = {name: text for each in arguments for name, text in formulas_in(each.strip()).items()}
    return list(found) if list(found) == list(found.values()) else found


def parsed_options(options: dict[str, Any]) -> dict[str, Any]:
    from stock_assets.config.studies.typed import typed_options

    given = typed_options(options)
    for name in _OF_ONE_FORMULA:
        if given.get(name, "").lower().endswith((".txt", ".tsv")):
            from stock_assets.collector.files.formulas import formula_in

            given[name] = formula_in(given[name])
    return given


def _without_twins(hits: "pa.Table") -> "pa.Table":
    """Every screen shows `amount`, so a formula's own AMOUNT would only repeat it."""
    names = hits.column_names
    return hits.drop_columns([name for name in names if name != "amount" and name.lower() == "amount"])


def run_study(
    kind: str,
    as_of: str | None,
    style: str,
    table: str | None = None,
    watchlist: Path | None = None,
    basket: Path | None = None,
    basket_layout: str = "plain",
    **options: Any,
) -> None:
    from stock_assets.caution import first_few
    from stock_assets.storage.results import read_table

    opened = open_labelled()
    store, files = opened.store, {name: options.pop(name) for name in ("weights", "holdings") if name in options}
    if files:
        saved = opened.run_strategy(opened.studies(as_of), kind, parsed_options(options), **files)
    else:
        saved = opened.run_study(opened.studies(as_of), *opened.settings.study(kind, parsed_options(options)))
    if saved.name:
        say(f"Running {saved.name}, from config.json.")
    if table or kind != "backtest":
        rows = read_table(store, saved, table or saved.tables[0])
        print_arrow(_without_twins(rows) if kind == "screen" and style == "table" else rows, style)
    elif style == "table":
        print_summary(saved.summary)
    else:
        print_rows(["id", "version", *saved.summary], [[saved.id, saved.version, *saved.summary.values()]], style)
    # Each caution of a day's orders asks for something to be done, and a result that is not saved has only this list.
    shows_all = kind == "orders" or store.home.is_read_only
    listing = store.home.named_in(f"`stock-assets results {saved.id}`")
    for caution in saved.cautions if shows_all else first_few(saved.cautions, listing):
        say(f"Warning: {caution}")
    if kind == "screen" and saved.summary["hits"] > rows.num_rows:
        say(f"These are {rows.num_rows:,} of {saved.summary['hits']:,} hits.")
    if kind == "train":
        say(f"Its predictions from {saved.summary['first_day']} on are now the field {saved.summary['signal']}.")
    if kind == "orders":
        said = "These orders are for {trade_date}. At the close of {day}, the equity was CNY {equity:,.2f}."
        say(said.format(**saved.summary))
    if basket:
        from stock_assets.research.basket import write_basket

        for caution in write_basket(store, saved, basket, basket_layout):
            say(f"Warning: {caution}")
        say(f"The basket is in {basket}.")
    if watchlist:
        from stock_assets.research.watchlist import write_watchlist

        say(f"The watchlist is in {write_watchlist(store, saved, watchlist)}.")
    if store.home.is_read_only:
        say(f"The home is read-only, so the result is not saved. Its tables: {', '.join(saved.tables)}.")
        return
    say(f"Saved as {saved.id}, from version {saved.version}. Its tables: {', '.join(saved.tables)}.")
    if kind not in ("screen", "orders"):
        from stock_assets.research.pages import result_page, write_page

        say(f"Its page: {write_page(store.home, saved.id, result_page(store, saved))}")
