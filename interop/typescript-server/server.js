// An invoice server on the TypeScript SDK, behind an external OAuth issuer.
// It follows the SDK's guides "Require authorization" and "Serve with Express".

import assert from "node:assert";
import {
  createMcpExpressApp,
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthMetadataRouter,
  requireBearerAuth,
} from "@modelcontextprotocol/express";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer, OAuthError, OAuthErrorCode, requireScopes } from "@modelcontextprotocol/server";
import { createRemoteJWKSet, jwtVerify } from "jose";
import * as z from "zod/v4";

/** @import { AuthInfo, OAuthMetadata } from "@modelcontextprotocol/server" */

const { PORT, RESOURCE, ISSUER, JWKS_URL } = process.env;
assert(PORT && RESOURCE && ISSUER && JWKS_URL, "Set PORT, RESOURCE, ISSUER and JWKS_URL");

const BASE_SCOPE = "invoices:read";
const resource = new URL(RESOURCE);
const keys = createRemoteJWKSet(new URL(JWKS_URL));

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
  };
}

function invoiceServer() {
  const server = new McpServer({ name: "invoices", version: "1.0.0" });
  server.registerTool(
    "read_invoice",
    { description: "Show an invoice.", inputSchema: z.object({ invoice: z.string() }) },
    ({ invoice }) => ({ content: [{ type: "text", text: `Invoice ${invoice}: 100 due to acme` }] }),
  );
  server.registerTool(
    "pay_invoice",
    {
      description: "Pay an invoice.",
      inputSchema: z.object({ invoice: z.string(), amount: z.int(), recipient: z.string() }),
      scopeChallenge: requireScopes("invoices:pay"),
    },
    ({ invoice, amount, recipient }) => ({
      content: [{ type: "text", text: `Paid ${amount} to ${recipient} for invoice ${invoice}` }],
    }),
  );
  return server;
}

const discovery = await fetch(`${ISSUER}/.well-known/openid-configuration`);
const oauthMetadata = /** @type {OAuthMetadata} */ (await discovery.json());

const requireToken = requireBearerAuth({
  verifier: { verifyAccessToken },
  requiredScopes: [BASE_SCOPE],
  resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource),
});
const serveMcp = toNodeHandler(createMcpHandler(invoiceServer));

const app = createMcpExpressApp();
app.use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl: resource, scopesSupported: [BASE_SCOPE] }));
app.all("/mcp", requireToken, (request, response) => serveMcp(request, response, request.body));
app.listen(Number(PORT), "127.0.0.1");
