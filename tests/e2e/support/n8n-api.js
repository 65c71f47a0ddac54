// What the checks do to a running n8n, through its public API.
import assert from "node:assert/strict";
import { randomHex, waitFor } from "./system.js";
import { chain, webhook } from "./workflow.js";

export async function requestJson(method, url, { headers, body } = {}) {
  const response = await fetch(url, {
    method,
    // n8n drops idle connections, which on a loaded machine would now and then take a request along.
    headers: { "content-type": "application/json", connection: "close", ...headers },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url} answered ${response.status}: ${text}`);
  return { response, json: JSON.parse(text) };
}

/** The API of n8n's editor, as the user whom an answer has signed in. */
export class EditorSession {
  constructor(url, { response }) {
    this.url = url;
    this.headers = { cookie: response.headers.getSetCookie()[0].split(";")[0] };
  }

  async rest(method, path, body) {
    return (await requestJson(method, `${this.url}/rest${path}`, { headers: this.headers, body })).json.data;
  }

  async createApiKey(label, scopes) {
    return (await this.rest("POST", "/api-keys", { label, scopes, expiresAt: null })).rawApiKey;
  }
}

export class N8nApi {
  /** @param {{url: string, email: string, password: string, apiKey: string, mcpToken: string}} connection */
  constructor(connection) {
    Object.assign(this, connection);
  }

  /** One request under /api/v1. */
  async api(method, path, body) {
    const headers = { "x-n8n-api-key": this.apiKey };
    return (await requestJson(method, `${this.url}/api/v1${path}`, { headers, body })).json;
  }

  /** Every page of a list. */
  async list(path, query = {}) {
    const { data, nextCursor } = await this.api("GET", `${path}?${new URLSearchParams({ limit: 250, ...query })}`);
    return nextCursor ? [...data, ...(await this.list(path, { ...query, cursor: nextCursor }))] : data;
  }

  /** Returns the value for a node's `credentials`. */
  async createCredential(type, name, data) {
    const { id } = await this.api("POST", "/credentials", { type, name, data });
    return { [type]: { id, name } };
  }

  /** For what the public API cannot do. n8n allows five sign-ins a minute. */
  async signIn() {
    const body = { emailOrLdapLoginId: this.email, password: this.password };
    return new EditorSession(this.url, await requestJson("POST", `${this.url}/rest/login`, { body }));
  }

  /** The JWT Auth credential that checks Hookgate's `signing_secret`. */
  createSigningCredential(name, secret) {
    return this.createCredential("jwtAuth", name, { keyType: "passphrase", secret, algorithm: "HS256" });
  }

  /** Saves a workflow without publishing it, and returns its id. */
  async create({ name, nodes, connections, settings = {} }) {
    return (await this.api("POST", "/workflows", { name, nodes, connections, settings })).id;
  }

  /** Publishes a workflow and returns its id, once every trigger with a `path` answers. */
  async publish(workflow) {
    const id = await this.create(workflow);
    await this.api("POST", `/workflows/${id}/activate`);
    for (const { type, parameters, webhookId } of workflow.nodes) {
      if (!webhookId || !parameters.path) continue;
      const prefix = type.endsWith(".mcpTrigger") ? "mcp" : "webhook";
      const path = parameters.path.includes(":") ? `${webhookId}/${parameters.path}` : parameters.path;
      const method = parameters.httpMethod ?? (type === "n8n-nodes-base.webhook" ? "GET" : "POST");
      await this.waitForWebhook([method].flat()[0], `${prefix}/${path}`);
    }
    return id;
  }

  /** Asks by CORS preflight, which runs nothing. */
  waitForWebhook(method, path) {
    const headers = { origin: this.url, "access-control-request-method": method, connection: "close" };
    return waitFor(`${method} /${path} to be registered`, async () => {
      const response = await fetch(`${this.url}/${path}`, { method: "OPTIONS", headers });
      await response.arrayBuffer();
      return response.status === 204;
    });
  }

  async workflowId(name) {
    const found = (await this.list("/workflows", { name })).find((workflow) => workflow.name === name);
    if (!found) throw new Error(`n8n has no workflow named "${name}"`);
    return found.id;
  }

  /** A workflow's executions with their data, newest first, whether or not they have ended. */
  async executions(workflowId) {
    // The plain list leaves running ones out. Asked in this order, one that ends in between is not missed.
    const query = { workflowId, includeData: true };
    const running = await this.list("/executions", { ...query, status: "running" });
    const all = [...running, ...(await this.list("/executions", query))];
    return [...new Map(all.map((execution) => [execution.id, execution])).values()].sort((a, b) => b.id - a.id);
  }

  /** n8n may start an execution after it has answered, so this first lets a later one run to its end. */
  async assertNeverStarted(...workflowIds) {
    const path = `later-${randomHex(6)}`;
    await this.publish(chain(path, [webhook(path, { responseMode: "lastNode" })]));
    await requestJson("POST", `${this.url}/webhook/${path}`);
    for (const id of workflowIds) assert.equal((await this.executions(id)).length, 0, `workflow ${id} was started`);
  }

  /** The executions whose data holds `marker`. It tells a check's runs apart in a workflow that others call too. */
  async executionsWith(workflowId, marker) {
    return (await this.executions(workflowId)).filter(({ data }) => JSON.stringify(data).includes(marker));
  }
}

/** The first item that a node put out in an execution, if the node has run. */
export function outputOf(execution, node) {
  return execution.data.resultData.runData[node]?.[0].data?.main[0][0].json;
}
