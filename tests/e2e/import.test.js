// What `import` prints for real workflows validates and serves unedited.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { onCatalog, withImport } from "./support/catalog.js";
import { startHookgate } from "./support/hookgate.js";
import { codeTool } from "./support/mcp-trigger.js";
import { call, callMeta, legacyClient, outcomeOf } from "./support/mcp.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { hookgateCredential, publish, trigger, withTools } from "./support/shim.js";
import { randomHex } from "./support/system.js";
import { chain, node, webhook } from "./support/workflow.js";

const n8n = sharedN8n();
const [key, run] = [randomHex(), `i${randomHex(3)}`];
const clients = { agent: { key, tools: ["*"] } };
const upstreams = { n8n: { url: n8n.url, api_key: n8n.apiKey, signing_secret: n8n.signingSecret } };

const hook = (path, parameters) =>
  webhook(`${run}/${path}`, { authentication: "jwtAuth", responseMode: "lastNode", ...parameters }, { credentials: n8n.signingCredential });
const set = (fields) =>
  node("set", { assignments: { assignments: Object.entries(fields).map(([name, [type, value]]) => ({ id: name, name, type, value })) } });

describe("imported webhooks", () => {
  let catalog, gate, client, tools;
  before(async () => {
    const credentials = await hookgateCredential(n8n, "http://127.0.0.1:8787");
    const total = set({ total: ["number", "={{ $json.body.amount }}"], note: ["string", "={{ $json.body.note ?? 'none' }}"] });
    await n8n.publish(chain('Total: "net" # 1\nsecond line', [hook("total"), total]));
    const order = set({ id: ["string", "={{ $json.params.id }}"], view: ["string", "={{ $json.query['view'] }}"] });
    await n8n.publish(chain("Order", [hook("orders/:id", { httpMethod: "GET" }), order]));
    await n8n.publish(chain("Query", [hook("query", { httpMethod: "GET" }), set({ all: ["object", "={{ $json.query }}"] })]));
    await n8n.publish(chain("Start", [hook("start", { responseMode: "onReceived" }), node("noOp")]));
    await n8n.create(chain("Unpublished", [hook("unpublished"), node("noOp")]));
    const edited = chain("Edited", [hook("published"), set({ a: ["string", "={{ $json.body.a }}"] })]);
    const id = await n8n.publish(edited);
    const draft = chain("Edited", [hook("draft"), node("noOp")]);
    await n8n.api("PUT", `/workflows/${id}?publishIfActive=false`, draft);
    const shelf = set({ shelf: ["string", "={{ $json.aisle.toUpperCase() }}-1"], by: ["string", "={{ $json._call.tool }}"] });
    await publish(n8n, chain("Shelf", [trigger(`${run}/shelf`, credentials), shelf]));
    await publish(n8n, withTools(`${run}/tools`, credentials, [codeTool(`${run} double`, { n: 1 }, "return String(query.n * 2)")]));

    catalog = await withImport({ upstreams, clients }, ["--read-only", "erp_*"]);
    gate = await startHookgate({ catalog });
    client = await legacyClient(`${gate.url}/mcp`, key);
    tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
  });
  after(() => Promise.all([client?.close(), gate?.stop()]));

  const resultOf = async (name, args) => {
    const result = await call(client, name, args);
    assert.ok(!result.isError, JSON.stringify(result));
    return result.structuredContent ?? result.content[0].text;
  };

  it("validate, and leave nothing to import", async () => {
    const validation = await onCatalog(catalog, ["validate"]);
    assert.equal(validation.code, 0, validation.stderr);
    assert.doesNotMatch((await onCatalog(catalog, ["import"])).stdout, new RegExp(`${run}|erp/stock`));
  });

  it("are the published ones, as published", () => {
    const ours = Object.keys(tools).filter((name) => name.startsWith(run));

    assert.deepEqual(ours.sort(), ["double", "orders", "published", "query", "shelf", "start", "total"].map((name) => `${run}_${name}`));
    assert.ok(!catalog.split("tools:\n")[1].includes(n8n.apiKey));
  });

  it("are read-only only where named", () => {
    assert.equal(tools.erp_stock.annotations.readOnlyHint, true);
    assert.equal(tools[`${run}_orders`].annotations.readOnlyHint, false);
  });

  it("take the arguments that expressions use", async () => {
    const { inputSchema, title } = tools[`${run}_total`];

    assert.partialDeepStrictEqual(inputSchema.properties, { amount: { type: "number" }, note: { type: "string" } });
    assert.deepEqual(inputSchema.required, ["amount"]);
    assert.equal(title, 'Total: "net" # 1\nsecond line');
    assert.deepEqual(await resultOf(`${run}_total`, { amount: 5 }), { total: 5, note: "none" });
    assert.deepEqual(await resultOf(`${run}_orders`, { id: "A 7", view: "full" }), { id: "A 7", view: "full" });
  });

  it("take any arguments where the workflow uses them whole, and a query keeps their shape", async () => {
    const many = Array.from({ length: 20 }, (_, index) => String(index));
    const args = { one: ["x"], many, rows: many.map((n) => ({ n })), a: { b: { c: { d: { e: ["f"] } } } } };

    assert.deepEqual(await resultOf(`${run}_query`, args), { all: args });
    assert.equal(callMeta(await call(client, `${run}_query`, { many: [...many, "20"] })).code, "invalid_arguments");
  });

  it("take the arguments that code uses", async () => {
    assert.deepEqual(tools.erp_stock.inputSchema.required, ["sku"]);
    assert.equal((await resultOf("erp_article", { sku: "A-200" })).name, "Ball bearing 6204");
    assert.equal((await resultOf("erp_articles_search", { query: "bolt", limit: 1 })).items.length, 1);
  });

  it("have the result mode that fits", async () => {
    assert.equal(callMeta(await call(client, `${run}_start`)).state, "succeeded");

    const started = await call(client, "orders_report", { month: "2026-11", seconds: 0 });
    assert.equal((await outcomeOf(client, callMeta(started).id)).structuredContent.month, "2026-11");
  });

  it("include Hookgate Triggers and their attached tools", async () => {
    assert.deepEqual(tools[`${run}_shelf`].inputSchema.required, ["aisle"]);
    assert.deepEqual(await resultOf(`${run}_shelf`, { aisle: "b" }), { items: [{ shelf: "B-1", by: `${run}_shelf` }] });
    assert.match(JSON.stringify((await call(client, `${run}_double`, { n: 21 })).content), /42/);
  });
});

it("imports every tool of the instance-level server, and marks none read-only", async () => {
  const server = { type: "mcp", url: `${n8n.url}/mcp-server/http`, headers: { Authorization: `Bearer ${n8n.mcpToken}` } };
  const catalog = await withImport({ upstreams: { server }, clients });

  const { stdout, stderr } = await onCatalog(catalog, ["validate", "--json"]);

  assert.ok(JSON.parse(stdout).ok, stdout + stderr);
  assert.ok(JSON.parse(stdout).tools >= 30, stdout);
  assert.doesNotMatch(catalog, /^ {2}# \S+:$/m, "a tool is commented out");
  assert.doesNotMatch(catalog, /^ +read_only:/m);
});
