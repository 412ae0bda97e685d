"""The command `results`."""

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_rows, say
from stock_assets.cli.runs import open_labelled
from stock_assets.text.messages import Message


@click.command()
@click.argument("ids", nargs=-1)
@click.option(
    "--older-than", "days", type=click.IntRange(0, 36_500), metavar="DAYS", help="Only those so many days old."
)
@click.option("--delete", is_flag=True, help="Delete them. It takes IDS or --older-than.")
@output_format
@remember_home
def results(ids: tuple[str, ...], days: int | None, delete: bool, style: str) -> None:
    """List the saved results with their sizes, newest first, or delete some.

    With IDS, it also gives all the cautions of those results.
    """
    from stock_assets.storage.results import result_files
    from stock_assets.storage.results.results import all_results, load
    from stock_assets.storage.results.results import delete as delete_results

    if delete and not ids and days is None:
        raise click.UsageError(
            Message("--delete needs the results' ids, or --older-than. With 0 days, that is all of them.")
        )
    opened = open_labelled()
    store = opened.store
    chosen = [load(store, identity.strip()) for identity in dict.fromkeys(ids)]
    chosen = chosen or [saved for saved in all_results(store) if saved.kind != result_files.PAPER_DAY]
    if days:
        old = set(result_files.older_than(store, opened.clock.now(), days))
        chosen = [result for result in chosen if result.id in old]
    megabytes = [round(result_files.results_size(store, result.id) / 1e6, 2) for result in chosen]
    if delete:
        delete_results(store, chosen)
        say(
            Message(
                "Deleted {count:,} results, which took {megabytes:,.1f} MB.",
                count=len(chosen),
                megabytes=sum(megabytes),
            )
        )
    else:
        rows = (
            [saved.id, saved.kind, saved.name, saved.version, size]
            for saved, size in zip(chosen, megabytes, strict=True)
        )
        print_rows(["id", "kind", "name", "version", "megabytes"], rows, style)
        if ids:
            for result in chosen:
                for caution in result.cautions:
                    say(Message("Warning: {caution}", caution=caution))
