"""The tools over the Model Context Protocol, on standard input and output."""

from importlib.metadata import version
from io import TextIOWrapper
from typing import Any, BinaryIO

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from stock_assets.assistant.tool_process import call
from stock_assets.assistant.tools import GUIDE, described
from stock_assets.config.home import Home
from stock_assets.config.settings import Settings
from stock_assets.text.json import to_json

CALLS_AT_ONCE = 2


async def _serve(home: Home, settings: Settings, requests: BinaryIO, replies: BinaryIO) -> None:
    places = anyio.CapacityLimiter(CALLS_AT_ONCE)

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool["name"],
                description=tool["description"],
                input_schema=tool["parameters"],
                annotations=types.ToolAnnotations(
                    read_only_hint=tool["name"] != "request_bars", destructive_hint=False
                ),
            )
            for tool in described(settings)
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = home, settings.assistant, asked.name, asked.arguments or {}
        answer = await anyio.to_thread.run_sync(call, *arguments, limiter=places)
        text = types.TextContent(text=answer.get("error") or to_json(answer))
        return types.CallToolResult(content=[text], structured_content=answer, is_error="error" in answer)

    server = Server(
        "stock-assets",
        version=version("stock-assets"),
        instructions=GUIDE,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    pipes = (anyio.wrap_file(TextIOWrapper(pipe, encoding="utf-8", errors="replace")) for pipe in (requests, replies))
    async with stdio_server(*pipes) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve(home: Home, settings: Settings, requests: BinaryIO, replies: BinaryIO) -> None:
    anyio.run(_serve, home, settings, requests, replies)
