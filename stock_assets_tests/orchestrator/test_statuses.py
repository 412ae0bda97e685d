"""A state machine on a real Dagster instance. After each step, the UI must say what is true.

What is true is known from a model of the synthetic vendor, and from SQL. For a long run, set STOCK_ASSETS_STEPS to the
number of steps, and STOCK_ASSETS_SEEDS to the seeds, separated by commas.
"""

import json
import os
import random
from contextlib import closing
from datetime import date, time, timedelta

import dagster as dg
import pytest
import time_machine

from stock_assets.market.clock import at
from stock_assets.server.recovery import fail_abandoned_runs
from stock_assets_tests.support.bench import STOCKS, csv_bar, ig50_bar
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.ui import UI

STEPS = int(os.environ.get("STOCK_ASSETS_STEPS", 30))
SEEDS = list(map(int, os.environ.get("STOCK_ASSETS_SEEDS", "1").split(",")))
FIRST = date(2026, 6, 26)
LAST = date(2026, 7, 16)
# Hong Kong is closed, so the northbound table truly has no rows.
NO_NORTHBOUND = date(2026, 7, 1)
TABLES = ("kline", "bshgt", "realtime")
ANALYSES = ("reference_prices", "price_limits")
ASSETS = [f"{layer}/{name}" for name in TABLES for layer in ("raw", "clean")] + [f"analysis/{n}" for n in ANALYSES]


def both_layers(*names):
    return [f"{layer}/{name}" for name in names for layer in ("raw", "clean")]


class Vendor:
    """Each day of a table is a sound value, or lost, or corrupt."""

    def __init__(self, bench, days):
        self.bench = bench
        self.days = list(days)
        self.values = {"kline": {}, "bshgt": {}}

    def value(self, name, day):
        return self.values[name].get(day, 10.0)

    def gives(self, name, day):
        if name == "realtime":
            return day == self.days[-1]
        return (name, day) == ("bshgt", NO_NORTHBOUND) or self.value(name, day) not in ("lost", "corrupt")

    def write(self):
        self.bench.write_market(self.days, bar=lambda symbol, day: self._bar(day))
        flows = [record for day in self.days if (record := self._flow(day))]
        for channel in ("hgtlssj", "sgtlssj"):
            self.bench.write_ig50(f"all/nxbx/{channel}", flows)
        quote = {"p": 10, "o": 10, "h": 10.5, "l": 9.5, "yc": 10, "v": 100_000, "cje": 1_000_000}
        for symbol in STOCKS:
            self.bench.write_ig50(f"time/real/{symbol[:6]}", quote | {"t": f"{self.days[-1]} 15:00:03"})

    def _bar(self, day):
        value = self.value("kline", day)
        if value == "lost":
            return None
        return ig50_bar(day, v=1000) if value == "corrupt" else ig50_bar(day, value)

    def _flow(self, day):
        value = self.value("bshgt", day)
        if value == "lost" or day == NO_NORTHBOUND:
            return None
        bought = -1 if value == "corrupt" else value
        return {"t": str(day), "mr": bought, "mc": bought, "jme": 0, "drlr": 0, "drye": 1}


