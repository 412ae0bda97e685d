"""When financial reports are due."""

from datetime import date, timedelta

# An annual report is due four months after its period, and some come later still.
_REPORTING_LAG = timedelta(days=200)

# This maps the month and day on which a period ends to its deadline: the years to add, the month and the day.
_DEADLINES = {(3, 31): (0, 4, 30), (6, 30): (0, 8, 31), (9, 30): (0, 10, 31), (12, 31): (1, 4, 30)}


def report_deadline(period: date) -> date | None:
    """Returns the day by which the period's report is due, or None if no quarter ends on `period`."""
    due = _DEADLINES.get((period.month, period.day))
    if due is None:
        return None
    return date(period.year + due[0], *due[1:])


def periods_reported(first: date, last: date) -> list[date]:
    """Returns the periods whose reports may have come out between two days."""
    ends = [(3, 31), (6, 30), (9, 30), (12, 31)]
    periods = [date(year, *end) for year in range(first.year - 1, last.year + 1) for end in ends]
    return [period for period in periods if first - _REPORTING_LAG <= period < last]
