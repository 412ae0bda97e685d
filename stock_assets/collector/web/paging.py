"""Reading every page of a list whose server may cap its pages in silence, or move rows between them."""

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import count
from typing import Any

from stock_assets.collector.source import FetchError, FetchRequest
from stock_assets.text.messages import Message

SWEEPS = 3
MAX_PAGES = 2000

Row = dict[str, Any]


def every_row(request: FetchRequest, page: Callable[[int], tuple[list[Row], int]], key: str | None = None) -> list[Row]:
    """Returns the rows of all pages, and raises an error rather than lack a row.

    `page` takes a page number from 1, and gives that page's rows and the whole list's length. Without a `key`, rows are
    told apart by all their values, and a page may rightly hold the same row twice.
    """
    if request.is_probe:
        return page(1)[0]
    by_key: dict[tuple[Hashable, int], Row] = {}
    total = None
    for sweep in range(SWEEPS):
        seen = 0
        at_start = 0
        for number in count(1):
            rows, length = page(number)
            if total is not None and length < total:
                # A row that has left the list could make up the count for one that was skipped.
                by_key = {}
                total = length
                if number > 1:
                    break
            total = length
            at_start = length if number == 1 else at_start
            repeats: Counter[Hashable] = Counter()
            for row in rows:
                identity = row[key] if key else tuple(map(str, row.values()))
                if not key:
                    repeats[identity] += 1
                by_key[identity, repeats[identity]] = row
            seen += len(rows)
            if len(by_key) == total and seen >= total:
                return list(by_key.values())
            if not rows or seen >= total or number == MAX_PAGES:
                break
        # Rows that come in while we page push the others back, so none is skipped. The next sweep finds the new ones,
        # and those that come during it are left to the next collection.
        if len(by_key) == total or (sweep and at_start < (total or 0) and len(by_key) >= at_start):
            return list(by_key.values())
    raise FetchError(
        Message(
            "its pages gave {count:,} different rows of the {total:,} that it says it has",
            count=len(by_key),
            total=total,
        )
    )
