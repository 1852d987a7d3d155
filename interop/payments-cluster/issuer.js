// What the server asks of its issuer: metadata, whether a token is still active, and a token for the next hop.

import * as oauth from "oauth4webapi";
import { settings } from "./settings.js";

const TIMEOUT_MS = 3000;

const issuer = new URL(settings.OIDC_ISSUER);
const client = { client_id: settings.CLIENT_ID };
const credentials = oauth.ClientSecretBasic(settings.CLIENT_SECRET);

export const requestOptions = {
  [oauth.allowInsecureRequests]: issuer.hostname === "127.0.0.1",
  signal: () => AbortSignal.timeout(TIMEOUT_MS),
};

export const metadata = await oauth.processDiscoveryResponse(
  issuer,
  await oauth.discoveryRequest(issuer, requestOptions),
);

/** @type {Map<string, Promise<boolean>>} */
const recentAnswers = new Map();

/** @param {string} token */
async function introspect(token) {
  const response = await oauth.introspectionRequest(metadata, client, credentials, token, requestOptions);
  return (await oauth.processIntrospectionResponse(metadata, client, response)).active;
}

/** @param {string} token */
export async function isActive(token) {
  if (settings.INTROSPECTION_CACHE_SECONDS === undefined) return true;
  let answer = recentAnswers.get(token);
  if (!answer) {
    answer = introspect(token);
    recentAnswers.set(token, answer);
    // Timed from the question, so that a slow answer does not lengthen a revoked token's life.
    setTimeout(() => recentAnswers.delete(token), settings.INTROSPECTION_CACHE_SECONDS * 1000).unref();
  }
  return answer;
}

/**
 * Trades the caller's token for one that is good only at `resource` (RFC 8693).
 *
 * @param {string} token
 * @param {string} resource
 * @param {string} scope
 */
export async function exchange(token, resource, scope) {
  const response = await oauth.genericTokenEndpointRequest(
    metadata,
    client,
    credentials,
    "urn:ietf:params:oauth:grant-type:token-exchange",
    { subject_token: token, subject_token_type: "urn:ietf:params:oauth:token-type:access_token", resource, scope },
    requestOptions,
  );
  return (await oauth.processGenericTokenEndpointResponse(metadata, client, response)).access_token;
}
