// An MCP client, through the daemon, to the community package in real n8n.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { startExample, startHookgate } from "./support/hookgate.js";
import { call, callMeta, legacyClient, outcomeOf } from "./support/mcp.js";
import { workflowTool } from "./support/mcp-trigger.js";
import { outputOf } from "./support/n8n-api.js";
import { startPostgres } from "./support/postgres.js";
import { readJson, sharedN8n } from "./support/shared-n8n.js";
import { hookgateCredential, publish, resultNode, trigger, withTools } from "./support/shim.js";
import { randomHex, root, waitFor } from "./support/system.js";
import { chain, node, pause, publishSubWorkflow } from "./support/workflow.js";

const n8n = sharedN8n();
const example = (file) => join(root, "examples/shim", file);
const textOf = (result) => result.content.map(({ text }) => text).join("\n");
const ids = {};
let postgres, gate, client, hookgateApi, database;

before(async () => {
  postgres = await startPostgres();
  await postgres.sql(readFileSync(example("erp.sql"), "utf8"));
  gate = await startExample("shim", n8n);
  client = await legacyClient(`${gate.url}/mcp`, gate.env.CLIENT_KEY);
  const { host, port, user, password } = postgres;
  database = await n8n.createCredential("postgres", "ERP database", {
    host,
    port,
    user,
    password,
    database: postgres.database,
    ssl: "disable",
  });
  hookgateApi = await hookgateCredential(n8n, gate.url);
  for (const name of ["shelves", "stocktake", "erp-tools"]) {
    const workflow = readJson(example(`${name}.workflow.json`));
    for (const each of workflow.nodes) each.credentials &&= each.credentials.postgres ? database : hookgateApi;
    ids[name] = await publish(n8n, workflow);
  }
});

after(async () => {
  // The example's paths are fixed, and the next run needs them.
  for (const id of Object.values(ids)) await n8n.api("POST", `/workflows/${id}/deactivate`);
  await client?.close();
  await gate?.stop();
  await postgres?.stop();
});

/** Publishes `build(path)` and serves it, from a daemon of its own, as the write tools given. */
async function serve(t, build, tools = { work: {} }) {
  const webhook = `shim/${randomHex(6)}`;
  const id = await publish(n8n, build(webhook));
  const key = randomHex();
  const own = await startHookgate({
    catalog: {
      upstreams: { n8n: { url: n8n.url, signing_secret: n8n.signingSecret } },
      clients: { check: { key, tools: ["*"] } },
      tools: Object.fromEntries(
        Object.entries(tools).map(([name, tool]) => [name, { description: name, webhook, ...tool }]),
      ),
    },
  });
  t.after(() => own.stop());
  const ask = async (name = "work", args = {}) => {
    await using mcp = await legacyClient(`${own.url}/mcp`, key);
    const result = await call(mcp, name, args);
    return callMeta(result).state === "running" ? await outcomeOf(mcp, callMeta(result).id) : result;
  };
  return { id, gate: own, key, ask };
}

const steps = (nodes, parameters) => (path) => chain(path, [trigger(path, hookgateApi, parameters), ...nodes]);
const code = (jsCode, rest) => node("code", { jsCode }, rest);
const script = (name, jsCode) => ({
  name,
  type: "@n8n/n8n-nodes-langchain.toolCode",
  typeVersion: 1.3,
  parameters: { description: name, jsCode },
});

