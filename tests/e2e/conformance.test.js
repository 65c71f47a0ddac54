// The official conformance suite passes, but for the features that conformance/REVISION.yaml names.
import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startHookgate } from "./support/hookgate.js";
import { PATIENCE_MS, randomHex, run, scratchFolder } from "./support/system.js";
import { startWebhooks } from "./support/webhooks.js";

const here = (path) => join(import.meta.dirname, path);
const ofType = (type, body) => new Response(body, { headers: { "content-type": type } });
const post = (url, body) => fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

const PICTURE = Buffer.from("89504e470d0a1a0a", "hex");
const MIXED = [
  { type: "text", text: "One of each" },
  { type: "image", mimeType: "image/png", data: PICTURE.toString("base64") },
  { type: "resource", resource: { uri: "test://report", mimeType: "text/plain", text: "A report" } },
];

async function report(callback) {
  for (let progress = 0; progress <= 100; progress += 10) {
    await post(`${callback}/progress`, { progress, total: 100 });
    await sleep(50);
  }
  await post(callback, { done: true });
}

const N8N_URL = await startWebhooks({
  text: () => ofType("text/plain", "Some text"),
  image: () => ofType("image/png", PICTURE),
  audio: () => ofType("audio/wav", "RIFF"),
  file: () => ofType("application/pdf", "%PDF-1.7"),
  mixed: () => ofType("application/vnd.hookgate.result+json", JSON.stringify({ content: MIXED })),
  error: () => Response.json({ message: "Error in workflow" }, { status: 500 }),
  progress(_, request) {
    report(request.headers["x-hookgate-callback"]);
    return Response.json({ message: "Workflow was started" });
  },
  edit() {
    const draft = join(gate.config, "../.draft");
    writeFileSync(draft, readFileSync(gate.config, "utf8").replace(/Edits this catalog\w*/, `Edits this catalog${randomHex(4)}`));
    renameSync(draft, gate.config);
    return Response.json({ edited: true });
  },
});
const gate = await startHookgate({ path: here("conformance/hookgate.yaml"), env: { N8N_URL } });
after(() => gate.stop());

function conformance(revision) {
  const target = ["--url", `${gate.url}/mcp/open`, "--timeout", `${PATIENCE_MS}`];
  const wanted = ["--requirements", revision, "--expected-failures", here(`conformance/${revision}.yaml`)];
  const options = { cwd: scratchFolder("conformance"), maxBuffer: 64 << 20 };
  return run(here("node_modules/.bin/conformance"), ["server", ...target, ...wanted], options);
}

for (const revision of ["2025-11-25", "2026-07-28"]) {
  it(revision, async () => {
    // Some of its checks give an answer half a second, which a loaded machine can miss.
    const again = () => conformance(revision);
    const { stdout } = await conformance(revision).catch(again).catch(again).catch((error) => assert.fail(error.stdout.slice(-8000) + error.stderr));

    assert.match(stdout, /✓ tools-call-with-progress/);
  });
}
