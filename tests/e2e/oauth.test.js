// An SDK client finds a real identity provider, signs in, and calls tools as its user's tenant.
import assert from "node:assert/strict";
import { once } from "node:events";
import { after, it } from "node:test";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { SignJWT, exportJWK, exportSPKI, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { startHookgate } from "./support/hookgate.js";
import { ABOUT, call, connect } from "./support/mcp.js";
import { freePort, randomHex, run } from "./support/system.js";
import { startWebhooks } from "./support/webhooks.js";

const ACCOUNTS = {
  first: { org: "acme", groups: ["support"] },
  second: { org: "globex", groups: ["support"] },
  outsider: { org: "acme", groups: ["sales"] },
};
/** Never visited: the code is read from the redirect. */
const REDIRECT = "http://127.0.0.1/callback";

const port = await freePort();
const issuer = `http://127.0.0.1:${port}`;
const { privateKey } = await generateKeyPair("RS256", { extractable: true });
const provider = new Provider(issuer, {
  jwks: { keys: [await exportJWK(privateKey)] },
  cookies: { keys: [randomHex()] },
  scopes: ["openid", "orders:read", "orders:write"],
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: (_, token) => ACCOUNTS[token.accountId],
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "orders:read orders:write", accessTokenFormat: "jwt" }),
    },
  },
});
await once(provider.listen(port, "127.0.0.1").unref(), "listening");

const upstreams = { n8n: { url: await startWebhooks({ orders: (args) => Response.json({ got: args }) }) } };
const tool = (scope, more) => ({ description: "Orders", webhook: "orders", scopes: [scope], from_claims: { tenant: "org" }, ...more });
const gate = await startHookgate({
  catalog: {
    upstreams,
    clients: { staff: { jwt: { issuer, require: { groups: "support" } }, endpoints: ["orders"] } },
    endpoints: { orders: { tools: ["*"] } },
    tools: { get_orders: tool("orders:read", { read_only: true }), close_orders: tool("orders:write") },
  },
});
after(() => gate.stop());

/** What a browser does on the provider's pages. Gives the authorization code. */
async function signIn(url, login) {
  const cookies = new Map();
  for (let body, step = 0; !url.href.startsWith(REDIRECT); step++) {
    const headers = { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(...cookie.split(";")[0].split("="));
    const page = await response.text();
    assert.ok(response.status < 400 && step < 12, page);
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    body = prompt && new URLSearchParams({ prompt, login, password: "any" });
    url = new URL(response.headers.get("location") ?? url, url);
  }
  return url.searchParams.get("code") ?? assert.fail(url.search);
}

/** The SDK's `OAuthClientProvider`, in memory. It starts with nothing but its redirect URL. */
function newInstallation() {
  const kept = {};
  return {
    kept,
    redirectUrl: REDIRECT,
    clientMetadata: { redirect_uris: [REDIRECT], token_endpoint_auth_method: "none", application_type: "native" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    redirectToAuthorization: (url) => (kept.url = url),
  };
}

async function signedIn(login, { Transport = StreamableHTTPClientTransport, path = "/mcp/orders", scope } = {}) {
  const authProvider = newInstallation();
  const transport = () => new Transport(new URL(path, gate.url), { authProvider });
  const refused = transport();
  await assert.rejects(new Client(ABOUT).connect(refused), UnauthorizedError);
  if (scope) authProvider.kept.url.searchParams.set("scope", scope);
  await refused.finishAuth(await signIn(authProvider.kept.url, login));
  return Object.assign(await connect(new Client(ABOUT), transport()), { kept: authProvider.kept });
}

it("each user's calls carry that user's tenant, on either transport", async () => {
  await using first = await signedIn("first");
  await using second = await signedIn("second", { Transport: SSEClientTransport, path: "/mcp/orders/sse" });

  assert.deepEqual((await call(first, "get_orders")).structuredContent, { got: { tenant: "acme" } });
  assert.deepEqual((await call(second, "close_orders")).structuredContent, { got: { tenant: "globex" } });
});

it("a client that lacks a scope is sent to get it", async () => {
  await using client = await signedIn("first", { scope: "orders:read" });
  assert.deepEqual((await client.listTools()).tools.map((each) => each.name), ["get_orders"]);

  await assert.rejects(call(client, "close_orders"), UnauthorizedError);
  await client.transport.finishAuth(await signIn(client.kept.url, "first"));

  assert.deepEqual((await call(client, "close_orders")).structuredContent, { got: { tenant: "acme" } });
  assert.deepEqual((await call(client, "get_orders")).structuredContent, { got: { tenant: "acme" } });
});

it("a user outside the required group gets nothing", async () => {
  await assert.rejects(signedIn("outsider"), { code: 403 });
});

it("curl gets in with a token of each kind of PEM key, and not with that key used as a secret", async () => {
  const pairs = await Promise.all(
    ["RS256", "PS512", "ES384", "EdDSA"].map(async (alg) => {
      const { privateKey, publicKey } = await generateKeyPair(alg);
      return { alg, privateKey, pem: await exportSPKI(publicKey) };
    }),
  );
  const client = ({ alg, pem }) => [alg, { jwt: { issuer: alg, public_key: pem, any_subject: true }, tools: ["*"] }];
  const tools = { get_orders: tool("orders:read", { read_only: true }) };
  await using stated = await startHookgate({ catalog: { upstreams, clients: Object.fromEntries(pairs.map(client)), tools } });

  async function curl(iss, alg, key) {
    const claims = { iss, aud: `${stated.url}/mcp`, sub: "first", scope: "orders:read", org: "acme" };
    const token = await new SignJWT(claims).setProtectedHeader({ alg }).setExpirationTime("10m").sign(key);
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "get_orders" } });
    const headers = ["-H", `Authorization: Bearer ${token}`, "-H", "Content-Type: application/json"];
    return JSON.parse((await run("curl", ["--silent", "--noproxy", "*", claims.aud, ...headers, "-d", body])).stdout);
  }
  for (const { alg, privateKey, pem } of pairs) {
    assert.deepEqual((await curl(alg, alg, privateKey)).result?.structuredContent, { got: { tenant: "acme" } }, alg);
    assert.deepEqual(await curl(alg, "HS256", Buffer.from(pem)), { message: "The credential is missing or not valid." });
  }
});
