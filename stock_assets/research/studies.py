"""The one way to run a study, whichever way in it was asked for."""

from stock_assets.config.studies import Orders, Train
from stock_assets.pipeline.writer import Writer
from stock_assets.research.orders import run_orders
from stock_assets.research.requests import Request
from stock_assets.research.runner import StudyRunner
from stock_assets.research.signals import train
from stock_assets.storage.results.results import SavedResult


def run(runner: StudyRunner, writer: Writer, request: Request) -> SavedResult:
    """Runs a study and saves its result. Orders need data that is fit to trade on, and predictions are stored."""
    study = request.study
    if request.of_account:
        from stock_assets.research.accounts.orders import account_orders

        return account_orders(runner, writer, request.of_account)
    if isinstance(study, Orders):
        return run_orders(runner, study, request.name, writer.by, request.cautions, **request.inputs)
    if isinstance(study, Train):
        saved = train(runner, writer, study, request.name, **request.inputs)
        writer.tidy()
        return saved
    return runner.run(study, request.name, writer.by, **request.inputs)
