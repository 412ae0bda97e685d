"""The command `check`."""

from datetime import date

import click

from stock_assets.cli.options import Day, output_format, remember_home
from stock_assets.cli.output import print_arrow, say
from stock_assets.cli.runs import open_labelled
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@click.command()
@click.argument("table")
@click.argument("rule")
@click.option("--date", "day", type=Day(), required=True, help="The day on which the check failed.")
@output_format
@remember_home
def check(table: str, rule: str, day: date, style: str) -> None:
    """List the rows that break a rule on a day. A failed check in the UI gives this command under `all_rows`."""
    from stock_assets.corrections.broken_rules import rows_breaking
    from stock_assets.datasets import dataset_named
    from stock_assets.pipeline.configuration import rules_of

    opened = open_labelled()
    dataset = dataset_named(table)
    rules = {declared.name: declared for declared in rules_of(dataset, opened.settings)}
    if rule not in rules:
        raise StockAssetsError(
            Message(
                "{table} has no rule {rule!r}. Its rules are: {rules}.",
                table=table,
                rule=rule,
                rules=", ".join(rules) or Message("none"),
            )
        )
    say(
        Message(
            "The rule: {description}. It {action}s where `{when}`.",
            description=Message(rules[rule].description),
            action=rules[rule].action,
            when=rules[rule].when,
        )
    )
    print_arrow(rows_breaking(opened.cleaning, dataset, rules[rule], day), style)
