"""Ledgers that are worked by hand."""

from datetime import date

import pytest

from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES
from stock_assets_tests.support.broker import Broker, enter, import_file
from stock_assets_tests.support.messages import figures_in, message_with
from stock_assets_tests.support.trading import DAYS, bars, listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.text.errors.StockAssetsWarning")
STOCK = "600000.SH"


def market(bench, *prices, action=None, references=None):
    listed(bench, STOCK)
    bench.import_bars(*bars(STOCK, *prices, references=references))
    if action:
        header = "ts_code,div_proc,ann_date,record_date,ex_date,cash_div_tax,stk_div"
        bench.import_text("dividend.csv", header, f"{STOCK},实施,20260803,20260811,20260812,{action}")
    bench.refresh(*FOR_STUDIES)


def daily(bench, *columns):
    return bench.sql(f"SELECT {', '.join(columns)} FROM account_daily ORDER BY trade_date")


def bought(cash=20_000):
    """1,000 shares at 10 cost 10,005.10, with a commission of 5 and a transfer fee of 0.10."""
    broker = Broker()
    broker.deposit(DAYS[0], cash)
    broker.trade(DAYS[0], STOCK, 1000, 10)
    return broker


def test_a_dividend_counts_from_its_ex_date_and_its_later_tax_belongs_to_the_closed_trade(bench):
    market(bench, 10, 10, 9.5, 9.5, 10, 10, action="0.5,0", references={DAYS[2]: 9.5})
    broker = bought()
    broker.book(DAYS[3], "股息入账", 500, STOCK)
    broker.trade(DAYS[4], STOCK, -1000, 10)
    broker.book(DAYS[5], "股息红利税补缴", -100, STOCK)
    assert import_file(bench, broker.export(bench)).faults == []

    # The sale brings 10,000 less 5, 5 of stamp duty and 0.10.
    assert daily(bench, "cash", "receivable", "equity") == [
        (9994.9, 0, 19994.9),
        (9994.9, 0, 19994.9),
        (9994.9, 500, 19994.9),
        (10494.9, 0, 19994.9),
        (20484.8, 0, 20484.8),
        (20384.8, 0, 20384.8),
    ]
    report = bench.connect().account("main")
    trade = report["closed_trades"].iloc[0]
    assert (trade.cost_basis, trade.dividends, trade.fees, trade.profit) == (10005.1, 400, 15.2, 384.8)
    figures = [report.summary[name] for name in ("realised", "unrealised", "dividends", "dividend_tax", "fees")]
    assert figures == [384.8, 0, 500, 100, 15.2]


@pytest.mark.parametrize("booked", [DAYS[1], DAYS[2], DAYS[3]])
def test_bonus_shares_are_no_gain_and_no_loss_on_whichever_day_they_are_booked(bench, booked):
    market(bench, 10, 10, 8, 8.4, action="0,0.25", references={DAYS[2]: 8})
    broker = bought()
    broker.book(booked, "红股入账", 0, STOCK, 250)
    assert import_file(bench, broker.export(bench), DAYS[3]).faults == []

    assert daily(bench, "equity") == [(19994.9,), (19994.9,), (19994.9,), (20494.9,)]
    holding = bench.connect().account("main")["holdings"].iloc[0]
    assert (holding.shares, holding.cost_basis, holding.cost_price, holding.unrealised) == (
        1250,
        10005.1,
        8.0041,
        494.9,
    )


def test_bonus_shares_that_the_ledger_lacks_are_a_fault(bench):
    market(bench, 10, 10, 8, 8, action="0,0.25", references={DAYS[2]: 8})
    (fault,) = import_file(bench, bought().export(bench), DAYS[3]).faults
    assert figures_in(fault) == [1.25]


