// What every hop does with tokens: it checks the one that arrives, and exchanges it for the one that goes on.

import assert from "node:assert";
import { OAuthError, OAuthErrorCode } from "@modelcontextprotocol/server";
import { createRemoteJWKSet, jwtVerify } from "jose";
import * as oauth from "oauth4webapi";
import * as z from "zod/v4";
import { settings } from "./settings.js";

/** @import { AuthInfo } from "@modelcontextprotocol/server" */

const INTROSPECTION_CACHE_MS = 500;
const TIMEOUT_MS = 4000;

const Actor = z.object({
  sub: z.string(),
  get act() {
    return Actor.optional();
  },
});
const Claims = z.object({
  sub: z.string().min(1),
  client_id: z.string(),
  exp: z.number(),
  tenant: z.enum(["a", "b"]),
  scope: z.string().default(""),
  act: Actor.optional(),
});

const issuer = new URL(settings.ISSUER);
const client = { client_id: settings.CLIENT_ID };
const secret = oauth.ClientSecretBasic(settings.CLIENT_SECRET);
const options = {
  [oauth.allowInsecureRequests]: issuer.hostname === "127.0.0.1",
  signal: () => AbortSignal.timeout(TIMEOUT_MS),
};

export const metadata = await oauth.processDiscoveryResponse(issuer, await oauth.discoveryRequest(issuer, options));
assert(metadata.jwks_uri, "The issuer publishes no keys");
const keys = createRemoteJWKSet(new URL(metadata.jwks_uri));

/** @type {Map<string, Promise<oauth.IntrospectionResponse>>} */
const recentAnswers = new Map();

/** @param {string} token */
async function isActive(token) {
  let answer = recentAnswers.get(token);
  if (!answer) {
    answer = oauth
      .introspectionRequest(metadata, client, secret, token, options)
      .then((response) => oauth.processIntrospectionResponse(metadata, client, response));
    recentAnswers.set(token, answer);
    // Timed from the question, so that a slow answer does not lengthen a revoked token's life.
    setTimeout(() => recentAnswers.delete(token), INTROSPECTION_CACHE_MS).unref();
  }
  return (await answer).active;
}

// The SDK answers 500, not 401, to any other kind of error.
const invalid = (/** @type {string} */ reason) => new OAuthError(OAuthErrorCode.InvalidToken, reason);

/**
 * @param {string} token
 * @returns {Promise<AuthInfo>}
 */
export async function verifyAccessToken(token) {
  const claims = await jwtVerify(token, keys, { issuer: metadata.issuer, audience: settings.RESOURCE })
    .then(({ payload }) => Claims.parse(payload))
    .catch(() => Promise.reject(invalid("The access token is not valid")));
  const actors = [];
  for (let actor = claims.act; actor; actor = actor.act) actors.push(actor.sub);
  if (actors.length > settings.MAX_DEPTH) throw invalid("The delegation is too long");
  if (actors.includes(settings.CLIENT_ID)) throw invalid("The delegation has been here before");
  if (!(await isActive(token))) throw invalid("The access token is not active");
  const extra = { user: claims.sub, tenant: claims.tenant };
  return { token, clientId: claims.client_id, scopes: claims.scope.split(" "), expiresAt: claims.exp, extra };
}

/**
 * Exchanges the caller's token (RFC 8693), and returns a fetch that sends the new one to the next hop and nowhere else.
 *
 * @param {AuthInfo | undefined} auth
 * @param {string} scope
 * @returns {Promise<typeof fetch>}
 */
export async function fetchOnBehalfOf(auth, scope) {
  assert(auth?.scopes.includes(scope) === true, `The caller lacks ${scope}`);
  const grant = "urn:ietf:params:oauth:grant-type:token-exchange";
  const subject = { subject_token: auth.token, subject_token_type: "urn:ietf:params:oauth:token-type:access_token" };
  const parameters = { ...subject, resource: settings.DOWNSTREAM_URL, scope };
  const response = await oauth.genericTokenEndpointRequest(metadata, client, secret, grant, parameters, options);
  const { access_token: token } = await oauth.processGenericTokenEndpointResponse(metadata, client, response);

  return async (input, init) => {
    const signal = AbortSignal.any([options.signal(), ...(init?.signal ? [init.signal] : [])]);
    const request = new Request(input, { ...init, signal, redirect: "error" });
    // An agent's card can name any endpoint.
    assert(request.url === new URL(settings.DOWNSTREAM_URL).href, "The token is for another endpoint");
    request.headers.set("Authorization", `Bearer ${token}`);
    return fetch(request);
  };
}
