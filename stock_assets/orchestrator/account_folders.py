"""Importing each file that is saved in an account's folder."""

import dagster as dg

from stock_assets.config.home import Home
from stock_assets.config.settings import Settings
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.outcomes import bulk_step
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.sensors import sensor_options
from stock_assets.research.accounts.folders import import_from_folder, new_files
from stock_assets.text.errors import StockAssetsError


@dg.op(config_schema={"account": str, "digests": dg.Field([str], is_required=False, description="By default, all.")})
def import_statements_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        account = context.op_config["account"]
        files = new_files(opened.studies(), account)
        wanted = [path for digest, path in files.items() if digest in context.op_config.get("digests", files)]
        for caution in import_from_folder(opened.studies(), opened.cleaning, opened.analysis, account, wanted):
            context.log.warning(caution)


# A file that is refused would be refused again.
@dg.job(description="Imports the new files of an account's folder.", tags={"dagster/max_retries": "0"})
def import_statements() -> None:
    import_statements_step()


def _request(opened: OpenHome, account: str, tried: set[str]) -> tuple[dg.RunRequest | None, set[str]]:
    """Returns the run for the files that have not been tried, and the digests of all that are not stored."""
    digests = list(new_files(opened.studies(), account))
    untried = [digest for digest in digests if digest not in tried]
    config = {"ops": {import_statements_step.name: {"config": {"account": account, "digests": untried}}}}
    return dg.RunRequest(run_config=config) if untried else None, set(digests)


def watched_folders(home: Home, settings: Settings) -> dg.Definitions:
    accounts = [name for name, account in settings.accounts.items() if account.folder]
    if not accounts:
        return dg.Definitions()

    @dg.sensor(job=import_statements, description="Watches the accounts' folders for new files.", **sensor_options())
    def import_new_statements(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        tried = set((context.cursor or "").split())
        requests = []
        reasons = []
        seen: set[str] = set()
        with open_home(home) as opened:
            for account in accounts:
                try:
                    request, digests = _request(opened, account, tried)
                except StockAssetsError as error:
                    reasons.append(str(error))
                    continue
                requests += [request] if request else []
                seen |= digests
        context.update_cursor(" ".join(sorted(seen)))
        return requests or dg.SkipReason(" ".join(reasons) or "No file is new.")

    return dg.Definitions(jobs=[import_statements], sensors=[import_new_statements])
