"""What one version changed downstream.

The analyses are brought up to date in a trial store, with the version and without it, and then compared. So neither
later changes nor the moment of the last refresh have any part in the answer.
"""

import json
from dataclasses import replace
from datetime import date

import pyarrow as pa

from stock_assets.analyzer.studies.comparison import ResultComparison
from stock_assets.analyzer.studies.context import Findings
from stock_assets.config.settings import Settings
from stock_assets.config.studies import Backtest
from stock_assets.datasets import of_market
from stock_assets.datasets.declaration import Dataset
from stock_assets.pipeline.analysis import AnalysisStage
from stock_assets.pipeline.progress import Progress
from stock_assets.pipeline.writer import Writer
from stock_assets.research.rerun import SavedStudy
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.maintenance.rollback import roll_back
from stock_assets.storage.reading.differences import NO_DIFFERENCES, differences
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.results import results
from stock_assets.storage.store import Store
from stock_assets.storage.trial import trial_of
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# The stored factors have seven digits.
TOLERANCE = 1e-6
MOST_CHANGES = 100_000
MOST_CELLS = 1_000_000
MOST_STUDIES = 30
_IN_ORDER = 'ORDER BY dataset, symbol, day, key, "column"'


class TooLarge(StockAssetsError):
    pass


def impact(analysis: AnalysisStage, wanted: int | str, tolerance: float = TOLERANCE) -> results.SavedResult:
    return results.save(analysis.reader.store, *find_impact(analysis, wanted, tolerance), analysis.writer.by)


def find_impact(
    analysis: AnalysisStage, wanted: int | str, tolerance: float = TOLERANCE
) -> tuple[results.SavedResult, dict[str, pa.Table]]:
    store = analysis.reader.store
    duck = analysis.reader.duck
    analysis.progress.working_as("analyzer")
    if not 0 <= tolerance < 1:
        raise StockAssetsError(Message("The tolerance is a fraction, from 0 to below 1."))
    version, dataset, first = _described(store, wanted)
    if dataset.is_of_accounts:
        raise StockAssetsError(Message("Version {version} is about an account, which no study reads.", version=version))
    query = differences(store, duck, dataset, version - 1, version)
    changes = duck.sql(f"FROM ({query}) {_IN_ORDER} LIMIT {MOST_CHANGES + 1}").to_arrow_table()
    if changes.num_rows > MOST_CHANGES:
        raise TooLarge(
            Message(
                "Version {version} has more than the limit of {most_changes:,} changes, so it is no correction. See "
                "`stock-assets diff {earlier} {version}`.",
                version=version,
                most_changes=MOST_CHANGES,
                earlier=version - 1,
            )
        )
    saved_studies, cautions = _saved_studies(store, analysis.settings, version, first)
    comparison = ResultComparison()
    with trial_of(store) as trial_store, store.connect() as trial_duck:
        trial = _in_trial(analysis, Reader(trial_store, trial_duck))
        tried = []
        for compared in (version, version - 1):
            analysis.progress.say(Message("Working out the analyses as at version {item}", item=compared))
            tried.append(_tried(trial, compared, saved_studies))
        (new, after), (old, before) = tried
        values, cells = _moved(trial.reader, old, new, tolerance)
    for saved_study, was, now in zip(saved_studies, before, after, strict=True):
        if isinstance(was, str) or isinstance(now, str):
            cautions.append(
                Message(
                    "{label} could not be compared. {was}",
                    label=saved_study.label,
                    was=was if isinstance(was, str) else now,
                )
            )
        else:
            comparison.add(saved_study.study.kind, saved_study.label, saved_study.result, was, now)
    moved = sum(values["cells"].to_pylist())
    if moved > MOST_CELLS:
        cautions.append(
            Message("`cells` has the first {most_cells:,} of {moved:,}.", most_cells=MOST_CELLS, moved=moved)
        )
    summary = {"dataset": dataset.name, "changes": changes.num_rows, "values_moved": moved}
    for kind in ("screen", "backtest"):
        checked = sum(saved_study.study.kind == kind for saved_study in saved_studies)
        summary |= {f"{kind}s_checked": checked, f"{kind}s_changed": comparison.changed[kind]}
    tables = {"changes": changes, "values": values, "cells": cells, **comparison.tables}
    parameters = {"version": version, "tolerance": tolerance}
    settings = analysis.settings.of_studies
    saved = results.SavedResult(
        "", "impact", f"version {version}", version, parameters, settings, summary, cautions, list(tables)
    )
    return saved, tables


