// The client's OAuth provider. It follows the SDK's guides "Authenticate a user with OAuth" and
// "Authenticate without a user".

import assert from "node:assert";
import { createHash, randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ClientCredentialsProvider, DpopSession, PrivateKeyJwtProvider } from "@modelcontextprotocol/client";
import { signIn } from "./user.js";

/** @import * as sdk from "@modelcontextprotocol/client" */

/** @implements {sdk.OAuthClientProvider} */
export class UserProvider {
  /** @type {{ clients: Record<string, sdk.StoredOAuthClientInformation>, tokens?: sdk.StoredOAuthTokens }} */
  #saved;
  /** @type {{ state?: string, verifier?: string, discovery?: sdk.OAuthDiscoveryState, callback?: URL }} */
  #flow = {};
  #file;
  #preRegistered;
  #dpop;

  /**
   * @param {string} file
   * @param {NodeJS.ProcessEnv} env
   * @param {sdk.StoredOAuthClientInformation} [preRegistered]
   */
  constructor(file, env, preRegistered) {
    assert(env.REDIRECT_URI, "Set REDIRECT_URI");
    this.redirectUrl = env.REDIRECT_URI;
    this.clientMetadataUrl = env.CIMD_URL;
    this.clientMetadata = { client_name: "typescript-client", redirect_uris: [env.REDIRECT_URI] };
    this.#file = file;
    this.#saved = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { clients: {} };
    this.#preRegistered = preRegistered;
    this.#dpop = env.MCP_CONFORMANCE_SCENARIO?.startsWith("auth/dpop") ? DpopSession.create() : undefined;
  }

  // A real client would use the system's keychain.
  #save() {
    writeFileSync(this.#file, JSON.stringify(this.#saved), { mode: 0o600 });
  }

  /** @param {sdk.OAuthClientInformationContext} [context] */
  clientInformation(context) {
    return (context && this.#saved.clients[context.issuer]) ?? this.#preRegistered;
  }

  /**
   * @param {sdk.StoredOAuthClientInformation} client
   * @param {sdk.OAuthClientInformationContext} [context]
   */
  saveClientInformation(client, context) {
    if (context) this.#saved.clients[context.issuer] = client;
    this.#save();
  }

  tokens() {
    return this.#saved.tokens;
  }

  /** @param {sdk.StoredOAuthTokens} tokens */
  saveTokens(tokens) {
    this.#saved.tokens = tokens;
    this.#save();
    // The SDK leaves it to its host to forget discovery, so that a later 401 can lead to a new issuer.
    this.#flow = {};
  }

  /** @param {"all" | "client" | "tokens" | "verifier" | "discovery"} scope */
  invalidateCredentials(scope) {
    if (scope === "all" || scope === "client") this.#saved.clients = {};
    if (scope === "all" || scope === "tokens") this.#saved.tokens = undefined;
    if (scope === "all" || scope === "verifier") this.#flow.verifier = undefined;
    if (scope === "all" || scope === "discovery") this.#flow.discovery = undefined;
    this.#save();
  }

  dpop() {
    return this.#dpop;
  }

  state() {
    this.#flow.state = randomUUID();
    return this.#flow.state;
  }

  codeVerifier() {
    assert(this.#flow.verifier, "No authorization is under way");
    return this.#flow.verifier;
  }

  /** @param {string} verifier */
  saveCodeVerifier(verifier) {
    this.#flow.verifier = verifier;
  }

  discoveryState() {
    return this.#flow.discovery;
  }

  /** @param {sdk.OAuthDiscoveryState} discovery */
  saveDiscoveryState(discovery) {
    this.#flow.discovery = discovery;
  }

  /** @param {URL} url */
  async redirectToAuthorization(url) {
    this.#flow.callback = await signIn(url);
  }

  /** Returns the query that the browser came back with. The SDK checks `iss`, and leaves `state` to its host. */
  callback() {
    const query = this.#flow.callback?.searchParams;
    assert(query && query.get("state") === this.#flow.state, "The callback is not for this authorization");
    return query;
  }
}

/**
 * @param {URL} server
 * @param {NodeJS.ProcessEnv} env
 * @param {string} user
 * @returns {sdk.OAuthClientProvider}
 */
export function providerFor(server, env, user) {
  const context = JSON.parse(env.MCP_CONFORMANCE_CONTEXT ?? "{}");
  const { client_id, client_secret, issuer } = context;
  const machine = { clientId: client_id, expectedIssuer: issuer };
  switch (env.MCP_CONFORMANCE_SCENARIO) {
    case "auth/client-credentials-basic":
      return new ClientCredentialsProvider({ ...machine, clientSecret: client_secret });
    case "auth/client-credentials-jwt":
      return new PrivateKeyJwtProvider({
        ...machine,
        privateKey: context.private_key_pem,
        algorithm: context.signing_algorithm,
      });
    default: {
      assert(env.STATE_DIR, "Set STATE_DIR");
      const file = join(env.STATE_DIR, `${user}-${createHash("sha256").update(server.href).digest("hex")}.json`);
      return new UserProvider(file, env, client_id && { client_id, client_secret, issuer });
    }
  }
}
