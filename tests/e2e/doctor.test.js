// `doctor` names each fault on a real n8n that is set up to have it, passes the examples, and runs nothing.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { doctor, onCatalog } from "./support/catalog.js";
import { codeTool, publishMcpTrigger } from "./support/mcp-trigger.js";
import { readJson, sharedN8n } from "./support/shared-n8n.js";
import { hookgateCredential, publish, resultNode, trigger, withTools } from "./support/shim.js";
import { freePort, randomHex, root } from "./support/system.js";
import { chain, node, publishSubWorkflow, webhook } from "./support/workflow.js";

const n8n = sharedN8n();
const run = `doctor-${randomHex(3)}`;
const keyless = { url: n8n.url, signing_secret: n8n.signingSecret };
const upstreams = { n8n: { ...keyless, api_key: n8n.apiKey } };

const rows = node("code", { jsCode: "return ['a', 'b'].map((sku) => ({ sku }))" });
const oneRow = node("code", { jsCode: "return [{ json: { ok: true } }];" });
const wait = (amount) => node("wait", { amount }, { webhookId: randomUUID() });
const respond = node("respondToWebhook");
const runs = (workflowId, options = {}) => node("executeWorkflow", { workflowId, options }, { typeVersion: 1.2 });
const pausesDeepDown = await publishSubWorkflow(n8n, [runs(await publishSubWorkflow(n8n, [wait(70)]))]);
const ALL = { responseMode: "lastNode", responseData: "allEntries" };
const FIRST = { responseMode: "lastNode" };

/** What `doctor` must say, and then the Webhook node's parameters, the nodes after it and the tool's own keys. */
const WEBHOOKS = {
  sound: [[], ALL, [rows]],
  sound_with_one_row: [[], FIRST, [oneRow]],
  sound_with_a_limit: [[], FIRST, [rows, node("limit")]],
  sound_with_a_short_wait: [[], ALL, [wait(1), rows]],
  sound_without_result: [[], {}, [rows], { result: "none" }],
  sound_with_a_sub_workflow: [[], ALL, [runs(await publishSubWorkflow(n8n, [wait(1)]))]],
  sound_without_waiting: [[], ALL, [runs(pausesDeepDown, { waitForSubWorkflow: false })]],
  unpublished: [["fault unpublished"], ALL, [rows]],
  other_method: [["fault wrong_method"], { ...ALL, httpMethod: "PUT" }, [rows]],
  open: [["fault open_webhook"], { ...ALL, authentication: "none" }, [rows]],
  immediately: [["fault respond_mode"], {}, [rows]],
  result_for_receipt: [["fault respond_mode"], ALL, [rows], { result: "none" }],
  callback_never_sent: [["fault no_callback"], {}, [rows], { result: "callback" }],
  first_entry: [["fault first_entry"], FIRST, [rows]],
  first_incoming_item: [["fault first_entry"], { responseMode: "responseNode" }, [rows, respond]],
  long_wait: [["fault pauses"], ALL, [wait(70), rows]],
  sub_workflow_waits: [["fault pauses"], ALL, [runs(pausesDeepDown)]],
  lost_errors: [["warning lost_errors"], ALL, [{ ...rows, onError: "continueErrorOutput" }, node("noOp")]],
  unused_respond_node: [["fault unused_respond_node"], ALL, [rows, respond]],
  missing_respond_node: [["fault no_respond_node"], { responseMode: "responseNode" }, [rows]],
  ignores_bots: [["fault credential_missing"], { ...ALL, options: { ignoreBots: true } }, [rows]],
  undeclared_argument: [["warning missing_argument"], ALL, [node("code", { jsCode: "return [{ a: $json.body.sku }]" })]],
};

