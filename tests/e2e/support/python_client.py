"""Uses the official Python client once, and prints the result.

It makes `call`, or all of `calls` at once, or else lists the tools. It starts `command` or connects to `url`.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client


def plain(result):
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def all_tools(client, cursor=None):
    page = await client.list_tools(cursor=cursor)
    return plain(page)["tools"] + (await all_tools(client, page.next_cursor) if page.next_cursor else [])


async def main(url=None, key=None, sse=False, command=None, call=None, calls=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with httpx2.AsyncClient(headers=headers, timeout=240, trust_env=False) as http:
        if command:
            server = StdioServerParameters(**command)
        else:
            server = sse_client(url, headers, timeout=240) if sse else streamable_http_client(url, http_client=http)
        async with Client(server) as client:
            made = (client.call_tool(each["name"], each["arguments"]) for each in calls or ([call] if call else []))
            results = [plain(result) for result in await asyncio.gather(*made)]
            answer = results[0] if call else {"tools": await all_tools(client), "results": results}
    print(json.dumps(answer))


asyncio.run(main(**json.loads(sys.argv[1])))
