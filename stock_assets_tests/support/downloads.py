"""Stand-ins for the sites of TDX, Shenwan and CSI, and the files that they serve."""

import io
import re
import struct
import zipfile
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import stock_assets.collector.sources.tdx.gbbq as gbbq_module
from stock_assets.market.disclosure import periods_reported
from stock_assets.market.symbols import kind_of
from stock_assets_tests.support.standin import Reply
from stock_assets_tests.support.years import PRICES

BOT_CHECK = b"<script>document.cookie='EO_Bot_Ssid=1;__tst_status=1';location.reload()</script>"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(columns):
    pd.DataFrame(columns).to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


def gbbq(records):
    """Enciphers records of a symbol, a day, a category and four numbers."""
    words = np.frombuffer(bytes.fromhex(Path(gbbq_module.__file__).with_name("gbbq_key.txt").read_text()), "<u4")
    keys = words[:18]
    boxes = words[18:].reshape(4, 256)
    packed = (
        struct.pack("<B7sIB4f", ("SZ", "SH", "BJ").index(symbol[7:]), symbol[:6].encode(), int(f"{day:%Y%m%d}"), *rest)
        for symbol, day, *rest in records
    )
    rows = np.frombuffer(b"".join(packed), np.uint8).reshape(-1, 29).copy()
    left, right = np.ascontiguousarray(rows[:, :24]).view("<u4").reshape(-1, 2).T
    for key in keys[:16]:
        left = left ^ key
        mixed = (boxes[0][left >> 24] + boxes[1][left >> 16 & 255] ^ boxes[2][left >> 8 & 255]) + boxes[3][left & 255]
        left, right = right ^ mixed, left
    rows[:, :24] = np.stack([right ^ keys[17], left ^ keys[16]], axis=1).view(np.uint8).reshape(-1, 24)
    return struct.pack("<I", len(rows)) + rows.tobytes()


def gpcw(period, figures, fields=584):
    """`figures` has, for each code, its values by their places from 1."""
    start = 20 + 11 * len(figures)
    values = np.zeros((len(figures), fields), "<f4")
    for row, own in zip(values, figures.values(), strict=True):
        row[np.array(list(own)) - 1] = list(own.values())
    entries = (struct.pack("<6sBI", code.encode(), 0, start + 4 * fields * n) for n, code in enumerate(figures))
    header = struct.pack("<hIHIII", 1, int(f"{period:%Y%m%d}"), len(figures), 0, 4 * fields, 0)
    return header + b"".join(entries) + values.tobytes()


def day_files(day, bars):
    files = {}
    for exchange in ("sh", "sz", "bj"):
        own = bars[bars.symbol.astype(str).str.endswith(exchange.upper())]
        codes = (struct.pack("<6s26xH116x", symbol[:6].encode(), n) for n, symbol in enumerate(own.symbol))
        rows = own[[*PRICES, "volume", "amount"]].itertuples(index=False)
        files[f"{exchange}{day:%y%m%d}.cod"] = b"".join(codes)
        files[f"{exchange}{day:%y%m%d}.md1"] = b"".join(struct.pack("<12x4d12xq8xd432x", *row) for row in rows)
    return files


class Files:
    """Serves the files of TDX, Shenwan and CSI, and obeys a request for the rest of one."""

    def __init__(self, years):
        self.years = years
        self.edition = '"1"'
        self.content = cache(self._content)

    def __call__(self, request):
        body = self.content(request.path.rpartition("/")[2])
        if body is None:
            return Reply(status=404)
        wanted = request.headers.get("Range")
        if wanted and request.headers.get("If-Range") == self.edition:
            start = int(wanted[6:-1])
            place = f"bytes {start}-{len(body) - 1}/{len(body)}"
            return Reply(body[start:], 206, {"ETag": self.edition, "Content-Range": place})
        return Reply(body, headers={"ETag": self.edition})

    def _content(self, name):
        years = self.years
        codes = self.years.stocks.symbol.str[:6]
        if name in years.files:
            return years.files[name]
        if name == "hsjday.zip":
            files = {name: each for name, each in years.files.items() if name.endswith(".day")} or self._bars()
            return zipped({f"{name[:2]}\\lday\\{name}": content for name, content in files.items()})
        if name == "gbbq.zip":
            return zipped({"gbbq": years.files.get("gbbq") or gbbq(years.actions)})
        if name == "gpcw.txt":
            periods = periods_reported(years.days[0], years.days[-1] - timedelta(days=45))
            return (
                "".join(f"gpcw{each:%Y%m%d}.zip,0a1b,5000\n" for each in periods).encode() + b"gpcw20991231.zip,0a,164"
            )
        if name.startswith("gpcw"):
            period = date.fromisoformat(name[4:12])
            figures = {1: 0.5, 4: 10, 74: 1e9 * period.month, 96: 1e8 * period.month, 271: 1e10}
            figures[314] = int(f"{period + timedelta(days=28):%y%m%d}")
            return zipped({f"{name[:12]}.dat": gpcw(period, dict.fromkeys(codes, figures))})
        if re.fullmatch(r"\d{8}\.zip", name):
            day = date.fromisoformat(name[:8])
            bars = years.on(day, "stock", "fund", "convertible")
            return zipped(day_files(day, bars.dropna(subset="volume").astype({"volume": int}))) if len(bars) else None
        if name == "StockClassifyUse_stock.xls":
            return workbook(
                {"股票代码": codes, "计入日期": "2010-01-04", "行业代码": np.resize(["480301", "340501"], len(codes))}
            )
        if name == "SwClassCode_2021.xls":
            levels = {"一级行业名称": ["银行", "食品饮料"], "二级行业名称": ["股份制银行Ⅱ", "白酒Ⅱ"]}
            return workbook({"行业代码": ["480301", "340501"], **levels, "三级行业名称": ["股份制银行Ⅲ", "白酒Ⅲ"]})
        if name.endswith("closeweight.xls"):
            day = years.days[-2]
            members = list(years.members.get(f"{name[:6]}.SH", years.members["000300.SH"])(day))
            columns = {"日期Date": f"{day:%Y%m%d}", "指数代码 Index Code": name[:6]}
            columns |= {
                "成份券代码Constituent Code": [each[:6] for each in members],
                "权重(%)weight": 100 / len(members),
            }
            return workbook(columns)
        return None

    def _bars(self):
        files = {}
        numbers = self.years.bars.day.map({day: int(f"{day:%Y%m%d}") for day in self.years.days})
        for symbol, bars in self.years.bars.assign(day=numbers).groupby("symbol", observed=True):
            scale = {"fund": 1000, "convertible": 10_000}.get(kind_of(symbol), 100)
            records = np.zeros((len(bars), 8), "<u4")
            records[:, 0] = bars.day
            records[:, 1:5] = (bars[PRICES] * scale).round()
            records[:, 5] = bars.amount.to_numpy("<f4").view("<u4")
            records[:, 6] = bars.volume // (100 if kind_of(symbol) == "index" else 1)
            files[f"{symbol[7:].lower()}{symbol[:6]}.day"] = records.tobytes()
        return files
