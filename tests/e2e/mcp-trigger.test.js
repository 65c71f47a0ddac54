// An existing MCP Server Trigger, imported and served, gains honest hints and runs a write once.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { after, before, describe, it } from "node:test";
import { doctor, withImport } from "./support/catalog.js";
import { startHookgate } from "./support/hookgate.js";
import { codeTool, publishMcpTrigger, workflowTool } from "./support/mcp-trigger.js";
import { call, callMeta, legacyClient } from "./support/mcp.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { randomHex, waitFor } from "./support/system.js";
import { pause, publishSubWorkflow } from "./support/workflow.js";

const n8n = sharedN8n();
const key = randomHex();
const clients = { agent: { key, tools: ["*"] } };
const TOOLS = [
  codeTool("read_only_artikel", { sku: "A-100" }, "return JSON.stringify([{ sku: query.sku, cost: 7, price: 12 }])"),
  codeTool("read_only_lager", { sku: "A-100" }, "throw new Error('the warehouse is closed')"),
  codeTool("book_order", { order: "x" }, "return `booked ${query.order} as ${Math.random()}`"),
];

describe("an imported MCP Server Trigger", () => {
  let trigger, catalog, gate, client;
  before(async () => {
    trigger = await publishMcpTrigger(n8n, TOOLS);
    catalog = await withImport({ upstreams: { erp: trigger.upstream }, clients }, ["--read-only", "read_only_*"]);
    gate = await startHookgate({ catalog });
    client = await legacyClient(`${gate.url}/mcp`, key);
  });
  after(() => Promise.all([client?.close(), gate?.stop()]));

  const runsWith = (order) =>
    waitFor("the execution", async () => {
      const found = await n8n.executionsWith(trigger.id, order);
      return found.length > 0 && found;
    });

  it("lists the named tools as read-only, and no other", async () => {
    const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));

    const readOnly = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
    assert.partialDeepStrictEqual(tools.read_only_artikel.annotations, readOnly);
    assert.partialDeepStrictEqual(tools.read_only_lager.annotations, readOnly);
    assert.partialDeepStrictEqual(tools.book_order.annotations, { readOnlyHint: false, idempotentHint: false });
    assert.deepEqual(tools.read_only_artikel.inputSchema.required, ["sku"]);
    assert.equal(tools.read_only_artikel.description, "About read_only_artikel");
  });

  it("runs twenty identical calls to a write once", async () => {
    const order = randomHex();

    const results = await Promise.all(Array.from({ length: 20 }, () => call(client, "book_order", { order })));

    const bookings = results.map((result) => JSON.stringify(result.content).match(/booked \w+ as [\d.]+/)?.[0]);
    assert.equal(new Set(bookings).size, 1);
    assert.ok(bookings[0]?.includes(order), JSON.stringify(results[0]));
    assert.equal(results.filter((result) => !callMeta(result).replayed).length, 1);
    assert.equal((await runsWith(order)).length, 1);
  });

  it("gives each of parallel calls its own result", async () => {
    const skus = Array.from({ length: 6 }, () => randomHex(4));

    const results = await Promise.all(skus.map((sku) => call(client, "read_only_artikel", { sku })));

    assert.deepEqual(results.map((result) => JSON.parse(result.content[0].text)[0].sku), skus);
  });

  it("reports a tool's failure", async () => {
    const result = await call(client, "read_only_lager", { sku: "A-100" });

    assert.equal(callMeta(result).code, "workflow_failed");
    assert.match(result.content[0].text, /the warehouse is closed/);
  });

  it("does not take a paused workflow for a success", async () => {
    const { upstream } = await publishMcpTrigger(n8n, [workflowTool("pay", await publishSubWorkflow(n8n, [pause()]))]);
    const tools = { pay: { description: "x", upstream: "erp", mcp: "pay" } };
    await using other = await startHookgate({ catalog: { upstreams: { erp: upstream }, clients, tools } });
    await using caller = await legacyClient(`${other.url}/mcp`, key);

    const result = await call(caller, "pay", {});

    assert.equal(callMeta(result).state, "unconfirmed", JSON.stringify(result));
  });

  it("passes doctor", async () => {
    assert.deepEqual((await doctor(catalog)).findings, []);
  });

  it("lets jq reshape a tool's JSON text", async () => {
    const tool = { description: "x", upstream: "erp", mcp: "read_only_artikel", read_only: true, input: { sku: "string" } };
    const tools = { artikel: { ...tool, jq: ".[0] | del(.cost)" } };
    await using shaped = await startHookgate({ catalog: { upstreams: { erp: trigger.upstream }, clients, tools } });
    await using caller = await legacyClient(`${shaped.url}/mcp`, key);

    const result = await call(caller, "artikel", { sku: "A-7" });

    assert.deepEqual(result.structuredContent, { sku: "A-7", price: 12 });
    assert.doesNotMatch(JSON.stringify(result), /cost/);
  });

  it("opens a new session when n8n has lost it, and runs the write once", async () => {
    const sessions = new Set();
    const relay = createServer((request, response) => {
      const { method, headers } = request;
      if (headers["mcp-session-id"]) sessions.add(headers["mcp-session-id"]);
      const passBack = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      request.pipe(forward(trigger.upstream.url, { method, headers, agent: false }, passBack));
    });
    await once(relay.listen(0, "127.0.0.1").unref(), "listening");
    await using relayed = await startHookgate({ catalog: catalog.replace(n8n.url, `http://127.0.0.1:${relay.address().port}`) });
    await using caller = await legacyClient(`${relayed.url}/mcp`, key);
    await call(caller, "read_only_artikel", { sku: "A-100" });
    const headers = { ...trigger.upstream.headers, "mcp-session-id": [...sessions][0], connection: "close" };
    await fetch(trigger.upstream.url, { method: "DELETE", headers });
    const order = randomHex();

    const result = await call(caller, "book_order", { order });

    assert.equal(callMeta(result).state, "succeeded", JSON.stringify(result));
    assert.equal(sessions.size, 2);
    assert.equal((await runsWith(order)).length, 1);
  });

  it("knows that nothing ran while the trigger is unpublished, and goes on after", async () => {
    const order = randomHex();
    await n8n.api("POST", `/workflows/${trigger.id}/deactivate`);
    await waitFor("the trigger to go", async () => !(await doctor(catalog)).ok);

    assert.equal(callMeta(await call(client, "book_order", { order })).state, "not_sent");

    await n8n.api("POST", `/workflows/${trigger.id}/activate`);
    await waitFor("the trigger to return", async () => (await doctor(catalog)).ok);
    assert.equal(callMeta(await call(client, "book_order", { order })).state, "succeeded");
  });
});

it("serves version 1 of the trigger at /messages, and says so at /sse", async () => {
  const { upstream } = await publishMcpTrigger(n8n, [TOOLS[0]], 1.1);
  await using gate = await startHookgate({ catalog: await withImport({ upstreams: { erp: upstream }, clients }) });
  await using client = await legacyClient(`${gate.url}/mcp`, key);

  assert.match((await call(client, "read_only_artikel", { sku: "A-9" })).content[0].text, /A-9/);

  const { findings } = await doctor({ upstreams: { erp: { ...upstream, url: upstream.url.replace(/messages$/, "sse") } } });
  assert.match(findings[0].message, /write \/messages in place of \/sse/);
});
