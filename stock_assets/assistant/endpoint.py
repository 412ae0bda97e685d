"""An OpenAI-compatible chat endpoint. Its address and key stay out of every message."""

import json
import os
import time
from typing import Any

import httpx
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from stock_assets.config.proxy import transport_for
from stock_assets.config.settings import AssistantSettings
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

KEY_VARIABLE = "STOCK_ASSETS_API_KEY"
MAX_REPLY_MB = 4
_HOW = Message(
    'No model is set. Name an OpenAI-compatible endpoint in config.json, such as {{"assistant": {{"base_url": '
    '"http://127.0.0.1:11434/v1", "model": "qwen3"}}}} for Ollama. Give a key, if it needs one, as `api_key` there or '
    "in ${key_variable}.",
    key_variable=KEY_VARIABLE,
)


class Function(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str
    arguments: str | dict[str, Any] | None = None


class ToolCall(BaseModel):
    # Gemini wants its `thought_signature` sent back.
    model_config = ConfigDict(extra="allow")
    id: str = ""
    function: Function


class ChatMessage(BaseModel):
    # DeepSeek wants its `reasoning_content` sent back, even when that is empty.
    model_config = ConfigDict(extra="allow")
    content: str | None = None
    tool_calls: list[ToolCall] | None = Field(None, max_length=20)


class Choice(BaseModel):
    message: ChatMessage
    finish_reason: str | None = None


class _Reply(BaseModel):
    choices: list[Choice] = Field(min_length=1)


class Endpoint:
    def __init__(self, settings: AssistantSettings, proxy: SecretStr | None = None) -> None:
        if not (settings.base_url and settings.model):
            raise StockAssetsError(_HOW)
        self._settings = settings
        self._proxy = proxy
        self._url = str(settings.base_url).rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._key = (
            settings.api_key.get_secret_value() if settings.api_key else os.environ.get(KEY_VARIABLE, "")
        ).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise StockAssetsError(Message("The model's key has characters that no key has. Copy it again."))

    def reply(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> Choice:
        functions = [{"type": "function", "function": tool} for tool in tools]
        request = {"model": self._settings.model, "messages": messages, "tools": functions}
        status, body = self._post({**self._settings.extra_body, **request})
        if status != 200:
            said = body.decode(errors="replace")
            said = " ".join((said.replace(self._key, "***") if self._key else said).split())[:300]
            hints = {
                401: Message("check the key"),
                404: Message("{reply} Check `model`, and that `base_url` has its /v1.", reply=said),
            }
            if "enable_thinking" in said:
                hints[status] = Message(
                    '{reply} Set `assistant.extra_body` to {{"enable_thinking": false}}.', reply=said
                )
            raise StockAssetsError(
                Message(
                    "The model's endpoint answered HTTP {status}: {hints}", status=status, hints=hints.get(status, said)
                )
            )
        try:
            return _Reply.model_validate_json(body).choices[0]
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or Message("its body")
            raise StockAssetsError(
                Message(
                    "The endpoint's reply is no chat completion ({where}: {problem}).",
                    where=where,
                    problem=problem["msg"],
                )
            ) from None

    def _post(self, request: dict[str, Any]) -> tuple[int, bytes]:
        seconds = self._settings.timeout_seconds
        body = bytearray()
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        deadline = time.monotonic() + seconds
        try:
            with (
                httpx.Client(transport=transport_for(self._url, self._proxy), timeout=seconds) as client,
                client.stream("POST", self._url, content=json.dumps(request), headers=headers) as reply,
            ):
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_MB * 2**20:
                        raise StockAssetsError(
                            Message(
                                "The model's reply is larger than the limit of {max_reply_mb} MB.",
                                max_reply_mb=MAX_REPLY_MB,
                            )
                        )
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise StockAssetsError(
                Message(
                    "The model did not answer within {seconds:g} seconds: see `assistant.timeout_seconds`.",
                    seconds=seconds,
                )
            ) from None
        except httpx.HTTPError:
            raise StockAssetsError(
                Message("The model's endpoint cannot be reached, or closed the connection: see `assistant.base_url`.")
            ) from None
        return reply.status_code, bytes(body)