def _described(store: Store, wanted: int | str) -> tuple[int, Dataset, date]:
    """Returns the version, its dataset, and the first day that it bears on."""
    catalog = store.catalog
    version = catalog.checked_version(wanted)
    query = "SELECT dataset, first_day, correlation_id FROM versions WHERE version = ?"
    with catalog.reading() as connection:
        wanted_row, earlier = (connection.execute(query, [number]).fetchone() for number in (version, version - 1))
    # A commit ends with its notes of corrections or rejected rows, and a pin made after it names those.
    if wanted_row and earlier and store.dataset_of(wanted_row[0]).layer == "ledger" and wanted_row[2] == earlier[2]:
        return _described(store, version - 1)
    if not wanted_row or (dataset := store.dataset_of(wanted_row[0])).layer != "clean":
        what = Message("is of {dataset}", dataset=wanted_row[0]) if wanted_row else Message("is the empty store")
        raise StockAssetsError(
            Message(
                "Version {version} {what}. Give one of a cleaned table, as in `stock-assets versions --dataset "
                "kline`, or see `stock-assets diff`.",
                version=version,
                what=what,
            )
        )
    catalog.checked_version(version - 1)
    return version, dataset, date.fromisoformat(wanted_row[1]) if wanted_row[1] else date.min


def _saved_studies(store: Store, settings: Settings, version: int, first: date) -> tuple[list[SavedStudy], list[str]]:
    """Lists the named studies, and the saved ones on their own days. One that ends before `first` cannot change."""
    newest = max(store.catalog.rows_by_day("kline", version=version), default=date.min)
    by_key: dict[str, SavedStudy] = {}

    def add(saved_study: SavedStudy) -> None:
        study = saved_study.study
        ending = saved_study.study.last_day_option
        last = study.last_day or newest
        if first <= last and (last <= newest or ending == "end"):
            plain = {"details": False} if isinstance(study, Backtest) else {}
            study = study.model_copy(update={ending: min(last, newest), **plain})
            key = json.dumps(
                [study.model_dump(mode="json"), saved_study.settings, saved_study.extras and saved_study.result]
            )
            by_key.setdefault(key, replace(saved_study, study=study))

    for name, study in (*settings.screens.items(), *settings.strategies.items()):
        add(SavedStudy(study, settings.of_studies, {}, name))
    named = len(by_key)
    for saved in results.of_kinds(store, "screen", "backtest"):
        if saved.kind == "screen":
            add(SavedStudy.of(store, saved, date=saved.summary["day"]))
        # A named strategy is saved again each day, a day longer.
        elif saved.name not in settings.strategies or saved.parameters != settings.strategies[saved.name].model_dump(
            mode="json"
        ):
            add(SavedStudy.of(store, saved, end=saved.summary["last_day"]))
    saved_studies = list(by_key.values())[: named + MOST_STUDIES]
    left = len(by_key) - named - MOST_STUDIES
    cautions: list[str] = (
        [
            Message(
                "Only the newest {most_studies} saved studies are compared, and {left:,} are not.",
                most_studies=MOST_STUDIES,
                left=left,
            )
        ]
        if left > 0
        else []
    )
    return sorted(saved_studies, key=lambda saved_study: saved_study.study.last_day or newest), cautions


def _in_trial(analysis: AnalysisStage, trial: Reader) -> AnalysisStage:
    """Returns a stage that works in the trial store, and says nothing."""
    trial.duck.execute(f"SET memory_limit = '{analysis.settings.duckdb_memory}'")
    heartbeat = analysis.progress.heartbeat
    by = analysis.writer.by
    writer = Writer(trial.store, trial.duck, analysis.clock, heartbeat, by.run_id, by.correlation_id)
    progress = Progress(lambda _: None, heartbeat)
    return AnalysisStage(trial, writer, analysis.settings, analysis.clock, progress, analysis.call_asset)


def _tried(trial: AnalysisStage, version: int, saved_studies: list[SavedStudy]) -> tuple[int, list[Findings | str]]:
    roll_back(trial.reader.store, version, trial.writer.by)
    trial.refresh()
    runner = StudyRunner(trial.reader, trial.settings, trial.clock)
    outcomes: list[Findings | str] = []
    for saved_study in saved_studies:
        try:
            outcomes.append(saved_study.find(runner))
        except StockAssetsError as error:
            outcomes.append(str(error))
    return trial.reader.store.catalog.version(), outcomes


def _moved(trial: Reader, before: int, after: int, tolerance: float) -> tuple[pa.Table, pa.Table]:
    store = trial.store
    duck = trial.duck
    duck.execute(f"CREATE TABLE moved AS {NO_DIFFERENCES}")
    for dataset in of_market("analysis"):
        duck.execute(f"INSERT INTO moved {differences(store, duck, dataset, before, after, tolerance)}")
    values = duck.sql(sql_text("views/moved_values")).to_arrow_table()
    return values, duck.sql(f"SELECT * EXCLUDE (key) FROM moved {_IN_ORDER} LIMIT {MOST_CELLS}").to_arrow_table()
