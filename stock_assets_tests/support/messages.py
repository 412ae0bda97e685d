"""Finding every message that a user can be shown, by reading the source.

`python -m stock_assets_tests.support.messages` lists those that the catalogue lacks.
"""

import ast
import re
from pathlib import Path

import stock_assets
from stock_assets.analyzer.formula.fields import all_fields
from stock_assets.datasets import built_in_datasets
from stock_assets.reports.labels import LABELS, WORDS
from stock_assets.text.language import CHINESE, catalogue, sentences, translated

SOURCE = Path(stock_assets.__file__).parent
# Dagster's UI, the data dictionary and what a language model is told are in English only.
_NOT_SHOWN = (
    *(
        "orchestrator/",
        "examples/",
        "demo/",
        "dictionary.py",
        "cli/reference.py",
        "datasets/",
        "storage/ledger.py",
        "language/",
    ),
    *("assistant/tools.py", "analyzer/reports/labels.py", "analyzer/reports/page.py"),
)
# These files list vendors' headers, which look like phrases. Their messages have one of these words.
_OF_HEADERS = ("collector/files/headers.py", "collector/files/holdings.py", "collector/sources/ig50/feeds.py")
_PLAIN_WORD = re.compile(
    r"\b(it|its|a|an|of|is|are|the|there|instead|changes|factors|prices|weights|reports|flow|trading|limits)\b|[A-Z'{]"
)
# These are for a library or a language model, or they are looked for in a library's errors.
_NOT_MESSAGES = {
    *(
        "x unified",
        "left anti",
        "Cell",
        "pip install --upgrade holidays",
        "Directory",
        "Bearer {}",
        "given up:{}:{}",
        "recheck days",
        "recheck stocks",
    ),
    *(
        "Query interrupted",
        "Invalid Input Error",
        "Value error",
        "not enough space on the disk",
        "no such table",
        "Table with name",
    ),
    *("Answer briefly, in the user's language", "The user sees each tool's rows, so write no table yourself"),
    *("Today is {} in Shanghai", "The newest stored day is {}"),
}
_TYPE_OR_COLUMNS = re.compile(r"([A-Z]\w+|dict)\[[\w\[]|::|\w \| \w|\*/|^(\w+, ){6,}\w+$")
# The workbench shows what the columns of these mean.
_EXPLAINED = ("kline", "index_kline", "fund_kline", "bond_kline", "daily_summary", "factors")
_OF_PAGES = ("analyzer/reports/", "web/", "research/pages.py", "research/security_page.py")
_CODE = re.compile(
    r"\b(SELECT|FROM|WHERE|INSERT|UPDATE|DELETE|CREATE|AS|JOIN|SET|ORDER BY|BETWEEN|CASE|PRAGMA|IS NULL)\b"
)
# A message has two words in a row. A page's titles and buttons can be single words.
_PROSE = re.compile(
    r"(?<![\w`-])[A-Za-z][a-z']*,? [a-z]+(?![\w=(-])|\{\},? [a-z]+\b.* \{\}|\{\} [a-z]{3,}[.,]?$|^[A-Z][a-z]+:? \S"
)
_TITLE = re.compile(r"[A-Z][a-z]+")
_IN_TEMPLATE = re.compile(r"""\b_\((?:"([^"]+)"|'([^']+)')|\bor "([A-Z][^"]+)"\)""")


def _is_skipped_call(node):
    """Nobody reads these: patterns, logs, lists of a vendor's words, and the help of commands."""
    name = ast.unparse(node.func)
    return name.startswith(("re.", "log.", "click.option", "click.argument", "click.Option")) or name.endswith(".split")


def _texts(node):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Call) and _is_skipped_call(node):
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        for part in node.values:
            yield from _texts(part.value) if isinstance(part, ast.FormattedValue) else ()
    elif isinstance(node, ast.Constant):
        yield from [node.value] if isinstance(node.value, str) else ()
    else:
        for child in ast.iter_child_nodes(node):
            yield from _texts(child)


def _entries(text):
    text = re.sub(r"(\{[\w!:,.]*\})+", "{}", text)
    # A value right after a full stop, or right before a capital, is a sentence of its own.
    text = re.sub(r"(?<=\S)\.\{\}(?= [A-Z]|$)", ".", re.sub(r"^\{\} ?(?=[A-Z][a-z]+ )", "", text))
    for line in text.splitlines():
        yield from (each.strip(" .,;:") for each in sentences(line))


def messages():
    """Returns each sentence, with the file that it is in."""
    found = {}
    for path in sorted(SOURCE.rglob("*.py")):
        name = path.relative_to(SOURCE).as_posix()
        if name.startswith(_NOT_SHOWN):
            continue
        for text in _texts(ast.parse(path.read_text(encoding="utf-8"))):
            is_headers = name in _OF_HEADERS and not _PLAIN_WORD.search(text)
            if not (is_headers or _CODE.search(text) or _TYPE_OR_COLUMNS.search(text)):
                is_title = name.startswith(_OF_PAGES) and _TITLE.fullmatch(text)
                found |= {each: name for each in _entries(text) if is_title or _PROSE.search(each)}
    for path in sorted(SOURCE.rglob("templates/*.html")):
        texts = map("".join, _IN_TEMPLATE.findall(path.read_text(encoding="utf-8")))
        found |= {each: path.name for text in texts for each in _entries(text)}
    declared = [part for label in LABELS.values() for part in label.split(": ")] + list(WORDS.values())
    for dataset in built_in_datasets().values():
        declared += [dataset.description, *(rule.description for rule in dataset.rules)]
        declared += [column.description for column in dataset.columns if dataset.name in _EXPLAINED]
    declared += [field.description for field in all_fields().values()]
    found |= {
        each: "a declaration" for text in declared for each in _entries(text) if not re.fullmatch("(`[^`]*`)?", each)
    }
    return {text: place for text, place in found.items() if text not in _NOT_MESSAGES}


def lacking():
    """A sentence that only names a command or a setting can share an entry, such as "Run `{}`"."""
    known = catalogue()

    def is_known(text, place):
        # A declaration is read with its parts filled in, so an entry with `{}` can cover it.
        is_covered = place == "a declaration" and not _PROSE.search(translated(text, CHINESE))
        return text in known or re.sub("`[^`]*`", "`{}`", text) in known or (is_covered and " " in text)

    return {text: place for text, place in messages().items() if not is_known(text, place)}


if __name__ == "__main__":
    for text, place in lacking().items():
        print(f"{place}: {text}")
