"""Commands that study the store. They load no Dagster."""

from datetime import date
from functools import cached_property
from typing import Any

import click

from stock_assets.cli.options import Day, as_of_option, output_format, remember_home, table_option
from stock_assets.cli.output import print_arrow, print_rows, print_summary, say
from stock_assets.cli.pipeline import working
from stock_assets.errors import StockAssetsError

_FLAGS = {"start": "from", "end": "to", "factors": "factor", "rules": "rules/--no-rules"}
_REPEATED = ("factors", "sweep")
_METAVARS = {
    **dict.fromkeys(("start", "end", "date"), "DAY"),
    **dict.fromkeys(("where", "entry", "exit", "factors"), "FORMULA"),
    **dict.fromkeys(("similar_to", "benchmark"), "SYMBOL"),
    "horizons": "N,N...",
    "prices": "next_open|close",
    "sweep": "NAME=N,N...",
}


class _StudyCommand(click.Command):
    """Its options are the study's parameters. They are read only when needed, so that other commands start quickly."""

    def get_params(self, context: click.Context) -> list[click.Parameter]:
        return [*self._options, *super().get_params(context)]

    @cached_property
    def _options(self) -> list[click.Parameter]:
        from stock_assets.studies import KINDS

        fields = KINDS["correlation" if self.name == "correlate" else str(self.name)].model_fields
        return [
            click.Option(
                [f"--{_FLAGS.get(name, name).replace('_', '-')}", name],
                help=f"{field.description}{_default(field.default)}{' It can be repeated.' * (name in _REPEATED)}",
                metavar=_METAVARS.get(name, "N"),
                multiple=name in _REPEATED,
                default=None,
            )
            for name, field in fields.items()
            if name not in {parameter.name for parameter in self.params}
        ]

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        # A formula can start with a minus sign, which must not make it an option.
        is_formula = (each.startswith("-") and not each.startswith("--") and each != "-h" for each in arguments)
        return super().parse_args(
            context, [" " * space + each for space, each in zip(is_formula, arguments, strict=True)]
        )


def _default(value: object) -> str:
    shown = ",".join(map(str, value)) if isinstance(value, list) else value
    return f" By default {shown}." if value and value is not True else ""


def _numbers(text: str) -> list[str]:
    return text.replace("，", " ").replace(",", " ").split()


def _parsed(options: dict[str, Any]) -> dict[str, Any]:
    given: dict[str, Any] = {
        name: v.strip() if isinstance(v, str) else v for name, v in options.items() if v not in (None, ())
    }
    if "horizons" in given:
        given["horizons"] = _numbers(given["horizons"])
    if "symbols" in given:
        given["symbols"] = _numbers(" ".join(given["symbols"]))
    if "factors" in given:
        given["factors"] = [each.strip() for each in given["factors"]]
    if sweeps := [each.partition("=") for each in given.get("sweep", ())]:
        given["sweep"] = {name.strip(): _numbers(values) for name, _, values in sweeps}
        if len(given["sweep"]) < len(sweeps) or not all(given["sweep"].values()):
            raise StockAssetsError("Give each name of the sweep once, with its values: --sweep top=20,50.")
    return given


def _study(kind: str, as_of: str | None, style: str, table: str | None = None, **options: Any) -> None:
    from stock_assets.orchestrator.steps.studying import Researcher
    from stock_assets.storage.results import read_table

    with working() as work:
        store, (study, name) = work.platform.store, work.platform.settings.study(kind, _parsed(options))
        if name:
            say(f"Running {name}, from config.json.")
        saved = Researcher(as_of).run(work, study, name)
    if table or kind != "backtest":
        print_arrow(read_table(store, saved, table or saved.tables[0]), style)
    elif style == "table":
        print_summary(saved.summary)
    else:
        print_rows(["id", "version", *saved.summary], [[saved.id, saved.version, *saved.summary.values()]], style)
    for caution in saved.cautions:
        say(f"Warning: {caution}")
    say(f"Saved as {saved.id}, from version {saved.version}. Its tables: {', '.join(saved.tables)}.")
    if kind != "screen":
        from stock_assets.orchestrator.steps.pages import result_page, write_page

        say(f"Its page: {write_page(store.home, saved.id, result_page(store, saved))}")


@click.command(cls=_StudyCommand)
@click.argument("formula")
@as_of_option
@output_format
@remember_home
def screen(**options: Any) -> None:
    """List the stocks that meet a condition, with the values that decided it.

    FORMULA is one such as "CROSS(MA(C,5), MA(C,20))", or the name of a screen in config.json.
    """
    _study("screen", **options)


@click.command(cls=_StudyCommand)
@click.argument("formula")
@table_option
@as_of_option
@output_format
@remember_home
def factor(**options: Any) -> None:
    """Say how well a factor foretold returns: rank IC, decay, quantile returns and turnover."""
    _study("factor", **options)


@click.command(cls=_StudyCommand)
@click.argument("rank", required=False)
@table_option
@as_of_option
@output_format
@remember_home
def backtest(**options: Any) -> None:
    """Trade a strategy through the stored days, under the A-share rules.

    It holds the stocks for which the formula RANK is highest, or follows --entry and --exit. RANK can also be the name
    of a strategy in config.json.
    """
    _study("backtest", **options)


@click.command(cls=_StudyCommand)
@click.argument("symbols", nargs=-1)
@as_of_option
@output_format
@remember_home
def correlate(**options: Any) -> None:
    """Correlate the daily returns of stocks, by default all of them, or else factors."""
    _study("correlation", **options)


@click.command()
@click.argument("subject", default="overview")
@click.option(
    "--date", "day", type=Day(), help="The overview's day, or the chart's last. By default the newest stored."
)
@click.option("--output", metavar="FILE", help="By default a file in the home's `reports` folder.")
@as_of_option
@remember_home
def report(subject: str, day: date | None, output: str | None, as_of: str | None) -> None:
    """Write an HTML page, and print its path. SUBJECT is `overview`, a stock's symbol or a result's id."""
    from stock_assets.orchestrator.steps.pages import page_of, write_page

    with working() as work:
        click.echo(write_page(work.platform.home, *page_of(work, subject, day, as_of), output))


COMMANDS = (screen, factor, backtest, correlate, report)