def test_money_in_a_repo_stays_in_the_equity_over_a_holiday(bench):
    broker = Broker()
    broker.deposit(date(2026, 4, 29), 100_500)
    broker.book(date(2026, 4, 30), "融券回购", -100_001, "204001.SH", 0, 1.825, 100_000, (1, 0, 0), quantity=1000)
    broker.book(date(2026, 5, 6), "融券购回", 100_005, "204001.SH", 0, 1.825, 100_005, quantity=1000)
    assert import_file(bench, broker.export(bench)).faults == []

    assert daily(bench, "trade_date", "cash", "receivable", "equity") == [
        (date(2026, 4, 29), 100_500, 0, 100_500),
        (date(2026, 4, 30), 499, 100_000, 100_499),
        (date(2026, 5, 6), 100_504, 0, 100_504),
    ]
    summary = bench.connect().account("main").summary
    assert (summary["interest"], summary["fees"], summary["profit"]) == (5, 1, 4)


def test_a_deposit_in_mid_period_is_no_return(bench):
    market(bench, 10, 11, 11, 9.9)
    broker = Broker()
    broker.deposit(DAYS[0], 10_000)
    broker.book(DAYS[0], "证券买入", -10_000, STOCK, 1000, 10, 10_000)
    broker.deposit(DAYS[2], 11_000)
    broker.book(DAYS[2], "证券买入", -11_000, STOCK, 1000, 11, 11_000)
    import_file(bench, broker.export(bench), DAYS[3])

    summary = bench.connect().account("main").summary
    assert (summary["net_deposits"], summary["equity"], summary["profit"]) == (21_000, 19_800, -1200)
    assert summary["time_weighted_return_pct"] == pytest.approx(100 * (1.1 * 0.9 - 1))
    # The first deposit works for six days from Friday's close, and the second for the last two of them.
    growth = 1 + summary["money_weighted_return_pct"] / 100
    assert 10_000 * growth + 11_000 * growth ** (2 / 6) == pytest.approx(19_800)


def test_a_new_issue_is_in_the_equity_from_its_payment_to_its_listing(bench):
    broker = Broker()
    broker.deposit(DAYS[0], 10_000)
    broker.book(DAYS[0], "申购配号", 0, "732999", quantity=10)
    broker.book(DAYS[1], "新股申购确认缴款", -6000, "732999", 0, 12, 6000, quantity=500)
    broker.book(DAYS[3], "新股入账", 0, "603999.SH", 500, 12)
    assert import_file(bench, broker.export(bench)).faults == []

    assert daily(bench, "holdings", "receivable", "equity") == [
        (0, 0, 10_000),
        (0, 6000, 10_000),
        (0, 6000, 10_000),
        (6000, 0, 10_000),
    ]


def test_a_conversion_carries_the_bonds_worth_over_to_the_shares(bench):
    market(bench, 10, 10, 10, 10)
    broker = Broker()
    broker.deposit(DAYS[0], 2000)
    broker.book(DAYS[0], "证券买入", -1205, "113001.SH", 10, 120.5, 1205)
    broker.book(DAYS[1], "债券转股回售转出", 0, "113001.SH", -10)
    broker.book(DAYS[2], "转股入账", 0, STOCK, 120)
    broker.book(DAYS[2], "转股零款", 4)
    assert import_file(bench, broker.export(bench)).faults == []

    assert daily(bench, "holdings", "receivable", "equity") == [(1205, 0, 2000), (0, 1205, 2000), (1200, 0, 1999)]


def test_an_account_whose_lines_are_all_in_quarantine_says_so(bench):
    broker = Broker()
    broker.book(DAYS[1], "积分奖励", 8)
    (fault,) = import_file(bench, broker.export(bench)).faults
    assert "known_kind" in fault
    with pytest.raises(StockAssetsError, match="known_kind"):
        bench.connect().account("main")


def test_a_line_of_an_unknown_kind_is_quarantined_until_the_settings_name_it(bench):
    broker = bought()
    broker.book(DAYS[1], "积分奖励", 8)
    imported = import_file(bench, broker.export(bench))
    assert imported.standing["quarantined"] == 1
    assert "known_kind" in imported.faults[0]
    assert bench.verdict(DAYS[1], "account_daily").detail.warnings == {"all_lines_read": 1}

    bench.configure(accounts={"main": {"kinds": {"积分奖励": "other"}}})
    assert import_file(bench, broker.export(bench)).faults == []
    assert bench.sql("SELECT count(*) FROM quarantine") == [(0,)]
    assert daily(bench, "cash") == [(9994.9,), (10002.9,)]