class Machine:
    def __init__(self, bench, clock, seed):
        self.bench = bench
        self.clock = clock
        self.random = random.Random(seed)
        self.vendor = Vendor(bench, bench.calendar.days(FIRST, bench.now.date()))
        self.vendor.write()
        bench.collect(self.vendor.days[-1:], ["stock_list"])
        self.ui = UI(bench)
        self.history = []

    def close(self):
        self.ui.close()

    def step(self):
        weights = {
            self.materialize: 5,
            self.clean_alone: 1,
            self.analyse: 2,
            self.backfill: 3,
            self.run_command: 2,
            self.import_command: 1,
            self.refresh_command: 1,
            self.roll_back: 1,
            self.change_vendor: 6,
            self.next_day: 1,
            self.wipe: 1,
            self.delete_run: 1,
            self.cancel_queued_run: 1,
            self.restart_in_a_run: 1,
            self.report_by_hand: 1,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        self.history.append([action.__name__])
        action()
        self.ui.settle()
        self.check_checks(self.check_colours())

    def note(self, *facts):
        self.history[-1] += map(str, facts)

    def some_days(self):
        days = self.vendor.days
        start = self.random.randrange(len(days))
        chosen = days[start : start + self.random.choice([1, 1, 2, 4])]
        self.note(*chosen)
        return chosen

    def some_tables(self):
        names = self.random.sample(TABLES, self.random.choice([1, 1, 2]))
        self.note(*names)
        return names

    # Each of these steps also holds its run's result against the vendor's files.

    def materialize(self):
        names = self.some_tables()
        days = self.some_days()
        before = {name: self.ui.materializations(f"clean/{name}") for name in names}
        run = self.ui.materialize(both_layers(*names), days[0], days[-1])
        self.check_result(run.is_success, names, days)
        for name in names:
            made = self.ui.instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
            own = [
                each.dagster_event.partition for each in made if each.dagster_event.asset_key.path == ["clean", name]
            ]
            assert own == [str(day) for day in days if self.vendor.gives(name, day)]
            assert own or self.ui.materializations(f"clean/{name}") == before[name], "None is made up."
        # The run itself must leave the colours right, with no help from the sensor.
        self.check_colours()

    def backfill(self):
        days = self.some_days()
        if self.random.random() < 0.5:
            names = self.some_tables()
            self.check_result(self.ui.backfill(both_layers(*names), days) == "COMPLETED_SUCCESS", names, days)
        else:
            # The quotes are upstream of the limits, and no source has them for an earlier day.
            upstream = [*both_layers("stock_list", "kline", "realtime"), *(f"analysis/{name}" for name in ANALYSES)]
            self.check_result(self.ui.backfill(upstream, days) == "COMPLETED_SUCCESS", ["kline"], days)

    def run_command(self):
        names = self.some_tables()
        days = self.some_days()
        flags = [each for name in names for each in ("--dataset", name)]
        result = self.bench.cli("run", "--from", days[0], "--to", days[-1], *flags)
        self.check_result(result.exit_code == 0, names, days)
        assert self.ui.instance.get_runs(limit=1)[0].is_success == (result.exit_code == 0)

    def check_result(self, has_succeeded, names, days):
        assert has_succeeded == all(self.vendor.gives(name, day) for name in names for day in days)
        for day in (day for day in days if "kline" in names and self.vendor.gives("kline", day)):
            closes = self.bench.sql(f"SELECT DISTINCT close FROM kline WHERE trade_date = '{day}'")
            assert closes == [(self.vendor.value("kline", day),)]

    def clean_alone(self):
        days = self.some_days()
        run = self.ui.materialize(["clean/kline"], days[0], days[-1])
        assert not run.is_success or set(days) <= self.stored("clean/kline")

    def analyse(self):
        days = self.some_days()
        run = self.ui.materialize([f"analysis/{name}" for name in ANALYSES], days[0], days[-1])
        assert run.is_success == (set(days) <= self.stored("clean/kline"))
        self.check_colours()

    def import_command(self):
        day = self.some_days()[0]
        is_sound = self.random.random() < 0.6
        rows = [csv_bar(symbol, day, open=10 if is_sound else 11.5) for symbol in STOCKS]
        path = self.bench.write(
            "daily.csv", "\n".join(["ts_code,trade_date,open,high,low,close,pre_close,vol,amount", *rows])
        )
        is_contradicted = bool(self.bench.sql(f"SELECT 1 FROM kline WHERE trade_date = '{day}' AND close != 10"))
        if is_sound and is_contradicted:
            refused = self.bench.cli("import", path)
            assert refused.exit_code == 1
            assert "--replace" in refused.output
        flags = ["--replace"] if is_contradicted else []
        assert self.bench.cli("import", path, *flags).exit_code == (0 if is_sound else 1)
        assert self.ui.instance.get_runs(limit=1)[0].is_success == is_sound

    def refresh_command(self):
        assert self.bench.cli("refresh").exit_code == 0

    def roll_back(self):
        version = self.random.randint(min(3, self.bench.version), self.bench.version)
        self.note(version)
        self.bench.cli("rollback", version)
        self.bench.collect(self.vendor.days[-1:], ["stock_list"])

    def change_vendor(self):
        name = self.random.choice(["kline", "kline", "bshgt"])
        value = self.random.choice(["lost", "corrupt", 10.0, 10.1, 10.2])
        self.note(name, value)
        self.vendor.values[name] |= dict.fromkeys(self.some_days(), value)
        self.vendor.write()

    def next_day(self):
        day = self.bench.calendar.shift(self.vendor.days[-1], 1)
        if day <= LAST:
            self.vendor.days.append(day)
            self.vendor.write()
            self.bench.now = at(day, time(21))
            self.clock.move_to(self.bench.now)

    def wipe(self):
        asset = self.random.choice(ASSETS)
        self.note(asset)
        self.ui.wipe(asset)

    def delete_run(self):
        runs = self.ui.instance.get_runs(limit=5)
        if runs:
            self.ui.instance.delete_run(self.random.choice(runs).run_id)

    def cancel_queued_run(self):
        days = self.some_days()
        self.ui.instance.report_run_canceled(self.ui.queue(ASSETS, days[0], days[-1]))

    def restart_in_a_run(self):
        days = self.some_days()
        run = self.ui.queue(both_layers("kline"), days[0], days[-1])
        self.ui.instance.report_dagster_event(dg.DagsterEvent("PIPELINE_START", run.job_name), run.run_id)
        self.ui.restart()
        fail_abandoned_runs(self.ui.instance, self.bench.store, self.bench.opened.settings.workers)

    def report_by_hand(self):
        """The UI lets anyone mark a day as materialized."""
        made = dg.AssetMaterialization(["clean", "kline"], partition=str(self.some_days()[0]))
        self.ui.instance.report_runless_asset_event(made)

    # These hold after every step.

    def verdicts(self, asset):
        name = asset if asset.startswith("raw/") else asset.partition("/")[2]
        rows = self.bench.sql(f"SELECT day, state, reason, detail FROM verdicts WHERE dataset = '{name}'")
        return {str(day): (state, reason, json.loads(detail)) for day, state, reason, detail in rows}

    def stored(self, asset):
        layer, _, name = asset.partition("/")
        if layer == "raw":
            return set(self.bench.store.catalog.rows_by_day(asset))
        return {day for (day,) in self.bench.sql(f"SELECT DISTINCT trade_date FROM {name}")}

    def check_colours(self):
        views = {asset: self.ui.view(asset) for asset in ASSETS}
        for asset, view in views.items():
            colours = view.colours
            verdicts = self.verdicts(asset)
            stored = set(map(str, self.stored(asset)))
            for day in map(str, self.vendor.days):
                state, reason, _ = verdicts.get(day, (None, "", {}))
                where = asset, day, state, reason
                if colours.get(day) == "green":
                    assert day in stored or (state == "empty" and day == str(NO_NORTHBOUND)), where
                    assert state in ("published", "empty", "held"), where
                elif colours.get(day) == "red" and state:
                    assert state in ("held", "missing", "failed"), where
                    assert reason, where
                    assert reason.partition(". Run")[0] in self.ui.reason_for(asset, day), where
                elif colours.get(day) == "red":
                    assert has_message(str(self.run_behind(asset, day)), "Its process ended"), where
                else:
                    assert day not in colours, where
                    assert state in (None, "lost"), where
                if asset.startswith("clean/") and day in stored:
                    assert colours.get(day) == "green", where
        return views

    def run_behind(self, asset, day):
        planned = self.ui.instance.get_latest_planned_materialization_info(dg.AssetKey(asset.split("/")), day)
        return [entry.message for entry in self.ui.instance.all_logs(planned.run_id)]

    def check_checks(self, views):
        tables = json.loads(self.bench.cli("status", "--format", "json").stdout)["datasets"]
        stale_days = {f"analysis/{table['dataset']}": table["stale"] for table in tables}
        for asset in (each for each in ASSETS if not each.startswith("raw/")):
            view = views[asset]
            verdicts = self.verdicts(asset)
            stale = stale_days.get(asset, ())
            for name, shown in view.checks.items():
                for day in map(str, self.vendor.days):
                    expected = expected_result(name, verdicts.get(day), day in stale)
                    may_be_left_out = expected == "SUCCEEDED" or name == "up_to_date"
                    is_old = day < str(self.vendor.days[-1] - timedelta(days=11))
                    allowed = {expected, None} if may_be_left_out and is_old else {expected}
                    assert shown.get(day) in allowed, (asset, name, day, verdicts.get(day))
                failing = [day for day, status in shown.items() if status == "FAILED"]
                if shown:
                    opens_on = view.opens_on[name]
                    assert opens_on["evaluation"]["partition"] == max(failing or shown), (asset, name, opens_on, shown)


def expected_result(name, verdict, is_stale):
    if verdict is None or verdict[0] == "lost":
        return None
    state, _, detail = verdict
    is_usable = state in ("published", "empty")
    if name == "day_published":
        has_passed = is_usable
    elif name == "up_to_date":
        has_passed = is_usable and not is_stale
    elif "revision" in detail or not detail.get("tally"):
        if not is_usable or "revision" not in detail:
            return None
        has_passed = not detail["warnings"].get(name)
    elif name == "all_stocks_present":
        # This vendor has all of a day's stocks or none.
        has_passed = True
    else:
        has_passed = not detail["tally"]["fired"].get(name)
    return "SUCCEEDED" if has_passed else "FAILED"


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_the_ui_says_what_is_true_after_any_sequence_of_steps(bench, seed):
    bench.configure(history_start=str(FIRST), recheck={"days": 0, "stocks": 0})
    bench.now = at(date(2026, 7, 3), time(21))
    with time_machine.travel(bench.now) as clock, closing(Machine(bench, clock, seed)) as machine:
        try:
            for _ in range(STEPS):
                machine.step()
        finally:
            print(*(" ".join(step) for step in machine.history), sep="\n")
