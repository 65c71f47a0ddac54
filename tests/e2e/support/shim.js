// Workflows made of the community package's nodes.
import { randomUUID } from "node:crypto";
import { randomHex, waitFor } from "./system.js";
import { chain } from "./workflow.js";

export const hookgateCredential = (n8n, url, signingSecret = n8n.signingSecret) =>
  n8n.createCredential("hookgateApi", `Hookgate ${randomHex(2)}`, { url, signingSecret });

export function trigger(webhook, credentials, parameters = {}) {
  const type = "n8n-nodes-hookgate.hookgateTrigger";
  return {
    name: "Hookgate Trigger",
    type,
    typeVersion: 1.1,
    webhookId: randomUUID(),
    credentials,
    parameters: { webhook, ...parameters },
  };
}

export function resultNode(parameters = {}) {
  return { name: "Hookgate Result", type: "n8n-nodes-hookgate.hookgateResult", typeVersion: 1, parameters };
}

/** A trigger with `tools` on its Tools input. */
export function withTools(webhook, credentials, tools) {
  const start = trigger(webhook, credentials, { runs: "tools" });
  const links = tools.map(({ name }) => [name, { ai_tool: [[{ node: start.name, type: "ai_tool", index: 0 }]] }]);
  return { ...chain(webhook, [start, ...tools]), connections: Object.fromEntries(links) };
}

/** Publishes a workflow that begins with a Hookgate Trigger, and returns its id once that answers. */
export async function publish(n8n, workflow) {
  const id = await n8n.publish(workflow);
  const [path, method = "POST"] = workflow.nodes[0].parameters.webhook.split(" ").reverse();
  await waitFor(`${path} to be registered`, async () => {
    const response = await fetch(`${n8n.url}/webhook/${path}`, { method, headers: { connection: "close" } });
    await response.arrayBuffer();
    return response.status !== 404;
  });
  return id;
}
