"""Compiling the studies' kernels ahead of a user's first study. That takes half a minute after each upgrade."""

from contextlib import suppress

from stock_assets.research.runner import StudyRunner
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_DAYS = 30


def compile_kernels(runner: StudyRunner) -> None:
    """Runs small studies on the first stored days, and saves nothing."""
    days = sorted(runner.reader.store.catalog.rows_by_day("reference_prices"))[:_DAYS]
    if not days:
        return
    runner.say(Message("Compiling the code of the studies, so that your first one starts at once"))
    for kind, options in (("factor", {"formula": "RANK(C / MA(C, 2))"}), ("backtest", {"rank": "C / MA(C, 2)"})):
        # Too few bars only put the compiling off.
        with suppress(StockAssetsError):
            runner.find(runner.settings.study(kind, {**options, "end": days[-1]})[0])
