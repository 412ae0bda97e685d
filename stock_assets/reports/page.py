"""What a page holds. The workbench serves it, and `report` writes it as a file, from the same templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pyarrow as pa

from stock_assets.reports.figures import Figure
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class Block:
    """A part of a page that has a template of its own."""

    template: str
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Page:
    title: str
    version: int
    headlines: Mapping[str, Any] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    tables: dict[str, pa.Table] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    # The note is shown under the headlines.
    note: str = ""
    # This is the user's or a vendor's text, such as a formula or a name, so it is never translated.
    subject: str = ""
    # A symbol's link keeps this day, unless its row has one, and shows the trades of this result.
    day: date | None = None
    result: str | None = None
    # These give, by a table's title, what to say if it is empty, and the stored tables that it comes from.
    if_empty: dict[str, str] = field(default_factory=dict)
    sources: dict[str, Sequence[str]] = field(default_factory=dict)
    # Only so many headlines are shown at first.
    main_headlines: int = 12
    above: list[Block] = field(default_factory=list)
    below: list[Block] = field(default_factory=list)
    # These are the messages in the tables' cells, under their English text.
    templates: dict[str, Message] = field(default_factory=dict)
