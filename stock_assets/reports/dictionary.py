"""The data dictionary, written from the declarations: `python -m stock_assets.reports.dictionary FILE`."""

import sys
from collections.abc import Iterable
from pathlib import Path

from stock_assets.analyzer.formula.dialects import tdx
from stock_assets.analyzer.formula.dialects.markers import DIALECTS
from stock_assets.analyzer.formula.fields import FIELDS, SHORTHANDS
from stock_assets.analyzer.formula.functions.names import FUNCTIONS, OTHER_NAMES
from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.storage.catalog.ledger import LEDGER_TABLES

_INTRODUCTION = """# Data dictionary

`make docs` writes this page from the declarations. Volume is in shares and money in CNY, everywhere.
[Cleaning](cleaning.md) explains the rules' conditions. "The article" is 《多Agent协作的本地股票数据系统》, whose
four-agent design and dataset names this project follows."""


def dictionary() -> str:
    sections = [_INTRODUCTION]
    for layer in ("clean", "view", "analysis", "ledger"):
        sections += map(_dataset, in_layer(layer))
    for table in LEDGER_TABLES.values():
        sections += [f"## {table.name}", table.description, _columns(table.columns)]
    return "\n\n".join((*sections, *_formula_names())) + "\n"


def _formula_names() -> list[str]:
    def spellings(name: str, others: dict[str, str]) -> str:
        return ", ".join(f"`{other}`" for other, meaning in others.items() if meaning == name)

    functions = [(f"`{n}({f.parameters})`", spellings(n, OTHER_NAMES), f.description) for n, f in FUNCTIONS.items()]
    fields = [(f"`{name}`", spellings(name, SHORTHANDS), field.description) for name, field in FIELDS.items()]
    fields += [(f"`{name}`", "", f"`{formula}`") for name, formula in SHORTHANDS.items() if formula not in FIELDS]
    items = [(f"FINANCE({n})", text) for n, text in tdx.FINANCE.items()]
    items += [(f"DYNAINFO({n})", text) for n, text in tdx.DYNAINFO.items()]
    of_dialects = [
        *(
            (f"`{marker}`", f"`{name}`", f"`{text}`")
            for marker, dialect in DIALECTS.items()
            for name, text in dialect.names.items()
            if not name.startswith("ADV") or name == "ADV20"
        ),
        *(("`@tdx`", f"`{name}`", f"`{text}`") for name, text in items),
    ]
    return [
        "## Formula functions",
        "N is a number of bars, and `?` marks what may be left out. See [formulas](formulas.md).",
        _table(("Function", "Also", "Gives"), functions),
        "## Formula fields",
        "A formula can also name the indicators of `technical` and the factors of `factors`.",
        _table(("Field", "Also", "Meaning"), fields),
        "## Names in other dialects",
        "Each is read as this formula. See [pasted formulas](pasted-formulas.md).",
        _table(("Dialect", "Name", "Formula"), of_dialects),
    ]


def _dataset(dataset: Dataset) -> str:
    facts = f"Key: `{', '.join(dataset.key)}`. " + ("A view." if dataset.query else f"Engine: {dataset.engine}.")
    if dataset.history == "snapshot":
        facts += " Sources have only the latest day, so a missed one is lost."
    parts = [f"## {dataset.name}", dataset.description, facts, _columns(dataset.columns)]
    if dataset.rules:
        rules = sorted(dataset.rules, key=lambda rule: -rule.priority)
        rows = [(f"`{r.name}`", r.action, r.priority, r.description, f"`{r.when}`") for r in rules]
        parts.append(_table(("Rule", "Action", "Priority", "Requires", "Fires where"), rows))
    return "\n\n".join(parts)


def _columns(columns: Iterable[Column]) -> str:
    rows = [
        (
            f"`{c.name}`",
            c.type,
            c.unit,
            c.description
            + (f". In the article, `{c.article_name}`" if c.article_name else "")
            + (f": `{c.formula}`" if c.formula else ""),
        )
        for c in columns
    ]
    return _table(("Column", "Type", "Unit", "Meaning"), rows)


def _table(header: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ("---",) * len(header), *rows))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(dictionary(), encoding="utf-8", newline="\n")
