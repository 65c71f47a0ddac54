// An operator decides in Chromium, behind a proxy with a base path, and real n8n runs what was approved, once.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, afterEach, it } from "node:test";
import { openBrowser } from "./support/browser.js";
import { startExample } from "./support/hookgate.js";
import { call, callMeta, legacyClient, outcomeOf } from "./support/mcp.js";
import { outputOf } from "./support/n8n-api.js";
import { answerApprovalForm, quotedOrder, runsOf } from "./support/orders.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { PATIENCE_MS, root, waitFor } from "./support/system.js";

const BASE = "/tools/gate";

const proxy = createServer((asked, answer) => {
  if (!asked.url.startsWith(`${BASE}/`)) return answer.writeHead(404).end();
  const { method, headers } = asked;
  const passed = request(gate.url + asked.url.slice(BASE.length), { method, headers }, (answered) =>
    answered.pipe(answer.writeHead(answered.statusCode, answered.headers)),
  );
  asked.pipe(passed.on("error", () => answer.destroy()));
}).listen(0, "127.0.0.1");
await once(proxy, "listening");
const publicUrl = `http://127.0.0.1:${proxy.address().port}${BASE}`;

const n8n = sharedN8n();
const gate = await startExample("orders", n8n, { env: { HOOKGATE_PUBLIC_URL: publicUrl } });
const client = await legacyClient(`${gate.url}/mcp`, gate.env.CLIENT_KEY);
const { browser, page, close } = await openBrowser({ viewport: { width: 1200, height: 1200 } });
after(async () => {
  await Promise.all([close(), client.close()]);
  await gate.stop();
  proxy.close().closeAllConnections();
});

// A breach of the policy, a missing asset and a script's exception all end up here.
const complaints = [];
page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
page.on("pageerror", (error) => complaints.push(error.message));
afterEach(() => assert.deepEqual(complaints.splice(0), []));

async function waitingRefund(more = {}, by = client) {
  const order_id = await quotedOrder(by);
  const { id, state } = callMeta(await call(by, "refund_order", { order_id, amount: 180, ...more }));
  assert.equal(state, "awaiting_approval");
  return { id, order_id, card: page.locator(`#call-${id}`) };
}

async function signIn(tab, key = gate.env.OPERATOR_KEY) {
  await tab.getByLabel("Operator key").fill(key);
  await tab.keyboard.press("Enter");
  await tab.getByRole("button", { name: "Sign out" }).waitFor();
}

async function assertEnds({ id, order_id }, state, runs, by = client) {
  const result = await outcomeOf(by, id);
  assert.equal(callMeta(result).state, state, JSON.stringify(result));
  assert.equal((await runsOf(n8n, "refund", order_id)).length, runs);
  return result;
}

const button = (within, name) => within.getByRole("button", { name, exact: true });

it("leads from a notice through the sign-in to an approval, and runs the refund once", async () => {
  const refund = await waitingRefund();
  const asking = await waitFor("the notice", async () =>
    (await runsOf(n8n, "approval by form", refund.order_id)).find(({ status }) => status === "waiting"),
  );
  const { console_url } = outputOf(asking, "Webhook").body;

  await page.goto(console_url);
  await signIn(page);
  assert.equal(page.url(), `${publicUrl}/console/calls/${refund.id}`);
  assert.deepEqual(await runsOf(n8n, "refund", refund.order_id), []);
  await button(page, "Approve").click();

  const result = await assertEnds(refund, "succeeded", 1);
  assert.equal(result.structuredContent.order_id, refund.order_id);
  await page.locator("#state", { hasText: "Succeeded" }).waitFor();
  await page.locator("#result", { hasText: refund.order_id }).waitFor();
  assert.match(await page.locator("#timeline").innerText(), /Approved by supervisor/);
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.path, cookie.httpOnly, cookie.sameSite], [`${BASE}/console`, true, "Lax"]);
});

it("shows a new call by itself, with its markup as text, and denies it by keyboard", async () => {
  await page.goto(`${publicUrl}/console`);
  await page.getByText("Nothing is waiting").waitFor();

  const refund = await waitingRefund({ reason: "<b>Broken</b>\u202e" });
  await refund.card.getByText("<b>Broken</b>U+202E").waitFor();
  await refund.card.getByLabel("Reason").fill("It was <i>not</i> returned");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");

  await page.locator("#decided", { hasText: "Denied" }).waitFor();
  assert.match((await assertEnds(refund, "denied", 0)).content[0].text, /It was <i>not<\/i> returned/);
});

