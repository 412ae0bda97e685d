"""What a user should know about stored days, beyond whether they published."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from statistics import median

from stock_assets.datasets.declaration import Rule
from stock_assets.market.calendar import describe_days
from stock_assets.storage.catalog.records import Verdict
from stock_assets.text.messages import Message, count_rows, joined

NAMED = 5
MOST_LINES = 20
NEIGHBOURS = 10


def thin_days(rows: Mapping[date, int]) -> list[date]:
    """Returns the days with under half the rows of the days around them. Part of such a day was never imported."""
    days = sorted(rows)
    sizes = [rows[day] for day in days]
    around = (sizes[max(0, n - NEIGHBOURS) : n + NEIGHBOURS + 1] for n in range(len(days)))
    return [day for day, near in zip(days, around, strict=True) if 2 * rows[day] < median(near)]


def remarks(name: str, verdicts: Sequence[Verdict]) -> list[str]:
    return [text for text, _ in remarks_with_commands(name, verdicts)]


def remarks_with_commands(name: str, verdicts: Sequence[Verdict]) -> list[tuple[str, str]]:
    """Returns notes on one dataset's failures, gaps, failovers and disagreements. `verdicts` come oldest first.

    A note that needs nothing done has no command.
    """
    days = [(verdict.day, verdict.detail.coverage) for verdict in verdicts if verdict.detail.coverage]
    lines: list[tuple[str, str]] = []

    def collecting(wanted: list[date]) -> str:
        return f"stock-assets run --from {wanted[0]} --to {wanted[-1]} --dataset {name}"

    failures = {symbol: why for _, coverage in days for symbol, why in coverage.failures.items()}
    if failures:
        named = _some([Message("{symbol} ({why})", symbol=symbol, why=why) for symbol, why in failures.items()])
        command = collecting([day for day, coverage in days if coverage.failures])
        lines.append(
            (
                Message(
                    "{name} lacks {count:,} that could not be read: {named}.",
                    name=name,
                    count=len(failures),
                    named=named,
                ),
                command,
            )
        )
    gap = sorted({symbol for _, coverage in days for symbol in coverage.delisted_gap})
    if gap:
        text = Message(
            "{name} favours survivors, as no source has {count:,} delisted stocks: {some}.",
            name=name,
            count=len(gap),
            some=_some(gap),
        )
        lines.append((text, "stock-assets import FOLDER"))
    backups = [(day, coverage) for day, coverage in days if coverage.failovers]
    if backups:
        day, coverage = backups[-1]
        served = joined(
            " and ",
            (
                Message("{count:,} from {source}", count=count, source=source)
                for source, count in coverage.failovers.items()
            ),
        )
        lines.append(
            (
                Message(
                    "{name} took {served} as a backup on {day} ({failover_cause}).",
                    name=name,
                    served=served,
                    day=day,
                    failover_cause=coverage.failover_cause,
                ),
                "",
            )
        )
    disputes = [
        Message("on {day}, {text}", day=day, text=text)
        for day, coverage in reversed(days)
        for text in coverage.disagreements
    ]
    if disputes:
        command = collecting([day for day, coverage in days if coverage.disagreements])
        lines.append(
            (Message("{name} differs from a second source: {some}.", name=name, some=_some(disputes)), command)
        )
    return lines


def broken_rules(name: str, rules: Iterable[Rule], warned: Mapping[date, Mapping[str, int]]) -> list[str]:
    """Returns a note for each rule of an analysis that some rows fail. `warned` counts those rows by day and rule."""
    notes: list[str] = []
    for rule in rules:
        fired = {day: rows for day, counts in warned.items() if (rows := counts.get(rule.name))}
        if fired:
            notes.append(
                Message(
                    "{name} fails `{rule}` in {rows}, on {days}. The rule is: {description}. To see them, run "
                    "`stock-assets check {name} {rule} --date {fired}`.",
                    name=name,
                    rule=rule.name,
                    rows=count_rows(sum(fired.values())),
                    days=describe_days(fired, 2),
                    description=Message(rule.description),
                    fired=max(fired),
                )
            )
    return notes


def describe_unpublished(verdicts: Iterable[Verdict]) -> list[str]:
    """Returns a sentence for each dataset and reason."""
    days: dict[tuple[str, str, str], list[date]] = {}
    for verdict in verdicts:
        days.setdefault((verdict.dataset, verdict.state, verdict.reason), []).append(verdict.day)
    lines = [_unpublished(name, state, describe_days(of_reason), why) for (name, state, why), of_reason in days.items()]
    if len(lines) > MOST_LINES:
        return [*lines[:MOST_LINES], Message("The table `verdicts` has {count:,} more.", count=len(lines) - MOST_LINES)]
    return lines


def _unpublished(name: str, state: str, days: str, why: str) -> str:
    if state == "failed":
        return Message("Could not collect {name} for {days}: {why}.", name=name, days=days, why=why)
    return Message("{name} is {state} on {days}: {why}.", name=name, state=Message(state), days=days, why=why)


def _some(texts: Sequence[str]) -> str:
    return joined("; ", texts[:NAMED]) + (
        Message("; and {count:,} more", count=len(texts) - NAMED) if len(texts) > NAMED else ""
    )
