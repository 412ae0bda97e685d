"""Reading a formula as its source means it. The formulas here are written for these tests."""

import numpy as np
import pandas as pd
import pytest

from stock_assets import StockAssetsError
from stock_assets.analyzer.formula.dialects import tdx
from stock_assets.analyzer.formula.dialects.markers import DIALECTS
from stock_assets.analyzer.formula.dialects.tdx_indicators import INDICATORS
from stock_assets.analyzer.formula.graph import fields_of
from stock_assets.analyzer.formula.library import Library
from stock_assets_tests.support.formulas import evaluate


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("@tdx LOG(C) + MA(VOL, 5.7) / CAPITAL", "LOG10(C) + MA(RAW(V) / LOT, 5) / (RAW(FLOAT_SHARES) / 100)"),
        ("＠TDX A:=C>O;XG:A AND FINANCE(40)<50亿,COLORRED;DRAWTEXT(XG,L,'买');", "C > O AND FLOAT_VALUE < 50亿"),
        ("@tdx XG: C > O; 线: MA(C, 5); 备用 := GNBLOCK;", "C > O"),
        ("@tdx 快: MA(C, 5); CROSS(C, 快); 零: 0;", "CROSS(C, ma5)"),
        ("@tdx 涨幅%:=C-O 买★:涨幅%>1 ANDC>5; # a note", "C - O > 1 AND C > 5"),
        ("@tdx COUNT(C - O, 5)", "COUNT(NOT NOT (C - O), 5)"),
        (
            "@tdx INBLOCK('创业板') OR INBLOCK('沪深300') OR INBLOCK('银行')",
            "IS_CHINEXT OR IN_INDEX('000300.SH') OR INDUSTRY = '银行'",
        ),
        (
            "@tdx SUBSTR(CODE, 1, 2) = '30' OR CODE = '600519' OR CODELIKE(688)",
            "CODELIKE('30') OR CODELIKE('600519') OR CODELIKE('688')",
        ),
        ('@tdx "KDJ.J"(9, 3, 3) + "MACD.DIF#WEEK" + C#DAY', "kdj_j + WEEKLY(macd_dif) + C"),
        ('@tdx "SH000001$CLOSE"', "INDEX_CLOSE('000001.SH')"),
        ("@qlib Max(high, 5) + Log($close) + Count($close, 3)", "HHV(H, 5) + LN(C) + SUM(NOT MISSING(C), 3)"),
        (
            "@alpha101 min(close, 5.9) + max(close - open, 0) + ts_rank(adv20, 3.7)",
            "LLV(C, 5) + MAX(C - O, 0) + RANK(MA(AMOUNT, 20), 3)",
        ),
        ("@alpha101 IndNeutralize(cap, IndClass.subindustry)", "NEUTRALIZE(MARKET_VALUE, INDUSTRY_3)"),
        ("@gtja MAX(HGIH, 3) – DELAT(self.close, 1) * BANCHMARKINDEXOPEN", "HHV(H, 3) - DELTA(C, 1) * INDEX_OPEN"),
        ("@gtja REGBETA(C, SEQUENCE, 6) + REGBETA(O, SEQUENCE(4))", "SLOPE(C, 6) + SLOPE(O, 4)"),
        ("delay(ret, 1) + stddev(C, 5) + FINANCE(42) + HSL", "REF(RETURNS, 1) + STD(C, 5) + LIST_DAYS + TURNOVER_PCT"),
        ("MAX(C, 5) + MA(VOL, 5); STICKLINE(C > O, H, L, 2, 0);", "GREATER(C, 5) + MA(VOLUME, 5)"),
    ],
)
def test_a_pasted_formula_is_the_plain_one_that_its_source_means(pasted, plain):
    library = Library()
    assert library.node(pasted) is library.node(plain)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("LOG(C)", "@tdx, @qlib, @alpha101, @gtja"),
        ("Max(close, 5)", "@qlib, @alpha101 or @gtja"),
        ("MA(C, 2.5)", "@alpha101, @gtja or @tdx"),
        ("COUNT(C, 5)", "@tdx"),
        ("C > O; V > 1", "@tdx"),
        ("@ths C", "The markers are"),
        ("C + @tdx V", "very start"),
        ("@tdx A := ZIG(3, 5); C > O", "ZIG reads the future"),
        ("@tdx CURRBARSCOUNT = 1", "reads the future"),
        ("@tdx A: DRAWLINE(1, L, 1, H, 0); C > A", "reads the future"),
        ("@tdx REF(C, -0.5)", "would read the future"),
        ("@qlib Ref($close, -1)", "would read the future"),
        ("@tdx A := DYNAINFO(23); XG: A > 0", r"No stored table gives DYNAINFO\(23\)"),
        ("@tdx 线: MA(C, 5); XG: C > 线 AND 未知; 零: 0", "未知 is unknown"),
        ("@tdx A := C >; B := 1 XG: A", "value is missing"),
        ("@tdx XG: C > O, V > 1", "is missing"),
        ("@tdx MA(C, N)", "as in N := 5"),
        ("@tdx INBLOCK('芯片概念')", "Concept blocks"),
        ("@tdx C#MIN5", "The periods are"),
        ("@tdx WEEKLY(WINNER(C))", "by week or month"),
        ("@gtja SEQUENCE(5) + 1", "no number"),
        ("@gtja REGRESI(C, MKT, 60)", "Fama-French"),
        ("C > O ? 1", "has no :"),
        ("WITHIN(C, INDUSTRY)", "compares stocks"),
    ],
)
def test_a_refusal_gives_the_cause_or_the_markers(formula, message):
    with pytest.raises(StockAssetsError, match=message):
        Library().parse(formula)


