"""The messages between agents, which `trace` follows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import describe_days
from stock_assets.storage.catalog.database import Connection, append
from stock_assets.storage.catalog.records import Provenance, Verdict
from stock_assets.text.messages import Message, counted

AGENT_OF_LAYER = {"raw": "collector", "clean": "cleaner", "analysis": "analyzer"}


@dataclass(frozen=True)
class AgentMessage:
    type: Literal["DATA_READY", "DATA_REQUEST", "TASK_COMPLETE", "ERROR"]
    sender: str
    receiver: str
    text: str
    dataset: str | None = None
    version: int | None = None


def send(connection: Connection, message: AgentMessage, by: Provenance) -> None:
    append(connection, "messages", "number", asdict(message) | by.columns)


def of_commit(dataset: Dataset, verdicts: Sequence[Verdict], versions: Mapping[str, int]) -> Iterator[AgentMessage]:
    of_dataset = [verdict for verdict in verdicts if verdict.dataset == dataset.name]
    name = dataset.name
    if not of_dataset or dataset.layer not in AGENT_OF_LAYER:
        return
    agent = AGENT_OF_LAYER[dataset.layer]
    version = versions.get(name)
    for state in sorted({verdict.state for verdict in of_dataset if not verdict.is_usable}):
        failing = [verdict for verdict in of_dataset if verdict.state == state]
        text = Message(
            "{state} on {days}: {reason}",
            state=state,
            days=describe_days([verdict.day for verdict in failing], 2),
            reason=failing[-1].reason,
        )
        yield AgentMessage("ERROR", agent, "orchestrator", text, name)
    usable = [verdict for verdict in of_dataset if verdict.is_usable]
    if usable:
        days = describe_days([verdict.day for verdict in usable], 2)
        stored = f"{days}, {'stored' if version else 'unchanged'}"
        if dataset.layer == "clean":
            tallies = [verdict.detail.tally for verdict in usable if verdict.detail.tally]
            accepted = sum(tally.kept for tally in tallies)
            rejected = sum(tally.rejected for tally in tallies)
            counts = Message(
                "{days}: {rows} kept, {rejected:,} rejected",
                days=days,
                rows=counted("{count:,} row", "{count:,} rows", accepted),
                rejected=rejected,
            )
            yield AgentMessage("DATA_READY", agent, "storage", counts, name)
            yield AgentMessage("DATA_READY", "storage", "analyzer", stored, name, version)
        elif dataset.layer == "raw":
            yield AgentMessage("DATA_READY", agent, "cleaner", stored, name, version)
        else:
            yield AgentMessage("TASK_COMPLETE", agent, "orchestrator", stored, name, version)