it("keeps a half-typed reason, and moves no button, while calls come and go", async () => {
  const [first, second] = [await waitingRefund(), await waitingRefund()];
  await page.goto(`${publicUrl}/console/approvals`);
  const [reason, approve] = [second.card.getByLabel("Reason"), button(second.card, "Approve")];
  await reason.fill("Half a thou");
  await approve.hover();
  const place = await approve.boundingBox();

  await answerApprovalForm(n8n, first.order_id, "Approve");
  const third = await waitingRefund();
  await third.card.waitFor();
  await button(page, "Show changes").waitFor();

  assert.ok(await first.card.getByText("No longer waiting").isVisible());
  assert.ok(await button(first.card, "Approve").isDisabled());
  assert.deepEqual(await approve.boundingBox(), place);
  await page.keyboard.type("ght");
  await button(page, "Show changes").click();
  assert.deepEqual([await first.card.count(), await reason.inputValue()], [0, "Half a thought"]);
  await assertEnds(first, "succeeded", 1);
});

it("keeps a reason on a call's page when someone else decides first", async () => {
  const refund = await waitingRefund();
  await page.goto(`${publicUrl}/console/calls/${refund.id}`);
  await page.getByLabel("Reason").fill("Let me check");

  await answerApprovalForm(n8n, refund.order_id, "Deny");

  await page.locator("#state", { hasText: "Denied" }).waitFor();
  await button(page, "Show changes").waitFor();
  assert.equal(await page.getByLabel("Reason").inputValue(), "Let me check");
  assert.ok(await button(page, "Approve").isDisabled());
});

it("shows a result that arrives together with a new form", async () => {
  const refund = await waitingRefund();
  await answerApprovalForm(n8n, refund.order_id, "Approve");
  await assertEnds(refund, "succeeded", 1);
  await page.goto(`${publicUrl}/console/calls/${refund.id}`);

  // As the page stands while the call runs, which is too short a time to catch.
  await page.locator("#result, #actions").evaluateAll((parts) => parts.forEach((part) => part.replaceChildren()));

  await button(page, "Allow a repeat").waitFor();
  assert.match(await page.locator("#result").innerText(), new RegExp(refund.order_id));
});

it("fits every page on a phone", async () => {
  const { id } = await waitingRefund({ reason: "x".repeat(400) });
  await page.setViewportSize({ width: 360, height: 740 });
  for (const name of ["approvals", "calls", `calls/${id}`, "tools", "catalog"]) {
    await page.goto(`${publicUrl}/console/${name}`);
    const overflow = await page.locator("html").evaluate((html) => html.scrollWidth - html.clientWidth);
    assert.ok(overflow <= 0, `${name} is ${overflow}px too wide`);
  }
});

it("signs out", async () => {
  await button(page, "Sign out").click();
  await page.getByLabel("Operator key").waitFor();
  assert.deepEqual(await page.context().cookies(), []);
});

it("shows an expired call with nothing to approve, also without scripts", async () => {
  const example = readFileSync(join(root, "examples/orders/hookgate.yaml"), "utf8");
  const catalog = example.replace(/expires: \w+/, "expires: 1s");
  await using hasty = await startExample("orders", n8n, { path: undefined, catalog });
  await using caller = await legacyClient(`${hasty.url}/mcp`, hasty.env.CLIENT_KEY);
  const order_id = await quotedOrder(caller);
  const { id } = callMeta(await call(caller, "refund_order", { order_id, amount: 180 }));
  await assertEnds({ id, order_id }, "expired", 0, caller);

  const tab = await browser.newPage({ javaScriptEnabled: false });
  tab.setDefaultTimeout(PATIENCE_MS);
  await tab.goto(`${hasty.url}/console/calls/${id}`);
  await signIn(tab, hasty.env.OPERATOR_KEY);

  assert.match(await tab.locator("#result").innerText(), /Nobody decided on it in time/);
  assert.equal(await button(tab, "Approve").count(), 0);
});
