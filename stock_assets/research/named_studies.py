"""Finding the study that a user's options give or name."""

from typing import Any

from stock_assets.analyzer.requirements import require_no_formula
from stock_assets.config.settings import Settings
from stock_assets.config.studies import Strategy, Study, study_of


def named_study(settings: Settings, kind: str, options: dict[str, Any], script: str | None) -> tuple[Study, str | None]:
    """Returns the study, and its name if it is one of config.json."""
    if script:
        return study_of(kind, options | {"script": script}), None
    study, name = settings.study(kind, options)
    if name and isinstance(study, Strategy):
        require_no_formula(name, settings)
    return study, name
