const { createHash, createHmac, timingSafeEqual } = require("node:crypto");
const { Refusal } = require("./refusal");

/**
 * @typedef {object} Call What the daemon says about a call: the item's `_call`.
 * @property {string} tool
 * @property {string} called_by
 * @property {'response' | 'callback' | 'none'} result
 * @property {string} [traceparent]
 * @property {string} [call_id]
 * @property {string} [callback]
 * @property {string} [attached_tool]
 */
/** @typedef {Omit<Call, 'called_by'> & { caller: string, iss: string, exp: number, method: string, path: string, body_sha256: string }} Claims */

/** @param {string} content @param {string} secret */
const signatureOf = (content, secret) => createHmac("sha256", secret).update(content).digest("base64url");

/** @param {object} claims @param {string} secret */
function sign(claims, secret) {
  const parts = [{ alg: "HS256", typ: "JWT" }, claims].map((part) =>
    Buffer.from(JSON.stringify(part)).toString("base64url"),
  );
  return `${parts.join(".")}.${signatureOf(parts.join("."), secret)}`;
}

/** @param {string} url */
function splitUrl(url) {
  const [route, ...query] = url.split("?");
  return { route: route.replace(/\/$/, ""), query: query.join("?") };
}

/**
 * Returns the claims of a request that the daemon signed for this path, and throws a Refusal for any other.
 * The token's own header is never read, so it cannot choose the algorithm.
 * @param {{ method: string, originalUrl: string, headers: { authorization?: string }, rawBody?: Buffer }} request
 * @param {string} path The trigger's, since only n8n knows which part of the URL is its prefix.
 * @param {string} secret
 * @returns {Claims}
 */
function verify(request, path, secret) {
  const token = /^Bearer ([\w-]+\.([\w-]+))\.([\w-]{43})$/.exec(request.headers.authorization ?? "");
  if (!token)
    throw new Refusal(401, "unsigned", "The request is not signed. Set signing_secret on the catalog's upstream.");
  const [, content, payload, signature] = token;
  if (!timingSafeEqual(Buffer.from(signature), Buffer.from(signatureOf(content, secret)))) {
    throw new Refusal(
      401,
      "wrong_secret",
      "The upstream's signing_secret is not the one in the trigger's Hookgate credential.",
    );
  }
  /** @type {Claims} */
  const claims = JSON.parse(Buffer.from(payload, "base64url").toString());
  if (claims.iss !== "hookgate") throw new Refusal(401, "unsigned", "The token was not made for a call.");
  if (!(claims.exp * 1000 > Date.now())) {
    throw new Refusal(401, "expired", "The signature has expired. Check that the clocks of Hookgate and n8n agree.");
  }
  const signed = splitUrl(claims.path);
  const sameUrl = decodeURIComponent(signed.route) === path && signed.query === splitUrl(request.originalUrl).query;
  if (!sameUrl || claims.method !== request.method) {
    throw new Refusal(401, "wrong_target", "The request was signed for another method, path or query.");
  }
  if (
    claims.body_sha256 !==
    createHash("sha256")
      .update(request.rawBody ?? "")
      .digest("hex")
  ) {
    throw new Refusal(401, "altered", "The body is not the one that was signed.");
  }
  return claims;
}

/** @type {Map<string, number>} When each token expires, oldest first. */
const usedTokens = new Map();

/** Notes a verified token, and tells whether this process has seen it before. @param {string} token @param {number} exp */
function isReplay(token, exp) {
  if (usedTokens.has(token)) return true;
  for (const [used, expiry] of usedTokens) {
    if (expiry * 1000 > Date.now()) break;
    usedTokens.delete(used);
  }
  usedTokens.set(token, exp);
  return false;
}

module.exports = { sign, verify, isReplay };
