"""`up`: keeping Dagster and the poller alive, until the user stops them."""

import os
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import dagster as dg
import httpx

from stock_assets.config import intervals
from stock_assets.extensions.registry import active_extensions
from stock_assets.operations.alerts import announce
from stock_assets.operations.notifications import channels, send
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.build import definitions_state, extension_faults
from stock_assets.orchestrator.instance import instance_folder, open_instance
from stock_assets.orchestrator.lineage import asset_datasets
from stock_assets.orchestrator.live_quotes import report_live_quotes
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.reporting import Reporter
from stock_assets.pipeline.live_quotes import PollerThread
from stock_assets.pipeline.planning.timetable import note_turned_off
from stock_assets.pipeline.workers.heartbeat import beat
from stock_assets.pipeline.workers.processes import process_mark
from stock_assets.server.recovery import SilenceTimer, fail_abandoned_runs, final_failures, prompt_missed_retries, reap
from stock_assets.server.services import (
    HOST,
    UI_WORKSPACE,
    Service,
    code_address,
    end_processes,
    services_of,
    write_workspace,
)
from stock_assets.storage.reading.views import publish_views
from stock_assets.text.messages import Message

# A service that runs and shows no sign of life for so long is started again.
SILENT_SECONDS = 180
# After a start or a sleep, catching up has this long before anything is called stale.
SETTLING_SECONDS = 1800
RELOADING_SECONDS = 120
MAX_LOG_BYTES = 20_000_000
LEAST_FREE_BYTES = 10_000_000


