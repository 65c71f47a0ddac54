// Every client lists and calls tools on every transport, 50 calls at once, also through nginx and over two replicas.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { startHookgate } from "./support/hookgate.js";
import { ABOUT, call, connect, runPython, withKey } from "./support/mcp.js";
import { startNginx } from "./support/nginx.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { PATIENCE_MS, randomHex, run, scratchFolder, setting, waitFor } from "./support/system.js";
import { gathering, startWebhooks } from "./support/webhooks.js";
import { chain, webhook } from "./support/workflow.js";

const AT_ONCE = 50;
const TOOLS = ["echo", "gather", "get_call_result"];
const key = randomHex();

/** More than fits in one event of Python's client. */
const archive = Array.from({ length: 60 }, (_, i) => [`shelf_${i}`, { description: "x".repeat(20_000), webhook: "echo", read_only: true }]);

const url = await startWebhooks({ echo: (args) => Response.json({ got: args }), gather: gathering(AT_ONCE) });
const catalog = {
  server: { reply_within: "4m" },
  upstreams: { n8n: { url } },
  clients: { agent: { key, tools: ["echo", "gather"] } },
  tools: {
    echo: { description: "Echoes", webhook: "echo", read_only: true, input: { word: "A word" } },
    gather: { description: "Echoes once 50 calls are open", webhook: "gather", input: { word: "A word" } },
  },
};
const gate = await startHookgate({ catalog });
const replica = await startHookgate({ catalog, store: gate.env.HOOKGATE_STORE });
const [nginx, balancer] = [await startNginx([gate.url]), await startNginx([gate.url, replica.url])];
after(() => Promise.all([nginx, balancer, gate, replica].map((server) => server.stop())));

const command = { command: setting("HOOKGATE_BIN"), args: ["stdio", "-c", gate.config, "--client", "agent"], env: gate.env };
const quiet = { ...command, stderr: "ignore" };
const MODERN = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

const legacy = (transport) => (options) => connect(new Client(ABOUT, options), transport());
const modern = (transport) => (options) => connect(new v2.Client(ABOUT, { ...MODERN, ...options }), transport());
const overHttp = (Transport, server, path) => () => new Transport(new URL(path, server.url), withKey(key));

const TYPESCRIPT = {
  "sdk 1.x, HTTP": legacy(overHttp(StreamableHTTPClientTransport, gate, "/mcp")),
  "sdk 1.x, HTTP through nginx": legacy(overHttp(StreamableHTTPClientTransport, nginx, "/mcp")),
  "sdk 1.x, HTTP over two replicas": legacy(overHttp(StreamableHTTPClientTransport, balancer, "/mcp")),
  "sdk 1.x, SSE": legacy(overHttp(SSEClientTransport, gate, "/sse")),
  "sdk 1.x, SSE through nginx": legacy(overHttp(SSEClientTransport, nginx, "/mcp")),
  "sdk 1.x, stdio": legacy(() => new StdioClientTransport(quiet)),
  "client 2.x, HTTP": modern(overHttp(v2.StreamableHTTPClientTransport, gate, "/mcp")),
  "client 2.x, HTTP through nginx": modern(overHttp(v2.StreamableHTTPClientTransport, nginx, "/mcp")),
  "client 2.x, HTTP over two replicas": modern(overHttp(v2.StreamableHTTPClientTransport, balancer, "/mcp")),
  "client 2.x, stdio": modern(() => new v2stdio.StdioClientTransport(quiet)),
};

const names = (tools) => tools.map((tool) => tool.name);
const words = () => Array.from({ length: AT_ONCE }, () => ({ word: randomHex(8) }));
const assertEchoed = (results, sent) => assert.deepEqual(results.map((it) => it.structuredContent?.got ?? it), sent);

/** Reads five comments, which come 15 s apart, and so outlasts the minute that nginx gives a silent response. */
async function outlastsNginx(headers, body) {
  const all = { ...withKey(key).requestInit.headers, accept: "text/event-stream", "content-type": "application/json", ...headers };
  const response = await fetch(`${nginx.url}/mcp`, { method: body ? "POST" : "GET", headers: all, body: JSON.stringify(body) });
  let text = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.match(/^:/gm)?.length >= 5) return true;
  }
  return text;
}

// They wait beside the other checks.
const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} };
const listen = { jsonrpc: "2.0", id: 1, method: "subscriptions/listen", params: { notifications: {}, _meta } };
const idleStreams = Promise.all([
  outlastsNginx({}),
  outlastsNginx({ "mcp-protocol-version": "2025-11-25" }),
  outlastsNginx({ "mcp-protocol-version": "2026-07-28", "mcp-method": listen.method }, listen),
]).catch((error) => error);

