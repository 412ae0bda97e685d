"""From a page to HTML. Every value is escaped, so it is shown as plain text."""

import re
import secrets
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa
from markupsafe import Markup

from stock_assets.reports.figures import Figure
from stock_assets.reports.labels import WORDS
from stock_assets.reports.numbers import unit_of
from stock_assets.reports.page import Page
from stock_assets.reports.tables import ROWS_A_PAGE, Cell, cell_writer, label_of, shown
from stock_assets.text.messages import Message, translated

# A file has no server to ask for more, so it carries this many rows of each table.
ROWS_IN_A_FILE = 300


def static_file(name: str) -> Path:
    if name == "plotly.min.js":
        # Importing plotly takes a second, and only its script is wanted.
        return Path(str(find_spec("plotly").origin)).parent / "package_data" / name  # type: ignore[union-attr]
    return Path(str(files(__package__))) / "static" / name


@cache
def _environment(*packages: str) -> jinja2.Environment:
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in (*packages, str(__package__))])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["prose"] = _prose
    return environment


def _prose(message: str) -> Markup:
    """Shows what a message has between backticks as code."""
    parts = enumerate(re.split("`([^`\n]+)`", message))
    return Markup().join(Markup("<code>{}</code>").format(part) if place % 2 else part for place, part in parts)


def _drawn(figure: Figure, language: str) -> dict[str, Any]:
    """Translates a figure, and puts its sums of money or shares in the language's large units."""
    layout = dict(figure.layout)
    traces = [dict(trace) for trace in figure.traces]
    for trace in traces:
        name = trace.pop("label", None)
        if isinstance(name, str):
            trace["name"] = label_of(name, language)[0]
    for axis in figure.large_axes:
        on_axis = [trace for trace in traces if trace.get("yaxis", "y") == axis]
        unit, suffix = unit_of(max((abs(y) for trace in on_axis for y in trace["y"] if y), default=0), language)
        for trace in on_axis:
            trace["y"] = [None if y is None else y / unit for y in trace["y"]]
        key = f"yaxis{axis[1:]}"
        layout[key] = layout.get(key, {}) | {"ticksuffix": suffix, "hoverformat": ",.2f", "tickformat": ",~g"}
    return {"data": traces, "layout": layout}


def _headlines(page: Page, language: str) -> list[tuple[str, str, str, Cell]]:
    values = {name: value.item() if isinstance(value, np.generic) else value for name, value in page.headlines.items()}
    return [
        (name, *label_of(name, language), cell_writer(name, pa.array([value]), page, language)({name: value}))
        for name, value in values.items()
    ]


def render(template: str, page: Page, language: str, packages: tuple[str, ...] = (), **values: Any) -> str:
    """`packages` have further templates, and `values` further names for them."""

    def say(text: str, *parts: object) -> str:
        """Plain text is a template here: one that a page's template has, or a description from a declaration."""
        message = text if isinstance(text, Message) else Message(text)
        return translated(message.format(*parts) if parts else message, language)

    names = {
        "page": page,
        "language": language,
        "_": say,
        "label": lambda name: label_of(name, language)[0],
        "word": lambda code: say(WORDS.get(code) or code),
        "headlines": _headlines(page, language),
        "drawn": lambda figure: _drawn(figure, language),
        "rows_a_page": ROWS_A_PAGE,
    }
    return _environment(*packages).get_template(template).render(names | values)


def as_file(page: Page, language: str, is_synthetic: bool) -> str:
    """Returns the page with its style and scripts in it, so that it works offline."""
    scripts = (["plotly.min.js"] if page.figures else []) + ["page.js"]
    return render(
        "file.html",
        page,
        language,
        is_synthetic=is_synthetic,
        is_served=False,
        tables=[shown(title, page, language, ROWS_IN_A_FILE) for title in page.tables],
        nonce=secrets.token_hex(16),
        style=static_file("page.css").read_text("utf-8"),
        scripts=[static_file(name).read_text("utf-8") for name in scripts],
    )
