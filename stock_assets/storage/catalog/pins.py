"""Pins, which give versions a name and keep them from being pruned."""

import re

from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import Provenance
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def pin(catalog: Catalog, name: str, wanted: int | str | None, by: Provenance) -> int:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name) or name.isdecimal():
        raise StockAssetsError(
            Message(
                "{name!r} cannot name a pin. Use up to 60 letters, digits, _, . and -, not digits alone.", name=name
            )
        )
    with catalog.writing() as connection:
        version = catalog.checked_version(wanted)
        connection.execute("INSERT INTO pins VALUES (?, ?, ?) ON CONFLICT DO NOTHING", [name, version, by.timestamp])
        (pinned,) = connection.execute("SELECT version FROM pins WHERE name = ?", [name]).fetchone()
    if pinned != version:
        raise StockAssetsError(
            Message(
                "{name} already names version {pinned}. Remove it first, or choose another name.",
                name=name,
                pinned=pinned,
            )
        )
    return version


def unpin(catalog: Catalog, name: str) -> None:
    with catalog.writing() as connection:
        if not connection.execute("DELETE FROM pins WHERE name = ?", [name]).rowcount:
            raise StockAssetsError(Message("There is no pin {name!r}. `stock-assets pin` lists them.", name=name))
