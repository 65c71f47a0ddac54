// The table that the Rust suite's stand-in replays is what real n8n answers, and Hookgate reads each answer rightly.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { decodeJwt } from "jose";
import { produce, producibleRows } from "./support/answers.js";
import { startHookgate } from "./support/hookgate.js";
import { call, callMeta, legacyClient } from "./support/mcp.js";
import { outputOf } from "./support/n8n-api.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { randomHex, waitFor } from "./support/system.js";
import { sign } from "./support/token.js";
import { chain, node, webhook } from "./support/workflow.js";

const n8n = sharedN8n();
const rows = await produce(n8n, producibleRows);

// Enough at once that the rows with a long Wait share it, and few enough that n8n still serves the other files.
const together = { concurrency: 16 };

describe("the table of n8n's answers", { concurrency: true }, () => {
  describe("real n8n gives", together, () => {
    for (const row of rows) {
      it(row.name, async () => {
        const { response, placeholders } = await askDirectly(row);
        const body = Buffer.from(await response.arrayBuffer());
        const { status, content_type, body_base64 } = row.answer;

        assert.equal(response.status, status, body.toString());
        assert.equal(response.headers.get("content-type"), content_type);
        if (row.answer.sandboxed) assert.match(response.headers.get("content-security-policy"), /^sandbox/);
        if (body_base64) {
          assert.equal(body.toString("base64"), body_base64);
        } else {
          const expected = row.answer.body.replace(/\{\{(\w+)\}\}/g, (_, name) => placeholders[name]);
          assert.deepEqual(comparable(body.toString()), comparable(expected));
        }

        if (row.real.runs) await waitFor("an execution", async () => (await n8n.executions(row.workflowId)).length > 0);
      });
    }
  });

  describe("Hookgate reads", together, () => {
    const key = randomHex();
    let gate, client;
    before(async () => {
      gate = await startHookgate({ catalog: catalogFor(key) });
      client = await legacyClient(`${gate.url}/mcp`, key);
    });
    after(() => Promise.all([client?.close(), gate?.stop()]));

    for (const row of rows) {
      for (const kind of ["write", "read"]) {
        it(`${row.name}, as a ${kind}`, async () => {
          const result = await call(client, `${kind}_${row.name}`, row.args);
          const reply = JSON.stringify(result);
          const { state, code, contains } = row.reading;

          assert.equal(callMeta(result).code ?? null, code, reply);
          assert.equal(callMeta(result).state, kind === "write" ? state : undefined, reply);
          assert.equal(result.isError ?? false, code !== null, reply);
          if (contains) assert.ok(JSON.stringify(result.content).includes(contains), reply);
          for (const text of [reply, gate.log().join("\n")]) assertNoLeak(text, row);
        });
      }
    }
  });
});

it("only a row that starts no execution frees its key", async () => {
  for (const { name, real, reading } of rows) assert.ok(!real.runs || reading.state !== "not_sent", name);
  await n8n.assertNeverStarted(...rows.filter(({ real }) => !real.runs).map(({ workflowId }) => workflowId));
});

it("a workflow that runs on past its Webhook node's error is not run again by a retry", async (t) => {
  const [key, path] = [randomHex(), `answers-${randomHex(4)}`];
  const trigger = webhook(path, { responseMode: "responseNode" }, { onError: "continueRegularOutput" });
  const id = await n8n.publish(chain(path, [trigger, node("noOp")]));
  const gate = await startHookgate({
    catalog: {
      upstreams: { n8n: { url: n8n.url } },
      clients: { agent: { key, tools: ["*"] } },
      tools: { send_invoices: { description: "Sends all open invoices", webhook: path } },
    },
  });
  t.after(() => gate.stop());
  await using client = await legacyClient(`${gate.url}/mcp`, key);

  const first = callMeta(await call(client, "send_invoices", {}));
  await waitFor("the next node to run", async () => (await n8n.executions(id)).some((it) => outputOf(it, "noOp")));
  const retry = callMeta(await call(client, "send_invoices", {}));

  assert.deepEqual([first.state, retry.id, retry.replayed], ["failed", first.id, true]);
});

async function askDirectly({ prefix, path, args, auth }) {
  const url = `${n8n.url}/${prefix}/${path}`;
  const token = auth.signing_secret && (await sign(auth.signing_secret, { iss: "hookgate" }));
  const headers = { "content-type": "application/json", connection: "close", ...auth.headers };
  if (token) headers.authorization = `Bearer ${token}`;
  const body = JSON.stringify(args);
  const claims = token && JSON.stringify(decodeJwt(token));
  return {
    response: await fetch(url, { method: "POST", headers, body }),
    placeholders: { url, prefix, path, body, claims, headers: JSON.stringify(headers) },
  };
}

/** A body's lines, less n8n's advice and what differs from one run or HTTP client to the next. */
function comparable(body) {
  const steady = (key, value) => {
    if (["stacktrace", "hint", "timestamp", "nodeId"].includes(key)) return typeof value;
    return key === "headers" ? { authorization: value.authorization } : value;
  };
  const lines = body.replace(/(\{"type":"keepalive"\}\n)+/g, "$1").split("\n");
  return lines.map((line) => (/^[[{]/.test(line) ? JSON.parse(line, steady) : line));
}

function catalogFor(key) {
  // A read that may outlast reply_within gets a record. These stay plain reads.
  const catalog = {
    server: { reply_within: "4m", max_request_size: "32MiB" },
    clients: { agent: { key, tools: ["*"] } },
    upstreams: {},
    tools: {},
  };
  for (const { name, prefix, path, auth } of rows) {
    const tool = { description: name, upstream: name, webhook: path, timeout: "220s", input: { note: "Any text" } };
    catalog.upstreams[name] = { url: n8n.url, webhook_prefix: prefix, ...auth };
    catalog.tools[`write_${name}`] = tool;
    catalog.tools[`read_${name}`] = { ...tool, read_only: true };
  }
  return catalog;
}

function assertNoLeak(text, { auth }) {
  assert.doesNotMatch(text, /stacktrace|node_modules/, "a stack trace");
  assert.doesNotMatch(text, /eyJ[\w-]+\.eyJ/, "a signed token");
  assert.doesNotMatch(text, /\/callbacks\/[\w-]/, "a callback URL");
  const secret = auth.signing_secret ?? auth.headers?.Authorization.replace("Basic ", "");
  if (secret) assert.ok(!text.includes(secret), "the upstream's secret");
}
