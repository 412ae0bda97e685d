"""Saving a study under a name in config.json, which makes it an asset."""

import re

from stock_assets.analyzer.requirements import check_formulas, require_no_formula
from stock_assets.config.sections import validated
from stock_assets.config.settings import Settings
from stock_assets.config.studies import Study, Train
from stock_assets.pipeline.signal_names import require_free
from stock_assets.storage.engines.json import editing_config
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def name_study(store: Store, settings: Settings, study: Study, name: str) -> None:
    """A named study follows the data, so it is saved without its last day."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise StockAssetsError(
            Message("A study's name is an asset's too, so it takes lower-case letters, digits and _, as in my_idea.")
        )
    if name not in settings.studies[study.settings_key]:
        require_no_formula(name, settings)
        if isinstance(study, Train):
            require_free(name, store, settings)
    options = study.model_dump(mode="json", exclude_unset=True, exclude={"date", "end", "signal"})
    with editing_config(store.home.config) as values:
        named = values.setdefault(study.settings_key, {})
        if name in named:
            raise StockAssetsError(
                Message(
                    "config.json already has {name} under {settings_key}. Choose another name, or edit it there.",
                    name=name,
                    settings_key=study.settings_key,
                )
            )
        named[name] = options
        check_formulas(validated(Settings, values))
