"""The fields of valuations, margin trading, indices and industries: their values, and when they become known."""

from datetime import date

import pytest

from stock_assets.analyzer.formula.fields import FIELDS
from stock_assets.analyzer.formula.library import Library
from stock_assets.corrections.impact import find_impact
from stock_assets.datasets.finance import FURTHER
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, WEEK, Bench, flat_bar
from stock_assets_tests.support.messages import message_with

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B, C = STOCKS[:3]


def values(bench, formula, symbol=A):
    found = bench.connect().compute({"value": formula})
    return [None if value != value else value for value in found[found.symbol == symbol].value]


@pytest.fixture
def bars(bench):
    bench.import_bars(*(flat_bar(symbol, day, 10, 10) for symbol in (A, B, C) for day in WEEK))
    bench.refresh(*FOR_STUDIES)


def test_margin_is_seen_on_the_next_trading_day(bench, bars):
    bench.import_text("m.csv", "ts_code,trade_date,rzye", f"{A},20260814,1", f"{A},{WEEK[0]},2", f"{A},{WEEK[4]},3")
    assert values(bench, "FINANCING_BALANCE") == [1, 2, None, None, None]


def test_a_vendors_count_is_used_unless_it_runs_ahead_of_the_changes_and_the_formula_equals_the_table(bench, bars):
    bench.import_text(
        "changes.csv", "ts_code,change_date,total_shares,float_shares", f"{A},20260105,100000000,50000000"
    )
    stated = [f"{A},{WEEK[1]},10100,-5", f"{A},{WEEK[2]},18000,12"]
    bench.import_text("basic.csv", "ts_code,trade_date,total_share,pe_ttm", *stated)
    rows = bench.sql(
        f"SELECT total_value, turnover_pct, pe_ttm FROM valuation WHERE symbol = '{A}' ORDER BY trade_date"
    )
    assert [row[0] for row in rows] == [1e9, 1.01e9, 1e9, 1e9, 1e9]
    assert rows[0][1] == 0.2
    assert list(zip(*(values(bench, each) for each in ("MARKET_VALUE", "TURNOVER_PCT", "PE_TTM")), strict=True)) == rows
    assert [row[2] for row in rows[1:3]] == [None, 12]


def test_members_and_weights(bench, bars):
    rows = [f"399006.SZ,{A},{WEEK[1]},60", f"399006.SZ,{B},{WEEK[1]},40"]
    rows += [f"399006.SZ,{B},{WEEK[3]},70", f"399006.SZ,{C},{WEEK[3]},30", f"399300.SZ,{A},{WEEK[0]},100"]
    bench.import_text("weights.csv", "index_code,con_code,trade_date,weight", *rows)
    assert values(bench, "IN_INDEX('399006.SZ')") == values(bench, "in_index（‘创业板指’）") == [None, 1, 1, 0, 0]
    assert values(bench, "INDEX_WEIGHT('399006')") == [None, None, 60, 60, 0]
    assert values(bench, "IN_INDEX('000300')") == [1] * 5
    assert values(bench, "IN_INDEX('000300')", B) == [None] * 5
    with pytest.raises(StockAssetsError, match="index_changes or index_lists or index_weights"):
        bench.connect().screen("IN_INDEX('000905.SH')")


def test_members_are_unknown_half_a_year_into_a_long_wait_for_the_next_list(bench, bars):
    bench.import_text(
        "lists.csv", "index_code,con_code,trade_date", f"399006.SZ,{A},20240105", f"399006.SZ,{B},{WEEK[3]}"
    )
    assert values(bench, "IN_INDEX('399006.SZ')") == [None, None, None, 0, 0]
    assert bench.sql(f"SELECT last_day FROM index_members WHERE symbol = '{A}'") == [(date(2024, 7, 6),)]


