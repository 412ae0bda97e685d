"""The command `demo`."""

from datetime import date
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import given_home, port_option, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import as_one_run, run_pipeline
from stock_assets.cli.up import serve_home
from stock_assets.text.messages import Message, joined

if TYPE_CHECKING:
    from stock_assets.demo.vendor import Vendor
    from stock_assets.operations.open_home import OpenHome
    from stock_assets.pipeline.run import Outcome, Plan


@click.command()
@click.option("--no-ui", is_flag=True, help="Collect the last day too, and stop when the data is ready.")
@port_option
@remember_home
def demo(no_ui: bool, port: int) -> None:
    """Run the pipeline on a synthetic market, in a home of its own, and serve the UI.

    The last trading day is left for you to watch being collected. Running it again keeps what you have changed.
    """
    from stock_assets.demo.home import demo_home, prepare
    from stock_assets.market.clock import exchange_now
    from stock_assets.research.warm_up import compile_kernels
    from stock_assets.server.services import HOST, require_free

    if not no_ui:
        require_free(port)
    home = demo_home(given_home())
    say(
        Message(
            "Writing a synthetic market to {path}. None of it is real, and a few faults are planted in it.",
            path=home.path,
        )
    )
    vendor = prepare(home, exchange_now())
    _fill_first_year(vendor)
    vendor.deliver(exchange_now())
    last = vendor.calendar.last_finished(exchange_now())
    opened = _opened_at_the_close(vendor, last)
    if no_ui:
        _collect_later_days(opened, vendor)
    compile_kernels(opened.studies())
    say(Message('Try: stock-assets --home "{path}" status', path=home.path))
    if not no_ui:
        if not opened.store.catalog.states("kline", last, last):
            say(
                Message(
                    "The vendor has just delivered {last}. Watch it being collected at http://{host}:{port}/runs",
                    last=last,
                    host=HOST,
                    port=port,
                )
            )
        serve_home(home, port)


def _opened_at_the_close(vendor: "Vendor", day: date) -> "OpenHome":
    """The clock is stopped, so that the vendor's snapshots are the latest whenever this is run."""
    from stock_assets.market.clock import DAY_FINISHED, at
    from stock_assets.orchestrator.opening import open_home

    opened = open_home(vendor.home, lambda: at(day, DAY_FINISHED))
    opened.check_config()
    return opened


def _fill_first_year(vendor: "Vendor") -> None:
    from stock_assets.cli.impact import print_impact
    from stock_assets.cli.summary import print_outcome
    from stock_assets.demo.home import days_to_collect
    from stock_assets.operations.demo import never_tried
    from stock_assets.pipeline.run import Plan

    last = vendor.first_year[-1]
    if vendor.last_delivered > last:
        return
    opened = _opened_at_the_close(vendor, last)
    print_outcome(_run(opened, vendor, never_tried(opened.store.catalog, days_to_collect(vendor.first_year))), "table")
    if vendor.correct_the_close():
        say(Message("The vendor now rewrites one close, and the bars are read again."))
        for saved in run_pipeline(opened, Plan(recheck_to=last)).impacts:
            print_impact(opened.store, saved, ("changes", "screens", "backtests"))


def _collect_later_days(opened: "OpenHome", vendor: "Vendor") -> None:
    from stock_assets.market.calendar import ONE_DAY
    from stock_assets.operations.demo import never_tried
    from stock_assets.pipeline.run import plan_run

    first = vendor.first_year[-1] + ONE_DAY
    if first <= opened.clock.last_finished_day:
        _run(opened, vendor, never_tried(opened.store.catalog, plan_run(opened.sources, first, None).days))


def _run(opened: "OpenHome", vendor: "Vendor", plan: "Plan") -> "Outcome":
    from stock_assets.operations.demo import store_tables_without_files
    from stock_assets.text.errors import StockAssetsError

    def fill() -> "Outcome":
        store_tables_without_files(opened.cleaning, vendor)
        return opened.run(plan)

    outcome = as_one_run(opened, "run_days", fill, report=True)
    if outcome.errors:
        raise StockAssetsError(joined(" ", outcome.errors))
    return outcome
