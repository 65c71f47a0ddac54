// An upstream and an issuer are reached over HTTPS, and only if their certificate is trusted and their own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { it } from "node:test";
import { SignJWT, exportJWK, generateKeyPair } from "jose";
import { startHookgate } from "./support/hookgate.js";
import { call, callMeta, legacyClient } from "./support/mcp.js";
import { randomHex, run, scratchFolder } from "./support/system.js";

const folder = scratchFolder("certificates");
async function certificate(name, ...more) {
  const [key, cert] = [join(folder, `${name}.key`), join(folder, `${name}.pem`)];
  const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key];
  await run("openssl", ["req", "-x509", ...newKey, "-out", cert, "-days", "2", "-subj", `/CN=${name}`, ...more]);
  return { key, cert };
}
const [authority, stranger] = [await certificate("authority"), await certificate("stranger")];
const leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
const own = await certificate("server", "-CA", authority.cert, "-CAkey", authority.key, ...leaf);

const { publicKey, privateKey } = await generateKeyPair("ES256");
const orders = [];
const server = createServer({ key: readFileSync(own.key), cert: readFileSync(own.cert) }, async (request, response) => {
  const answer = (body) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
  if (request.url === "/jwks") return answer({ keys: [await exportJWK(publicKey)] });
  const { order } = await json(request);
  orders.push(order);
  answer({ booked: order });
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const [url, key] = [`https://127.0.0.1:${server.address().port}`, randomHex()];

const start = (trusted, upstream = url) =>
  startHookgate({
    env: { SSL_CERT_FILE: trusted.cert },
    catalog: {
      upstreams: { n8n: { url: upstream } },
      clients: {
        agent: { key, tools: ["*"] },
        staff: { jwt: { issuer: url, jwks_url: `${url}/jwks`, audience: "shop", any_subject: true }, tools: ["*"] },
      },
      tools: { book: { description: "Books an order", webhook: "book", input: { order: "The order" } } },
    },
  });

it("sends each of many writes once", async () => {
  await using gate = await start(authority);
  await using client = await legacyClient(`${gate.url}/mcp`, key);
  const sent = Array.from({ length: 40 }, () => randomHex());

  const results = await Promise.all(sent.map((order) => call(client, "book", { order })));

  assert.deepEqual(results.map((result) => result.structuredContent.booked), sent);
  assert.deepEqual(orders.filter((order) => sent.includes(order)).sort(), sent.sort());
});

for (const [what, trusted, upstream, reason] of [
  ["is not trusted", stranger, url, /UnknownIssuer/],
  ["is for another name", authority, url.replace("127.0.0.1", "localhost"), /not valid for name/],
]) {
  it(`sends nothing to a server whose certificate ${what}`, async () => {
    await using gate = await start(trusted, upstream);
    await using client = await legacyClient(`${gate.url}/mcp`, key);
    const order = randomHex();

    const result = await call(client, "book", { order });

    assert.partialDeepStrictEqual(callMeta(result), { state: "not_sent", code: "unreachable" });
    assert.match(result.content[0].text, reason);
    assert.ok(!orders.includes(order));
  });
}

it("takes an issuer's keys only from a server that it trusts", async () => {
  const claims = new SignJWT({ iss: url, aud: "shop", sub: "first" });
  const token = await claims.setProtectedHeader({ alg: "ES256" }).setExpirationTime("10m").sign(privateKey);
  await using trusting = await start(authority);
  await using wary = await start(stranger);

  await using client = await legacyClient(`${trusting.url}/mcp`, token);
  assert.equal(callMeta(await call(client, "book", { order: randomHex() })).state, "succeeded");
  await assert.rejects(legacyClient(`${wary.url}/mcp`, token), { code: 503 });
});
