"""Running saved studies again."""

from dataclasses import dataclass, replace
from typing import Any

from stock_assets.analyzer.studies.context import Findings
from stock_assets.config.studies import KINDS, Study, study_of
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.results import results
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# A study that was handed a frame keeps it as one of these tables.
_GIVEN = ("weights", "signal", "given_holdings", "script")
# These make the results that are no studies.
_COMMANDS = {
    "paper": "paper {name}",
    "paper_day": "paper {name}",
    "impact": "impact {version}",
    "account": "account {name}",
    "account_orders": "orders --account {name}",
}


@dataclass(frozen=True)
class SavedStudy:
    """All that a result follows from, apart from the data."""

    study: Study
    settings: dict[str, Any]
    extras: dict[str, Any]
    label: str
    # This is the id of the saved result that it repeats.
    result: str | None = None

    @classmethod
    def of(cls, store: Store, saved: results.SavedResult, **changes: Any) -> "SavedStudy":
        extras = {name: results.read_table(store, saved, name) for name in saved.tables if name in _GIVEN}
        study = study_of(saved.kind, saved.parameters | changes)
        return cls(
            study,
            saved.settings,
            extras,
            saved.name or next(iter(study.formulas), saved.parameters.get("script") or "weights"),
            saved.id,
        )

    def find(self, runner: StudyRunner) -> Findings:
        """Runs the study with the settings that it was saved with."""
        return replace(runner, settings=runner.settings.overlaid(self.settings)).find(self.study, **self.extras)[1]


def rerun(runner: StudyRunner, identity: str) -> tuple[results.SavedResult, list[str]]:
    """Runs a result again at its own version. Returns it with the parts that now come out differently."""
    store = runner.reader.store
    saved = results.load(store, identity.strip())
    if saved.kind not in KINDS:
        command = _COMMANDS[saved.kind].format(version=saved.version, name=saved.parameters.get("account", saved.name))
        raise StockAssetsError(Message("{id} is no study. Run `stock-assets {command}`.", id=saved.id, command=command))
    findings = SavedStudy.of(store, saved).find(replace(runner, as_of=saved.version))
    differing = [
        name
        for name in saved.tables
        if name not in findings.tables
        or not results.is_same(results.read_table(store, saved, name), findings.tables[name])
    ]
    summary = {key: results.plain(value) for key, value in findings.summary.items()}
    if not saved.summary.items() <= summary.items():
        differing.append("summary")
    return saved, differing
