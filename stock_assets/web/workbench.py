"""What the workbench keeps between requests, and what one request is handed."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from stock_assets.config.home import Home
from stock_assets.market.dates import day_of
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator.opening import open_home
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.web.jobs import Jobs

Value = TypeVar("Value")
# These never go into an address, which the browser would keep in its history.
PRIVATE = ("holdings", "password")


class Workbench:
    def __init__(self, home: Home, ui_port: int | None) -> None:
        self.home = home
        self.jobs = Jobs(home)
        self.ui_url = f"http://127.0.0.1:{ui_port}" if ui_port else None
        self._kept: dict[str, tuple[object, Any]] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._loader = ThreadPoolExecutor(1)

    def cached(self, name: str, state: object, work: Callable[[], Value]) -> Value:
        """Returns what the work gave the last time, unless the state that it depends on has changed."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._kept or self._kept[name][0] != state:
                self._kept[name] = state, work()
            value: Value = self._kept[name][1]
            return value

    def in_turn(self, work: Callable[[], Value]) -> Value:
        """Does work that loads the whole market. It all goes through one thread, so its memory does not add up."""
        return self._loader.submit(work).result()

    def close(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)
        self.jobs.close()


@dataclass
class PageRequest:
    workbench: Workbench
    path: str
    # These are the parts of the path that vary, and the query or the posted form.
    named: Mapping[str, Any]
    given: QueryParams
    language: str
    is_posted: bool = False

    @cached_property
    def opened(self) -> OpenHome:
        return open_home(self.workbench.home)

    @cached_property
    def version(self) -> int:
        return self.opened.store.catalog.version()

    @property
    def state(self) -> object:
        """Returns a value that changes whenever the data, its verdicts, the settings or the last finished day do."""
        opened = self.opened
        return self.version, opened.store.catalog.verdicts_stamp(), opened.settings, opened.clock.last_finished_day

    @property
    def day(self) -> date | None:
        return day_of(self.given.get("date") or None)

    def choice(self, name: str, *choices: Any) -> Any:
        """Returns an option that must be one of these, by default the first."""
        chosen = self.given.get(name, str(choices[0]))
        if chosen not in map(str, choices):
            raise StockAssetsError(
                Message("`{name}` must be one of {choices}.", name=name, choices=", ".join(map(str, choices)))
            )
        return next(choice for choice in choices if str(choice) == chosen)

    def address(self, **changes: object) -> str:
        """Returns this view's address with some options changed. One that is None is left out."""
        parameters = [
            (name, value) for name, value in self.given.multi_items() if name not in (*changes, "only", *PRIVATE)
        ]
        query = urlencode([*parameters, *((name, value) for name, value in changes.items() if value is not None)])
        return f"{self.path}?{query}" if query else self.path

    def close(self) -> None:
        if "opened" in vars(self):
            self.opened.__exit__()
