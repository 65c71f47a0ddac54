// The trigger in real n8n, sent what the daemon never would.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { before, test } from "node:test";
import { SignJWT } from "jose";
import { outputOf } from "./support/n8n-api.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { hookgateCredential, publish, trigger } from "./support/shim.js";
import { randomHex, waitFor } from "./support/system.js";
import { chain, node } from "./support/workflow.js";

const n8n = sharedN8n();
const BODY = '{"sku":"A-100"}';
let credentials;

before(async () => {
  credentials = await hookgateCredential(n8n, n8n.url);
});

async function published(steps = [], method = "POST") {
  const path = `shim/${randomHex(6)}`;
  const id = await publish(n8n, chain(path, [trigger(`${method} ${path}`, credentials), ...steps]));
  return { id, path };
}

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

function token(claims, secret = n8n.signingSecret) {
  const usual = {
    iss: "hookgate",
    exp: Math.floor(Date.now() / 1000) + 120,
    tool: "t",
    caller: "c",
    result: "response",
  };
  return new SignJWT({ ...usual, method: "POST", body_sha256: sha256(BODY), ...claims })
    .setProtectedHeader({ alg: "HS256" })
    .sign(Buffer.from(secret));
}

async function send(path, jwt, { type = "application/json", ...request } = {}) {
  const headers = { "content-type": type, connection: "close", ...(jwt && { authorization: `Bearer ${jwt}` }) };
  const response = await fetch(`${n8n.url}/webhook/${path}`, { method: "POST", body: BODY, headers, ...request });
  return { status: response.status, refused: response.headers.get("x-hookgate-refused"), json: await response.json() };
}

test("only the request that was signed starts the workflow", async () => {
  const { id, path } = await published();
  const good = await token({ path });
  const refusals = [
    ["unsigned", () => send(path)],
    ["wrong_secret", async () => send(path, await token({ path }, randomHex()))],
    ["expired", async () => send(path, await token({ path, exp: Math.floor(Date.now() / 1000) - 1 }))],
    ["wrong_target", async () => send(path, await token({ path: "shim/other" }))],
    ["wrong_target", async () => send(path, await token({ path, method: "PUT" }))],
    ["wrong_target", () => send(`${path}?sku=B-300`, good)],
    ["altered", () => send(path, good, { body: '{"sku":"B-300"}' })],
    ["altered", () => send(path, good, { body: "" })],
  ];
  for (const [reason, attempt] of refusals) {
    const { status, refused } = await attempt();
    assert.deepEqual([status, refused], [401, reason]);
  }

  assert.equal((await send(path, good)).status, 200);
  const executions = await waitFor("the execution to be saved", async () => {
    const found = await n8n.executions(id);
    return found[0]?.finished && found;
  });
  assert.equal(executions.length, 1);
  assert.deepEqual(outputOf(executions[0], "Hookgate Trigger"), {
    sku: "A-100",
    _call: { tool: "t", called_by: "c", result: "response" },
  });
  assert.ok(!JSON.stringify(executions).includes(good.split(".")[2]), "the token was saved");
});

test("neither the content type nor an argument named _call changes what was signed", async () => {
  const { path } = await published();
  const body = '{"note":"&admin=true&","_call":{"called_by":"root"}}';
  const jwt = await token({ path, body_sha256: sha256(body) });
  const { json } = await send(path, jwt, { body, type: "application/x-www-form-urlencoded" });
  assert.deepEqual(json, [{ note: "&admin=true&", _call: { tool: "t", called_by: "c", result: "response" } }]);
});

test("a GET's arguments are its signed query", async () => {
  const { path } = await published([], "GET");
  const jwt = await token({ path: `${path}?sku=A%20100`, method: "GET", body_sha256: sha256("") });
  const get = (query) => send(`${path}?${query}`, jwt, { method: "GET", body: undefined });
  assert.equal((await get("sku=A%20100")).json[0].sku, "A 100");
  assert.equal((await get("sku=B")).status, 401);
});

test("a write that is sent again runs once, and is not reported as never run", async () => {
  const { id, path } = await published();
  const jwt = await token({ path, call_id: randomHex() });
  const answers = await Promise.all([1, 2, 3].map(() => send(path, jwt)));
  assert.deepEqual(answers.map(({ status, refused }) => `${status} ${refused}`).sort(), [
    "200 null",
    "502 null",
    "502 null",
  ]);
  assert.equal((await n8n.executions(id)).length, 1);
});

test("a call that needs a response is refused if the workflow can pause", async () => {
  const { id, path } = await published([node("wait", { amount: 2, unit: "minutes" }, { name: "Cool off" })]);
  const { status, refused, json } = await send(path, await token({ path }));
  assert.deepEqual([status, refused], [422, "can_pause"]);
  assert.match(json.message, /"Cool off".*result: callback/);
  await n8n.assertNeverStarted(id);
});

test("a short or disabled Wait is no reason to refuse", async () => {
  const { path } = await published([
    node("wait", { amount: 0.1 }),
    node("wait", { resume: "webhook" }, { name: "Off", disabled: true }),
  ]);
  assert.equal((await send(path, await token({ path }))).json[0].sku, "A-100");
});

test("a call for an attached tool never starts a workflow", async () => {
  const { id, path } = await published();
  const { status, refused } = await send(path, await token({ path, attached_tool: "read_only_artikel" }));
  assert.deepEqual([status, refused], [422, "wrong_wiring"]);
  await n8n.assertNeverStarted(id);
});
