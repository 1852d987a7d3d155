// Verifies cards with the JavaScript SDK, and throws at the first that fails: node verify.js JWKS CARD...

import { readFileSync } from "node:fs";
import { verifyAgentCardSignature } from "@a2a-js/sdk";
import { importJWK } from "jose";

/** @param {string} path */
const read = (path) => JSON.parse(readFileSync(path, "utf8"));

const [jwks, ...cards] = process.argv.slice(2);
const keys = new Map();
for (const jwk of read(jwks).keys) {
  keys.set(jwk.kid, await importJWK(jwk));
}
const verify = verifyAgentCardSignature(async (kid) => keys.get(kid));
for (const card of cards) {
  await verify(read(card));
}
