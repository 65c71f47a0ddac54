// Small n8n workflows, written in a line or two.
import { randomUUID } from "node:crypto";

const VERSIONS = { webhook: 2.1, respondToWebhook: 1.5, code: 2, set: 3.4, wait: 1.1, convertToFile: 1.1 };

/** One of n8n's built-in nodes. `rest` adds or replaces fields, such as `name`, `typeVersion` or `credentials`. */
export function node(type, parameters = {}, rest = {}) {
  return { name: type, type: `n8n-nodes-base.${type}`, typeVersion: VERSIONS[type] ?? 1, parameters, ...rest };
}

export function webhook(path, parameters = {}, rest = {}) {
  return node("webhook", { httpMethod: "POST", path, ...parameters }, { webhookId: randomUUID(), ...rest });
}

/** A workflow that runs its nodes one after another. Their names must differ. */
export function chain(name, nodes) {
  const links = nodes.slice(1).map((next, i) => [nodes[i].name, { main: [[{ node: next.name, type: "main", index: 0 }]] }]);
  return {
    name,
    nodes: nodes.map((each, i) => ({ position: [i * 240, 0], ...each })),
    connections: Object.fromEntries(links),
    settings: { executionOrder: "v1" },
  };
}

/** Publishes a workflow for others to run, and returns the value for their `workflowId`. */
export async function publishSubWorkflow(n8n, nodes) {
  const start = node("executeWorkflowTrigger", { inputSource: "passthrough" }, { typeVersion: 1.1 });
  return { __rl: true, mode: "id", value: await n8n.publish(chain("Sub-workflow", [start, ...nodes])) };
}

export const pause = () => node("wait", { resume: "webhook" }, { webhookId: randomUUID() });
