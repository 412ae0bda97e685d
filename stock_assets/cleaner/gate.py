"""The gate: whether a day's rows may be published."""

from typing import Literal

from stock_assets.config.settings import GateSettings
from stock_assets.datasets.declaration import Rule
from stock_assets.datasets.outcome import FEW_STOCKS, Coverage, DayTally
from stock_assets.text.messages import Message, count_rows, counted, joined, name_some


def judge(
    tally: DayTally, coverage: Coverage | None, rules: list[Rule], limits: GateSettings
) -> tuple[Literal["published", "held", "empty"], str]:
    """Returns the day's state, and the reason if it is held.

    `coverage` is None for an import, where no particular stocks are expected.
    """
    reasons = []
    # A file of one stock has one row a day, so one bad row must not count as a bad day.
    enough = tally.faulty >= limits.min_rejected_rows or (coverage is not None and not tally.kept)
    real_rows = tally.kept + tally.faulty
    if enough and 100 * tally.faulty > limits.max_rejected_pct * real_rows:
        broken = [rule.name for rule in rules if rule.action == "reject" and rule.counts_against_day]
        counts = ", ".join(f"{name}: {tally.fired[name]:,}" for name in broken if name in tally.fired)
        limit = limits.max_rejected_pct
        if tally.faulty == 1:
            reasons.append(
                Message(
                    "1 of {rows} was rejected, over the limit of {limit:g}% ({counts})",
                    rows=count_rows(real_rows),
                    limit=limit,
                    counts=counts,
                )
            )
        else:
            reasons.append(
                Message(
                    "{faulty:,} of {real_rows:,} rows were rejected, over the limit of {limit:g}% ({counts})",
                    faulty=tally.faulty,
                    real_rows=real_rows,
                    limit=limit,
                    counts=counts,
                )
            )
    if coverage and coverage.unanswered:
        first = coverage.unanswered[0]
        reasons.append(
            Message(
                "no source answered for {stocks} ({unanswered}; {failures})",
                stocks=counted("{count:,} stock", "{count:,} stocks", len(coverage.unanswered)),
                unanswered=name_some(coverage.unanswered),
                failures=coverage.failures[first],
            )
        )
    elif coverage and lacks_too_many(coverage, limits):
        reasons.append(
            Message(
                "{count:,} of {expected:,} expected stocks are missing, over the limit of {max_missing_pct:g}% "
                "({missing})",
                count=len(coverage.missing),
                expected=coverage.expected,
                max_missing_pct=limits.max_missing_pct,
                missing=name_some(coverage.missing),
            )
        )
    if coverage and coverage.expected > FEW_STOCKS and not tally.kept and not reasons:
        reasons.append(Message("every row is a placeholder"))
    if reasons:
        return "held", joined("; ", reasons)
    return ("published" if tally.kept else "empty"), ""


def lacks_too_many(coverage: Coverage, limits: GateSettings) -> bool:
    """Tells whether the absent stocks are by themselves a reason to hold the day."""
    allowed = max(FEW_STOCKS, limits.max_missing_pct * coverage.expected / 100)
    return bool(coverage.unanswered) or len(coverage.missing) > allowed
