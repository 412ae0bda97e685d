"""What a failed check shows, so that it leads to its rows."""

import json
from typing import Any

import dagster as dg
import pyarrow as pa

from stock_assets.corrections.broken_rules import columns_read, files_behind, sample_breaking
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.reader import Reader
from stock_assets.text import markdown

WIDEST_CELL = 40
LONGEST_TEXT = 500


def rule_metadata(reader: Reader, sources: Sources, dataset: Dataset, rule: Rule, verdict: Verdict) -> dict[str, Any]:
    sample = sample_breaking(reader, dataset, rule, verdict)
    metadata: dict[str, Any] = {
        "rule": f"{rule.description}.",
        "fails_when": rule.when,
        "columns": ", ".join(columns_read(dataset, rule)) or "any",
    }
    files = files_behind(sources, dataset, rule, verdict)
    if files:
        metadata["file"] = dg.MetadataValue.path(files[0])
    if files[1:]:
        metadata["other_files"] = "\n".join(files[1:])
    if sample.num_rows:
        metadata["sample"] = dg.MetadataValue.md(_side_by_side(sample))
    command = f"stock-assets check {dataset.name} {rule.name} --date {verdict.day}"
    return metadata | {"all_rows": reader.store.home.named_in(command)}


def _side_by_side(sample: pa.Table) -> str:
    """Gives each row a column and each field a line, so that a source's many fields fit the dialog."""
    rows = list(map(_fields_of, sample.to_pylist()))
    first, *others = dict.fromkeys(name for row in rows for name in row)
    lines = [[name, *(_shortened(row.get(name)) for row in rows)] for name in others]
    table = markdown.table([first, *(_shortened(row.get(first)) for row in rows)], lines)
    return "\n\n".join([table, *_long_fields(rows[0])])


def _long_fields(row: dict[str, Any]) -> list[str]:
    """A cell does not wrap, so the first row's long texts follow the table, up to `LONGEST_TEXT` each."""
    texts = {name: str(value) for name, value in row.items()}
    return [
        markdown.escape(f"{name}: {text[:LONGEST_TEXT]}") for name, text in texts.items() if len(text) > WIDEST_CELL
    ]


def _fields_of(row: dict[str, Any]) -> dict[str, Any]:
    """A quarantined row has an id, which `release` takes, and its source's own fields as JSON."""
    if "original" not in row:
        return row
    original = json.loads(row.pop("original") or "{}")
    sent = {f"{name} (as sent)": value for name, value in original.items() if not name.startswith("_")}
    return {"id": row["id"], **row, "reasons": row["reasons"].replace(",", ", "), **sent}


def _shortened(value: object) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= WIDEST_CELL else text[:WIDEST_CELL] + "…"
