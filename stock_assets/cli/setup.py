"""The command `setup`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import Day, output_format, remember_home
from stock_assets.cli.output import in_users_language, print_rows, say
from stock_assets.cli.runs import as_one_run, open_checked
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.operations.open_home import OpenHome
    from stock_assets.operations.setup.state import SetupState
    from stock_assets.operations.setup.steps import Step


@click.command()
@click.option("--from", "start", type=Day(), help="The first day. By default, ten years ago.")
@click.option(
    "--tdx", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The folder of TDX's program."
)
@click.option("--no-search", is_flag=True, help="Do not look on this machine for TDX or a Tushare token.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and stop.")
@click.option("--yes", "-y", "is_unattended", is_flag=True, help="Ask nothing.")
@output_format
@remember_home
def setup(
    start: date | None, tdx: Path | None, no_search: bool, dry_run: bool, is_unattended: bool, style: str
) -> None:
    """Fill a home with years of data, newest first. You can stop it, and run it again to go on.

    Exits with 1 if a step failed.
    """
    from stock_assets.operations.setup import discovery
    from stock_assets.operations.setup.state import state_for
    from stock_assets.research.warm_up import compile_kernels

    opened = open_checked()
    if opened.home.is_synthetic:
        raise StockAssetsError(Message("This is the demo's home. Real data never shares a home with synthetic data."))
    if start and start > opened.clock.last_finished_day:
        raise StockAssetsError(Message("--from, {start}, is after the last finished trading day.", start=start))
    if tdx:
        tdx = tdx.resolve()
        discovery.tdx_files(tdx)
    elif not no_search:
        tdx = discovery.find_tdx()
        say(Message("Found TDX in {tdx}.", tdx=tdx) if tdx else Message("Found no TDX. If you have it, give --tdx."))
    if not no_search and _took_a_token(opened, dry_run, is_unattended):
        opened = open_checked()
    if not opened.sources.configured and not tdx:
        raise StockAssetsError(
            Message("`sources` in config.json is empty. Remove the key, and the free sources are used.")
        )
    state = state_for(opened.sources, start, tdx)
    _show_plan(
        opened.setup(state).plan(), state.start, style if dry_run else "table", is_result=dry_run or style == "table"
    )
    if dry_run:
        return
    if not is_unattended:
        click.confirm(in_users_language(Message("Start now?")), default=True, abort=True, err=True)
    as_one_run(opened, "first_fill", opened.setup(state).run, report=True)
    compile_kernels(opened.studies())
    _show_readiness(opened, state, style)
    raise SystemExit(1 if state.failed else 0)


def _took_a_token(opened: "OpenHome", dry_run: bool, is_unattended: bool) -> bool:
    from stock_assets.operations.setup.discovery import TOKEN_VARIABLE, find_token, save_token

    if "tushare" in (opened.settings.sources or {}):
        return False
    token_found = find_token()
    if not token_found:
        say(
            Message(
                "Found no Tushare token, and none is needed. If you have one, put it in the variable {token_variable}.",
                token_variable=TOKEN_VARIABLE,
            )
        )
        return False
    say(Message("Found a Tushare token in {place}.", place=token_found[1]))
    if opened.settings.sources is not None:
        say(Message('config.json names its sources. To use the token, add "tushare": {"token": "..."} to them.'))
        return False
    if dry_run or not (
        is_unattended
        or click.confirm(in_users_language(Message("Save it in config.json, and use it?")), default=True, err=True)
    ):
        return False
    save_token(opened.home, token_found[0], [source.name for source in opened.sources.configured])
    return True


def _show_plan(steps: "list[Step]", start: date, style: str, is_result: bool) -> None:
    from stock_assets.operations.setup.steps import MB_A_SECOND

    minutes = [(step.seconds + step.megabytes / MB_A_SECOND) / 60 for step in steps]
    rows = [
        (step.what, step.sources[0], step.requests, step.megabytes, max(1, round(duration)))
        for step, duration in zip(steps, minutes, strict=True)
    ]
    if is_result:
        print_rows(["step", "source", "requests", "download_mb", "minutes"], rows, style)
    say(
        Message(
            "Filling the home from {start} takes about {minutes:,} minutes if the sources are quick.",
            start=start,
            minutes=max(1, round(sum(minutes))),
        )
    )


def _show_readiness(opened: "OpenHome", state: "SetupState", style: str) -> None:
    from stock_assets.operations.setup.readiness import readiness

    parts = readiness(opened.reader, opened.clock.calendar, state.start, opened.clock.last_finished_day)
    rows = [(entry.part.name, entry.state, int(100 * entry.share), entry.part.gives) for entry in parts]
    print_rows(["part", "state", "covered_pct", "gives"], rows, style)
    for part in (entry.part for entry in parts if entry.state != "ready"):
        say(
            Message(
                "{part} would add {gives}. They come from {comes_from}.",
                part=part.name,
                gives=part.gives,
                comes_from=part.comes_from,
            )
        )
    for what, why in state.failed.items():
        say(Message("{what} failed: {why}.", what=what, why=why))
    again = Message("Run `stock-assets setup` again to retry what failed. ") if state.failed else ""
    say(Message("{again}Run `stock-assets up` to keep the home up to date.", again=again))
