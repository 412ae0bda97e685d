"""The assets that extensions define: checking them, and adding them to the lineage."""

from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from stock_assets.datasets.declaration import Dataset
from stock_assets.extensions.registry import LoadedExtension, active_extensions
from stock_assets.extensions.user_code import running
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.asset_calls import asset_for, assets_of, computed_by
from stock_assets.orchestrator.assets import AssetBuilder
from stock_assets.text import markdown
from stock_assets.text.errors import StockAssetsError

BROKEN_GROUP = "broken_extensions"


@dataclass
class ExtensionAssets:
    assets: list[Any] = field(default_factory=list)
    # Each of these says why an extension's assets are left out.
    faults: list[str] = field(default_factory=list)


def extension_assets(builder: AssetBuilder, others: dg.Definitions) -> ExtensionAssets:
    """Returns the assets that fit in with the others. A broken extension has a marker in place of its own."""
    loaded = ExtensionAssets()
    for extension in active_extensions():
        fault = extension.notice if extension.fault else ""
        try:
            checked = _checked_assets(extension, builder)
            if checked:
                with running(f"The extension {extension.name}"):
                    # The jobs are left out, because they take long to build and have no extension's asset.
                    assets = [*(others.assets or ()), *loaded.assets, *checked]
                    together = dg.Definitions(assets, resources=others.resources)
                    dg.Definitions.validate_loadable(together)
            loaded.assets += checked
        except StockAssetsError as error:
            fault = str(error)
            loaded.assets += [dg.AssetSpec(**builder.described(dataset)) for dataset in computed_by(extension)]
        if fault:
            loaded.faults.append(fault)
            key = ["extensions", extension.name.replace(".", "_")]
            loaded.assets.append(dg.AssetSpec(key, description=markdown.escape(fault), group_name=BROKEN_GROUP))
    return loaded


def _checked_assets(extension: LoadedExtension, builder: AssetBuilder) -> list[Any]:
    """An asset that stores no declared table, such as one that sends a message, is passed on as it is."""
    assets = assets_of(extension, builder.partitions)
    for dataset in computed_by(extension):
        asset = asset_for(dataset, extension, assets, builder.partitions)
        assets[assets.index(asset)] = _described(asset, dataset, builder)
    return assets


def _described(asset: dg.AssetsDefinition, dataset: Dataset, builder: AssetBuilder) -> dg.AssetsDefinition:
    """Adds what the table's declaration says to what the asset says of itself."""
    options = builder.described(dataset)

    def completed(spec: dg.AssetSpec) -> dg.AssetSpec:
        group = options["group_name"] if spec.group_name == "default" else spec.group_name
        return spec.replace_attributes(
            description=options["description"],
            group_name=group,
            kinds=spec.kinds | options["kinds"],
            metadata={**options["metadata"], **spec.metadata},
        )

    return compat.with_backfill_policy(asset.map_asset_specs(completed), builder.backfill_policy)
