"""Makes one request with the official Python client: `call` if it is given, else a tool list. Prints the result."""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(url, key=None, call=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=240, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        result = await (client.call_tool(call["name"], call["arguments"]) if call else client.list_tools())
    print(result.model_dump_json(by_alias=True, exclude_none=True))


asyncio.run(main(**json.loads(sys.argv[1])))