def test_the_checks_name_the_first_line_at_which_the_ledger_parts_from_the_statement(bench):
    broker = bought(50_000)
    for day in DAYS[1:4]:
        broker.trade(day, STOCK, 100, 10)
    del broker.lines[3]
    cash, shares = import_file(bench, broker.export(bench)).faults

    assert f"line 1 of {DAYS[3]} (证券买入 {STOCK})" in cash
    assert figures_in(cash) == [36_979.87, 37_984.88]
    assert figures_in(shares) == [1300, 1200]
    assert bench.verdict(DAYS[2], "account_daily").detail.warnings == {}
    assert bench.verdict(DAYS[3], "account_daily").detail.warnings == {"cash_agrees": 1, "shares_agree": 1}


def test_an_account_starts_from_its_holdings_and_is_held_against_later_ones(bench):
    market(bench, 10, 10, 11)
    holdings = "资金余额:5000 可用:5000\n证券代码,证券数量,成本价\n600000,{},9\n"
    import_file(bench, bench.write("holdings.csv", holdings.format(300)), DAYS[0])
    enter(bench, DAYS[1], "buy", "600000", 100, 10, fees=5)
    assert daily(bench, "cash", "equity", "net_deposits") == [(5000, 8000, 8000), (3995, 7995, 0)]
    assert bench.connect().account("main")["holdings"].cost_basis.tolist() == [3705]

    faults = import_file(bench, bench.write("holdings.csv", holdings.format(500)), DAYS[2]).faults
    assert list(map(figures_in, faults)) == [[5000, 3995], [500, 400]]


def test_a_fill_by_hand_has_estimated_fees_and_gives_way_to_the_statement(bench):
    broker = Broker()
    broker.deposit(DAYS[0], 20_000)
    import_file(bench, broker.export(bench))
    enter(bench, DAYS[1], "买入", "600000", 1000, 10)
    assert bench.sql("SELECT cash, source FROM account_entries WHERE kind = 'buy'") == [(-10005.1, "hand")]

    broker.trade(DAYS[1], STOCK, 600, 10)
    assert import_file(bench, broker.export(bench)).stored[0].replaced_lines == 1
    assert bench.sql("SELECT shares, source FROM account_entries WHERE kind = 'buy'") == [(600, "statement")]
    with pytest.raises(StockAssetsError, match=message_with("would count twice")):
        enter(bench, DAYS[1], "buy", "600000", 100, 10)


@pytest.mark.parametrize(
    "line", ["buy 600000 100", "buy 600000 -100 10", "buy 600000 1.5 10", "buy x 100 10", "deposit much", "gift 5"]
)
def test_a_mistyped_entry_is_refused_and_stores_nothing(bench, line):
    with pytest.raises(StockAssetsError):
        enter(bench, DAYS[0], *line.split())
    assert bench.version == 0


def test_a_correction_of_a_close_reaches_the_ledger_and_a_rollback_leaves_its_lines(bench):
    market(bench, 10, 10)
    before = bench.version
    broker = bought()
    broker.book(DAYS[1], "积分奖励", 0)
    import_file(bench, broker.export(bench))
    bench.import_bars(*bars(STOCK, 10, 10.5))
    assert bench.refresh("account_daily") == {"account_daily": 2}
    assert daily(bench, "holdings") == [(10_000,), (10_500,)]

    assert bench.cli("rollback", before).exit_code == 0
    bench.refresh("account_daily")
    assert daily(bench, "holdings") == [(10_000,), (10_000,)]
    assert bench.sql("SELECT count(*) FROM quarantine WHERE dataset = 'account_entries'") == [(1,)]


def test_deleting_one_account_leaves_the_other(bench):
    for name in ("main", "spare"):
        import_file(bench, bought().export(bench), DAYS[1 if name == "main" else 2], name)
    assert bench.cli("account", "spare", "--delete").exit_code == 0
    assert daily(bench, "account", "trade_date") == [("main", DAYS[0]), ("main", DAYS[1])]
    assert bench.sql("SELECT DISTINCT account FROM account_entries") == [("main",)]


