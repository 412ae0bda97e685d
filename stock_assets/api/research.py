"""Research from Python. The manual lists each study's options."""

import os
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stock_assets.api.result import Result, frame_of_values
from stock_assets.market.dates import day_of
from stock_assets.storage.failures import store_errors
from stock_assets.text.caution import first_few
from stock_assets.text.errors import StockAssetsError, warn
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    import pandas as pd

    from stock_assets.operations.open_home import OpenHome
    from stock_assets.research.runner import MarketCache
    from stock_assets.storage.store import Store


class Research:
    """Provides the methods of a `Connection` that run studies."""

    _store: "Store"
    _as_of: int | str | None

    @cached_property
    def _loaded(self) -> "MarketCache":
        return {}

    def _open(self) -> "OpenHome":
        """Opens the home and leaves it open, because a cached market reads further fields through its connection."""
        from stock_assets.orchestrator.opening import open_home

        return open_home(self._store.home)

    def _study(self, kind: str, options: dict[str, Any], **extras: Any) -> Result:
        from stock_assets.research.requests import request_for, script_among
        from stock_assets.research.studies import run

        opened = self._open()
        cautions: list[str] = []
        extras["script"], options = script_among(options)
        for option in ("formula", "rank"):
            if not isinstance(options.get(option), str | None):
                from stock_assets.analyzer.formula.fields import GIVEN
                from stock_assets.pipeline.signals import rows_of_frame

                extras["signal"], cautions = rows_of_frame(options[option], "signal", opened.clock)
                options[option] = GIVEN
        runner = opened.studies(self._as_of, self._loaded)
        with store_errors():
            request = request_for(runner, kind, options, **extras)
            saved = run(runner, opened.writer, request)
        result = Result(self._store, saved)
        shown = (
            result.cautions
            if request.study.is_for_an_account
            else first_few(result.cautions, Message("the result's `cautions`"))
        )
        warn(cautions + shown, 4)
        return result

    def compute(
        self,
        formulas: str | Iterable[str] | Mapping[str, str],
        symbols: str | Iterable[str] | None = None,
        start: str | date | None = None,
        end: str | date | None = None,
        *,
        market: str = "stock",
    ) -> "pd.DataFrame":
        """Returns each formula's value on each bar. Ranks are over the whole market, whatever `symbols` is."""
        from stock_assets.config.studies import study_of

        study = study_of(
            "values", {"columns": formulas, "symbols": symbols, "start": start, "end": end, "market": market}
        )
        with store_errors():
            version, findings = self._open().studies(self._as_of, self._loaded).find(study)
        warn(findings.cautions)
        frame = frame_of_values(findings.tables["values"])
        frame.attrs.update(version=version, synthetic=self._store.home.is_synthetic)
        return frame

    def screen(self, formula: str, date: str | date | None = None, **options: Any) -> Result:
        """Finds the stocks that meet a condition on a day, by default the newest stored."""
        return self._study("screen", {"formula": formula, "date": date, **options})

    def factor(self, formula: "str | pd.DataFrame | pd.Series", **options: Any) -> Result:
        """Measures a factor's rank IC, the decay of that IC, its quantile returns and its turnover.

        A frame of values can take the place of the formula.
        """
        return self._study("factor", {"formula": formula, **options})

    def factor_set(self, factors: str | Iterable[str] | Mapping[str, str], **options: Any) -> Result:
        """Ranks many factors, or a set such as "alpha158", and says which are unlikely to be luck."""
        return self._study("factor_set", {"factors": factors, **options})

    def correlate(self, symbols: str | Iterable[str] | None = None, **options: Any) -> Result:
        """Computes a correlation matrix of stocks or `factors`, the stocks most `similar_to` one, or rolling `beta`."""
        return self._study("correlation", {"symbols": symbols, **options})

    def backtest(
        self,
        rank: "str | pd.DataFrame | pd.Series | None" = None,
        *,
        weights: "pd.DataFrame | str | os.PathLike[str] | None" = None,
        **options: Any,
    ) -> Result:
        """Holds the `top` stocks by `rank`, trades `entry` and `exit` signals, or follows `weights`.

        A frame of values, or the file of a script, can take the place of the formula `rank`.
        """
        return self._study("backtest", {"rank": rank, **options}, weights=weights)

    def orders(
        self,
        strategy: "str | pd.DataFrame | pd.Series | None" = None,
        holdings: "pd.DataFrame | Mapping[str, float] | str | os.PathLike[str] | None" = None,
        cash: float | None = None,
        date: str | date | None = None,
        *,
        weights: "pd.DataFrame | str | os.PathLike[str] | None" = None,
        account: str | None = None,
        take_over: bool | None = None,
        **options: Any,
    ) -> Result:
        """Finds what a strategy trades on the day after `date`, by default the last finished day. Nothing is sent.

        The strategy is a name in config.json, a script's file, or a rank with the options of a backtest. With
        `account`, the holdings and the cash come from that account's ledger.
        """
        options = {"rank": strategy, "cash": cash, "date": date, **options}
        return self._study("orders", options, weights=weights, holdings=holdings, account=account, take_over=take_over)

    def account(self, name: str, date: str | date | None = None) -> Result:
        """Reports on a real account, up to a day or else to the last of its ledger."""
        from stock_assets.research.accounts.report import account_report

        opened = self._open()
        with store_errors():
            saved = account_report(opened.studies(self._as_of, self._loaded), name, day_of(date), opened.writer.by)
        warn(saved.cautions)
        return Result(self._store, saved)

    def paper(self, strategy: str, date: str | date | None = None) -> Result:
        """Records a named strategy's paper account through a day, and compares it with a backtest on today's data."""
        if self._as_of is not None:
            raise StockAssetsError(Message("A paper account goes on with the newest data, so connect without `as_of`."))
        with store_errors():
            saved, obstacles = self._open().paper_account(strategy, day_of(date))
        warn(obstacles + saved.cautions)
        return Result(self._store, saved)

    def train(self, features: str | Iterable[str] | Mapping[str, str], model: Any = None, **options: Any) -> Result:
        """Walks a model forward, and stores its predictions as the formula field that `signal` names.

        The model is "ridge", "lightgbm", or any object with `fit` and `predict`.
        """
        if isinstance(model, str | None):
            return self._study("train", {"features": features, "model": model, **options})
        return self._study("train", {"features": features, "model": "own", **options}, estimator=model)

    def add_signal(self, name: str, frame: "pd.DataFrame | pd.Series", *, replace: bool = False) -> int:
        """Stores a long, wide or Qlib-indexed table of values as the field and table `name`. Returns the version.

        The values are merged into those stored, unless they are to `replace` them all.
        """
        from stock_assets.pipeline.signals import rows_of_frame
        from stock_assets.research.signals import add_signal

        with self._open() as opened, store_errors():
            name = str(name).strip().lower()
            rows, cautions = rows_of_frame(frame, name, opened.clock)
            cautions += add_signal(opened.studies(), opened.writer, name, rows, replace)[1]
            opened.writer.tidy()
        warn(cautions)
        return self._store.catalog.version()

    def impact(self, version: int | str, tolerance: float | None = None) -> Result:
        """Finds what a version of a cleaned table changed in the analyses, the screens and the backtests."""
        from stock_assets.corrections.impact import TOLERANCE, impact

        result = Result(
            self._store, impact(self._open().analysis, version, TOLERANCE if tolerance is None else tolerance)
        )
        warn(result.cautions)
        return result

    def result(self, id: str) -> Result:
        """Loads a result that was saved earlier."""
        from stock_assets.storage.results.results import load

        return Result(self._store, load(self._store, id))

    def report(
        self, subject: str = "overview", date: str | date | None = None, path: str | os.PathLike[str] | None = None
    ) -> Path:
        """Writes the HTML page of a day's market, a stock or a result, by default into the home. Returns its path."""
        from stock_assets.reports.pages import page_of, write_page

        opened = self._open()
        name, page = page_of(opened.reader, opened.settings, opened.clock, str(subject), day_of(date), self._as_of)
        return write_page(opened.home, name, page, path)
