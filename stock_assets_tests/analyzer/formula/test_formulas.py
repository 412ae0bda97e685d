"""Reading formulas."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stock_assets import StockAssetsError
from stock_assets.analyzer.formula.alpha158 import ALPHA158
from stock_assets.analyzer.formula.dialects.markers import DIALECTS
from stock_assets.analyzer.formula.functions.names import FUNCTIONS
from stock_assets.analyzer.formula.graph import ancestry
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.lots import mixes_lots
from stock_assets.analyzer.formula.operations import Op
from stock_assets_tests.support.formulas import evaluate
from stock_assets_tests.support.messages import message_with


@pytest.mark.parametrize(
    "spellings",
    [
        ("C / MA(C, 5) > 1.1", "close/ma(close,5)>1.1", "$close / Mean($close, 5) > 1.1", "Ｃ／ＭＡ（Ｃ，５）＞１．１"),
        ("HHV(H, 9)", "Max($high, 9)", "N := 3 * 3; {nine bars} 最高: HHV(H, N); // a comment"),
        ("C > O AND V > 20000", "(C > O) & (VOL > 2万)", "A := C > O;\r\nA && V > 2e4;"),
        ("kdj_k", "KDJ.K", '"KDJ.K"', "K: kdj_k, COLORFF00FF, LINETHICK2;"),
        ("rsi6", "RSI.RSI1"),
        (
            "RETURNS > 0 AND C - O >= 1",
            "And(Gt($change, 0), Ge(Sub($close, $open), 1))",
            "(RETURNS > 0) * (C - O >= 1)",
        ),
    ],
)
def test_tdx_qlib_and_a_chinese_keyboard_mean_the_same(spellings):
    assert len(set(map(Library().node, spellings))) == 1


@pytest.mark.parametrize(
    ("formula", "value"),
    [("1 + 2 * C ^ 2", 19), ("-C ^ 2", -9), ("2 ^ C ^ 2", 512), ("C - 1 - 1", 1), ("C > 4 AND C > 5 OR C > 2", 1)],
)
def test_precedence(formula, value):
    assert evaluate(formula, CLOSE=[3]).tolist() == [value]


def test_an_error_points_at_the_place_and_suggests_the_name():
    with pytest.raises(StockAssetsError) as error:
        Library().parse("均线 := MA(CLOES, 5); 均线")
    first, line, pointer = str(error.value).splitlines()
    assert "CLOES is unknown. Did you mean CLOSE" in first
    assert (line, pointer) == ("  均线 := MA(CLOES, 5); 均线", " " * 13 + "^^^^^")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("REF(C, -1)", "would read the future"),
        ("Ref($close, 2 - 3)", "would read the future"),
        ("ZIG(C, 5)", "reads the future"),
        ("SKEW(C, V)", "fixed number"),
        ("RSI(C, 6)", "Write rsi6 or rsi12 or rsi24, with no brackets"),
        ("DRAWICON(C > O, L, 1)", "only draws"),
        ("MA(C, 2.5)", "whole number"),
        ("MA(C, 1e9)", "5,000"),
        ("SMA(C, 5)", "plain mean is MA"),
        ("CROS(C, O)", "Did you mean CROSS"),
        ("1 < C < 2", "cannot be chained"),
        ("MA(C, 5", "not closed"),
        ("C > O; V > 1", "Only the last statement"),
        ("RETURNS > 5%", "0.05"),
        ("LOG(C)", "LOG10 or LN"),
        ("INDUSTRY + 1", "no number"),
        ("", "value is missing"),
        ("__import__('os')", "no function __IMPORT__"),
        ("(" * 3000 + "C" + ")" * 3000, "nested deeper"),
        ("-" * 3000 + "C", "nested deeper"),
        ("C+" * 6000 + "C", "10,000 characters"),
        ("C+" * 4000 + "C", "2,000 operations"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(formula, message):
    with pytest.raises(StockAssetsError, match=message):
        Library().parse(formula)


@pytest.mark.parametrize(
    ("formula", "mixes"),
    [
        ("VOL > 100000", True),
        ("C > AMOUNT / V / 100", True),
        ("CAPITAL < 50万", True),
        ("VOLUME > 100000 AND C > VWAP AND V > 0", False),
        ("V > 2 * MA(V, 5) AND VOL / CAPITAL > 0.05 AND CORR(C, V, 5) > 0.5 AND IF(C > O, V, 0) > STD(V, 9)", False),
    ],
)
def test_it_is_known_whether_lots_would_change_the_meaning(formula, mixes):
    assert mixes_lots(Library(), formula) == mixes


def test_the_users_names_build_on_one_another_but_not_on_themselves():
    library = Library({"fast": "MA(C, 5)", "gap": "C / fast", "a": "b + 1", "b": "a"})
    assert library.node("gap") is library.node("C / ma5")
    with pytest.raises(StockAssetsError, match=message_with("in terms of itself")):
        library.node("a")
    own = Library({"close": "O", "L": 5})
    assert own.node("close") is own.node("OPEN")
    assert own.node("ma5") is own.built_in.node("MA(CLOSE, 5)")
    assert own.node("MA(C, L)") is own.node("ma5")
    assert own.cautions == ["L is a number of your sweep here, and not the built-in L."]


def test_shared_subexpressions_are_one_node():
    nodes = ancestry(map(Library().node, ["MA(C, 20) + STD(C, 20)", "boll_upper", "C / ma20", "VAR(C, 20)"]))
    assert [node.op for node in nodes if node.window > 1] == [Op.MEAN, Op.SQUARES]


def test_alpha158_has_158_different_features():
    assert len(set(map(Library().node, ALPHA158))) == 158


WORDS = [
    *(f"{name}(" for name in FUNCTIONS),
    *[
        "C",
        "V",
        "0",
        "1",
        "2",
        "5",
        "0.5",
        "1e308",
        ",",
        ",",
        ",",
        ")",
        ")",
        ")",
        "(",
        "+",
        "-",
        "*",
        "/",
        "^",
        ">",
        "=",
        "AND",
        "NOT",
        ";",
        "A",
        "A:=",
        "$",
        *("?", ":", "#WEEK", "'ST'", "NULL", "INDUSTRY", "KDJ.K", "CODE", "SEQUENCE", "XG:", "FINANCE(", "REGBETA("),
    ],
]
ATOMS = st.sampled_from(["C", "V", "0", "1", "3", "0.5", "LN(C)", "C > 2", "NULL"])


def _combined(parts):
    calls = st.tuples(st.sampled_from(sorted(FUNCTIONS)), st.lists(parts, min_size=1, max_size=3))
    return calls.map(lambda call: f"{call[0]}({', '.join(call[1])})") | st.tuples(
        parts, st.sampled_from("+-*/^>&"), parts
    ).map(lambda each: "({}) {} ({})".format(*each))


@settings(max_examples=400)
@given(
    st.sampled_from(["", "", *DIALECTS]),
    st.text() | st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join) | st.recursive(ATOMS, _combined),
)
def test_any_text_is_evaluated_or_refused_in_words(marker, text):
    text = f"{marker} {text}"
    try:
        found = evaluate(
            text, CLOSE=[1, 2, 2, 4], VOLUME=[4, 0, 1, 1], OPEN=[1] * 4, HIGH=[4] * 4, LOW=[1] * 4, others=1
        )
    except StockAssetsError as error:
        assert "^" in str(error)
    else:
        assert found.shape == (4,)
        assert not (abs(found) == float("inf")).any()
