"""A real account's assets, its watched folder and its evening's alert."""

import os
from datetime import time

import pytest

from stock_assets.market.clock import at
from stock_assets_tests.support.bench import FOR_STUDIES
from stock_assets_tests.support.broker import NUMBER, Broker, import_file
from stock_assets_tests.support.orchestration import failure, key
from stock_assets_tests.support.trading import DAYS, FREE, bars, listed

pytestmark = pytest.mark.slow
STOCK = "600000.SH"


def test_the_ledger_is_green_on_its_days_and_its_check_fails_where_it_parts_from_the_statement(bench, dagster):
    assert not dagster.definitions.resolve_asset_graph().get(key("analysis/account_daily")).is_materializable
    broker = Broker()
    broker.deposit(DAYS[0], 50_000)
    for day in (DAYS[2], DAYS[3]):
        broker.trade(day, STOCK, 100, 10)
    del broker.lines[1]
    import_file(bench, broker.export(bench))
    dagster.reload()
    dagster.report()

    for asset in ("clean/account_entries", "analysis/account_holdings", "analysis/account_daily"):
        assert dagster.colours(asset, DAYS[:5]) == ["green"] * 4 + [None]
    checks = dagster.checks("cash_agrees", "analysis/account_daily")
    assert [checks[str(day)].passed for day in DAYS[:4]] == [True, True, True, False]
    assert f"line 1 of {DAYS[3]}" in str(checks[str(DAYS[3])].metadata)
    assert dagster.materialize(["analysis/account_daily"], DAYS[0], DAYS[3]).success
    assert "Import a statement" in failure(dagster.materialize(["analysis/account_daily"], DAYS[4]))


def test_a_statement_in_the_folder_brings_the_evenings_one_list(bench, dagster, webhook, time_machine):
    evening = at(DAYS[0], time(20))
    time_machine.move_to(evening)
    strategies = {"dearest": {"rank": "C", "top": 1, "cash": 20_100, **FREE}}
    account = {"strategies": ["dearest"], "folder": str(bench.folder / "exports")}
    bench.configure(strategies=strategies, accounts={"main": account})
    listed(bench, STOCK)
    bench.import_bars(*bars(STOCK, 10))
    bench.refresh(*FOR_STUDIES)
    assert not dagster.tick("import_new_statements")
    assert not dagster.tick("account_orders_when_ready")

    broker = Broker()
    broker.deposit(DAYS[0], 50_000)
    broker.trade(DAYS[0], STOCK, 100, 10)
    os.utime(broker.export(bench), (evening.timestamp() - 60,) * 2)
    (request,) = dagster.tick("import_new_statements")
    assert NUMBER not in str(request)
    assert not dagster.tick("import_new_statements")
    assert dagster.launch(request, "import_statements").success

    assert dagster.launch(dagster.tick("orders_when_ready")[0], "orders_and_paper_accounts").success
    assert dagster.launch(dagster.tick("account_orders_when_ready")[0], "orders_for_accounts").success
    assert not dagster.tick("account_orders_when_ready")
    assert [line for line in webhook.lines if STOCK in line] == [f"buy 2,000 {STOCK} 模拟 at the open (rebalance)"]
