import pytest

from stock_assets import StockAssetsError
from stock_assets.collector.files.holdings import read_holdings
from stock_assets_tests.support.messages import message_with

NAMES = {"000001.SZ": ["深发展A", "平安银行"], "000858.SZ": ["五 粮 液"]}
HEADER = "证券代码,证券名称,证券数量"


def read(bench, *lines, names=NAMES, name="holdings.csv", **options):
    return read_holdings(bench.write(name, "\r\n".join(lines).encode("gbk")), lambda symbols: names, **options)


def shares_of(holdings):
    return dict(zip(holdings.table["symbol"].to_pylist(), holdings.table["shares"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("heading", "cash"),
    [
        ("人民币: 余额:50000.00  可用:1.2亿  可取:1.00", 120_000_000),
        ("人民币: 可用:1.2 万元 可取:1.00", 12_000),
        ("人民币: 可用:1.2E+08", 120_000_000),
        ("可用资金：￥1,234.50，可取：1", 1234.5),
        ("港币: 可用:9.00 人民币: 可用(万元):3.5", 35_000),
        ("人民币: 可用:-20.00", 0),
        ("美元: 可用:9.00", None),
    ],
)
def test_the_cash_in_a_heading_is_read_as_any_cell_is(bench, heading, cash):
    assert read(bench, heading, HEADER, "600519,贵州茅台,100").cash == cash


def test_unreadable_cash_is_refused_unless_the_cash_is_given(bench):
    lines = "人民币: 可用:#####", HEADER, "600519,贵州茅台,100"
    with pytest.raises(StockAssetsError, match="#####"):
        read(bench, *lines)
    assert shares_of(read(bench, *lines, needs_cash=False)) == {"600519.SH": 100}


def test_tdx_has_its_funds_in_a_table_above_and_every_cell_as_a_formula(bench):
    holdings = read(
        bench,
        '="币种"\t="余额"\t="可用"\t="可取"\t',
        '="港币"\t9.00\t9.00\t9.00\t',
        '="人民币"\t\t12345.67\t100.00\t',
        "",
        '="证券代码"\t="证券名称"\t="证券数量"\t="摊薄成本价"\t="买入日期"\t',
        '="000001"\t="平安银行"\t500\t10.123\t="20260810"\t',
        name="资金股份查询.xls",
    )
    (row,) = holdings.table.to_pylist()
    assert holdings.cash == 12345.67
    assert (row["symbol"], row["shares"], row["entry_price"]) == ("000001.SZ", 500, 10.123)
    assert str(row["entry_date"]) == "2026-08-10"


def test_qmt_calls_the_holding_volume_and_its_cost_open_price(bench):
    holdings = read(bench, ",stock_code,stock_name,volume,can_use_volume,open_price", "0,600901.SH,甲股份,500,300,9.5")
    assert shares_of(holdings) == {"600901.SH": 500}
    assert holdings.table["entry_price"].to_pylist() == [9.5]


def test_a_days_bars_are_no_holdings(bench):
    with pytest.raises(StockAssetsError, match="no column `shares`"):
        read(bench, "code,open,high,low,close,volume", "600901,10,10,10,10,500000")


def test_only_the_name_tells_hong_kong_from_shenzhen_once_the_zeros_are_gone(bench):
    holdings = read(bench, HEADER, "1,长和,500", "1,XD平安银,300", "858,五粮液,200", "858,精优药业,2000")
    assert shares_of(holdings) == {"000001.SZ": 300, "000858.SZ": 200}
    assert "1 长和, 858 精优药业" in holdings.cautions[0]


def test_with_no_stored_name_such_a_code_is_refused(bench):
    with pytest.raises(StockAssetsError, match=message_with("Write all six digits")):
        read(bench, HEADER, "1,长和,500", names={})


@pytest.mark.parametrize(
    ("header", "cell"),
    [("数量", "1.2万"), ("数量", '"12,000股"'), ("数量", "120手"), ("数量(手)", "120"), ("数量(万股)", "1.2")],
)
def test_shares_are_read_in_their_unit(bench, header, cell):
    assert shares_of(read(bench, f"证券代码,{header}", f"600519,{cell}")) == {"600519.SH": 12_000}


@pytest.mark.parametrize("cell", ["", "#N/A", "50%", "-100", "0.5", "1e15", "inf"])
def test_shares_that_are_blank_wrong_or_past_the_limit_are_refused(bench, cell):
    with pytest.raises(StockAssetsError, match="the shares of 600519"):
        read(bench, HEADER, f"600519,贵州茅台,{cell}")


def test_a_damaged_cell_that_is_not_needed_refuses_nothing(bench):
    holdings = read(bench, f"{HEADER},成本价,买入日期,盈亏", "600519,贵州茅台,100,#DIV/0!,####,#REF!")
    assert shares_of(holdings) == {"600519.SH": 100}
    assert holdings.table["entry_price"].to_pylist() == [None]
    assert len(holdings.cautions) == 2
