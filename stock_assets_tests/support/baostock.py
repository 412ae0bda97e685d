"""A stand-in for BaoStock, as its recordings and its client show it."""

import socketserver
import threading
import zlib
from datetime import date, timedelta

import pandas as pd

from stock_assets_tests.support.tushare import _bar_rows, _codes, _records


def _five_minute_rows(daily):
    """The first bar has the day's whole range, and the rest stay at its close."""
    clock = pd.date_range("09:35", "11:30", freq="5min").append(pd.date_range("13:05", "15:00", freq="5min"))
    rows = daily.merge(pd.DataFrame({"clock": clock.strftime("%H%M00000")}), how="cross")
    for name in ("open", "high", "low"):
        rows[name] = rows[name].where(rows.clock == "093500000", rows.close)
    volume = rows.volume.astype(float) // len(clock)
    times = rows.date.str.replace("-", "") + rows.clock
    return rows.assign(time=times, volume=volume.astype(int), amount=(volume * rows.close.astype(float)).round(2))


class BaoStock:
    """It blacklists the address when a second connection is open, as the service does.

    `fault` gets the method and the reply's bytes. It may return other bytes, after which the connection closes.
    """

    def __init__(self, years):
        self.years = years
        self.requests = []
        self.fault = None
        self.is_blacklisted = False
        self._open = 0
        stand_in = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                stand_in._serve(self.rfile, self.wfile)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self._server.handle_error = lambda *_: None
        self.entry = {"host": "127.0.0.1", "port": self._server.server_address[1]}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def asked(self, method):
        return [request for request in self.requests if request[0] == method]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, reader, writer):
        self._open += 1
        try:
            for line in reader:
                text, _, checksum = line.rpartition(b"\x01")
                assert zlib.crc32(text) == int(checksum)
                assert len(text) == 21 + int(text[11:21])
                fields = text[21:].decode().split("\x01")
                self.requests.append(fields)
                if fields[0] == "logout":
                    return
                self.is_blacklisted |= fields[0] != "login" and self._open > 1
                reply = self.reply("04", "10001011", "黑名单用户") if self.is_blacklisted else self.answer(*fields)
                changed = self.fault and self.fault(fields[0], reply)
                writer.write(changed or reply)
                if changed:
                    return
        finally:
            self._open -= 1

    @staticmethod
    def reply(kind, *fields):
        body = "\x01".join(fields)
        if kind in ("96", "99", "9B", "9D"):
            packed = zlib.compress(body.encode(), 1)
            return f"00.9.00\x01{kind}\x01{len(packed):010}".encode() + packed + b"\x011\n<![CDATA[]]>\n"
        text = f"00.9.00\x01{kind}\x01{len(body):010}{body}".encode()
        return text + f"\x01{zlib.crc32(text)}<![CDATA[]]>\n".encode()

    def answer(self, method, user, *arguments):
        if method == "login":
            return self.reply("01", "0", "success", method, user, "20260422163759563")
        if method.startswith("query_daily"):
            kind, rows = self._of_day(method, date.fromisoformat(arguments[0]))
            return self.reply(kind, "0", "success", method, user, _records(rows), ",".join(rows))
        page, size, *rest = arguments
        rows = self._table(method, *rest)[(int(page) - 1) * int(size) :][: int(size)]
        if method == "query_history_k_data_plus":
            return self.reply("96", "0", "success", method, user, page, size, _records(rows), *rest)
        return self.reply("46", "0", "success", method, user, page, size, _records(rows), *rest, ", ".join(rows))

    def _of_day(self, method, day):
        bars = self.years.on(day, "fund" if method.endswith("ETF") else "stock")
        bars = bars[~bars.symbol.astype(str).str.endswith("BJ")]
        if method.endswith("factor"):
            factors = {"code": _codes(bars.symbol), "dividOperateDate": str(day), "backAdjustFactor": bars.shares / 1e9}
            return "9D", pd.DataFrame(factors).dropna()[:2]
        return "99", _bar_rows(bars)

    def _table(self, method, *arguments):
        stocks = self.years.stocks[~self.years.stocks.symbol.str.endswith("BJ")]
        if method == "query_stock_basic":
            columns = {"code_name": stocks.name, "ipoDate": stocks.list_date, "outDate": stocks.delist_date, "type": 1}
            return pd.DataFrame({"code": _codes(stocks.symbol), **columns, "status": (stocks.delist_date == "") * 1})
        if method == "query_stock_industry":
            return pd.DataFrame(
                {"updateDate": "2026-04-20", "code": _codes(stocks.symbol), "industry": "J66货币金融服务"}
            )
        if method == "query_history_k_data_plus":
            code, fields, first, last = arguments[:4]
            bars = self.years.bars[self.years.bars.symbol == f"{code[3:]}.{code[:2].upper()}"]
            rows = _bar_rows(bars).query("@first <= date <= @last", local_dict={"first": first, "last": last})
            return (_five_minute_rows(rows) if arguments[4] == "5" else rows)[fields.split(",")]
        index = {"hs300": "000300.SH", "sz50": "000016.SH", "zz500": "000905.SH"}[method.split("_")[1]]
        day = date.fromisoformat(arguments[0])
        monday = day - timedelta(days=day.weekday())
        members = pd.Series(list(self.years.members.get(index, lambda day: ())(monday)), dtype=str)
        return pd.DataFrame({"updateDate": str(monday), "code": _codes(members), "code_name": "名称"})