describe("webhooks", () => {
  const [tools, ids] = [{}, []];
  const SHIM = { shim_sound: [], shim_pauses: ["fault pauses"], shim_callback: [], shim_tool: [], shim_no_tool: ["fault attached_tool"] };
  let result;
  before(async () => {
    const tool = (path, more) => ({ description: "x", webhook: `${run}/${path}`, ...more });
    for (const [name, [, parameters, nodes, more]] of Object.entries(WEBHOOKS)) {
      const start = webhook(`${run}/${name}`, { authentication: "jwtAuth", ...parameters }, { credentials: n8n.signingCredential });
      ids.push(await n8n[name === "unpublished" ? "create" : "publish"](chain(`${run} ${name}`, [start, ...nodes])));
      tools[name] = tool(name, more);
    }
    const credentials = await hookgateCredential(n8n, "http://127.0.0.1:8787");
    ids.push(await publish(n8n, chain(run, [trigger(`${run}/shim`, credentials), rows])));
    ids.push(await publish(n8n, chain(run, [trigger(`${run}/slow`, credentials), wait(70), resultNode()])));
    ids.push(await publish(n8n, withTools(`${run}/tools`, credentials, [codeTool("Get stock", { sku: "A" }, "return 'x'")])));
    Object.assign(tools, {
      shim_sound: tool("shim"),
      shim_pauses: tool("slow"),
      shim_callback: tool("slow", { result: "callback" }),
      shim_tool: tool("tools", { attached_tool: "Get_stock", input: { sku: "string" } }),
      shim_no_tool: tool("tools", { attached_tool: "Get_price" }),
    });
    result = await doctor({ upstreams, tools });
  });

  for (const [name, expected] of [...Object.entries(WEBHOOKS).map(([name, [codes]]) => [name, codes]), ...Object.entries(SHIM)]) {
    it(`${name}: ${expected[0] ?? "no finding"}`, () => assert.deepEqual(result.about(`tools.${name}`), expected));
  }

  it("finds nothing in an error output that leads somewhere", async () => {
    const start = webhook(`${run}/handled`, { authentication: "jwtAuth", ...ALL }, { credentials: n8n.signingCredential });
    const workflow = chain(run, [start, { ...rows, onError: "continueErrorOutput" }, node("noOp")]);
    workflow.connections.code.main.unshift([]);
    await n8n.publish(workflow);

    const { about } = await doctor({ upstreams, tools: { handled: { description: "x", webhook: `${run}/handled` } } });

    assert.deepEqual(about("tools.handled"), []);
  });

  it("checks each webhook that an argument in the path can choose", async () => {
    const kind = { type: "string", enum: ["sound", "unpublished"] };

    const { about } = await doctor({ upstreams, tools: { any: { description: "x", webhook: `${run}/{kind}`, input: { kind } } } });

    assert.deepEqual(about("tools.any"), ["fault unpublished"]);
  });

  it("exits 1 on a fault, and says in words where it is and what to do", async () => {
    const { code, stdout } = await onCatalog({ upstreams, tools: { other_method: tools.other_method } }, ["doctor"]);

    assert.equal(code, 1);
    assert.match(stdout, /^fault: tools\.other_method: n8n serves \S+ on PUT, and the catalog calls it with POST\.\n {2}Write "PUT /);
  });

  it("says what it cannot check without an api_key, and checks the rest", async () => {
    const { findings } = await doctor({ upstreams: { n8n: keyless }, tools });

    assert.deepEqual(findings.map((it) => `${it.subject} ${it.code}`), [
      "upstreams.n8n no_api_key",
      "tools.unpublished unpublished",
      "tools.other_method wrong_method",
    ]);
    assert.match(findings[0].message, /not checked: who may call each webhook/);
  });

  it("tells an n8n that is down from a wrong prefix, a wrong key and a missing secret", async () => {
    const about = async (upstream, subject = "upstreams.n8n") =>
      (await doctor({ upstreams: { n8n: { ...upstreams.n8n, ...upstream } }, tools: { sound: tools.sound } })).about(subject);

    assert.deepEqual(await about({ url: `http://127.0.0.1:${await freePort()}` }), ["fault unreachable"]);
    assert.deepEqual(await about({ url: n8n.url.replace("http:", "https:") }), ["fault unreachable"]);
    assert.deepEqual(await about({ webhook_prefix: "hooks" }), ["fault not_n8n"]);
    assert.deepEqual(await about({ api_key: randomHex() }), ["fault credential_refused"]);
    assert.deepEqual(await about({ signing_secret: undefined }, "tools.sound"), ["fault credential_missing"]);
  });

  it("starts no execution", async () => {
    await n8n.assertNeverStarted(...ids);
  });
});

describe("MCP servers", () => {
  let id, upstream;
  before(async () => ({ id, upstream } = await publishMcpTrigger(n8n, [codeTool("stock", { sku: "A" }, "return 'x'")])));

  it("names a tool that is gone or has changed", async () => {
    const tool = (mcp, input) => ({ description: "x", upstream: "erp", mcp, input });
    const tools = {
      sound: tool("stock", { sku: "string" }),
      gone: tool("price", { sku: "string" }),
      renamed: tool("stock", { article: "string" }),
      retyped: tool("stock", { sku: "integer" }),
    };

    const { findings } = await doctor({ upstreams: { erp: upstream }, tools });

    assert.deepEqual(findings.map((it) => `${it.subject} ${it.code}`), [
      "tools.gone tool_gone",
      "tools.renamed tool_changed",
      "tools.retyped tool_changed",
    ]);
    assert.match(findings[1].message, /requires `sku`/);
  });

  it("tells a URL that is no MCP server from a refused credential", async () => {
    const about = async (change) => (await doctor({ upstreams: { erp: { ...upstream, ...change } } })).about("upstreams.erp");
    const headers = { Authorization: `Bearer ${randomHex()}` };

    assert.deepEqual(await about({ headers }), ["fault credential_refused"]);
    assert.deepEqual(await about({ headers, url: `${n8n.url}/mcp-server/http` }), ["fault credential_refused"]);
    assert.deepEqual(await about({ url: `${n8n.url}/mcp/${run}` }), ["fault not_mcp"]);
    assert.deepEqual(await about({ url: n8n.url }), ["fault not_mcp"]);
  });

  it("does not run a webhook whose URL was given for an MCP server's", async () => {
    const workflowId = await n8n.publish(chain(run, [webhook(`${run}/mistaken`), node("noOp")]));

    const result = await doctor({ upstreams: { erp: { type: "mcp", url: `${n8n.url}/webhook/${run}/mistaken` } } });

    assert.deepEqual(result.about("upstreams.erp"), ["fault not_mcp"]);
    await n8n.assertNeverStarted(workflowId);
  });

  it("starts no execution", () => n8n.assertNeverStarted(id));
});

describe("the examples", () => {
  const keys = ["CLIENT_KEY", "OPERATOR_KEY", "VIEWER_KEY", "RUNNER_KEY", "ADMIN_KEY"].map((name) => [name, randomHex()]);
  const secrets = { N8N_SIGNING_SECRET: n8n.signingSecret, N8N_API_KEY: n8n.apiKey, N8N_MCP_TOKEN: n8n.mcpToken };
  const env = { N8N_URL: n8n.url, ...secrets, ...Object.fromEntries(keys) };
  const catalogOf = (name) =>
    readFileSync(join(root, "examples", name, "hookgate.yaml"), "utf8").replace(/^ +signing_secret:/m, "    api_key: ${N8N_API_KEY}\n$&");

  for (const name of ["erp", "orders", "n8n-admin"]) {
    it(`${name} passes`, async () => assert.partialDeepStrictEqual(await doctor(catalogOf(name), env), { code: 0, faults: 0, warnings: 0, unchecked: 0 }));
  }

  it("shim passes", async () => {
    const credentials = {
      hookgateTrigger: await hookgateCredential(n8n, "http://127.0.0.1:8787"),
      postgresTool: await n8n.createCredential("postgres", run, { host: "127.0.0.1", database: "erp", user: "erp", password: randomHex() }),
    };
    const moved = (text) => text.replaceAll("warehouse/", `${run}/`);
    for (const name of ["shelves", "stocktake", "erp-tools"]) {
      const workflow = JSON.parse(moved(JSON.stringify(readJson(join(root, `examples/shim/${name}.workflow.json`)))));
      for (const each of workflow.nodes) Object.assign(each, { credentials: credentials[each.type.split(".").at(-1)], webhookId: randomUUID() });
      await publish(n8n, workflow);
    }

    assert.deepEqual((await doctor(moved(catalogOf("shim")), env)).findings, []);
  });
});
