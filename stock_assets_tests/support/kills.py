"""Killing a writer at random moments of its commits and compactions, while a reader and a backup go on.

Run as `python -m stock_assets_tests.support.kills FOLDER KILLS`. It forks, so it opens no DuckDB of its own first.
"""

import multiprocessing
import random
import sys
import time
from collections import Counter
from datetime import date, datetime, timedelta
from pathlib import Path

import pyarrow as pa

from stock_assets.config.home import Home
from stock_assets.datasets import dataset_named
from stock_assets.market.clock import exchange_now
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.maintenance.backup import back_up
from stock_assets.storage.maintenance.compaction import compact
from stock_assets.storage.maintenance.integrity import verify
from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.storage.store import Store
from stock_assets.storage.writing.commit import commit
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import Change

KLINE = dataset_named("kline")
STOCKS = 200
DAYS = 12
LAST = date(2026, 1, 5)


def day_of(number):
    """Commit n sets the close to n on this day of 2025, and on a day of 2026, which is in another file."""
    return date(2025, 3, 1) + timedelta(number % DAYS)


def whole_state(store):
    """The number of the commit that it shows. Raises if the rows are not exactly that commit's."""
    with store.connect() as duck:
        rows = Snapshot(store, duck).query("SELECT trade_date, close, count(*) FROM kline GROUP BY ALL").fetchall()
    number = int(max((close for _, close, _ in rows), default=0))
    expected = [(day_of(n), n, STOCKS) for n in range(max(1, number - DAYS + 1), number + 1)]
    assert sorted(rows) == sorted(expected + ([(LAST, number, STOCKS)] if number else [])), rows
    return number


def write(home, done, stage):
    store = Store(home)
    now = datetime.now()
    duck = store.connect()
    number = store.catalog.version()
    while True:
        number += 1
        with Draft(KLINE, store.staging) as draft:
            for day in (day_of(number), LAST):
                draft.add(
                    pa.table(
                        {
                            "symbol": list(map(str, range(STOCKS))),
                            "trade_date": [day] * STOCKS,
                            "close": [float(number)] * STOCKS,
                        }
                    )
                )
            stage.value = 1
            commit(store, duck, [Change(draft, set(draft.rows_by_day))], Provenance(now))
        done.value = number
        stage.value = 2
        compact(store, duck, KLINE, now, limit=1)


def read(home, done, reads, stop):
    while not stop.value:
        least = done.value
        assert whole_state(Store(home)) >= least, "A commit was lost."
        reads.value += 1
        if reads.value % 50 == 1:
            back_up(Store(home), copy := home.path.with_name("backup"), exchange_now(), lambda *_: None)
            assert whole_state(Store(Home(copy))) >= least


def main(folder, kills):
    fork = multiprocessing.get_context("fork")
    moments = random.Random(1)
    home = Home(Path(folder, "home"))
    done, stage, reads, stop = (fork.RawValue("q") for _ in range(4))
    stages = Counter()
    Store(home)
    reader = fork.Process(target=read, args=(home, done, reads, stop), daemon=True)
    reader.start()
    for _ in range(kills):
        stage.value = 0
        writer = fork.Process(target=write, args=(home, done, stage))
        writer.start()
        while stage.value != 2:
            assert writer.is_alive()
            assert reader.is_alive()
            time.sleep(0.001)
        time.sleep(moments.uniform(0, 0.6))
        writer.kill()
        writer.join()
        stages[stage.value] += 1
        assert writer.exitcode == -9
        assert Store(home).catalog.version() - done.value in (0, 1)
    stop.value = 1
    reader.join()
    assert reader.exitcode == 0
    assert whole_state(Store(home)) >= done.value
    assert not verify(Store(home))
    print(
        f"{stages[1]} kills in a commit and {stages[2]} in compaction. {done.value} commits, {reads.value} whole reads"
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
