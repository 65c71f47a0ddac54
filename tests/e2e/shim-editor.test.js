// The community package in n8n's editor. E2E_SCREENSHOTS=1 saves the picture for the docs.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { openBrowser } from "./support/browser.js";
import { startHookgate } from "./support/hookgate.js";
import { sharedN8n } from "./support/shared-n8n.js";
import { hookgateCredential } from "./support/shim.js";
import { freePort, randomHex, root } from "./support/system.js";
import { chain, node } from "./support/workflow.js";

const n8n = sharedN8n();
let gate, credentials;

before(async () => {
  gate = await startHookgate({
    catalog: {
      upstreams: { n8n: { url: n8n.url, signing_secret: n8n.signingSecret } },
      clients: { assistant: { key: randomHex(), tools: ["*"] } },
      tools: {
        get_stock: {
          description: "Stock of an article.",
          webhook: "warehouse/stock",
          read_only: true,
          input: { sku: "The article" },
        },
        reorder: { description: "Orders more.", webhook: "warehouse/reorder" },
      },
    },
  });
  credentials = await hookgateCredential(n8n, gate.url);
});

after(() => gate?.stop());

test("find the trigger, pick a tool from the daemon, and see a test call on the canvas", async () => {
  await using browser = await openBrowser({ viewport: { width: 1200, height: 760 } });
  const { page } = browser;
  const part = (id) => page.locator(`[data-test-id="${id}"]`);
  const onCanvas = (name) => part("canvas-node").filter({ hasText: name });
  await page.route(
    (url) => url.origin !== n8n.url,
    (route) => route.abort(),
  );

  await page.goto(`${n8n.url}/signin`);
  await page.locator("input[type=email]").fill(n8n.email);
  await page.locator("input[type=password]").fill(n8n.password);
  await page.keyboard.press("Enter");
  await page.waitForURL((url) => url.pathname !== "/signin");
  const lookUp = node(
    "set",
    { mode: "raw", jsonOutput: "={{ { sku: $json.sku, in_stock: 155 } }}" },
    { name: "Look up stock", position: [400, 0] },
  );
  await page.goto(`${n8n.url}/workflow/${await n8n.create(chain("Stock level", [lookUp]))}`);

  await part("node-creator-plus-button").click();
  await part("node-creator-search-bar").fill("hookgate");
  await part("node-creator-item-name").getByText("Hookgate Trigger").click();
  await page.getByText("Add to workflow").click();
  await part("node-credentials-select").click();
  await page.getByRole("option", { name: credentials.hookgateApi.name }).click();
  // Reopened, since the list may still be loading for a credential that the editor chose by itself.
  await part("ndv-close-button").click();
  const loaded = page.waitForResponse(
    async (response) => response.url().endsWith("/options") && (await response.text()).includes("reorder"),
  );
  await onCanvas("Hookgate Trigger").dblclick();
  await loaded;
  await part("parameter-input-webhook").locator("input:enabled").click();
  await page.getByRole("option", { name: "reorder" }).waitFor();
  await page.getByRole("option", { name: "get_stock" }).click();
  await part("ndv-close-button").click();

  await part("zoom-to-fit").click();
  await onCanvas("Hookgate Trigger").locator(part("canvas-node-output-handle")).hover();
  await page.mouse.down();
  await onCanvas("Look up stock").locator(part("canvas-node-input-handle")).hover();
  await page.mouse.up();
  await part("logs-overview-header").click();
  await part("tidy-up-button").click();

  const listening = page.waitForResponse(/\/rest\/workflows\/[^/]+\/run/);
  await part("execute-workflow-button").click();
  await listening;
  const { code, stdout, stderr } = await gate.cli([
    "run",
    "get_stock",
    '{"sku":"A-100"}',
    "--test",
    "--client",
    "assistant",
  ]);
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /"in_stock": ?155/);

  await onCanvas("Look up stock").locator(part("canvas-node-status-success")).waitFor();
  // A click on the selected row would close its details.
  for (const name of ["Look up stock", "Hookgate Trigger"]) await part("logs-overview-body").getByText(name).click();
  await part("log-details-output").getByText("get_stock").waitFor();
  assert.match(await part("log-details-output").innerText(), /A-100[^]*assistant/);
  if (process.env.E2E_SCREENSHOTS) {
    await page.getByText("Workflow executed successfully").waitFor({ state: "hidden" });
    await page.screenshot({ path: join(root, "docs/images/n8n-trigger.png") });
  }
});

test("the credential's test button says which setting is wrong", async () => {
  const editor = await n8n.signIn();
  for (const [url, signingSecret, verdict] of [
    [gate.url, n8n.signingSecret, /^OK: .* 2$/],
    [gate.url, randomHex(), /^Error: .*signing secret/],
    [`http://127.0.0.1:${await freePort()}`, n8n.signingSecret, /^Error: Cannot reach Hookgate/],
    [n8n.url, n8n.signingSecret, /^Error: .*Is this Hookgate's URL/],
  ]) {
    const body = { credentials: { ...credentials.hookgateApi, type: "hookgateApi", data: { url, signingSecret } } };
    const data = await editor.rest("POST", "/credentials/test", body);
    assert.match(`${data.status}: ${data.message}`, verdict);
  }
});
