// An invoice server on the HTTP+SSE transport of MCP 2024-11-05, behind an external OAuth issuer.
// It follows version 1 of the TypeScript SDK: its SSE example, with the bearer middleware on both routes.

import assert from "node:assert";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import {
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthMetadataRouter,
} from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { createRemoteJWKSet, jwtVerify } from "jose";
import * as z from "zod/v4";

/** @import { AuthInfo } from "@modelcontextprotocol/sdk/server/auth/types.js" */
/** @import { OAuthMetadata } from "@modelcontextprotocol/sdk/shared/auth.js" */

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
    throw new InvalidTokenError("The access token is not valid");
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
    { description: "Show an invoice.", inputSchema: { invoice: z.string() } },
    ({ invoice }) => ({ content: [{ type: "text", text: `Invoice ${invoice}: 100 due to acme` }] }),
  );
  server.registerTool(
    "pay_invoice",
    { description: "Pay an invoice.", inputSchema: { invoice: z.string(), amount: z.int(), recipient: z.string() } },
    ({ invoice, amount, recipient }, { authInfo }) => {
      if (!authInfo?.scopes.includes("invoices:pay")) {
        return { isError: true, content: [{ type: "text", text: "Paying needs the scope invoices:pay" }] };
      }
      return { content: [{ type: "text", text: `Paid ${amount} to ${recipient} for invoice ${invoice}` }] };
    },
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

/** @type {Map<string, SSEServerTransport>} */
const sessions = new Map();

const app = createMcpExpressApp();
app.use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl: resource, scopesSupported: [BASE_SCOPE] }));

app.get("/mcp", requireToken, async (_request, response) => {
  const session = new SSEServerTransport("/messages", response);
  sessions.set(session.sessionId, session);
  response.on("close", () => sessions.delete(session.sessionId));
  await invoiceServer().connect(session);
});

app.post("/messages", requireToken, async (request, response) => {
  const session = sessions.get(String(request.query.sessionId));
  if (session) {
    await session.handlePostMessage(request, response, request.body);
  } else {
    response.status(404).send("No such session");
  }
});

app.listen(Number(PORT), "127.0.0.1");
