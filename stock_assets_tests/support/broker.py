"""A simulated broker, which keeps its own books in decimals and exports them as several programs do."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from stock_assets.research.accounts.by_hand import entry_by_hand
from stock_assets.research.accounts.files import read_account_file
from stock_assets.research.accounts.importing import add_to_account

NUMBER = "880077665544"
SHAREHOLDER = "A998877665"
HOLDER = "模拟户主"
LAYOUTS = ("tdx", "tdx_text", "tonghuashun", "eastmoney", "qmt")


def fen(amount):
    return Decimal(str(amount)).quantize(Decimal("0.01"), ROUND_HALF_UP)


@dataclass
class Broker:
    cash: Decimal = Decimal(0)
    shares: Counter = field(default_factory=Counter)
    lines: list = field(default_factory=list)

    def book(self, day, word, cash=0, symbol="", shares=0, price=0, amount=0, fees=(0, 0, 0), quantity=None):
        self.cash += fen(cash)
        self.shares[symbol] += shares
        commission, stamp_duty, transfer_fee = fees
        line = {
            "day": f"{day:%Y%m%d}",
            "time": f"09:{30 + len(self.lines) // 60 % 30}:{len(self.lines) % 60:02}",
            "word": word,
            "code": symbol[:6],
            "symbol": symbol,
            "name": "模拟" if symbol else "",
            "price": price,
            "quantity": abs(shares) if quantity is None else quantity,
            "signed": shares,
            "amount": fen(amount),
            "cash": fen(cash),
            "commission": commission,
            "stamp_duty": stamp_duty,
            "transfer_fee": transfer_fee,
            "fees": sum(fees),
            "cash_balance": self.cash,
            "share_balance": self.shares[symbol],
            "number": NUMBER,
            "shareholder": SHAREHOLDER,
            "holder": HOLDER,
        }
        self.lines.append(line)

    def deposit(self, day, cash):
        self.book(day, "银行转证券" if cash > 0 else "证券转银行", cash)

    def trade(self, day, symbol, shares, price):
        """Returns whether the account had the money or the shares. A sale has negative shares."""
        amount = fen(Decimal(str(price)) * abs(shares))
        commission = max(fen(5), fen(amount * Decimal("0.00025")))
        fees = commission, fen(amount * Decimal("0.0005") * (shares < 0)), fen(amount * Decimal("0.00001"))
        cash = (-amount if shares > 0 else amount) - sum(fees)
        if self.cash + cash < 0 or self.shares[symbol] + shares < 0:
            return False
        self.book(day, "证券买入" if shares > 0 else "证券卖出", cash, symbol, shares, price, amount, fees)
        return True

    @property
    def holdings(self):
        return {symbol: shares for symbol, shares in self.shares.items() if shares}

    def rows(self, layout, since=None):
        columns = _COLUMNS[layout]
        lines = [line for line in self.lines if not since or line["day"] >= f"{since:%Y%m%d}"]
        if layout == "qmt":
            sides = {"证券买入": 23, "证券卖出": 24}
            lines = [line | {"word": sides[line["word"]]} for line in lines if line["word"] in sides]
        lines = lines[::-1] if layout == "eastmoney" else lines
        return [list(columns), *([str(line[name]) for name in columns.values()] for line in lines)]

    def export(self, bench, layout="tdx", since=None):
        """Writes the statement, under a name that has the account's number as real exports can."""
        rows = self.rows(layout, since)
        if layout == "tdx_text":
            aligned = ("".join(cell + " " * (18 - len(cell.encode("gbk"))) for cell in row) for row in rows)
            lines = [f"客户姓名:{HOLDER}    资金帐号:{NUMBER}", "-" * 80, "", *aligned]
        elif layout == "tdx":
            lines = ["\t".join(f'="{cell}"' if cell else "" for cell in row) + "\t" for row in rows]
        else:
            lines = [("\t" if layout == "tonghuashun" else ",").join(row) for row in rows]
        suffix = {"tdx_text": "txt", "eastmoney": "csv", "qmt": "csv"}.get(layout, "xls")
        text = "\r\n".join(lines) + "\r\n"
        return bench.write(f"exports/{NUMBER}.{suffix}", text.encode("utf-8-sig" if layout == "qmt" else "gbk"))


_TDX = {
    "交收日期": "day",
    "成交时间": "time",
    "业务名称": "word",
    "证券代码": "code",
    "证券名称": "name",
    "成交价格": "price",
    "成交数量": "quantity",
    "剩余数量": "share_balance",
    "成交金额": "amount",
    "总费用": "fees",
    "清算金额": "cash",
    "资金本次余额": "cash_balance",
    "印花税": "stamp_duty",
    "股东代码": "shareholder",
    "资金帐号": "number",
}
_COLUMNS = {
    "tdx": _TDX,
    "tdx_text": _TDX,
    "tonghuashun": {
        "成交日期": "day",
        "证券代码": "code",
        "证券名称": "name",
        "操作": "word",
        "成交数量": "signed",
        "成交均价": "price",
        "成交金额": "amount",
        "股票余额": "share_balance",
        "发生金额": "cash",
        "手续费": "commission",
        "印花税": "stamp_duty",
        "其他杂费": "transfer_fee",
        "资金余额": "cash_balance",
        "股东帐户": "shareholder",
    },
    "eastmoney": {
        "发生日期": "day",
        "发生时间": "time",
        "证券代码": "code",
        "证券名称": "name",
        "业务名称": "word",
        "成交数量": "quantity",
        "成交价格": "price",
        "成交金额": "amount",
        "发生金额": "cash",
        "佣金": "commission",
        "印花税": "stamp_duty",
        "过户费": "transfer_fee",
        "股份余额": "share_balance",
        "资金余额": "cash_balance",
        "股东账号": "shareholder",
        "客户姓名": "holder",
    },
    "qmt": {
        "account_id": "number",
        "trade_date": "day",
        "stock_code": "symbol",
        "order_type": "word",
        "traded_price": "price",
        "traded_volume": "quantity",
        "traded_amount": "amount",
        "commission": "fees",
    },
}


def import_file(bench, path, day=None, account="main", replaces=False):
    """Does what `import --account` does, without a Dagster run."""
    with bench.writing() as opened:
        delivery = read_account_file(opened.studies(), account, path, day)
        return add_to_account(opened.cleaning, opened.analysis, account, [delivery], replaces)


def enter(bench, day, kind, *values, account="main", fees=None):
    with bench.writing() as opened:
        delivery = entry_by_hand(opened.studies(), account, kind, list(map(str, values)), day, fees)
        return add_to_account(opened.cleaning, opened.analysis, account, [delivery])
