/** @import { IExecuteFunctions } from 'n8n-workflow' */
const { sleep } = require("n8n-workflow");

/** @typedef {{ body: string | Buffer, type: string }} Content */
/** @typedef {Pick<IExecuteFunctions, 'helpers' | 'getExecutionCancelSignal'>} Context */

/** Seconds before each new try: five minutes in all, to outlast a restart of the daemon or of its store. */
const PAUSES = [1, 2, 4, 8, ...Array(19).fill(15)];

/** @param {unknown} value @returns {Content} */
const json = (value) => ({ body: JSON.stringify(value), type: "application/json" });

/**
 * One try. Gives the status, or 0 and a cause, and never the client's error, which holds the secret URL.
 * @param {Context} context @param {string} url @param {Content} content
 * @returns {Promise<{ statusCode: number, cause?: string }>}
 */
async function post(context, url, { body, type }) {
  const request = { url, body: Buffer.from(body), headers: { "content-type": type }, timeout: 30_000 };
  return await context.helpers
    .httpRequest({
      ...request,
      method: "POST",
      returnFullResponse: true,
      ignoreHttpStatusErrors: true,
      disableFollowRedirect: true,
    })
    .catch((error) => ({ statusCode: 0, cause: error.code ?? error.name }));
}

/**
 * Settles a call. Trying again is safe, since the daemon takes only the first outcome.
 * @param {Context} context @param {string} url @param {Content} content
 */
async function settle(context, url, content, pauses = PAUSES) {
  let mayHaveArrived = false;
  for (let tries = 0; ; tries++) {
    const { statusCode, cause = `HTTP ${statusCode}` } = await post(context, url, content);
    // After a try whose answer was lost, 409 means that it arrived.
    if (statusCode === 200 || (statusCode === 409 && mayHaveArrived)) return;
    if (statusCode === 409) throw new Error("The call already has an outcome, so Hookgate did not take this one");
    if (statusCode === 404) throw new Error("Hookgate does not know this call. Check the upstream's callback_url.");
    if (statusCode > 0 && statusCode < 500 && statusCode !== 429)
      throw new Error(`Hookgate did not take the outcome (${cause})`);
    if (tries === pauses.length || context.getExecutionCancelSignal()?.aborted) {
      throw new Error(`Cannot reach Hookgate at ${new URL(url).origin} (${cause}). Check the upstream's callback_url.`);
    }
    mayHaveArrived ||= cause !== "ECONNREFUSED";
    await sleep(pauses[tries] * 1000);
  }
}

module.exports = { json, post, settle };