@pytest.mark.parametrize(
    ("formula", "caution"),
    [
        ("@tdx A: C > O; B: C > 5; D: C", "3 outputs, and B is taken"),
        ("@tdx 1 < C < 2", "1 < C gives 1 or 0"),
        ("@tdx IF(C > O, 50, 0)", "wherever it is not 0"),
        ("WINNER(C) > 0.5", "estimates"),
        ("CODELIKE('8')", "IS_BEIJING"),
        ("INBLOCK('银行')", "Shenwan's industry"),
        ("@alpha101 volume > adv20", "money traded"),
    ],
)
def test_what_may_not_be_meant_gets_a_caution(formula, caution):
    library = Library()
    library.condition(formula)
    assert caution in " ".join(library.cautions)


def test_every_entry_of_the_tables_can_be_read():
    formulas = [f"{marker} {name} = {name}" for marker, dialect in DIALECTS.items() for name in dialect.names]
    formulas = [text for text in formulas if not any(w in text for w in ("INDCLASS", "HYBLOCK", " CODE", "SEQUENCE"))]
    formulas += [*(f"FINANCE({n})" for n in tdx.FINANCE), *(f"DYNAINFO({n})" for n in tdx.DYNAINFO)]
    library = Library()
    assert all(map(library.node, formulas))
    for name, (defaults, formula) in INDICATORS.items():
        given = "".join(f"{parameter} := {value};" for parameter, value in defaults.items())
        for line, term in library.parse(given + formula).outputs.items():
            assert library.node(f"{name}.{line}") is term.level.node, (name, line)


def test_a_users_own_name_keeps_its_meaning_and_does_not_reach_into_ours():
    library = Library({"day": "7", "null": "8", "ret": "9", "const": "10"})
    assert library.parse("day + null + ret + const").result.constant == 34
    assert fields_of([library.node("@tdx DATE")]) == ["DAY", "MONTH", "YEAR"]


def test_tdx_volume_is_in_lots_and_stays_unadjusted():
    bars = {"VOLUME": [1000, 3000], "ADJ_FACTOR": [1, 2], "LOT": [100, 100]}
    assert (evaluate("@tdx MA(V, 2)", **bars)[1], evaluate("MA(V, 2)", **bars)[1]) == (20, 2500)


def test_values_of_the_dialects_own_functions():
    x = pd.Series([3.0, 1, 4, 1, 5, 9, 2, 6])

    def last(formula):
        return evaluate(formula, AMOUNT=x)[-1]

    assert evaluate("@qlib EMA($amount, 3)", AMOUNT=x) == pytest.approx(x.ewm(span=3).mean().tolist())
    assert last("@qlib WMA($amount, 3)") == pytest.approx(np.mean(np.array([1, 2, 3]) / 6 * [9, 2, 6]))
    assert last("@qlib Mean($amount, 0)") == x.mean()
    assert last("@gtja WMA(AMOUNT, 3)") == pytest.approx((6 + 0.9 * 2 + 0.81 * 9) / 2.71)
    assert (last("@tdx FINDHIGH(AMOUNT, 1, 4, 2)"), last("@tdx FINDLOW(AMOUNT, 0, 3, 1)")) == (5, 2)
    assert evaluate("@tdx TMA(AMOUNT, 0.5, 0.25)", AMOUNT=x)[:3].tolist() == [3, 1.75, 1.875]
    days = pd.to_datetime(["1990-12-19", "2024-02-29", "2024-03-01", "2026-01-05"])
    found = evaluate("@tdx DATETODAY(DATE)", YEAR=days.year, MONTH=days.month, DAY=days.day)
    assert found.tolist() == (days - days[0]).days.tolist()


def test_the_papers_correlation_of_a_flat_window_is_zero_and_the_plain_one_null():
    bars = {"CLOSE": [1, 1, 1], "OPEN": [1, 2, 3]}
    assert np.array_equal(evaluate("@alpha101 correlation(close, open, 2)", **bars), [np.nan, 0, 0], equal_nan=True)
    assert np.isnan(evaluate("correlation(close, open, 2)", **bars)).all()
