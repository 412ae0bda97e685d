"""What a user should know about days that were collected, beyond whether they published."""

from collections.abc import Sequence

from stock_assets.storage.records import Verdict

NAMED = 5


def remarks(name: str, verdicts: Sequence[Verdict]) -> list[str]:
    """`verdicts` are one dataset's, oldest first."""
    days = [(verdict.day, verdict.detail["coverage"]) for verdict in verdicts if "coverage" in verdict.detail]
    lines = []
    if failures := {symbol: why for _, coverage in days for symbol, why in coverage["failures"].items()}:
        named = _some([f"{symbol} ({why})" for symbol, why in failures.items()])
        lines.append(f"{name} lacks {len(failures):,} that could not be read: {named}.")
    if gap := sorted({symbol for _, coverage in days for symbol in coverage["delisted_gap"]}):
        lines.append(f"{name} favours survivors, as no source has {len(gap):,} delisted stocks: {_some(gap)}.")
    if backups := [(day, coverage) for day, coverage in days if coverage["failovers"]]:
        day, coverage = backups[-1]
        served = " and ".join(f"{count:,} from {source}" for source, count in coverage["failovers"].items())
        lines.append(f"{name} took {served} as a backup on {day} ({coverage['failover_cause']}).")
    if disputes := [f"on {day}, {text}" for day, coverage in reversed(days) for text in coverage["disagreements"]]:
        lines.append(f"{name} differs from a second source: {_some(disputes)}.")
    return lines


def _some(texts: list[str]) -> str:
    return "; ".join(texts[:NAMED]) + (f"; and {len(texts) - NAMED:,} more" if len(texts) > NAMED else "")
