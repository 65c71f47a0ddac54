// examples/orders does what its README says.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, it } from "node:test";
import { startExample } from "./support/hookgate.js";
import { call, callMeta, legacyClient, outcomeOf } from "./support/mcp.js";
import { answerApprovalForm, newOrderId, quotedOrder, runsOf } from "./support/orders.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { root } from "./support/system.js";

const n8n = sharedN8n();
const gate = await startExample("orders", n8n);
const client = await legacyClient(`${gate.url}/mcp`, gate.env.CLIENT_KEY);
after(async () => {
  await client.close();
  await gate.stop();
});

it("refuses a refund that was not quoted", async () => {
  const order_id = newOrderId();

  const result = await call(client, "refund_order", { order_id, amount: 40 });

  assert.equal(callMeta(result).code, "out_of_order", JSON.stringify(result));
  assert.deepEqual(await runsOf(n8n, "refund", order_id), []);
});

for (const [decision, state, runs] of [["Approve", "succeeded", 1], ["Deny", "denied", 0]]) {
  it(`holds a refund over 100 until n8n's form says ${decision}`, async () => {
    const order_id = await quotedOrder(client);

    const waiting = await call(client, "refund_order", { order_id, amount: 180 });
    assert.equal(callMeta(waiting).state, "awaiting_approval", JSON.stringify(waiting));
    assert.deepEqual(await runsOf(n8n, "refund", order_id), []);

    await answerApprovalForm(n8n, order_id, decision, "Checked the return");

    const result = await outcomeOf(client, callMeta(waiting).id);
    assert.equal(callMeta(result).state, state, JSON.stringify(result));
    assert.equal((await runsOf(n8n, "refund", order_id)).length, runs);
  });
}

for (const file of ["workflows/approval.json", "slack/approval.json"]) {
  it(`spells out markup and hidden characters in the question of ${file}`, () => {
    const { nodes } = JSON.parse(readFileSync(join(root, "examples/orders", file), "utf8"));
    const { jsCode } = nodes.find(({ name }) => name === "Describe the call").parameters;
    const args = { reason: "<!channel> \u202e01\u{e0041}\u00a0\n\\n" };
    const input = { first: () => ({ json: { body: { tool: "refund", caller: "agent", arguments: args } } }) };

    const [{ json }] = new Function("$input", "$execution", jsCode)(input, {});

    assert.doesNotMatch(json.question, /[^ -~]|[<>]/);
    assert.deepEqual(JSON.parse(json.question.split(" with ")[1]), args);
  });
}