describe("the community package", { concurrency: 2 }, () => {
  test("Hookgate Result answers after a Wait of 70 s and a node that drops _call", async () => {
    const started = await call(client, "run_stocktake", { aisle: "B" });
    assert.equal(callMeta(started).state, "running");
    const result = await outcomeOf(client, callMeta(started).id);
    assert.equal(callMeta(result).state, "succeeded");
    assert.deepEqual(result.structuredContent, { aisle: "B", counted: true });
  });

  test("a triggered workflow answers with all its rows", async () => {
    const { structuredContent } = await call(client, "list_shelves", { aisle: "C", limit: 500 });
    assert.deepEqual(
      structuredContent.items,
      Array.from({ length: 500 }, (_, i) => ({ shelf: `C-${i + 1}` })),
    );
  });

  test("two Postgres Tool nodes make a read-only endpoint", async () => {
    await using erp = await legacyClient(`${gate.url}/mcp/erp`, gate.env.CLIENT_KEY);
    const { tools } = await erp.listTools();
    const hints = Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]));
    assert.deepEqual(hints, { read_only_artikel: true, read_only_lagerbestand: true });

    const rows = async (tool, args) => (await call(erp, tool, args)).structuredContent.items;
    assert.deepEqual(
      (await rows("read_only_artikel", { name: "bolt" })).map(({ sku }) => sku),
      ["A-100", "A-200"],
    );
    assert.deepEqual(await rows("read_only_artikel", { name: "r, 8" }), [{ sku: "B-300", name: "Washer, 8 mm" }]);
    assert.deepEqual(await rows("read_only_lagerbestand", { sku: "A-100" }), [
      { lager: "Nord", menge: 120 },
      { lager: "Süd", menge: 35 },
    ]);
    assert.deepEqual(await rows("read_only_lagerbestand", { sku: "' OR ''='" }), []);

    await waitFor("the tool's run to be in n8n's history", async () => {
      const [execution] = await n8n.executionsWith(ids["erp-tools"], "Süd");
      return execution?.data.resultData.runData.read_only_lagerbestand;
    });
  });

  test("an attached tool that fails is a failed call, and one that cannot run is not sent", async (t) => {
    const sql = (name, query, rest) =>
      node(
        "postgresTool",
        { operation: "executeQuery", query },
        { name, typeVersion: 2.6, credentials: database, ...rest },
      );
    const stops = await publishSubWorkflow(n8n, [node("stopAndError", { errorMessage: "out of ink" })]);
    const attached = [
      workflowTool("calls_a_workflow", stops),
      workflowTool("pauses", await publishSubWorkflow(n8n, [pause()])),
      sql("knows_its_caller", "=SELECT '{{ $json._call.called_by }}' AS caller"),
      sql("throws", "SELECT * FROM nowhere"),
      script("returns_its_error", "throw new Error('out of paper')"),
      sql("continues", "SELECT * FROM nowhere", { onError: "continueRegularOutput" }),
      sql("needs_argument", "=SELECT {{ $fromAI('amount', '', 'number') }}"),
      sql("disabled", "SELECT 1", { disabled: true }),
      script("speaks", "return 'All is well'"),
    ];
    const catalog = Object.fromEntries(attached.map(({ name }) => [name, { attached_tool: name }]));
    const { ask, id } = await serve(t, (path) => withTools(path, hookgateApi, attached), {
      ...catalog,
      throws_later: { attached_tool: "throws", result: "callback" },
      speaks_later: { attached_tool: "speaks", result: "callback" },
      speaks_unheard: { attached_tool: "speaks", result: "none" },
      disabled_later: { attached_tool: "disabled", result: "callback" },
      disabled_unheard: { attached_tool: "disabled", result: "none" },
      pauses_later: { attached_tool: "pauses", result: "callback" },
      unnamed: {},
    });

    for (const [tool, state, text] of [
      ["throws", "failed", /nowhere.* does not exist/],
      ["throws_later", "failed", /nowhere.* does not exist/],
      ["returns_its_error", "failed", /out of paper/],
      ["calls_a_workflow", "failed", /out of ink/],
      ["continues", "not_sent", /Stop Workflow/],
      ["needs_argument", "not_sent", /amount: Required/],
      ["disabled", "not_sent", /No enabled tool named .*disabled.*Attached: .*throws/],
      ["disabled_later", "not_sent", /No enabled tool/],
      ["disabled_unheard", "not_sent", /No enabled tool/],
      ["pauses", "unconfirmed", /has paused/],
      ["pauses_later", "unconfirmed", /has paused/],
      ["speaks_unheard", "succeeded", /was started/],
      ["unnamed", "not_sent", /attached_tool/],
      ["knows_its_caller", "succeeded", /"caller":"check"/],
      ["speaks", "succeeded", /^All is well$/],
      ["speaks_later", "succeeded", /^All is well$/],
    ]) {
      const result = await ask(tool);
      assert.deepEqual(
        [tool, callMeta(result).state, result.isError ?? false],
        [tool, state, state !== "succeeded"],
        textOf(result),
      );
      assert.match(textOf(result), text);
    }
    const failed = await waitFor("its end", async () =>
      (await n8n.executionsWith(id, "out of paper")).find(({ stoppedAt }) => stoppedAt),
    );
    assert.equal(failed.status, "error");
  });

  for (const [settings, refusal] of [
    [{}],
    [{ onError: "continueRegularOutput" }, /Remove those links/],
    [{ alwaysOutputData: true }, /Remove those links/],
    [{ retryOnFail: true }, /Turn its Retry On Fail off/],
  ]) {
    test(`only the attached tool runs, and at most once, with a link left over and ${JSON.stringify(settings)}`, async (t) => {
      const build = (path) => {
        const workflow = withTools(path, hookgateApi, [script("speaks", "return 'All is well'")]);
        const { name } = Object.assign(workflow.nodes[0], settings);
        workflow.nodes.push(node("noOp", {}, { position: [0, 240] }));
        workflow.connections[name] = { main: [[{ node: "noOp", type: "main", index: 0 }]] };
        return workflow;
      };
      const { ask, id } = await serve(t, build, { work: { attached_tool: "speaks" } });

      const result = await ask();

      assert.equal(callMeta(result).state, refusal ? "not_sent" : "succeeded");
      if (refusal) {
        assert.match(textOf(result), refusal);
        return await n8n.assertNeverStarted(id);
      }
      const ended = await waitFor("its end", async () => (await n8n.executions(id)).find(({ finished }) => finished));
      assert.equal(outputOf(ended, "noOp"), undefined);
    });
  }

  const file = code("return [{ json: {}, binary: { data: { data: 'iVBORw0KGgo=', mimeType: 'image/png' } } }]");
  for (const result of ["response", "callback"]) {
    const answer = async (t, last, respondWith) => {
      const build =
        result === "callback"
          ? steps([{ ...last, alwaysOutputData: true }, resultNode({ respondWith })])
          : steps([last], { respondWith });
      return await (await serve(t, build, { work: { result } })).ask();
    };

    test(`by ${result}: the first item, no items, or a file`, async (t) => {
      assert.deepEqual((await answer(t, code("return [{ n: 1 }, { n: 2 }]"), "firstEntryJson")).structuredContent, {
        n: 1,
      });
      assert.deepEqual((await answer(t, code("return []"), "allEntries")).structuredContent, { items: [] });
      const { type, mimeType, data } = (await answer(t, file, "firstEntryBinary")).content[0];
      assert.deepEqual([type, mimeType, data], ["image", "image/png", "iVBORw0KGgo="]);
    });
  }

  test("Hookgate Result can fail a call", async (t) => {
    const { ask } = await serve(t, steps([resultNode({ operation: "error", message: "No such aisle" })]), {
      work: { result: "callback" },
    });
    const result = await ask();
    assert.equal(callMeta(result).state, "failed");
    assert.match(textOf(result), /No such aisle/);
  });

  test("Hookgate Result outlasts a restart of the daemon", async (t) => {
    const pause = node("wait", { resume: "webhook" }, { webhookId: randomHex() });
    const note = node("set", { mode: "raw", jsonOutput: "={{ { resume: $execution.resumeUrl } }}" });
    const served = await serve(t, steps([note, pause, code("return [{ done: true }]"), resultNode()]), {
      work: { result: "callback" },
    });
    await using first = await legacyClient(`${served.gate.url}/mcp`, served.key);
    const { id } = callMeta(await call(first, "work"));
    const parked = await waitFor("the workflow to pause", async () =>
      (await n8n.executions(served.id)).find(({ status }) => status === "waiting"),
    );

    await served.gate.stop();
    // Stands in for a proxy in front of the stopped daemon, and shows that a try has failed.
    const proxy = createServer((_, response) => response.writeHead(502, { connection: "close" }).end());
    const tried = once(proxy.listen(new URL(served.gate.url).port, "127.0.0.1"), "request");
    assert.equal((await fetch(outputOf(parked, "set").resume, { headers: { connection: "close" } })).status, 200);
    await tried;
    await once(proxy.close(), "close");
    await served.gate.start();

    await using second = await legacyClient(`${served.gate.url}/mcp`, served.key);
    assert.deepEqual((await outcomeOf(second, id)).structuredContent, { items: [{ done: true }] });
  });
});
