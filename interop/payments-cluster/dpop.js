// Admits only requests with a DPoP-bound token and a fresh proof (RFC 9449). The SDK's middleware knows only Bearer.

import { getOAuthProtectedResourceMetadataUrl } from "@modelcontextprotocol/server";
import { decodeJwt } from "jose";
import * as oauth from "oauth4webapi";
import { audit, identify } from "./audit.js";
import { callerFrom } from "./caller.js";
import { isActive, metadata, requestOptions } from "./issuer.js";
import { settings } from "./settings.js";
import { isFirstUse } from "./store.js";

/** @import { AuthInfo } from "@modelcontextprotocol/server" */
/** @import express from "express" */

export const ALGORITHMS = ["ES256", "RS256", "PS256"];
// oauth4webapi takes an iat up to 300 s either side of now, and the nodes' clocks may differ.
const PROOF_MEMORY_SECONDS = 2 * 300 + 60;

const resource = new URL(settings.RESOURCE);
const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resource);

/**
 * @param {express.Request} request
 * @returns {Promise<AuthInfo | "invalid_token" | "invalid_dpop_proof">}
 */
async function authenticate(request) {
  const { authorization = [], dpop = [] } = request.headersDistinct;
  // Joined, a repeated header is malformed. Node would keep only the first Authorization.
  const headers = { authorization: authorization.join(", "), ...(dpop.length > 0 && { dpop: dpop.join(", ") }) };
  let claims;
  try {
    // The origin is ours and not the Host header's, or a proof made for another host would do.
    const signed = new Request(resource.origin + request.path, { method: request.method, headers });
    const options = { ...requestOptions, requireDPoP: true, signingAlgorithms: ALGORITHMS };
    claims = await oauth.validateJwtAccessToken(metadata, signed, settings.RESOURCE, options);
  } catch (error) {
    // oauth4webapi has no error code that tells a bad proof from a bad token.
    return /DPoP (Proof|HTTP Header)/.test(String(error)) ? "invalid_dpop_proof" : "invalid_token";
  }
  const token = authorization[0].split(/ +/)[1];
  const caller = callerFrom(claims);
  if (!caller || !(await isActive(token))) return "invalid_token";

  // oauth4webapi leaves replay to the application. The key is in the id so that nobody can use up another's jti.
  const proofId = `${claims.cnf?.jkt} ${decodeJwt(dpop[0]).jti}`;
  if (!(await isFirstUse("proof", proofId, PROOF_MEMORY_SECONDS))) return "invalid_dpop_proof";

  const extra = { caller, origin: identify(request) };
  return { token, clientId: caller.client, scopes: caller.scopes, expiresAt: claims.exp, resourceMetadataUrl, extra };
}

/**
 * @param {string} scope What every request needs.
 * @returns {express.RequestHandler}
 */
export function requireDpop(scope) {
  const challenge = `DPoP algs="${ALGORITHMS.join(" ")}", scope="${scope}", resource_metadata="${resourceMetadataUrl}"`;
  return async (request, response, next) => {
    /** @type {(status: number, error?: string) => void} */
    const refuse = (status, error) => {
      response.set("WWW-Authenticate", error ? `${challenge}, error="${error}"` : challenge);
      response.status(status).json({ error });
    };
    if (!request.headers.authorization) return refuse(401);
    try {
      const auth = await authenticate(request);
      if (typeof auth === "string") return refuse(401, auth);
      if (!auth.scopes.includes(scope)) {
        await audit(auth, { decision: "deny", reason: `lacks ${scope}` });
        return refuse(403, "insufficient_scope");
      }
      request.auth = auth;
    } catch (error) {
      console.error(`Cannot check a request: ${error}`);
      return void response.status(503).json({ error: "temporarily_unavailable" });
    }
    next();
  };
}

/**
 * The SDK's per-tool scope challenge always names Bearer, which this server does not take.
 *
 * @param {Response} response
 */
export function withDpopChallenge(response) {
  const challenge = response.headers.get("WWW-Authenticate");
  if (challenge) {
    response.headers.set("WWW-Authenticate", challenge.replace(/^Bearer/, `DPoP algs="${ALGORITHMS.join(" ")}",`));
  }
  return response;
}
