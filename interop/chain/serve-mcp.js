// Serves an MCP server behind Bearer tokens, as in the SDK's guides "Require authorization" and "Serve with Express".

import {
  createMcpExpressApp,
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthMetadataRouter,
  requireBearerAuth,
} from "@modelcontextprotocol/express";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { settings } from "./settings.js";
import { metadata, verifyAccessToken } from "./tokens.js";

/** @import { McpServerFactory, OAuthMetadata } from "@modelcontextprotocol/server" */

/**
 * @param {McpServerFactory} factory
 * @param {string} scope What every request needs.
 */
export function serveMcp(factory, scope) {
  const resource = new URL(settings.RESOURCE);
  const oauthMetadata = /** @type {OAuthMetadata} */ (metadata);
  const requireToken = requireBearerAuth({
    verifier: { verifyAccessToken },
    requiredScopes: [scope],
    resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource),
  });
  const handle = toNodeHandler(createMcpHandler(factory));

  const app = createMcpExpressApp();
  app.use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl: resource, scopesSupported: [scope] }));
  app.all(resource.pathname, requireToken, (request, response) => handle(request, response, request.body));
  app.listen(settings.PORT, "127.0.0.1");
}
