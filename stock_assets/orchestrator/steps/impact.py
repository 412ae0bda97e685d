"""What one version changed downstream.

The analyses are brought up to date in a trial store, with the version and without it, and then compared. So neither
later changes nor the moment of the last refresh have any part in the answer.
"""

import json
from dataclasses import replace
from datetime import date

import pyarrow as pa

from stock_assets.analyzer.consequences import Consequences
from stock_assets.analyzer.study import Findings
from stock_assets.bundled import sql_text
from stock_assets.datasets import in_layer, stored_dataset
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.analysing import refresh
from stock_assets.orchestrator.steps.rerunning import Recipe
from stock_assets.orchestrator.steps.studying import Researcher
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage import results
from stock_assets.storage.differences import NO_DIFFERENCES, differences
from stock_assets.storage.rollback import roll_back
from stock_assets.storage.trial import trial_of

# The stored indicators have six decimals.
TOLERANCE = 1e-6
MOST_CHANGES, MOST_CELLS, MOST_STUDIES = 100_000, 1_000_000, 30
_IN_ORDER = 'ORDER BY dataset, symbol, day, key, "column"'


class TooLarge(StockAssetsError):
    pass


def impact(work: Work, wanted: int | str, tolerance: float = TOLERANCE) -> results.Saved:
    return results.save(work.platform.store, *find_impact(work, wanted, tolerance), work.by)


def find_impact(
    work: Work, wanted: int | str, tolerance: float = TOLERANCE
) -> tuple[results.Saved, dict[str, pa.Table]]:
    store, work.pulse.agent = work.platform.store, "analyzer"
    if not 0 <= tolerance < 1:
        raise StockAssetsError("The tolerance is a fraction, from 0 to below 1.")
    version, dataset, first = _described(work, wanted)
    query = differences(store, work.duck, dataset, version - 1, version)
    changes = work.duck.sql(f"FROM ({query}) {_IN_ORDER} LIMIT {MOST_CHANGES + 1}").to_arrow_table()
    if changes.num_rows > MOST_CHANGES:
        raise TooLarge(
            f"Version {version} has more than the limit of {MOST_CHANGES:,} changes, so it is no correction. "
            f"See `stock-assets diff {version - 1} {version}`."
        )
    recipes, cautions = _recipes(work.platform, version, first)
    consequences = Consequences()
    with trial_of(store) as trial_store, store.connect() as duck:
        trial = replace(work, platform=Platform(store.home, work.platform.clock, trial_store), duck=duck, touched={})
        (new, after), (old, before) = (_tried(trial, each, recipes) for each in (version, version - 1))
        values, cells = _moved(trial, old, new, tolerance)
    for recipe, was, now in zip(recipes, before, after, strict=True):
        if isinstance(was, str) or isinstance(now, str):
            cautions.append(f"{recipe.label} could not be compared. {was if isinstance(was, str) else now}")
        else:
            consequences.add(recipe.study.kind, recipe.label, recipe.result, was, now)
    moved = sum(values["cells"].to_pylist())
    cautions += [f"`cells` has the first {MOST_CELLS:,} of {moved:,}."] * (moved > MOST_CELLS)
    summary = {"dataset": dataset.name, "changes": changes.num_rows, "values_moved": moved}
    for kind in ("screen", "backtest"):
        checked = sum(recipe.study.kind == kind for recipe in recipes)
        summary |= {f"{kind}s_checked": checked, f"{kind}s_changed": consequences.changed[kind]}
    tables = {"changes": changes, "values": values, "cells": cells, **consequences.tables}
    parameters, settings = {"version": version, "tolerance": tolerance}, work.platform.settings.of_studies
    saved = results.Saved(
        "", "impact", f"version {version}", version, parameters, settings, summary, cautions, list(tables)
    )
    return saved, tables


