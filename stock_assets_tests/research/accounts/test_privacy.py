"""An account's number and its holder's name are stored nowhere, and a model sees no account."""

import io
import zipfile

import pyarrow.parquet as pq
import pytest

from stock_assets.assistant.worker import answer
from stock_assets_tests.support.bench import FOR_STUDIES
from stock_assets_tests.support.broker import HOLDER, LAYOUTS, NUMBER, SHAREHOLDER, Broker, import_file
from stock_assets_tests.support.trading import DAYS, bars, listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.text.errors.StockAssetsWarning")


def careless_broker():
    """It also puts the number and the name among its words, in a line that is quarantined."""
    broker = Broker()
    broker.book(DAYS[0], f"银行转证券({NUMBER})", 54_321)
    broker.trade(DAYS[0], "600000.SH", 1000, 10)
    broker.book(DAYS[1], f"客户{NUMBER}积分", 1)
    broker.lines[-1] |= {"code": NUMBER, "name": NUMBER}
    return broker


def texts_in(name, content):
    """Yields what a file has, with compressed parts unpacked."""
    yield name.encode() + content
    if content.startswith(b"PAR1"):
        yield str(pq.read_table(io.BytesIO(content)).to_pydict()).encode()
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from texts_in(member, archive.read(member))


@pytest.mark.slow
def test_a_planted_number_is_nowhere_in_the_home_a_backup_a_log_or_a_page(bench):
    listed(bench, "600000.SH")
    bench.import_bars(*bars("600000.SH", 10, 10))
    bench.refresh(*FOR_STUDIES)
    said = []
    for layout in LAYOUTS:
        said.append(bench.cli("import", careless_broker().export(bench, layout), "--account", "main"))
    holdings = f"资金帐号:{NUMBER} 客户姓名:{HOLDER}\n证券代码,证券数量,股东代码\n600000,1000,{SHAREHOLDER}\n"
    said.append(bench.cli("import", bench.write(f"{NUMBER}.csv", holdings), "--account", "main", "--date", DAYS[1]))
    said += [
        bench.cli(*command) for command in (["account", "main"], ["quarantine"], ["backup", bench.folder / "copy"])
    ]
    assert [result.exit_code for result in said] == [0] * len(said)
    # Without --account it is refused, and that is logged.
    assert bench.cli("import", careless_broker().export(bench)).exit_code == 1

    files = [
        path for folder in (bench.home.path, bench.folder / "copy") for path in folder.rglob("*") if path.is_file()
    ]
    assert {".html", ".parquet", ".db"} <= {path.suffix for path in files}
    texts = [result.output.encode() for result in said]
    texts += [text for path in files for text in texts_in(path.name, path.read_bytes())]
    secrets = [
        NUMBER.encode(),
        SHAREHOLDER.encode(),
        *(HOLDER.encode(name) for name in ("utf-8", "gbk", "unicode_escape")),
    ]
    assert not [secret for secret in secrets for text in texts if secret in text]


def test_a_model_sees_an_account_only_if_the_user_allows_it(bench):
    import_file(bench, careless_broker().export(bench))
    bench.connect().account("main")

    def rows(query):
        found = answer(bench.home, "sql", {"query": query})
        return found.get("error") or found["rows"]

    queries = [f"FROM {table}" for table in ("quarantine", "results", "versions", "verdicts", "cleaning_reports")]
    assert [rows(query) for query in queries] == [[]] * len(queries)
    assert "allow_accounts" in rows("SELECT equity FROM account_daily")
    assert "account" not in str(answer(bench.home, "describe_tables", {}))
    assert "account" not in str(answer(bench.home, "status", {}))
    version = bench.sql("SELECT version FROM versions WHERE dataset = 'account_entries'")[0][0]
    assert "error" in answer(bench.home, "impact", {"version": version, "table": "changes"})

    bench.configure(assistant={"allow_accounts": True})
    assert all(map(rows, queries))
    assert rows("SELECT max(net_deposits) FROM account_daily") == [(54_321,)]
