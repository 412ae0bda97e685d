"""Running saved studies again."""

from dataclasses import dataclass, replace
from typing import Any

from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.studying import Researcher
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage import results
from stock_assets.studies import KINDS, Study, study_of


@dataclass(frozen=True)
class Recipe:
    """All that a result follows from, apart from the data."""

    study: Study
    settings: dict[str, Any]
    extras: dict[str, Any]
    label: str
    # The saved result that it repeats.
    result: str | None = None

    @classmethod
    def of(cls, platform: Platform, saved: results.Saved, **changes: Any) -> "Recipe":
        has_weights = "weights" in saved.tables
        extras = {"weights": results.read_table(platform.store, saved, "weights")} if has_weights else {}
        study = study_of(saved.kind, saved.parameters | changes)
        return cls(study, saved.settings, extras, saved.name or next(iter(study.formulas), "weights"), saved.id)

    def at(self, work: Work) -> Work:
        return replace(work, platform=work.platform.with_settings(self.settings))


def rerun(work: Work, identity: str) -> tuple[results.Saved, list[str]]:
    """At the version and with the settings that it had. Returns the parts that now come out differently."""
    store = work.platform.store
    if (saved := results.load(store, identity.strip())).kind not in KINDS:
        raise StockAssetsError(f"{saved.id} is no study. Run `stock-assets {saved.kind} {saved.version}`.")
    recipe = Recipe.of(work.platform, saved)
    _, found = Researcher(saved.version).find(recipe.at(work), recipe.study, **recipe.extras)
    differing = [
        name
        for name in saved.tables
        if name not in found.tables or not results.is_same(results.read_table(store, saved, name), found.tables[name])
    ]
    summary = {key: results.plain(value) for key, value in found.summary.items()}
    return saved, differing + ["summary"] * (not saved.summary.items() <= summary.items())
