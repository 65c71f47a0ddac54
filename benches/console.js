// Times each page of the console, and each mix of filters, on a million records in SQLite and in PostgreSQL.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { startHookgate } from "../tests/e2e/support/hookgate.js";
import { call, callMeta, legacyClient } from "../tests/e2e/support/mcp.js";
import { startPostgres } from "../tests/e2e/support/postgres.js";
import { randomHex, scratchFolder } from "../tests/e2e/support/system.js";

const RECORDS = 1_000_000;
const OLDEST = Date.now() - RECORDS * 2000 - 3_600_000;

const workflow = createServer((_, answer) => answer.setHeader("content-type", "application/json").end('{"paid":1}'));
await once(workflow.listen(0, "127.0.0.1").unref(), "listening");
const [clientKey, operatorKey] = [randomHex(), randomHex()];
const catalog = {
  upstreams: { n8n: { url: `http://127.0.0.1:${workflow.address().port}` } },
  clients: { even: { key: clientKey, tools: ["*"] } },
  operators: { supervisor: { key: operatorKey } },
  approvals: { large: { tools: ["*"], unless: { amount: { maximum: 100 } } } },
  tools: { even: { description: "Pays.", webhook: "pay", input: { amount: "number" } } },
};

/** Copies the one real record. Hard on an index: common values that never meet, old ones, and rare ones. */
function fill(id) {
  const name = (rare) =>
    `CASE WHEN i % 50000 = ${rare} THEN 'rare' WHEN i < 200000 THEN 'old' WHEN i % 2 = 0 THEN 'even' ELSE 'odd' END`;
  const state = `CASE WHEN i % 20 = 1 THEN 'failed' WHEN i % 500 = 0 THEN 'unknown'
    WHEN i < 200000 AND i % 4 = 2 THEN 'denied' ELSE 'succeeded' END`;
  return `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${RECORDS})
    INSERT INTO hookgate_calls (id, version, state, tool, caller, is_write, body)
    SELECT ${id}, 2, ${state}, ${name(7)}, ${name(9)}, 1, (SELECT min(body) FROM hookgate_calls) FROM n`;
}

function lists() {
  const halfway = (OLDEST + RECORDS * 1000).toString(16).padStart(12, "0");
  const choices = {
    tool: ["", "even", "old", "rare", "absent"],
    caller: ["", "even", "odd", "old", "rare"],
    state: ["", "succeeded", "failed", "denied", "unknown", "awaiting_approval", "expired"],
    before: ["", halfway],
  };
  const extend = (pages, [name, values]) => pages.flatMap((page) => values.map((value) => `${page}${name}=${value}&`));
  return Object.entries(choices).reduce(extend, ["calls?"]);
}

async function measure(name, store, fillStore) {
  await using gate = await startHookgate({ catalog, store });
  await using client = await legacyClient(`${gate.url}/mcp`, clientKey);
  const { id } = callMeta(await call(client, "even", { amount: 1 }));
  await gate.stop();
  await fillStore();
  await gate.start();
  for (let amount = 101; amount <= 160; amount++) await call(client, "even", { amount });

  const signIn = { method: "POST", body: `key=${operatorKey}`, redirect: "manual" };
  const [cookie] = (await fetch(`${gate.url}/console/sign-in`, signIn)).headers.get("set-cookie").split(";");
  const time = async (page) => {
    const started = performance.now();
    const answer = await fetch(`${gate.url}/console/${page}`, { headers: { cookie }, redirect: "manual" });
    assert.match(await answer.text(), /<\/html>$/);
    assert.equal(answer.status, 200, page);
    return Math.ceil(performance.now() - started);
  };
  const groups = { Approvals: ["approvals"], Call: [`calls/${id}`], Tools: ["tools"], Catalog: ["catalog"], Calls: lists() };
  for (const [group, pages] of Object.entries(groups)) {
    const runs = [];
    for (const page of pages) runs.push([await time(page), await time(page), await time(page)].sort((a, b) => a - b));
    const [medians, worst] = [runs.map((run) => run[1]).sort((a, b) => a - b), Math.max(...runs.flat())];
    const typical = medians[medians.length >> 1];
    console.log(`| ${name} | ${group} | ${pages.length} | ${typical} | ${medians.at(-1)} | ${worst} |`);
  }
}

console.log("| Store | Page | Variants | Typical, ms | Slowest variant, ms | Slowest request, ms |\n|---|---|---|---|---|---|");

const file = join(scratchFolder("console"), "calls.db");
await measure("SQLite", file, () => {
  using database = new DatabaseSync(file);
  database.exec(fill(`printf('%012x', ${OLDEST} + i * 2000) || lower(hex(randomblob(10)))`));
});

await using postgres = await startPostgres();
await measure("PostgreSQL", postgres.url, async () => {
  await postgres.sql(fill(`lpad(to_hex(${OLDEST} + i * 2000), 12, '0') || left(md5(i::text), 20)`));
  await postgres.sql("VACUUM ANALYZE");
});