def test_a_funds_ex_date_after_a_holiday_is_adjusted_and_a_missing_day_is_not_taken_for_one(bench):
    before = date(2024, 9, 30)
    after = date(2024, 10, 8)
    later = date(2024, 10, 10)
    bench.import_bars(*(flat_bar(A, day, 10, 10) for day in (before, after, later)))
    bench.import_bars(
        *(flat_bar("510880.SH", day, price, price) for day, price in ((before, 3), (after, 2.85), (later, 2.7)))
    )
    bench.refresh("reference_prices")
    assert bench.connect().bars("510880", adjust="hfq").close.tolist() == pytest.approx([3, 3, 2.7 * 3 / 2.85])


def test_a_review_that_a_list_dates_on_its_friday_applies_from_the_monday(bench):
    bench.import_text("csi300.csv", "symbol,opt-in,opt-out", "SH600000,2020-12-14,2021-06-11", "SH600001,2021-06-11,")
    assert bench.sql("SELECT first_day, last_day FROM index_members ORDER BY symbol") == [
        (date(2020, 12, 14), date(2021, 6, 14)),
        (date(2021, 6, 15), None),
    ]


def test_industries_by_name_at_each_level(bench, bars):
    rows = [f"{A[:6]},2014-02-21,480101", f"{A[:6]},{WEEK[2]},340501", f"{B[:6]},2021-07-30,480301"]
    bench.import_text("classes.csv", "股票代码,计入日期,行业代码", *rows)
    bench.import_text("codes.csv", "行业代码,一级行业名称,二级行业名称,三级行业名称", "340501,食品饮料,白酒Ⅱ,白酒Ⅲ")
    assert values(bench, "INDUSTRY = '银行'") == values(bench, 'NOT industry <> "银行"') == [1, 1, 0, 0, 0]
    assert values(bench, "INDUSTRY = '白酒'") == values(bench, "INDUSTRY_3 = '白酒Ⅲ'") == [None, None, 1, 1, 1]
    assert values(bench, "INDUSTRY = '银行'", C) == [None] * 5
    bench.import_text("list.csv", "ts_code,name,industry,list_date", f"{C},模拟,白酒,20200102", day=WEEK[3])
    assert [values(bench, "INDUSTRY = '白酒'", each)[-1] for each in (A, B, C)] == [1, None, 1]
    with pytest.raises(StockAssetsError, match="Some that exist are 银行"):
        bench.connect().screen("INDUSTRY = '银行业'")
    with pytest.raises(StockAssetsError, match=message_with("No stock has an industry named")):
        bench.connect().screen("INDUSTRY = '); DROP TABLE kline; --'")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("C > '5'", "Text is only for"),
        ("IN_INDEX('600519.SH')", "takes an index in quotes"),
        ("IN_INDEX(C)", "takes an index in quotes"),
        ("IN_INDEX", "This is a function: IN_INDEX"),
        ("INDUSTRY = '银行", "text has no end"),
        ("INDUSTRY > '银行'", "INDUSTRY is no number"),
    ],
)
def test_text_elsewhere_is_refused(formula, message):
    with pytest.raises(StockAssetsError, match=message):
        Library().node(formula)


def test_a_users_factor_keeps_a_name_that_a_later_field_took(bench, bars):
    bench.configure(factors={"pb": "C / 2", "goodwill": "pb + 1", "list_days": "3"})
    assert values(bench, "goodwill * LIST_DAYS") == [18] * 5


