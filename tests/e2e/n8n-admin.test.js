// Each tool of examples/n8n-admin works on real n8n, keeps to its scope, and lets no node parameter or secret out.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, describe, it } from "node:test";
import { startExample, startHookgate } from "./support/hookgate.js";
import { call, callMeta, legacyClient } from "./support/mcp.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { randomHex, waitFor } from "./support/system.js";
import { chain, node, webhook } from "./support/workflow.js";

const n8n = sharedN8n();
const [run, pasted] = [`admin-${randomHex(3)}`, `pasted-${randomHex()}`];
const keys = { VIEWER_KEY: randomHex(), RUNNER_KEY: randomHex(), ADMIN_KEY: randomHex() };

describe("examples/n8n-admin", () => {
  let gate, admin, quick, slow;
  before(async () => {
    const workflow = (name, ...more) => ({
      ...chain(`${run} ${name}`, [webhook(`${run}/${name}`), node("set", { mode: "raw", jsonOutput: `{"key": "${pasted}"}` }), ...more]),
      settings: { availableInMCP: true },
    });
    quick = await n8n.publish(workflow("quick"));
    slow = await n8n.publish(workflow("slow", node("wait", { amount: 1, unit: "hours" }, { webhookId: randomUUID() })));
    await n8n.create(workflow("draft"));
    gate = await startExample("n8n-admin", n8n, { env: { N8N_API_KEY: n8n.apiKey, N8N_MCP_TOKEN: n8n.mcpToken, ...keys } });
    admin = await legacyClient(`${gate.url}/mcp`, keys.ADMIN_KEY);
  });
  after(() => Promise.all([admin?.close(), gate?.stop()]));

  async function ask(name, args) {
    const result = await call(admin, name, args);
    const reply = JSON.stringify(result);
    assert.ok(!result.isError, reply);
    for (const secret of [pasted, n8n.apiKey, n8n.mcpToken]) assert.ok(!reply.includes(secret), reply);
    return result.structuredContent;
  }
  async function start(workflowId) {
    const inputs = { webhookData: { method: "POST", body: { once: randomHex() } } };
    const started = await ask("execute_workflow", { workflowId, triggerNodeName: "webhook", inputs });
    assert.equal(started.status, "started", started.error);
    return started.executionId;
  }
  const reaches = (executionId, status) =>
    waitFor(`status ${status}`, async () => (await ask("get_workflow_status", { executionId })).status === status);

  it("lists to each client the tools of its scopes", async () => {
    const names = async (key) => {
      await using client = await legacyClient(`${gate.url}/mcp`, key);
      return (await client.listTools()).tools.map((tool) => tool.name).filter((name) => name !== "get_call_result");
    };
    const [viewer, runner, all] = await Promise.all(Object.values(keys).map(names));

    assert.deepEqual(viewer, ["ping_n8n", "list_workflows", "list_executions", "get_workflow_status", "search_nodes", "get_node_details"]);
    assert.deepEqual(runner.filter((name) => !viewer.includes(name)), ["execute_workflow", "cancel_workflow"]);
    assert.deepEqual(all.filter((name) => !runner.includes(name)), ["list_credentials", "test_credential"]);
  });

  it("ping_n8n", async () => assert.deepEqual(await ask("ping_n8n"), { ok: true }));

  it("list_workflows, page by page", async () => {
    const first = await ask("list_workflows", { name: run, limit: 2 });
    const second = await ask("list_workflows", { name: run, cursor: first.nextCursor });

    const names = [...first.workflows, ...second.workflows].map(({ name }) => name);
    assert.deepEqual(names.sort(), [`${run} draft`, `${run} quick`, `${run} slow`]);
    assert.equal(second.nextCursor, null);
    assert.deepEqual((await ask("list_workflows", { name: run, active: false })).workflows.map(({ name }) => name), [`${run} draft`]);
  });

  it("execute_workflow, get_workflow_status and list_executions", async () => {
    const ids = [await start(quick), await start(quick)];
    for (const id of ids) await reaches(id, "success");

    const first = await ask("list_executions", { workflowId: quick, limit: 1 });
    const second = await ask("list_executions", { workflowId: quick, cursor: first.nextCursor });

    assert.deepEqual([...first.executions, ...second.executions].map(({ id }) => String(id)), ids.reverse());
  });

  it("cancel_workflow", async () => {
    const executionId = await start(slow);
    await reaches(executionId, "waiting");

    assert.equal((await ask("cancel_workflow", { executionId })).status, "canceled");

    await reaches(executionId, "canceled");
  });

  it("says that a workflow did not start, though n8n's answer is no error", async () => {
    const result = await call(admin, "execute_workflow", { workflowId: randomHex() });

    assert.partialDeepStrictEqual(callMeta(result), { state: "failed", code: "workflow_failed" });
    assert.match(result.content[0].text, /not found/i);
  });

  it("says what n8n's other tools fail at in the same way", async () => {
    const names = ["publish_workflow", "unpublish_workflow", "test_workflow", "get_workflow_execution"];
    const tool = (mcp) => [mcp, { description: mcp, upstream: "own", mcp, input_schema: { type: "object", additionalProperties: true } }];
    const own = { type: "mcp", url: `${n8n.url}/mcp-server/http`, headers: { Authorization: `Bearer ${n8n.mcpToken}` } };
    const key = randomHex();
    const catalog = { upstreams: { own }, clients: { admin: { key, tools: ["*"] } }, tools: Object.fromEntries(names.map(tool)) };
    await using other = await startHookgate({ catalog });
    await using client = await legacyClient(`${other.url}/mcp`, key);
    const more = { test_workflow: { pinData: {} }, get_workflow_execution: { executionId: "1" } };

    for (const name of names) {
      const result = await call(client, name, { workflowId: randomHex(), ...more[name] });
      assert.equal(callMeta(result).state, "failed", name);
      assert.match(result.content[0].text, /The tool failed: Workflow.* not found/i);
    }
  });

  it("says that an execution does not exist", async () => {
    const result = await call(admin, "get_workflow_status", { executionId: "999999999" });

    assert.equal(callMeta(result).code, "workflow_failed");
    assert.match(result.content[0].text, /404/);
  });

  it("list_credentials and test_credential", async () => {
    const service = createServer((request, response) => response.writeHead(request.headers["x-n8n-api-key"] === pasted ? 200 : 401).end("{}"));
    await once(service.listen(0, "127.0.0.1").unref(), "listening");
    const baseUrl = `http://127.0.0.1:${service.address().port}`;
    const good = (await n8n.createCredential("n8nApi", `${run} good`, { baseUrl, apiKey: pasted })).n8nApi;
    const bad = (await n8n.createCredential("n8nApi", `${run} bad`, { baseUrl, apiKey: randomHex() })).n8nApi;

    assert.partialDeepStrictEqual((await ask("list_credentials", { limit: 100 })).credentials, [{ ...good, type: "n8nApi" }]);
    assert.deepEqual(await ask("test_credential", { credentialId: good.id }), { status: "OK" });
    assert.deepEqual(await ask("test_credential", { credentialId: bad.id }), { status: "Error" });
  });

  it("search_nodes and get_node_details", async () => {
    assert.match((await ask("search_nodes", { queries: ["schedule trigger"] })).results, /n8n-nodes-base\.scheduleTrigger/);
    assert.match((await ask("get_node_details", { nodeIds: [{ nodeId: "n8n-nodes-base.webhook" }] })).definitions, /httpMethod/);
  });
});

