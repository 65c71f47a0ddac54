// Steps on examples/orders that several checks take.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { call } from "./mcp.js";
import { outputOf } from "./n8n-api.js";
import { waitFor } from "./system.js";

/** An order that no other check uses, so that its id picks out this check's executions. */
export const newOrderId = () => `ORD-${randomInt(1e11, 1e12)}`;

/** A new order, quoted as `refund_order` requires. */
export async function quotedOrder(client) {
  const order_id = newOrderId();
  const quote = await call(client, "get_refund_quote", { order_id });
  assert.ok(!quote.isError, JSON.stringify(quote));
  return order_id;
}

/** The executions of the workflow "Orders: NAME" that mention `marker`. */
export async function runsOf(n8n, name, marker) {
  return n8n.executionsWith(await n8n.workflowId(`Orders: ${name}`), marker);
}

/** Waits until the approval workflow shows its form for an order, and submits it. */
export async function answerApprovalForm(n8n, orderId, decision, reason = "") {
  const execution = await waitFor("the approval form", async () =>
    (await runsOf(n8n, "approval by form", orderId)).find(({ status }) => status === "waiting"),
  );
  const body = new FormData();
  body.set("field-0", decision);
  body.set("field-1", reason);
  const response = await fetch(outputOf(execution, "Describe the call").form_url, { method: "POST", body, headers: { connection: "close" } });
  assert.equal(response.status, 200, await response.text());
}
