// A workflow that waits 70 s, longer than clients do, returns its result by callback across a restart.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { startExample } from "./support/hookgate.js";
import { call, callMeta, legacyClient, modernClient, outcomeOf } from "./support/mcp.js";
import { runsOf } from "./support/orders.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { PATIENCE_MS, waitFor } from "./support/system.js";

const n8n = sharedN8n();
const REQUEST = { month: "2026-11", seconds: 70 };
const REPORT = { month: "2026-11", revenue: 99140 };

const startOrders = () => startExample("orders", n8n, { env: { HOOKGATE_REPLY_WITHIN: "2s" } });

describe("a report that takes 70 s", { concurrency: true }, () => {
  it("reaches a legacy client by get_call_result, after the daemon was killed", async () => {
    await using gate = await startOrders();
    await using client = await legacyClient(`${gate.url}/mcp`, gate.env.CLIENT_KEY);

    const pending = await call(client, "build_sales_report", REQUEST);
    const { id, state } = callMeta(pending);
    assert.match(state, /^(queued|running)$/, JSON.stringify(pending));
    assert.match(pending.content[0].text, /get_call_result/);

    await restartWhilePaused(gate, id, "SIGKILL");

    assertReport(await outcomeOf(client, id));
    assert.equal((await runsOf(n8n, "sales report", id)).length, 1);
  });

  it("reaches a modern client as a task, after the daemon was restarted", async () => {
    const tasks = new TasksClientExtension();
    await using gate = await startOrders();
    await using client = await modernClient(`${gate.url}/mcp`, gate.env.CLIENT_KEY, { extensions: [tasks] });
    assert.ok(tasks.id in client.getServerCapabilities().extensions);

    const answer = await tasks.callTool({ name: "build_sales_report", arguments: REQUEST });
    assert.partialDeepStrictEqual(answer, { kind: "task", task: { status: "working" } });
    // A task's id is its call's.
    const id = answer.task.taskId;

    await restartWhilePaused(gate, id, "SIGTERM");

    const task = await tasks.waitFor(id, { signal: AbortSignal.timeout(PATIENCE_MS) });
    assert.equal(task.status, "completed");
    assertReport(task.result);
    assert.equal((await runsOf(n8n, "sales report", id)).length, 1);
  });
});

async function restartWhilePaused(gate, id, signal) {
  await waitFor("the workflow to pause", async () => (await runsOf(n8n, "sales report", id))[0]?.status === "waiting");
  await gate.restart(signal);
}

function assertReport(result) {
  assert.equal(callMeta(result).state, "succeeded", JSON.stringify(result));
  assert.partialDeepStrictEqual(result.structuredContent, REPORT);
}
