// What both servers share: an Express app that publishes its metadata and takes only ISSUER's access tokens.

import assert from "node:assert";
import {
  createMcpExpressApp,
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthMetadataRouter,
  requireBearerAuth,
} from "@modelcontextprotocol/express";
import { OAuthError, OAuthErrorCode } from "@modelcontextprotocol/server";
import { createRemoteJWKSet, jwtVerify } from "jose";

/** @import { AuthInfo, OAuthMetadata } from "@modelcontextprotocol/server" */

const { PORT, RESOURCE, ISSUER, JWKS_URL } = process.env;
assert(PORT && RESOURCE && ISSUER && JWKS_URL, "Set PORT, RESOURCE, ISSUER and JWKS_URL");

const BASE_SCOPE = "invoices:read";
export const resource = new URL(RESOURCE);
export const keys = createRemoteJWKSet(new URL(JWKS_URL));

/**
 * @param {string} token
 * @returns {Promise<AuthInfo>}
 */
async function verifyAccessToken(token) {
  const { payload } = await jwtVerify(token, keys, { issuer: ISSUER, audience: RESOURCE }).catch(() => {
    // The SDK answers 500, not 401, to any other kind of error.
    throw new OAuthError(OAuthErrorCode.InvalidToken, "The access token is not valid");
  });
  return {
    token,
    clientId: String(payload.client_id),
    scopes: typeof payload.scope === "string" ? payload.scope.split(" ") : [],
    expiresAt: payload.exp,
    extra: { sub: payload.sub },
  };
}

const discovery = await fetch(`${ISSUER}/.well-known/openid-configuration`);
export const oauthMetadata = /** @type {OAuthMetadata} */ (await discovery.json());

export const requireToken = requireBearerAuth({
  verifier: { verifyAccessToken },
  requiredScopes: [BASE_SCOPE],
  resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource),
});

export const app = createMcpExpressApp();
app.use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl: resource, scopesSupported: [BASE_SCOPE] }));

export function listen() {
  app.listen(Number(PORT), "127.0.0.1");
}
