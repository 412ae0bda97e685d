import json
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from stock_assets.config.settings import AlertSettings
from stock_assets.operations import notifications
from stock_assets.research.orders import as_message
from stock_assets.storage.results.result_files import PAPER_DAY

LINES = st.lists(st.text("ab 买入卖出", min_size=1, max_size=20), min_size=1, max_size=40)


@given(LINES, st.integers(60, 200))
def test_parts_fit_and_keep_every_line_whole(lines, most_bytes):
    parts = notifications.parts_of("\n".join(lines), most_bytes)
    assert "\n".join(parts).split("\n") == lines
    assert max(len(part.encode()) for part in parts) <= most_bytes


def test_a_robot_gets_every_order_in_numbered_parts(bench, stand_in):
    server = stand_in(lambda request: b'{"errcode": 0}')
    (robot,) = notifications.channels(AlertSettings(urls=["wecombot://key"])).values()
    robot.api_url = server.url
    order = {"side": "buy", "shares": 1200, "name": "模拟股份", "price": None, "type": "open", "reason": "rebalance"}
    orders = [order | {"symbol": f"{600000 + number}.SH"} for number in range(120)]
    summary = {"trade_date": "2026-08-24", "equity": 1e6}
    saved = SimpleNamespace(kind=PAPER_DAY, name="mine", summary=summary, cautions=[])
    others = [f"Alert {number}" for number in range(20)]

    assert notifications.send(bench.home, robot, [*others, as_message(saved, orders)]) is None
    texts = [json.loads(request.body)["text"]["content"] for request in server.requests]
    assert [text.split("\n")[0] for text in texts] == [f"stock-assets ({number}/4)" for number in (1, 2, 3, 4)]
    assert max(len(text.encode()) for text in texts) <= 2048
    assert sum(text.count("buy 1,200") for text in texts) == 120
