"""The command `doctor`."""

from dataclasses import astuple

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_rows, say, tell
from stock_assets.text.messages import Message


@click.command()
@click.option("--test-alerts", is_flag=True, help="Also send a test message to each address in `alerts.urls`.")
@output_format
@remember_home
def doctor(test_alerts: bool, style: str) -> None:
    """Probe each engine and source once, and say what works. Exits with 1 if something does not."""
    from stock_assets.cli.runs import open_checked
    from stock_assets.operations.doctor import diagnose, try_alerts

    opened = open_checked()
    say(Message("Probing. This takes under a minute."))
    diagnoses = diagnose(opened.sources) + (try_alerts(opened.home, opened.settings) if test_alerts else [])
    names = ["part", "state", "finding", *(["advice"] if style != "table" else [])]
    print_rows(names, [astuple(diagnosis)[: len(names)] for diagnosis in diagnoses], style)
    for advice in dict.fromkeys(diagnosis.advice for diagnosis in diagnoses if diagnosis.advice and style == "table"):
        parts = dict.fromkeys(diagnosis.part.split()[0] for diagnosis in diagnoses if diagnosis.advice == advice)
        tell(Message("For {parts}: {advice}.", parts=", ".join(parts), advice=advice), "\n")
    raise SystemExit(1 if any(diagnosis.state in ("changed", "failed") for diagnosis in diagnoses) else 0)
