import pytest

from stock_assets.collector.files.formulas import formulas_in
from stock_assets.text.errors import StockAssetsError

FORMULAS = {"up": "C > MA(C, 5)", "cross": '"MACD.DIF" > 0'}


@pytest.mark.parametrize(
    "text",
    [
        'up\tC > MA(C, 5)\ncross\t"MACD.DIF" > 0\n',
        'formula\tname\nC > MA(C, 5)\tup\n"MACD.DIF" > 0\tcross\n',
        '我的因子\n\n序号\t名称\t公式\t备注\n1\tup\t"C > MA(C, 5)"\t好\n2\tcross\t"""MACD.DIF"" > 0"\t\n\t\t\t\n',
    ],
)
def test_a_table_of_formulas_is_read_however_it_is_laid_out(tmp_path, text):
    path = tmp_path / "mine.tsv"
    path.write_text(text, "utf-8")
    assert formulas_in(str(path)) == FORMULAS


@pytest.mark.parametrize(
    ("text", "cause"),
    [("name\tformula\n", "holds no formula"), ("a\tC\na\tO\n", "Line 2"), ("a\tC\tO\n", "Line 1")],
)
def test_an_empty_or_ambiguous_table_of_formulas_is_refused(tmp_path, text, cause):
    path = tmp_path / "mine.tsv"
    path.write_text(text, "utf-8")
    with pytest.raises(StockAssetsError, match=cause):
        formulas_in(str(path))
