// One node of a payments server on the TypeScript SDK, with DPoP, tenants, approvals, token exchange and an audit log.
// Without REDIS_URL each node has its own memory of what was used, so a proof or an approval works once on each.

import { createMcpExpressApp, getOAuthProtectedResourceMetadataUrl } from "@modelcontextprotocol/express";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { ALGORITHMS, requireDpop, withDpopChallenge } from "./dpop.js";
import { READ_SCOPE } from "./invoices.js";
import { metadata } from "./issuer.js";
import { settings } from "./settings.js";
import { paymentsServer } from "./tools.js";

const resource = new URL(settings.RESOURCE);
const mcp = createMcpHandler(paymentsServer);
const serveMcp = toNodeHandler({ fetch: (request, options) => mcp.fetch(request, options).then(withDpopChallenge) });

const app = createMcpExpressApp();
// mcpAuthMetadataRouter has no way to add the DPoP members.
app.get(new URL(getOAuthProtectedResourceMetadataUrl(resource)).pathname, (_request, response) => {
  response.set("Access-Control-Allow-Origin", "*").json({
    resource: settings.RESOURCE,
    authorization_servers: [metadata.issuer],
    scopes_supported: [READ_SCOPE],
    dpop_bound_access_tokens_required: true,
    dpop_signing_alg_values_supported: ALGORITHMS,
  });
});
app.all(resource.pathname, requireDpop(READ_SCOPE), (request, response) => serveMcp(request, response, request.body));
app.listen(settings.PORT, "127.0.0.1");
