const assert = require("node:assert/strict");
const { createHash } = require("node:crypto");
const { test } = require("node:test");
const { isReplay, sign, verify } = require("../lib/token");

const SECRET = "s".repeat(32);
const BODY = Buffer.from('{"sku":"A-100"}');
const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

function check({ claims, secret = SECRET, path = "erp/stock", edit = (token) => token, ...request } = {}) {
  const body_sha256 = createHash("sha256").update(BODY).digest("hex");
  const token = sign(
    { iss: "hookgate", exp: inSeconds(120), method: "POST", path: "erp/stock", body_sha256, ...claims },
    secret,
  );
  const headers = { authorization: `Bearer ${edit(token)}` };
  return verify(
    { method: "POST", originalUrl: "/base/hook/erp/stock", headers, rawBody: BODY, ...request },
    path,
    SECRET,
  );
}

test("a signed request gives its claims, whatever n8n's prefix", () => {
  assert.equal(check({ claims: { tool: "get_stock" } }).tool, "get_stock");
});

test("a signed path may be percent-encoded and have a query", () => {
  const path = "lager/s%C3%BCd?a=1?";
  assert.equal(check({ claims: { path }, path: "lager/süd", originalUrl: `/webhook/${path}` }).path, path);
});

const unsecured = (token) => `${Buffer.from('{"alg":"none"}').toString("base64url")}.${token.split(".")[1]}.`;

for (const [name, reason, change] of [
  ["no token", "unsigned", { headers: {} }],
  ["the algorithm none", "unsigned", { edit: unsecured }],
  ["a cut signature", "unsigned", { edit: (token) => token.slice(0, -1) }],
  ["a token for the catalog", "unsigned", { claims: { iss: undefined, aud: "hookgate:catalog" } }],
  ["another secret", "wrong_secret", { secret: "other" }],
  ["edited claims", "wrong_secret", { edit: (token) => token.replace(".e", ".f") }],
  ["a past expiry", "expired", { claims: { exp: inSeconds(-1) } }],
  ["no expiry", "expired", { claims: { exp: undefined } }],
  ["a path that only ends the same", "wrong_target", { claims: { path: "stock" } }],
  ["another method", "wrong_target", { method: "DELETE" }],
  ["an added query", "wrong_target", { originalUrl: "/webhook/erp/stock?all=1" }],
  ["a dropped query", "wrong_target", { claims: { path: "erp/stock?tenant=1" } }],
  ["another body", "altered", { rawBody: Buffer.from("{}") }],
  ["a body that n8n did not read", "altered", { rawBody: undefined }],
]) {
  test(`refuses ${name}`, () => {
    assert.throws(() => check(change), { statusCode: 401, headers: { "x-hookgate-refused": reason } });
  });
}

test("a token is remembered until it expires", () => {
  const seen = [
    ["old", -1],
    ["new", 60],
    ["new", 60],
    ["old", -1],
  ].map(([token, life]) => isReplay(token, inSeconds(life)));
  assert.deepEqual(seen, [false, false, true, false]);
});
