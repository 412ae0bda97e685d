"""A conversation, in which a model calls the tools until it has an answer."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stock_assets.assistant.endpoint import Endpoint, ToolCall
from stock_assets.assistant.tool_process import call
from stock_assets.assistant.tools import GUIDE, described
from stock_assets.config.settings import Settings
from stock_assets.datasets import primary
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.json import to_json
from stock_assets.text.messages import Message

TURNS_KEPT = 5
MAX_QUESTION = 10_000
_STYLE = "Answer briefly, in the user's language. The user sees each tool's rows, so write no table yourself."
_TABLE = re.compile(r"(?:^.*\|.*\n)?^[ \t|:]*-[-: \t]*\|[-|: \t]*$(?:\n.*\|.*)*", re.M)
_THOUGHT = re.compile(r"\A\s*<think>.*?</think>", re.S)


@dataclass(frozen=True)
class Step:
    tool: str
    arguments: Any
    answer: dict[str, Any]


class Chat:
    def __init__(self, store: Store, settings: Settings, clock: MarketClock) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._limits = settings.assistant
        self._endpoint = Endpoint(self._limits, settings.proxy)
        self._turns: list[list[dict[str, Any]]] = []

    def _system(self) -> dict[str, str]:
        newest = max(self._store.catalog.rows_by_day(primary().name), default="none")
        dates = f"Today is {self._clock.today} in Shanghai. The newest stored day is {newest}."
        return {"role": "system", "content": f"{GUIDE}\n{dates}\n{_STYLE}"}

    def ask(self, question: str, show: Callable[[Step], None]) -> str:
        """Returns the model's answer. A turn that fails is left out of the conversation's history."""
        if len(question) > MAX_QUESTION:
            raise StockAssetsError(
                Message(
                    "The question is longer than the limit of {max_question:,} characters.", max_question=MAX_QUESTION
                )
            )
        earlier = [self._system(), *(message for turn in self._turns[-TURNS_KEPT:] for message in turn)]
        turn: list[dict[str, Any]] = [{"role": "user", "content": question}]
        for number in range(self._limits.max_steps):
            choice = self._endpoint.reply(earlier + turn, described(self._settings))
            said = choice.message
            calls = choice.message.tool_calls or []
            message = {**(said.model_extra or {}), "role": "assistant", "content": said.content or ""}
            turn.append(message)
            if not calls:
                words = _THOUGHT.sub("", said.content or "").strip()
                if not words:
                    raise StockAssetsError(Message("The model's reply is empty."))
                self._turns.append(turn)
                cut = Message(" [The model was cut off here.]") if choice.finish_reason == "length" else ""
                return _TABLE.sub(Message("[A table in the model's own words is left out.]"), words) + cut
            message["tool_calls"] = []
            for place, tool_call in enumerate(calls):
                step = self._carry_out(tool_call)
                show(step)
                identity = tool_call.id or f"call_{len(self._turns)}_{number}_{place}"
                # Some endpoints refuse to be sent their own malformed arguments.
                arguments = to_json(step.arguments if isinstance(step.arguments, dict) else {})
                function = {**(tool_call.function.model_extra or {}), "name": step.tool, "arguments": arguments}
                message["tool_calls"].append(
                    {**(tool_call.model_extra or {}), "id": identity, "type": "function", "function": function}
                )
                turn.append({"role": "tool", "tool_call_id": identity, "content": to_json(step.answer)})
        raise StockAssetsError(
            Message(
                "The model had no answer after {max_steps} steps: see `assistant.max_steps`.",
                max_steps=self._limits.max_steps,
            )
        )

    def _carry_out(self, asked: ToolCall) -> Step:
        name = asked.function.name
        arguments = asked.function.arguments or {}
        try:
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError):
            return Step(name, arguments, {"error": Message("The arguments are not valid JSON.")})
        return Step(name, arguments, call(self._store.home, self._limits, name, arguments))
