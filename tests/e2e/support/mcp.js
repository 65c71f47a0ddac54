// The official MCP clients. Each has `listTools`, `callTool` and `close`, and can be held with `await using`.
import { join } from "node:path";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { PATIENCE_MS, run, setting, waitFor } from "./system.js";

export const ABOUT = { name: "hookgate-e2e", version: "1.0.0" };

export const withKey = (key) => ({ requestInit: { headers: key ? { authorization: `Bearer ${key}` } : {} } });

export async function connect(client, transport) {
  await client.connect(transport, { timeout: PATIENCE_MS });
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

/** @modelcontextprotocol/sdk 1.x, which speaks 2025-11-25. */
export function legacyClient(url, key) {
  return connect(new Client(ABOUT), new StreamableHTTPClientTransport(new URL(url), withKey(key)));
}

/** @modelcontextprotocol/client 2.x, held to 2026-07-28. */
export function modernClient(url, key, options = {}) {
  const client = new v2.Client(ABOUT, { versionNegotiation: { mode: { pin: "2026-07-28" } }, ...options });
  return connect(client, new v2.StreamableHTTPClientTransport(new URL(url), withKey(key)));
}

/** One run of python_client.py, which says what it takes. */
export async function runPython(request) {
  const script = join(import.meta.dirname, "python_client.py");
  const { stdout } = await run(setting("E2E_PYTHON"), [script, JSON.stringify(request)], { maxBuffer: 64 << 20 });
  return JSON.parse(stdout);
}

/** Python's `mcp`, in a new process for each request. */
export function pythonClient(url, key) {
  const ask = (request) => runPython({ url, key, ...request });
  const close = async () => {};
  return { listTools: () => ask({}), callTool: (call) => ask({ call }), close, [Symbol.asyncDispose]: close };
}

/** `callTool` without the TypeScript clients' limit of 60 s. */
export function call(client, name, args = {}, _meta = undefined) {
  const [params, options] = [{ name, arguments: args, _meta }, { timeout: PATIENCE_MS }];
  return client instanceof Client ? client.callTool(params, undefined, options) : client.callTool(params, options);
}

/** What Hookgate says of a call: `id`, `state`, `replayed`, `code` and `retryable`, where they apply. */
export const callMeta = (result) => result._meta?.["hookgate/call"] ?? {};

/** Follows a call with `get_call_result` until it has an outcome. */
export function outcomeOf(client, id) {
  return waitFor(`call ${id} to end`, async () => {
    const result = await call(client, "get_call_result", { id });
    return !["awaiting_approval", "queued", "running"].includes(callMeta(result).state) && result;
  });
}
