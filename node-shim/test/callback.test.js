const assert = require("node:assert/strict");
const { test } = require("node:test");
const { json, settle } = require("../lib/callback");

const CALLBACK = "http://127.0.0.1:8787/callbacks/unguessable";

/** Plays `answers`, a status or an error code each, and checks that all were asked for. */
async function settleWith(answers, signal) {
  const httpRequest = async () => {
    const answer = answers.shift();
    if (typeof answer === "string") throw Object.assign(new Error(`${answer} ${CALLBACK}`), { code: answer });
    return { statusCode: answer };
  };
  try {
    await settle({ helpers: { httpRequest }, getExecutionCancelSignal: () => signal }, CALLBACK, json([]), [0, 0]);
  } finally {
    assert.deepEqual(answers, []);
  }
}

test("tries until the daemon and its store are back", () => settleWith(["ECONNREFUSED", 503, 200]));
test("a conflict after a lost answer is its own outcome", () => settleWith(["ECONNRESET", 409]));
test("a conflict at once is an error", () => assert.rejects(settleWith([409]), /already has an outcome/));
test("a conflict after tries that never arrived is an error", () =>
  assert.rejects(settleWith(["ECONNREFUSED", 409]), /already has an outcome/));
test("an unknown call is not tried again", () => assert.rejects(settleWith([404]), /does not know this call/));
test("a redirect is no success", () => assert.rejects(settleWith([302]), /HTTP 302/));
test("a cancelled execution stops trying", () => assert.rejects(settleWith([503], AbortSignal.abort()), /HTTP 503/));

test("giving up names the host, and not the token", async () => {
  const error = await settleWith(Array(3).fill("ECONNREFUSED")).catch((thrown) => thrown);
  assert.match(error.message, /127\.0\.0\.1:8787 \(ECONNREFUSED\)/);
  assert.doesNotMatch(error.message, /unguessable/);
});
