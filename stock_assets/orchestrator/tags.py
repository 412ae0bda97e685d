"""The tags that runs carry."""

import dagster as dg

CORRELATION_TAG = "stock_assets/correlation_id"
# The run of a command has this, as it has no daemon behind it.
PROCESS_TAG = "stock_assets/process"
# A run has this if it failed only because some of its days were held or missing. Nothing is broken then.
UNPUBLISHED_TAG = "stock_assets/unpublished"
# These mark the run that serves a request for bars, and the run of the study that was waiting for them.
REQUEST_TAG = "stock_assets/request"
RERUN_TAG = "stock_assets/rerun_of"
# A run has this once its failure has been reported a second time, because Dagster did not start its retry.
REPORTED_AGAIN_TAG = "stock_assets/failure_reported_again"
PRIORITY_TAG = "dagster/priority"
# dagster.yaml lets one such run go at a time, so that the day's own runs always find a place.
IN_BACKGROUND = {"stock_assets/background": "true", PRIORITY_TAG: "-1"}


def correlation_id(run: dg.DagsterRun) -> str:
    """The runs of one backfill share an id, as do a run and its retries."""
    return run.tags.get(CORRELATION_TAG) or run.tags.get("dagster/backfill") or run.root_run_id or run.run_id


def priority_of(run: dg.DagsterRun) -> int:
    """A priority that is not a number counts as 0, as it does in Dagster."""
    tagged = run.tags.get(PRIORITY_TAG, "")
    return int(tagged) if tagged.removeprefix("-").isdecimal() else 0


def is_automatic(run: dg.DagsterRun) -> bool:
    return "dagster/sensor_name" in run.tags or "dagster/schedule_name" in run.tags
