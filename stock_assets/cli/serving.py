"""Commands that serve the UI."""

from contextlib import AbstractContextManager

import click

from stock_assets.cli.options import chosen_home, given_home, port_option, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.pipeline import open_platform, run_pipeline
from stock_assets.errors import StockAssetsError
from stock_assets.home import Home


def only_server(home: Home) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    try:
        return FileLock(home.path / "up.lock").acquire(blocking=False)
    except Timeout:
        raise StockAssetsError(f"{home.path} is already being served. Stop that copy first.") from None


def _serve(home: Home, port: int) -> None:
    from stock_assets.orchestrator.services import end_processes, require_free

    platform = open_platform(home)
    with only_server(home):
        from stock_assets.orchestrator.page_server import serving_pages
        from stock_assets.orchestrator.serve import serve

        end_processes(home)
        require_free(port)
        with serving_pages(platform, say):
            say("Starting the UI.")
            serve(platform, port, say)


@click.command()
@port_option
@remember_home
def up(port: int) -> None:
    """Serve the UI on 127.0.0.1, poll live quotes, and keep the store up to date, whatever fails on the way."""
    _serve(chosen_home(), port)


@click.command()
@click.option("--no-ui", is_flag=True, help="Stop when the data is ready.")
@port_option
@remember_home
def demo(no_ui: bool, port: int) -> None:
    """Run the pipeline on a synthetic market, in a home of its own, and serve the UI."""
    from stock_assets.cli.summary import print_outcome
    from stock_assets.cli.tracing import print_impact
    from stock_assets.demo.home import demo_home, prepare, rewrite_history
    from stock_assets.market.clock import DAY_FINISHED, at, exchange_now
    from stock_assets.orchestrator.platform import Platform
    from stock_assets.orchestrator.services import require_free
    from stock_assets.orchestrator.steps.bulk import Plan

    if not no_ui:
        require_free(port)
    home = demo_home(given_home())
    say(f"Writing a synthetic market to {home.path}. None of it is real, and a few faults are planted in it.")
    days = prepare(home, exchange_now())
    # The market stands still at its last close, so that its snapshots are still the latest whenever this is run.
    platform = Platform(home, lambda: at(max(days["kline"]), DAY_FINISHED))
    platform.check_config()
    outcome = run_pipeline(platform, Plan(days))
    print_outcome(outcome, "table")
    if outcome.errors:
        raise SystemExit(1)
    say("The vendor now rewrites one close, and the bars are read again.")
    rewrite_history(home, days["kline"])
    for saved in run_pipeline(platform, Plan(recheck_to=max(days["kline"]))).impacts:
        print_impact(platform.store, saved, ("changes", "screens", "backtests"))
    say(f'Try: stock-assets --home "{home.path}" status')
    if not no_ui:
        _serve(home, port)


COMMANDS = (up, demo)