it("a 403 from n8n's API frees the key only if nothing was changed", async () => {
  const workflow = chain(`${run} edited`, [webhook(`${run}/edited`)]);
  const [id, key] = [await n8n.publish(workflow), randomHex()];
  const api_key = await (await n8n.signIn()).createApiKey(run, ["workflow:read", "workflow:update"]);
  const tool = (api) => ({ description: api, api, fixed: { id }, input_schema: { type: "object", additionalProperties: true } });
  await using gate = await startHookgate({
    catalog: {
      upstreams: { n8n: { url: n8n.url, api_key } },
      clients: { admin: { key, tools: ["*"] } },
      tools: { update: tool("PUT /workflows/{id}"), remove: tool("DELETE /workflows/{id}") },
    },
  });
  await using client = await legacyClient(`${gate.url}/mcp`, key);
  const nodes = [...workflow.nodes, node("noOp", {}, { position: [0, 240] })];

  const [removed, updated] = [await call(client, "remove", {}), await call(client, "update", { ...workflow, nodes })];

  assert.deepEqual([callMeta(removed).state, callMeta(updated).state], ["not_sent", "failed"]);
  assert.match(updated.content[0].text, /403.*saved as a draft/);
  assert.equal((await n8n.api("GET", `/workflows/${id}`)).nodes.length, 2);
});
