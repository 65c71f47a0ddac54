// Identical writes that race over two processes on one store run the workflow once.
import assert from "node:assert/strict";
import { join } from "node:path";
import { it } from "node:test";
import { startExample } from "./support/hookgate.js";
import { call, callMeta, legacyClient, modernClient, outcomeOf } from "./support/mcp.js";
import { newOrderId, quotedOrder, runsOf } from "./support/orders.js";
import { startPostgres } from "./support/postgres.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { scratchFolder } from "./support/system.js";

const n8n = sharedN8n();

it("50 identical calls over two replicas on PostgreSQL make one execution", async () => {
  await using postgres = await startPostgres();
  await raceOverTwoProcesses(postgres.url);
});

it("50 identical calls over two processes on one SQLite file make one execution", async () => {
  await raceOverTwoProcesses(join(scratchFolder("store"), "calls.db"));
});

async function raceOverTwoProcesses(store) {
  await using one = await startExample("orders", n8n, { store });
  await using two = await startExample("orders", n8n, { store, env: one.env });
  await using first = await legacyClient(`${one.url}/mcp`, one.env.CLIENT_KEY);
  await using second = await modernClient(`${two.url}/mcp`, two.env.CLIENT_KEY);
  const clients = [first, second];

  // A key named by the catalog, then one made of all the arguments.
  await race(clients, "refund", "refund_order", { order_id: await quotedOrder(first), amount: 40 });
  await race(clients, "add note", "add_order_note", { order_id: newOrderId(), text: "Called back" });
}

async function race(clients, workflow, tool, args) {
  const results = await Promise.all(
    Array.from({ length: 50 }, async (_, i) => {
      const client = clients[i % clients.length];
      const result = await call(client, tool, args);
      const { id, state } = callMeta(result);
      // A busy n8n may take longer than reply_within.
      return ["queued", "running"].includes(state) ? outcomeOf(client, id) : result;
    }),
  );

  const { id } = callMeta(results[0]);
  for (const result of results) {
    assert.partialDeepStrictEqual(callMeta(result), { id, state: "succeeded" }, JSON.stringify(result));
    assert.deepEqual(result.structuredContent, results[0].structuredContent);
  }
  assert.partialDeepStrictEqual(results[0].structuredContent, args);
  assert.equal((await runsOf(n8n, workflow, args.order_id)).length, 1);
}