def _described(work: Work, wanted: int | str) -> tuple[int, Dataset, date]:
    """With the first day that it bears on."""
    catalog = work.platform.store.catalog
    version = catalog.checked_version(wanted)
    query = "SELECT dataset, first_day, correlation_id FROM versions WHERE version = ?"
    with catalog.reading() as connection:
        found, earlier = (connection.execute(query, [number]).fetchone() for number in (version, version - 1))
    # A commit ends with its notes of corrections or rejected rows, and a pin made after it names those.
    if found and earlier and stored_dataset(found[0]).layer == "ledger" and found[2] == earlier[2]:
        return _described(work, version - 1)
    if not found or (dataset := stored_dataset(found[0])).layer != "clean":
        what = f"is of {found[0]}" if found else "is the empty store"
        raise StockAssetsError(
            f"Version {version} {what}. Give one of a cleaned table, as in `stock-assets versions --dataset kline`, "
            "or see `stock-assets diff`."
        )
    catalog.checked_version(version - 1)
    return version, dataset, date.fromisoformat(found[1]) if found[1] else date.min


def _recipes(platform: Platform, version: int, first: date) -> tuple[list[Recipe], list[str]]:
    """The named studies, and the saved ones on the days that they had. One that ends before `first` cannot change."""
    settings, store = platform.settings, platform.store
    newest = max(store.catalog.rows_by_day("kline", version=version), default=date.min)
    found: dict[str, Recipe] = {}

    def add(recipe: Recipe) -> None:
        study, ending = recipe.study, "date" if recipe.study.kind == "screen" else "end"
        last = study.last_day or newest
        if first <= last and (last <= newest or ending == "end"):
            study = study.model_copy(update={ending: min(last, newest)})
            key = json.dumps([study.model_dump(mode="json"), recipe.settings, recipe.extras and recipe.result])
            found.setdefault(key, replace(recipe, study=study))

    for name, study in (*settings.screens.items(), *settings.strategies.items()):
        add(Recipe(study, settings.of_studies, {}, name))
    named = len(found)
    for saved in results.of_kinds(store, "screen", "backtest"):
        if saved.kind == "screen":
            add(Recipe.of(platform, saved, date=saved.summary["day"]))
        # A named strategy is saved again each day, a day longer.
        elif saved.name not in settings.strategies or saved.parameters != settings.strategies[saved.name].model_dump(
            mode="json"
        ):
            add(Recipe.of(platform, saved, end=saved.summary["last_day"]))
    recipes, left = list(found.values())[: named + MOST_STUDIES], len(found) - named - MOST_STUDIES
    cautions = [f"Only the newest {MOST_STUDIES} saved studies are compared, and {left:,} are not."] * (left > 0)
    return sorted(recipes, key=lambda recipe: recipe.study.last_day or newest), cautions


def _tried(trial: Work, version: int, recipes: list[Recipe]) -> tuple[int, list[Findings | str]]:
    trial.say(f"Working out the analyses as at version {version}")
    roll_back(trial.platform.store, version, trial.by)
    refresh(replace(trial, say=lambda _: None))
    researcher, found = Researcher(), list[Findings | str]()
    for recipe in recipes:
        try:
            found.append(researcher.find(recipe.at(trial), recipe.study, **recipe.extras)[1])
        except StockAssetsError as error:
            found.append(str(error))
    return trial.platform.store.catalog.version(), found


def _moved(trial: Work, before: int, after: int, tolerance: float) -> tuple[pa.Table, pa.Table]:
    store, duck = trial.platform.store, trial.duck
    duck.execute(f"CREATE TABLE moved AS {NO_DIFFERENCES}")
    for dataset in in_layer("analysis"):
        duck.execute(f"INSERT INTO moved {differences(store, duck, dataset, before, after, tolerance)}")
    values = duck.sql(sql_text("views/moved_values")).to_arrow_table()
    return values, duck.sql(f"SELECT * EXCLUDE (key) FROM moved {_IN_ORDER} LIMIT {MOST_CELLS}").to_arrow_table()
