"""Commands that only read. They load no Dagster."""

from dataclasses import asdict, astuple

import click

from stock_assets.cli.options import Day, as_of_option, chosen_home, output_format, remember_home
from stock_assets.cli.output import print_cursor, print_rows, printable, say
from stock_assets.jsontext import to_json


def _print_query(query: str, style: str, values: dict[str, object] | None = None, as_of: str | None = None) -> None:
    from stock_assets.storage.cautions import cautions
    from stock_assets.storage.snapshot import Snapshot, user_errors
    from stock_assets.storage.store import Store

    store = Store(chosen_home())
    if store.home.is_synthetic:
        say("This home holds synthetic data.")
    with store.connect() as duck, user_errors():
        snapshot = Snapshot(store, duck, as_of)
        result = snapshot.query(query, values)
        for caution in cautions(store.catalog, snapshot.version, query):
            say(f"Warning: {caution}")
        print_cursor(result, style)


def _known(dataset: str | None) -> str | None:
    from stock_assets.datasets import dataset_named

    if dataset:
        dataset_named(dataset.removeprefix("raw/"))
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
    from stock_assets.bundled import sql_text

    rows = sql_text("cleaning/quarantine_ids")
    query = f"""SELECT dataset, trade_date, symbol, reasons, source, original, id FROM ({rows})
        WHERE dataset = coalesce($dataset, dataset) AND ($day::DATE IS NULL OR trade_date = $day::DATE) ORDER BY ALL"""
    _print_query(query, style, {"dataset": _known(dataset), "day": day})


@click.command()
@output_format
@remember_home
def status(style: str) -> None:
    """Say whether the last finished trading day is usable, and how the agents and datasets are.

    Exits with 1 if the day is not usable, and with 3 if it is but an agent is down or degraded, or a dataset is late.
    """
    from stock_assets.orchestrator.platform import Platform
    from stock_assets.orchestrator.status import status_of

    platform = Platform(chosen_home())
    found = status_of(platform)
    show = (lambda days: " ".join(map(str, days))) if style == "csv" else len
    names = ["dataset", "rows", "first_day", "last_day", "missing", "held", "lost", "thin", "stale", "behind"]
    rows = [
        [d.dataset, d.rows, d.first_day, d.last_day, *map(show, (d.missing, d.held, d.lost, d.thin, d.stale)), d.behind]
        for d in found.datasets
    ]
    if style == "json":
        whole = {"home": platform.home.path, "synthetic": platform.home.is_synthetic, "usable": not found.obstacles}
        click.echo(to_json(whole | asdict(found)))
    elif style == "csv":
        print_rows(names, rows, style)
    else:
        click.echo(printable(found.headline))
        click.echo(f"Home: {platform.home.path}, at version {found.version}")
        is_up = any(agent.health == "ok" for agent in found.agents)
        click.echo(
            f"Next run: {found.next_run or 'none'}{', if `up` is running' * bool(found.next_run and not is_up)}\n"
        )
        beats = [
            [a.agent, a.health, a.last_heartbeat and f"{a.last_heartbeat:%Y-%m-%d %H:%M:%S}", a.detail]
            for a in found.agents
        ]
        print_rows(["agent", "health", "last_heartbeat", "detail"], beats, style)
        if rows:
            click.echo()
            print_rows(names, rows, style)
        if found.notes:
            click.echo("\n" + "\n".join(map(printable, found.notes)))
    click.get_current_context().exit(found.exit_code)


@click.command()
@click.argument("identity", metavar="[ID]", required=False)
@output_format
@remember_home
def trace(identity: str | None, style: str) -> None:
    """Show one batch's journey, as messages between the agents. With no ID, list the newest journeys.

    ID is a correlation id or a run's id, or the first six or more of its characters, or a version's number.
    """
    from stock_assets.bundled import sql_text
    from stock_assets.errors import StockAssetsError
    from stock_assets.storage.store import Store

    with Store(chosen_home()).catalog.reading() as connection:
        found = connection.execute(
            sql_text("views/trace" if identity else "views/journeys"), {"id": (identity or "").strip()}
        )
        names, rows = [column[0] for column in found.description], found.fetchall()
    if identity and not rows:
        raise StockAssetsError(f"No message has the id {identity!r}. `stock-assets trace` lists the newest.")
    print_rows(names, rows, style)


@click.command()
@output_format
@remember_home
def doctor(style: str) -> None:
    """Probe each engine and source once, and say what works. Exits with 1 if something does not."""
    from stock_assets.cli.pipeline import open_platform
    from stock_assets.orchestrator.doctor import diagnose

    platform = open_platform(chosen_home())
    say("Probing. This takes under a minute.")
    found = diagnose(platform)
    names = ["part", "state", "finding", *(["advice"] if style != "table" else [])]
    print_rows(names, [astuple(diagnosis)[: len(names)] for diagnosis in found], style)
    for advice in dict.fromkeys(diagnosis.advice for diagnosis in found if diagnosis.advice and style == "table"):
        parts = dict.fromkeys(diagnosis.part.split()[0] for diagnosis in found if diagnosis.advice == advice)
        click.echo(f"\nFor {', '.join(parts)}: {advice}.")
    raise SystemExit(1 if any(diagnosis.state in ("changed", "failed") for diagnosis in found) else 0)


COMMANDS = (sql, versions, quarantine, status, trace, doctor)