class Supervisor:
    def __init__(
        self, opened: OpenHome, instance: dg.DagsterInstance, port: int, private: Path, say: Callable[[str], None]
    ) -> None:
        self.opened = opened
        self.instance = instance
        self.say = say
        self.url = f"http://{HOST}:{port}"
        self._code = code_address(private)
        self.services = services_of(opened.home, instance_folder(opened.store), port, private, self._code)
        self.poller = PollerThread(say)
        self._definitions = definitions_state(opened.store, opened.settings, opened.clock)
        self._client = httpx.Client(timeout=5, trust_env=False)
        self._silences = SilenceTimer()
        self._troubles: dict[str, str] = {}
        self._has_told_of_disk = False
        self._ui_workspace = private / UI_WORKSPACE
        self._extensions: list[str] | None = None
        self._had_faults = False
        self._failures_seen = 0
        # These count the seconds for which the machine was awake.
        self._awake = self._woke_at = self._watched_at = self._alerted_at = 0.0

    def run(self) -> None:
        self._guarded(self._start_what_is_down, self._supply_the_demo)
        self._guarded(self._show_broken_extensions, self._show_stored_days)
        is_ready = False
        before = time.time()
        while True:
            time.sleep(2 if is_ready else 0.5)
            passed = time.time() - before
            before = time.time()
            self._awake += min(max(passed, 0), 10)
            self._woke_at = self._awake if passed > 10 * intervals.ALERT_SECONDS else self._woke_at
            if not all(service.process for service in self.services) or not self.services[0].is_running:
                self._guarded(self._start_what_is_down)
            if not is_ready:
                is_ready = self._answers()
                if is_ready:
                    self.say(Message("The UI is at {url}. Press Ctrl-C to stop.", url=self.url))
            if self._awake - self._watched_at >= intervals.WATCH_SECONDS:
                self._watched_at = self._awake
                self._guarded(self._start_what_is_down, self._read_config, self._listen, self._reap, self._cut_log)
                self._guarded(self._reload_definitions, self._show_broken_extensions)
                self._guarded(self._exchange_notes, self._stand_in_for_the_sensor, self._supply_the_demo)
            if self._awake - self._alerted_at >= intervals.ALERT_SECONDS:
                self._alerted_at = self._awake
                self._guarded(self._watch_disk, self._prompt_retries, self._alert)

    def _guarded(self, *duties: Callable[[], None]) -> None:
        """A full disk or a slip in config.json passes, and nothing else would start this loop again."""
        for duty in duties:
            try:
                duty()
                self._troubles.pop(duty.__name__, None)
            except Exception as error:
                if self._troubles.get(duty.__name__) != (trouble := str(error).partition("\n")[0]):
                    self._troubles[duty.__name__] = trouble
                    self.say(Message("Warning: {trouble}", trouble=trouble))

    def _show_stored_days(self) -> None:
        """Does it while the definitions load, so that the UI opens with the stored days green. A run adds the rest."""
        reporter = Reporter.of(self.instance, self.opened)
        for dataset in asset_datasets().values():
            reporter.asset(dataset).show_colours(with_previews=False)

    def _stand_in_for_the_sensor(self) -> None:
        """While config.json has a mistake, every run fails at its start, and so would turn stored days red."""
        if self._troubles.keys().isdisjoint((self._read_config.__name__, self._reload_definitions.__name__)):
            return
        failures = self.instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
        if failures != self._failures_seen:
            self._show_stored_days()
            self._failures_seen = failures

    def _supply_the_demo(self) -> None:
        if not self.opened.home.is_synthetic:
            return
        from stock_assets.demo.vendor import Vendor
        from stock_assets.operations.demo import store_tables_without_files

        vendor = Vendor(self.opened.home)
        if vendor.has_started:
            vendor.deliver(self.opened.clock.now())
            store_tables_without_files(self.opened.cleaning, vendor)
            self.opened.writer.tidy()

    def _read_config(self) -> None:
        self.opened = open_home(self.opened.home)

    def _reload_definitions(self) -> None:
        """The UI then shows a new screen, extension or imported table, and the schedules keep any new times."""
        opened = self.opened
        state = definitions_state(opened.store, opened.settings, opened.clock)
        if state != self._definitions and self._last_sign(self.services[0]):
            opened.check_config()
            compat.code_server(self._code).reload_code(RELOADING_SECONDS)
            self._definitions = state

    def _show_broken_extensions(self) -> None:
        state = [extension.digest for extension in active_extensions()]
        if state == self._extensions:
            return
        faults = extension_faults(self.opened)
        if faults or self._had_faults:
            write_workspace(self._ui_workspace, self._code, bool(faults))
            if self.services[2].is_running:
                reload = {"query": "mutation { reloadWorkspace { __typename } }"}
                self._client.post(f"{self.url}/graphql", json=reload, timeout=RELOADING_SECONDS).raise_for_status()
        if self._extensions is not None:
            for fault in faults:
                self.say(Message("Warning: {fault}", fault=fault))
        self._extensions = state
        self._had_faults = bool(faults)

    def _exchange_notes(self) -> None:
        """Tells `status` what is turned off in the UI, and the UI that live quotes are coming in."""
        note_turned_off(self.opened.home, compat.stopped_schedules_and_sensors(self.instance))
        report_live_quotes(self.instance, self.opened.store, self.opened.clock)

    def _start_what_is_down(self) -> None:
        code, daemon, _ = self.services
        # Without the definitions, the daemon would fail the queued runs.
        if not code.is_running:
            daemon.kill()
        for service in self.services:
            if not service.is_running and (service is code or self._last_sign(code)):
                is_again = service.process is not None
                service.start()
                if is_again:
                    self.say(
                        Message(
                            "The {service} had stopped, and is started again. Its log is up.log in the home.",
                            service=service.name,
                        )
                    )
        # It gets sources of its own, because it makes them impatient.
        self.poller.keep_running(replace(self.opened.sources))

    def _answers(self) -> bool:
        try:
            return self._client.get(f"{self.url}/server_info").is_success
        except httpx.HTTPError:
            return False

    def _last_sign(self, service: Service) -> float | None:
        if service.name == "daemon":
            return max(
                (heartbeat.timestamp for heartbeat in self.instance.get_daemon_heartbeats().values()), default=None
            )
        if service.name == "webserver":
            return time.time() if self._answers() else None
        with suppress(compat.CodeUnreachableError):
            compat.code_server(self._code).ping("")
            return time.time()
        return None

    def _listen(self) -> None:
        journal = self.opened.store.journal
        beat(journal, "orchestrator", process_mark())
        for service in self.services:
            if service.process and service.is_running:
                service.helpers = service.process.children()
                sign = self._last_sign(service)
                if sign:
                    beat(journal, service.name, process_mark(service.process.pid), at=sign)
                if self._silences.of(service.name, (service.process.pid, sign), self._awake) > SILENT_SECONDS:
                    service.kill()

    def _reap(self) -> None:
        reap(self.instance, self.opened.store, self.opened.settings, self._silences, self._awake)

    def _prompt_retries(self) -> None:
        prompt_missed_retries(self.instance)

    def _cut_log(self) -> None:
        log = self.opened.home.path / "up.log"
        if log.stat().st_size > MAX_LOG_BYTES:
            os.truncate(log, 0)

    def _watch_disk(self) -> None:
        """This alert is not noted in the journal, which a full disk would refuse."""
        free = shutil.disk_usage(self.opened.home.path).free
        if free < LEAST_FREE_BYTES and not self._has_told_of_disk:
            text = Message("The home's disk is full. Work goes on when there is room.")
            self.say(text)
            sent = [
                send(self.opened.home, channel, [text]) for channel in channels(self.opened.settings.alerts).values()
            ]
            self._has_told_of_disk = all(sent)
        elif free > 10 * LEAST_FREE_BYTES:
            self._has_told_of_disk = False

    def _alert(self) -> None:
        if self.opened.settings.alerts.urls:
            has_settled = self._awake - self._woke_at >= SETTLING_SECONDS
            announce(self.opened.sources, final_failures(self.instance), has_settled)


@contextmanager
def _interrupted_once() -> Iterator[None]:
    """Further signals must not cut short the ending of the processes."""
    signals = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

    def interrupt(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in signals:
        # `nohup` ignores a hang-up, and that stands.
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    with suppress(KeyboardInterrupt):
        yield


def serve(opened: OpenHome, port: int, say: Callable[[str], None]) -> None:
    home = opened.home
    store = opened.store
    workers = opened.settings.workers
    with open_instance(store, workers) as instance, tempfile.TemporaryDirectory() as private:
        supervisor = Supervisor(opened, instance, port, Path(private), say)
        try:
            with _interrupted_once():
                fail_abandoned_runs(instance, store, workers)
                # They hold full paths, so a home that was moved needs new ones.
                publish_views(store)
                supervisor.run()
        finally:
            end_processes(home)
            beat(store.journal, "orchestrator", None)
