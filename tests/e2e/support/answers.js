// Produces the rows of tests/n8n_answers.json on a real n8n. tests/e2e/README.md describes the table.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { readJson } from "./shared-n8n.js";
import { randomHex, root } from "./system.js";
import { chain, node, webhook } from "./workflow.js";

export const producibleRows = readJson(join(root, "tests/n8n_answers.json")).filter((row) => !row.real.impossible);

/** Saves a workflow for every row, and returns the rows with their `path`, `prefix`, `args`, `auth` and `workflowId`. */
export async function produce(n8n, rows) {
  const run = randomHex(4);
  const credentials = {
    jwtAuth: n8n.signingCredential,
    headerAuth: await n8n.createCredential("httpHeaderAuth", `Header ${run}`, { name: "X-Key", value: randomHex() }),
    basicAuth: await n8n.createCredential("httpBasicAuth", `Basic ${run}`, { user: "hookgate", password: randomHex() }),
  };

  const produced = [];
  for (const row of rows) {
    const { webhook: parameters, nodes, published = true, prefix = "webhook", send } = row.real;
    const path = `answers-${run}/${row.name}`;
    const trigger = webhook(path, parameters, { credentials: credentials[parameters.authentication] });
    const steps = nodes.flatMap(Object.entries).map(([type, { onError, ...settings }]) => node(type, settings, { webhookId: randomUUID(), onError }));
    const workflow = chain(path, [trigger, ...steps]);
    const workflowId = await (published ? n8n.publish(workflow) : n8n.create(workflow));
    const args = { note: send === "17_megabytes" ? "x".repeat(17 * 1024 * 1024) : "hello" };
    produced.push({ ...row, path, prefix, args, auth: authFor(send, n8n), workflowId });
  }
  return produced;
}

/** In the words of a catalog's upstream. */
function authFor(send, n8n) {
  if (send === "no_token") return {};
  if (send === "wrong_secret") return { signing_secret: randomHex() };
  if (send === "wrong_password") return { headers: { Authorization: `Basic ${btoa(`hookgate:${randomHex()}`)}` } };
  return { signing_secret: n8n.signingSecret };
}
