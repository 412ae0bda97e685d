"""When financial reports are due."""

from datetime import date

# By the period's last day: the years to add, and the month and day.
_DEADLINES = {(3, 31): (0, 4, 30), (6, 30): (0, 8, 31), (9, 30): (0, 10, 31), (12, 31): (1, 4, 30)}


def report_deadline(period: date) -> date | None:
    """None if no quarter ends on the day."""
    if (due := _DEADLINES.get((period.month, period.day))) is None:
        return None
    return date(period.year + due[0], *due[1:])