def statement(bench, *lines):
    header = "成交日期,证券代码,业务名称,成交价格,成交数量,发生金额,资金余额"
    text = "\n".join((header, "20260810,,银行转证券,0,0,100000,100000", *lines))
    return import_file(bench, bench.write("statement.csv", text))


@pytest.mark.parametrize(
    ("lines", "equity"),
    [
        (
            ["20260811,204001,证券卖出,1.5,900,-90000.9,9999.1", "20260812,204001,证券卖出,1.5,900,90003.7,100002.8"],
            100_002.8,
        ),
        (
            [
                "20260811,732999,新股入账,10,500,-5000,95000",
                "20260812,732999,托管转出,0,500,0,95000",
                "20260812,603999,托管转入,10,500,0,95000",
                "20260813,603999,证券卖出,20,500,9990,104990",
            ],
            104_990,
        ),
        (
            [
                "20260811,600000,证券买入,10,1000,-10005,89995",
                "20260812,600000,红股派息,0,300,0,89995",
                "20260813,600000,证券卖出,8,1300,10390,100385",
            ],
            100_385,
        ),
    ],
)
def test_a_word_with_two_meanings_is_settled_by_the_rest_of_its_line(bench, lines, equity):
    imported = statement(bench, *lines)
    assert imported.faults == []
    assert imported.standing["equity"] == equity
    assert bench.sql("SELECT sum(net_deposits) FROM account_daily") == [(100_000,)]


def test_bonus_shares_follow_the_bars_where_no_corporate_actions_are_stored(bench):
    market(bench, 10, 10, 5, 5, references={DAYS[2]: 5})
    broker = bought()
    assert figures_in(import_file(bench, broker.export(bench), DAYS[2]).faults[0]) == [2]
    broker.book(DAYS[1], "红股入账", 0, STOCK, 1000)
    assert import_file(bench, broker.export(bench), DAYS[2]).faults == []
    assert daily(bench, "equity") == [(19994.9,)] * 3


def test_bonus_shares_on_the_last_evening_before_an_unknown_ex_date_are_no_gain(bench):
    market(bench, 10, 10)
    broker = bought()
    broker.book(DAYS[1], "红股入账", 0, STOCK, 1000)
    assert import_file(bench, broker.export(bench)).standing["equity"] == 19994.9


def test_a_statement_of_trades_alone_leaves_a_withdrawal_that_was_entered_by_hand(bench):
    enter(bench, DAYS[0], "deposit", 100_000)
    enter(bench, DAYS[1], "withdrawal", 70_000)
    lines = "20260810,600000,买入,10,100,-1005\n20260812,600000,买入,10,100,-1005\n"
    import_file(bench, bench.write("trades.csv", f"成交日期,证券代码,操作,成交价格,成交数量,发生金额\n{lines}"))
    assert enter(bench, DAYS[2], "interest", 10).standing["cash"] == 28_000


def test_the_days_list_of_fills_has_no_dates_and_leaves_out_what_was_cancelled(bench):
    enter(bench, DAYS[0], "deposit", 100_000)
    lines = "09:30:01,600000,买入,10,500,普通成交\n14:30:01,600000,买入,10,1500,撤单成交\n"
    import_file(bench, bench.write("today.csv", f"成交时间,证券代码,操作,成交均价,成交数量,成交类型\n{lines}"), DAYS[1])
    assert bench.sql("SELECT trade_date, shares FROM account_holdings") == [(DAYS[1], 500)]
    with pytest.raises(StockAssetsError, match=message_with("would count twice")):
        enter(bench, DAYS[1], "buy", "600000", 500, 10)


def test_holdings_with_no_cash_stay_when_the_cash_is_entered_as_a_deposit(bench):
    import_file(bench, bench.write("holdings.csv", "证券代码,股票余额,成本价\n600000,1000,4.5\n"), DAYS[0])
    imported = enter(bench, DAYS[0], "deposit", 50_000)
    assert imported.faults == []
    assert imported.standing["equity"] == 54_500
