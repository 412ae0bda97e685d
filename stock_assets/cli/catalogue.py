"""Bringing the catalogue of translations up to date with the code: `make messages`.

It adds each new template to `messages.po` with no translation, drops those that have gone, and compiles the rest.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import click
from babel.messages import Catalog, extract, mofile, pofile

from stock_assets.analyzer.formula.fields import FIELDS, OF_A_TEXT
from stock_assets.analyzer.formula.functions.names import FUNCTIONS
from stock_assets.cli import commands
from stock_assets.cli.help import help_of, paragraphs_of
from stock_assets.config.studies import KINDS
from stock_assets.datasets import built_in_datasets
from stock_assets.reports.labels import LABELS, WORDS
from stock_assets.storage.catalog.records import State
from stock_assets.text.language import CHINESE, DOMAIN, LOCALES
from stock_assets.text.messages import Joined

SOURCE_FILE = LOCALES / CHINESE / "LC_MESSAGES" / f"{DOMAIN}.po"
COMPILED_FILE = SOURCE_FILE.with_suffix(".mo")
_PACKAGE = Path(__file__).parents[1]
_FILES = [("**.py", "python"), ("**/templates/*.html", "jinja2.ext:babel_extract")]
Template = str | tuple[str, ...]


def templates() -> set[Template]:
    """Returns every template that a user can be shown. One with a plural is a pair."""
    keywords = {"Message": (1,), "counted": (1, 2), "_": (1,)}
    in_code = {extracted[2] for extracted in extract.extract_from_dir(_PACKAGE, _FILES, keywords=keywords)}
    declared = {*_of_declarations(), *_of_codes(), *_of_pages(), *_of_commands()}
    return {template for template in in_code | declared if template}


def _of_declarations() -> Iterator[str]:
    for dataset in built_in_datasets().values():
        yield dataset.description
        yield from (rule.description for rule in dataset.rules)
        yield dataset.title
        yield from (column.description for column in dataset.columns)
    yield from (field.description for field in (*FIELDS.values(), *OF_A_TEXT.values()))
    yield from (function.description for function in FUNCTIONS.values())
    for model in KINDS.values():
        yield from (str(field.description) for field in model.model_fields.values())
        yield from (traits.label for traits in model.options().values())


def _of_codes() -> Iterator[str]:
    """Yields the codes that messages show as words."""
    yield from get_args(State)
    yield from ("week", "month", "stock", "index", "fund", "convertible", "bond", "B share", "other")


def _of_pages() -> Iterator[str]:
    yield from WORDS.values()
    for label in LABELS.values():
        yield label.text
        yield label.explanation


def _of_commands() -> Iterator[str]:
    group = click.Context(commands, **commands.context_settings)
    for command in (commands, *commands.commands.values()):
        yield from paragraphs_of(command.help)
        for option in command.get_params(click.Context(command, group)):
            # The parts of a joined text are found where they are written.
            if isinstance(option, click.Option) and not isinstance(option.help, Joined):
                yield help_of(option).template


def read() -> Catalog:
    with SOURCE_FILE.open("rb") as file:
        return pofile.read_po(file, locale=CHINESE)


def compiled(catalogue: Catalog) -> bytes:
    content = io.BytesIO()
    mofile.write_mo(content, catalogue)
    return content.getvalue()


def update() -> None:
    catalogue = read()
    translations = {entry.id: entry.string for entry in catalogue if entry.id}
    for template in translations:
        del catalogue[template]
    for template in templates():
        catalogue.add(template, translations.get(template, "" if isinstance(template, str) else ("",))).flags.clear()
    with SOURCE_FILE.open("wb") as file:
        pofile.write_po(file, catalogue, width=0, sort_output=True)
    COMPILED_FILE.write_bytes(compiled(read()))


if __name__ == "__main__":
    update()
