"""The exchanges' bounds on orders, and dividends that a vendor lacks, worked by hand."""

import pandas as pd
import pyarrow as pa
import pytest

from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.market.rulebook import SAME_DAY_FUND_CODES, WIDE_FUND_CODES
from stock_assets.market.symbols import kind_of
from stock_assets.pipeline.deliveries import delivered
from stock_assets_tests.support.bench import FOR_STUDIES
from stock_assets_tests.support.trading import DAYS, FREE, backtest, bars, listed, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A = "600000.SH"
STAR = "688001.SH"


def test_at_most_half_a_million_shares_of_an_st_stock_are_bought_in_a_day(bench):
    listed(bench, A)
    bench.import_text("st.csv", "ts_code,name,start_date", f"{A},ST模拟,20260810")
    bench.import_bars(*bars(A, 2, 2, 2))
    result = backtest(bench, {DAYS[0]: {A: 0.9}}, cash=2_000_000, volume_cap_pct=100, **FREE)
    assert rows(result, "trades", "shares") == [(11, 500_000)]
    assert rows(result, "refused", "reason", "shares") == [(11, "st_cap", 400_000)]


def test_a_star_order_with_no_price_stops_at_fifty_thousand_shares(bench):
    listed(bench, STAR)
    bench.import_bars(*bars(STAR, 10, 10, 10))
    result = backtest(bench, {DAYS[0]: {STAR: 0.8}}, cash=1_000_000, **FREE)
    assert rows(result, "trades", "shares") == [(11, 50_000), (11, 30_000)]


def test_the_reference_price_shows_a_special_dividend_that_the_actions_lack(bench):
    listed(bench, A)
    bench.import_text("dividends.csv", "ts_code,ex_date,cash_div_tax", f"{A},{DAYS[2]},0.2")
    bench.import_bars(*bars(A, 10, 10, 9.7, 9.7, references={DAYS[2]: 9.7}))
    result = backtest(bench, {DAYS[0]: {A: 0.5}}, cash=20_000, dividend_tax_pct=0, **FREE)
    assert rows(result, "trades", "action", "cash")[1] == (12, "dividend", 300)


def test_east_moneys_silence_does_not_rule_out_a_dividend_during_a_halt(bench):
    listed(bench, A)
    other = "600001.SH"
    bench.import_bars(*bars(A, 10, None, 9.7, references={DAYS[2]: 9.7}), *bars(other, 5, 5, 5))
    bench.import_text("dividends.csv", "ts_code,ex_date,cash_div_tax", f"{A},20260105,0.2", f"{A},{DAYS[5]},0.2")
    query = f"SELECT basis FROM reference_prices WHERE symbol = '{A}' AND trade_date = '{DAYS[2]}'"
    bench.refresh(*FOR_STUDIES)
    assert bench.sql(query) == [("corporate_actions",)]

    days = ["2026-01-05", str(DAYS[5])]
    raw = {"_symbol": [A] * 2, "_day": DAYS[:2], "_kind": ["dividend"] * 2, "EX_DIVIDEND_DATE": days}
    piece = Piece("eastmoney", pa.table(raw | {"PRETAX_BONUS_RMB": ["3", "3"]}))
    with bench.writing() as opened:
        opened.writer.commit(delivered(opened.cleaning, dataset_named("corporate_actions"), [[piece]]))
    bench.refresh(*FOR_STUDIES)
    assert bench.sql(query) == [("suspension",)]


@pytest.mark.parametrize("symbol", ["510900.SH", "520500.SH", "520990.SH", "551000.SH"])
def test_these_funds_can_be_sold_on_the_day_they_are_bought(symbol):
    assert kind_of(symbol) == "fund"
    assert symbol.startswith(SAME_DAY_FUND_CODES)


def test_every_code_in_the_real_limit_files_is_known_and_shanghais_funds_have_their_limits(real_data):
    limits = pd.concat(map(pd.read_csv, real_data.glob("tushare_by_day_2026/**/stk_limit.csv")))
    limits["kind"] = limits.ts_code.map(kind_of)
    # Tushare files Shanghai's B shares under Beijing.
    assert set(limits.kind[~limits.ts_code.str.fullmatch(r"900\d{3}\.BJ")]) == {"stock", "fund", "B share"}

    funds = limits[(limits.kind == "fund") & limits.ts_code.str.endswith("SH") & (limits.up_limit < 9999)]
    # On its first day, which the rulebook leaves without a limit, a REIT has 30%.
    funds = funds[funds.trade_date > funds.groupby("ts_code").trade_date.transform("min")]
    widths = (100 * (funds.up_limit - funds.down_limit) / (funds.up_limit + funds.down_limit)).round(-1)
    assert widths.tolist() == [20 if code.startswith(WIDE_FUND_CODES) else 10 for code in funds.ts_code]
