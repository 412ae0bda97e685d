"""Dagster's Celery launcher, set up from a home's config so that no password stands in Dagster's."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import dagster as dg
from dagster_celery.launcher import CeleryRunLauncher
from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG
from kombu.exceptions import OperationalError
from redis import RedisError

from stock_assets.config.home import Home
from stock_assets.orchestrator.compat import CodeUnreachableError
from stock_assets.orchestrator.opening import open_home
from stock_assets.pipeline.workers.broker import RUNS, celery_options
from stock_assets.text.messages import Message


class WorkerLauncher(CeleryRunLauncher):
    @classmethod
    def config_type(cls) -> Any:
        return {"home": str}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        home = Home(Path(config_value["home"]))
        return cls(RUNS, inst_data=inst_data, **celery_options(home, open_home(home).settings.workers))

    def launch_run(self, context: Any) -> None:
        try:
            super().launch_run(context)
        except (OperationalError, RedisError) as error:
            # After this error alone Dagster puts the run back in its queue.
            raise CodeUnreachableError(Message("The broker failed: {error}", error=error)) from None

    @property
    def supports_check_run_worker_health(self) -> bool:
        """Celery counts the task of a killed worker as running for ever. `up` watches the process."""
        return False

    def get_run_worker_debug_info(self, run: dg.DagsterRun, include_container_logs: bool | None = True) -> None:
        """Returns nothing. The information would come from Celery's results, which are not kept."""

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        if not run or run.is_finished:
            return False
        # Otherwise it would count as crashed, and be retried.
        self._instance.report_run_canceling(run)
        self.kill(run)
        return True

    def kill(self, run: dg.DagsterRun) -> None:
        task = run.tags.get(DAGSTER_CELERY_TASK_ID_TAG)
        if task:
            with suppress(OperationalError, RedisError):
                self.celery.control.revoke(task, terminate=True, signal="SIGKILL")
