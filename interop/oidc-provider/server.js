// An authorization server on oidc-provider, with its development pages and the features that MCP can use.

import Provider, { errors } from "oidc-provider";

const { ISSUER = "", PORT, RESOURCE = "" } = process.env;
const SCOPES = ["invoices:read", "invoices:pay"];

/** @type {import("oidc-provider").Configuration} */
const configuration = {
  scopes: ["openid", "offline_access", ...SCOPES],
  features: {
    clientCredentials: { enabled: true },
    clientIdMetadataDocument: { enabled: true, ack: "draft-03" },
    deviceFlow: { enabled: true },
    introspection: { enabled: true },
    registration: { enabled: true },
    registrationManagement: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo(_context, resource) {
        if (resource !== RESOURCE) throw new errors.InvalidTarget();
        return { scope: SCOPES.join(" "), audience: RESOURCE };
      },
    },
  },
};

new Provider(ISSUER, configuration).listen(Number(PORT), "127.0.0.1");