def write_facts(bench, days):
    """Each fact is given only to a home that has reached the day on which it became known."""

    def dated(name, header, row):
        rows = [
            row(symbol, day, 10 * place + n + 1) for place, day in enumerate(days) for n, symbol in enumerate((A, B))
        ]
        bench.import_text(f"{name}.csv", header, *rows)

    bench.import_bars(*(flat_bar(symbol, day, 10, 10) for symbol in (A, B) for day in WEEK))
    ratios = "pe_ttm,pb,ps_ttm,dv_ttm,turnover_rate"
    dated("basic", f"ts_code,trade_date,{ratios}", lambda s, day, n: f"{s},{day}" + f",{n}" * 5)
    dated("shares", "ts_code,change_date,total_shares,float_shares", lambda s, day, n: f"{s},{day},{n}e8,{n}e7")
    limits = "ts_code,trade_date,limit_type,open_times,fd_amount,limit_times"
    dated("limits", limits, lambda s, day, n: f"{s},{day},U,{n},{n},{n}")
    dated(
        "classes",
        "股票代码,计入日期,行业代码",
        lambda s, day, n: f"{s},{day},{('480301', '340501')[(n + n // 10) % 2]}",
    )
    dated("members", "index_code,con_code,trade_date", lambda s, day, n: f"399006.SZ,{STOCKS[n % 3]},{day}")
    days = days[:-1]
    dated("margin", "ts_code,trade_date,rzye,rzmre,rzche,rqye,rqyl,rqmcl", lambda s, day, n: f"{s},{day}" + f",{n}" * 6)
    dated(
        "weights",
        "index_code,con_code,trade_date,weight",
        lambda s, day, n: f"000688.SH,{s},{day},{50 + n // 10 * (1 if s == A else -1)}",
    )
    lines = "oper_cost,sell_exp,admin_exp,rd_exp,fin_exp,operate_profit,total_profit,income_tax,n_cashflow_inv_act,"
    lines += "n_cash_flows_fnc_act,c_pay_acq_const_fiolta,money_cap,accounts_receiv,inventories,total_cur_assets,"
    lines += "fix_assets,goodwill,acct_payable,st_borr,total_cur_liab,lt_borr,total_equity,revenue"
    dated("reports", f"ts_code,end_date,ann_date,{lines}", lambda s, day, n: f"{s},20260331,{day}" + f",{n}" * 23)
    bench.refresh(*FOR_STUDIES)


def test_no_new_field_looks_ahead(tmp_path):
    names = [name for name, field in FIELDS.items() if field.origin in ("column", "shares") and name[:3] != "L2_"]
    names += [each.name.upper() for each in FURTHER] + ["OPERATING_COST_Q", "MARKET_VALUE", "TURNOVER_PCT"]
    names += ["IN_INDEX('399006.SZ')", "INDEX_WEIGHT('000688.SH')", "INDUSTRY = '银行'"]
    found = []
    for days in (WEEK[:3], WEEK):
        bench = Bench(tmp_path / str(len(days)))
        write_facts(bench, days)
        frame = bench.connect().compute({f"v{place}": name for place, name in enumerate(names)})
        found.append(frame[frame.trade_date.astype(str) <= str(WEEK[2])].reset_index(drop=True))
    assert found[0].equals(found[1])
    assert found[0].iloc[2].notna().all()


def test_late_facts_reach_the_stored_factors_and_impact(bench, bars):
    bench.configure(
        factors={"owed": "FINANCING_BALANCE", "bank": "IF(INDUSTRY = '银行', 1, 0)", "held": "INDEX_WEIGHT('399006')"}
    )
    bench.refresh("factors")
    files = {
        "size": ("ts_code,change_date,total_shares", f"{A},{WEEK[1]},100000000"),
        "owed": ("ts_code,trade_date,rzye", f"{A},{WEEK[1]},5"),
        "bank": ("股票代码,计入日期,行业代码", f"{A},{WEEK[1]},480301"),
        "held": ("index_code,con_code,trade_date,weight", f"399006.SZ,{A},{WEEK[1]},100"),
    }
    for column, lines in files.items():
        bench.import_text("facts.csv", *lines)
        version = bench.version
        assert bench.refresh("factors")["factors"]
        assert bench.sql(f"SELECT count({column}) > 0 FROM factors") == [(True,)]
    with bench.writing() as opened:
        assert "held" in find_impact(opened.analysis, version)[1]["values"]["column"].to_pylist()


def test_a_factor_that_differs_from_a_vendors_is_told(bench, bars):
    bench.import_text("f.csv", "ts_code,trade_date,adj_factor", *(f"{A},{day},{1 + (day > WEEK[2])}" for day in WEEK))
    assert bench.sql("SELECT trade_date, step, published_step FROM factor_differences") == [(WEEK[3], 1, 2)]
    assert any("differs from a vendor's factor" in each for each in bench.connect().screen("MA(C, 5) > 0").cautions)
