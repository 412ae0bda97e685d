"""Against a scripted endpoint."""

import json
import time

import pytest
from click.testing import CliRunner

from stock_assets.cli import commands
from stock_assets_tests.support.bench import csv_bar
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.standin import DROPPED, Reply

QUERY = "SELECT symbol, close FROM kline"


def says(content=None, *calls, **more):
    tool_calls = [
        {"id": f"c{n}", "function": {"name": name, "arguments": given}} for n, (name, given) in enumerate(calls)
    ]
    return json.dumps({"choices": [{"message": {"content": content, "tool_calls": tool_calls, **more}}]}).encode()


@pytest.fixture
def model(bench, stand_in):
    def start(*replies, **settings):
        script = iter(replies)
        server = stand_in(lambda request: reply() if callable(reply := next(script)) else reply)
        bench.configure(assistant={"base_url": f"{server.url}/v1/", "model": "m", "api_key": "s3cret", **settings})
        return server

    return start


def test_the_table_comes_from_the_query_and_not_from_the_prose(bench, model):
    bench.import_bars(csv_bar(close=10.25))
    prose = "收盘价如下。\n| symbol | close |\n|---|---|\n| 600000.SH | 99.99 |\n完。\x1b[2J"
    server = model(
        says(None, ("sql", json.dumps({"query": QUERY})), reasoning_content="", extra_content={"signature": "x"}),
        says(prose),
    )
    result = bench.cli("ask", "今天的收盘价?")
    assert f"> sql {QUERY}" in result.stdout
    assert "600000.SH  10.25" in result.stdout
    assert "close in CNY" in result.stdout
    assert "99.99" not in result.stdout
    assert "\x1b" not in result.stdout
    assert "完。" in result.stdout
    first, second = (json.loads(request.body) for request in server.requests)
    assert (server.requests[0].path, server.requests[0].headers["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer s3cret",
    )
    assert first["messages"][-1]["content"] == "今天的收盘价?"
    assert len(first["tools"]) == 9
    called, told = second["messages"][-2:]
    assert (called["reasoning_content"], called["extra_content"], told["tool_call_id"]) == (
        "",
        {"signature": "x"},
        "c0",
    )
    assert len(json.dumps(json.loads(server.requests[0].body)["tools"])) < 6500
    assert json.loads(told["content"])["rows"] == [["600000.SH", 10.25]]


def test_a_malformed_call_is_sent_back_to_the_model(bench, model):
    server = model(says("", ("sql", "{oops"), ("drop", "{}"), ("sql", "[1]"), ("sql", {"q": 1})), says("It is 12."))
    result = bench.cli("ask", "?", "--format", "json")
    errors = [
        json.loads(message["content"])["error"] for message in json.loads(server.requests[1].body)["messages"][-4:]
    ]
    assert [step["answer"]["error"] for step in json.loads(result.stdout)["steps"]] == errors
    assert all(
        word in error for word, error in zip(("JSON", "no tool", "keys and values", "query"), errors, strict=True)
    )
    assert has_message(result.stderr, "read no data")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"<html>", "no chat completion"),
        (b'{"choices": []}', "no chat completion"),
        (b'{"choices": [{"message": {"tool_calls": [{"id": "1"}]}}]}', "function: Field required"),
        (says(" "), "reply is empty"),
        (Reply(b"no such model for s3cret", 404), "HTTP 404: no such model"),
        (DROPPED, "closed the connection"),
        (lambda: time.sleep(2) or says("late"), "within 0.5 seconds"),
        (says("x" * 5_000_000), "larger than the limit"),
    ],
    ids=range(8),
)
def test_a_bad_reply_is_named(bench, model, reply, message):
    model(reply, timeout_seconds=0.5 if callable(reply) else 30)
    result = bench.cli("ask", "?")
    assert result.exit_code == 1
    assert message in result.stderr
    assert "s3cret" not in result.output


def test_the_steps_are_limited(bench, model):
    server = model(*[says(None, ("sql", "{"))] * 9, max_steps=3)
    assert "after 3 steps" in bench.cli("ask", "?").stderr
    assert len(server.requests) == 3


def test_a_chat_remembers_and_outlives_an_error(bench, model):
    server = model(says("one"), Reply(status=500), says("three"))
    result = CliRunner().invoke(commands, ["--home", str(bench.home.path), "ask"], input="a\nb\nc\n")
    assert result.exit_code == 0
    assert "HTTP 500" in result.stderr
    assert "three" in result.stdout
    assert [message["content"] for message in json.loads(server.requests[2].body)["messages"][1:]] == ["a", "one", "c"]


def test_without_an_endpoint_it_says_how_to_set_one(bench):
    result = bench.cli("ask", "今天涨停的股票有哪些?")
    assert result.exit_code == 1
    assert '"base_url"' in result.stderr
    assert not result.stdout


def test_further_fields_go_into_each_request_and_qwens_refusal_names_the_setting(bench, model):
    model(Reply(b"parameter.enable_thinking must be set to false", 400))
    assert "assistant.extra_body" in bench.cli("ask", "?").stderr
    server = model(says("Yes."), extra_body={"enable_thinking": False, "model": "another"})
    bench.cli("ask", "?")
    request = json.loads(server.requests[0].body)
    assert request["enable_thinking"] is False
    assert request["model"] == "m"
