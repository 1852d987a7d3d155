// An authorization server on oidc-provider whose login and consent pages are drawn by JavaScript, and have no form.

import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const { ISSUER = "", PORT } = process.env;
const PAGE = readFileSync(new URL("page.html", import.meta.url), "utf8");

const provider = new Provider(ISSUER, {
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: { enabled: false },
  },
});

/**
 * What the person's answer does to the interaction, or nothing for a wrong password.
 * @param {import("oidc-provider").Interaction} interaction
 * @param {{name?: string, password?: string, allow?: boolean}} answer
 */
async function outcome({ prompt, params, session }, { name = "", password, allow }) {
  if (prompt.name === "login") return password === `password of ${name}` ? { login: { accountId: name } } : undefined;
  if (!allow) return { error: "access_denied" };
  const grant = new provider.Grant({ accountId: session?.accountId, clientId: String(params.client_id) });
  grant.addOIDCScope(String(params.scope));
  return { consent: { grantId: await grant.save() } };
}

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  const interaction = await provider.interactionDetails(context.req, context.res);
  if (context.method === "POST") {
    const result = await outcome(interaction, Object(await json(context.req)));
    context.body = { next: result && (await provider.interactionResult(context.req, context.res, result)) };
  } else if (context.path.endsWith("/prompt")) {
    context.body = { name: interaction.prompt.name };
  } else {
    context.set("Content-Security-Policy", "frame-ancestors 'none'");
    context.body = PAGE;
  }
});

provider.listen(Number(PORT), "127.0.0.1");