describe("the TypeScript clients", () => {
  const [clients, heard] = [new Map(), new Map()];
  after(() => Promise.all([...clients.values()].map((client) => client.close())));

  for (const [name, start] of Object.entries(TYPESCRIPT)) {
    it(`${name}: lists, and makes 50 writes at once`, async () => {
      const onChanged = (error, tools) => heard.set(name, error ?? tools[0].description);
      const client = await start({ listChanged: { tools: { onChanged } } });
      clients.set(name, client);
      const sent = words();

      assert.deepEqual(names((await client.listTools()).tools), TOOLS);
      assertEchoed(await Promise.all(sent.map((args) => call(client, "gather", args))), sent);
    });
  }

  it("both replicas took calls", () => {
    assert.ok(replica.log().filter((line) => line.includes('"tool":"gather"')).length >= AT_ONCE / 2);
  });

  it("each hears of a change to the tools", async () => {
    catalog.tools.echo.description = "Echoes a word";
    const loads = (server) => server.log().filter((line) => line.includes("catalog loaded")).length;
    for (const server of [replica, gate]) writeFileSync(server.config, JSON.stringify(catalog));
    await waitFor("both replicas to reload", () => loads(gate) > 1 && loads(replica) > 1);

    await waitFor("every client to hear", () => heard.size === clients.size);
    for (const [name, description] of heard) {
      // Its list may have come from the replica that was the later to reload.
      if (!name.includes("replicas")) assert.equal(description, "Echoes a word", name);
    }
  });
});

describe("Python's mcp", () => {
  const servers = {
    "HTTP over two replicas": { url: `${balancer.url}/mcp`, key },
    "SSE through nginx": { url: `${nginx.url}/mcp/sse`, key, sse: true },
    stdio: { command },
  };
  for (const [name, server] of Object.entries(servers)) {
    it(`${name}: lists, and makes 50 writes at once`, async () => {
      const sent = words();
      const { tools, results } = await runPython({ ...server, calls: sent.map((args) => ({ name: "gather", arguments: args })) });

      assert.deepEqual(names(tools), TOOLS);
      assertEchoed(results, sent);
    });
  }

  it("gets a list of over 1 MiB by SSE", async () => {
    const clients = { agent: { key, tools: ["*"] } };
    await using large = await startHookgate({ catalog: { ...catalog, clients, tools: Object.fromEntries(archive) } });
    const { tools } = await runPython({ url: `${large.url}/sse`, key, sse: true });

    assert.deepEqual(names(tools), archive.map(([name]) => name));
  });
});

it("the Inspector's CLI lists and calls", async () => {
  const inspect = async (path, ...args) => {
    const server = ["--server-url", gate.url + path, "--header", `Authorization: Bearer ${key}`, "--connect-timeout", `${PATIENCE_MS}`];
    const env = { PATH: process.env.PATH, HOME: scratchFolder("inspector") };
    const { stdout } = await run(join(import.meta.dirname, "node_modules/.bin/mcp-inspector"), ["--cli", ...server, ...args], { env });
    return JSON.parse(stdout);
  };

  assert.deepEqual(names((await inspect("/sse", "--method", "tools/list")).tools), TOOLS);
  assertEchoed([await inspect("/mcp", "--method", "tools/call", "--tool-name", "echo", "--tool-arg", "word=hi")], [{ word: "hi" }]);
});

describe("n8n's nodes", async () => {
  const n8n = sharedN8n();
  const credentials = await n8n.createCredential("httpBearerAuth", `Hookgate ${randomHex(4)}`, { token: key });

  /** Runs one node on an item, and gives what it put out. */
  async function through(type, typeVersion, parameters, item) {
    const path = randomHex(8);
    const settings = { endpointUrl: `${gate.url}/mcp`, authentication: "bearerAuth", options: {}, ...parameters };
    const code = { name: "item", type: "n8n-nodes-base.code", typeVersion: 2, parameters: { jsCode: `return [{ json: ${JSON.stringify(item)} }]` } };
    const client = { name: type, type: `@n8n/n8n-nodes-langchain.${type}`, typeVersion, parameters: settings, credentials };
    await n8n.publish(chain(`MCP client ${path}`, [webhook(path, { responseMode: "lastNode" }), code, client]));
    return (await fetch(`${n8n.url}/webhook/${path}`, { method: "POST", headers: { connection: "close" } })).json();
  }

  for (const serverTransport of ["httpStreamable", "sse"]) {
    it(`MCP Client calls by ${serverTransport}`, async () => {
      const tool = { __rl: true, mode: "id", value: "echo" };
      const parameters = { serverTransport, tool, inputMode: "json", jsonInput: "={{ $json }}" };

      assertEchoed([await through("mcpClient", 1.1, parameters, { word: "hi" })], [{ word: "hi" }]);
    });

    it(`MCP Client Tool lists and calls by ${serverTransport}`, async () => {
      const { response } = await through("mcpClientTool", 1.4, { serverTransport, include: "all" }, { tool: "mcpClientTool_echo", word: "hi" });

      assert.deepEqual(JSON.parse(response[0].text), { got: { word: "hi" } });
    });
  }
});

it("an idle stream of each kind stays open through nginx", async () => {
  assert.deepEqual(await idleStreams, [true, true, true]);
});
