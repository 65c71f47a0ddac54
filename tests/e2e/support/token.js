import { SignJWT } from "jose";

/** An HS256 token that lasts long enough for a slow machine. */
export function sign(secret, claims = {}) {
  return new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).setExpirationTime("10m").sign(Buffer.from(secret));
}
