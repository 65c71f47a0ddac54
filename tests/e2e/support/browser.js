import { chromium } from "playwright-core";
import { PATIENCE_MS, run } from "./system.js";

/** A page in the headless `chromium` on the PATH. `options` are Playwright's, such as `viewport` and `colorScheme`. */
export async function openBrowser(options = {}) {
  const executablePath = (await run("sh", ["-c", "command -v chromium"])).stdout.trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], timeout: PATIENCE_MS });
  const page = await browser.newPage(options);
  page.setDefaultTimeout(PATIENCE_MS);
  const close = () => browser.close();
  return { browser, page, close, [Symbol.asyncDispose]: close };
}
