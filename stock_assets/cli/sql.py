"""The commands that print a query: `sql`, `versions` and `quarantine`. They load no Dagster."""

import click

from stock_assets.cli.options import Day, as_of_option, chosen_home, output_format, remember_home
from stock_assets.cli.output import print_cursor, say
from stock_assets.cli.overwriting import require_separate_files
from stock_assets.text.messages import Message


def _print_query(query: str, style: str, values: dict[str, object] | None = None, as_of: str | None = None) -> None:
    from stock_assets.storage.reading.cautions import cautions
    from stock_assets.storage.reading.snapshot import Snapshot, user_errors
    from stock_assets.storage.store import Store

    store = Store(chosen_home())
    if store.home.is_synthetic:
        say(Message("This home holds synthetic data."))
    require_separate_files()
    with store.connect() as duck, user_errors(store):
        snapshot = Snapshot(store, duck, as_of)
        result = snapshot.query(query, values)
        for caution in cautions(store.catalog, snapshot.version, query):
            say(Message("Warning: {caution}", caution=caution))
        print_cursor(result, style)


def _known(dataset: str | None) -> str | None:
    from stock_assets.storage.store import Store

    if dataset:
        Store(chosen_home()).dataset_of(dataset)
    return dataset


@click.command()
@click.argument("query")
@as_of_option
@output_format
@remember_home
def sql(query: str, as_of: str | None, style: str) -> None:
    """Run read-only SQL over every table. `SHOW TABLES` lists them."""
    _print_query(query, style, as_of=as_of)


@click.command()
@click.option("--dataset", metavar="NAME", help="Only this dataset's.")
@output_format
@remember_home
def versions(dataset: str | None, style: str) -> None:
    """List the store's versions, oldest first."""
    columns = "* EXCLUDE (run_id)" if style == "table" else "*"
    query = f"SELECT {columns} FROM versions WHERE dataset = coalesce($dataset, dataset) ORDER BY version"
    _print_query(query, style, {"dataset": _known(dataset)})


@click.command()
@click.option("--dataset", metavar="NAME", help="Only rows meant for this dataset.")
@click.option("--date", "day", type=Day(), help="Only rows of this day.")
@output_format
@remember_home
def quarantine(dataset: str | None, day: object, style: str) -> None:
    """List the rows that rules rejected, with their reasons and as the source sent them."""
    from stock_assets.text.bundled import sql_text

    rows = sql_text("cleaning/quarantine_ids")
    query = f"""SELECT dataset, trade_date, symbol, reasons, source, original, id FROM ({rows})
        WHERE dataset = coalesce($dataset, dataset) AND ($day::DATE IS NULL OR trade_date = $day::DATE) ORDER BY ALL"""
    _print_query(query, style, {"dataset": _known(dataset), "day": day})
