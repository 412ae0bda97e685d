"""The group of all commands, and how an error ends one."""

import atexit
import gc
import io
import os
import sys

import click

from stock_assets.cli import (
    account,
    ask,
    autostart,
    backtest,
    backup,
    check,
    compare,
    compute,
    correct,
    correlate,
    demo,
    diff,
    doctor,
    explain,
    factor,
    impact,
    import_files,
    mcp,
    minutes,
    move_catalog,
    orders,
    pin,
    refresh,
    replay,
    report,
    rerun,
    results,
    run,
    screen,
    setup,
    sql,
    status,
    trace,
    train,
    up,
    verify,
    watch,
    web,
    worker,
)
from stock_assets.cli.help import TranslatingContext
from stock_assets.cli.options import remember_home
from stock_assets.cli.output import in_users_language
from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

INTERRUPTED = Message("Stopped. What was stored so far is kept. Run the same command again to finish.")


class _Commands(click.Group):
    context_class = TranslatingContext

    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            raise click.ClickException(in_users_language(INTERRUPTED)) from None
        except Exception as error:
            line = _in_one_line(error)
            if not line:
                raise
            raise click.ClickException(in_users_language(line)) from None


def _is_interruption(error: BaseException) -> bool:
    """Dagster turns Ctrl-C into an error of its own, and DuckDB into one that only its text tells apart."""
    is_of_query = isinstance(error, RuntimeError) and str(error) == "Query interrupted"
    return is_of_query or type(error).__name__ in ("KeyboardInterrupt", "DagsterExecutionInterruptedError")


def _in_one_line(error: Exception) -> str | None:
    """Returns what to tell the user, or None for an error that nothing foresaw."""
    from stock_assets.storage.failures import FULL_DISK, causes, explanation

    if any(map(_is_interruption, causes(error))):
        return INTERRUPTED
    explained = explanation(error)
    if isinstance(error, StockAssetsError | OSError):
        return explained if explained == FULL_DISK else str(error)
    if isinstance(error, DatabaseError):
        return explained or Message("The store could not be read or written: {error}.", error=error)
    return explained


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="stock-assets")
@remember_home
def commands() -> None:
    """A local data platform for China A shares. Try `stock-assets demo`, or fill a home with `stock-assets setup`."""


for _command in (
    account.account,
    account.enter,
    ask.ask,
    autostart.autostart,
    backtest.backtest,
    backup.backup_,
    backup.restore,
    check.check,
    compare.compare,
    compute.compute,
    correct.correct,
    correct.release,
    correct.publish,
    correct.rollback,
    correlate.correlate,
    demo.demo,
    diff.diff,
    doctor.doctor,
    explain.explain,
    factor.factor,
    factor.factor_set,
    impact.impact,
    import_files.import_,
    mcp.mcp,
    minutes.minutes,
    move_catalog.move_catalog,
    orders.orders,
    orders.paper,
    pin.pin,
    refresh.refresh,
    replay.replay,
    report.report,
    rerun.rerun,
    results.results,
    run.run,
    screen.screen,
    setup.setup,
    sql.sql,
    sql.versions,
    sql.quarantine,
    status.status,
    trace.trace,
    train.train,
    up.up,
    verify.verify,
    watch.watch,
    web.web,
    worker.worker,
):
    _command.context_class = TranslatingContext
    commands.add_command(_command)


def main() -> None:
    # Names are Chinese, and a redirected stream on Windows is not UTF-8 unless told.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Dagster's import makes a great many objects that never die. Searching them for cycles costs a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Otherwise numpy's idle threads spin for a tenth of a second, and pydantic searches every package for plugins.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # On Windows, click would expand `*`, `$` and `%` in every argument, a quoted formula or query included.
    commands(prog_name="stock-assets", windows_expand_args=False)
