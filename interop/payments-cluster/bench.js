// Times DPoP calls to a node that uses REDIS_URL and to one that does not, in turn. ../bench-dpop runs it.
// Usage: node bench.js CALLS. It prints {"local": [...], "shared": [...]}, in milliseconds, pair by pair.

import assert from "node:assert";
import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { Agent, createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { calculateJwkThumbprint, exportJWK, generateKeyPair, SignJWT } from "jose";

/** @import { ChildProcess } from "node:child_process" */
/** @import { Server } from "node:http" */
/** @import { AddressInfo } from "node:net" */

const WARM_UP_CALLS = 500;
const REVISION = "2026-07-28";
const BODY = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: {
    name: "read_invoice",
    arguments: { invoice: "a-1" },
    _meta: { "io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {} },
  },
});
const HEADERS = {
  Accept: "application/json, text/event-stream",
  "Content-Type": "application/json",
  "MCP-Protocol-Version": REVISION,
  "Mcp-Method": "tools/call",
  "Mcp-Name": "read_invoice",
};

const calls = Number(process.argv[2]);
const { REDIS_URL } = process.env;
assert(calls > 0 && REDIS_URL, "Usage: REDIS_URL=... node bench.js CALLS");

/** @param {Server} server */
async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return /** @type {AddressInfo} */ (server.address()).port;
}

const issuerKey = await generateKeyPair("RS256");
const clientKey = await generateKeyPair("ES256");
const jwk = await exportJWK(clientKey.publicKey);
const keys = [await exportJWK(issuerKey.publicKey)];

// One document serves as metadata and as the key set.
const issuerServer = createServer((_request, response) => {
  response.setHeader("Content-Type", "application/json").end(JSON.stringify({ issuer, jwks_uri: issuer, keys }));
});
const issuer = `http://127.0.0.1:${await listen(issuerServer)}`;
const stateDir = await mkdtemp(join(tmpdir(), "bench-dpop-"));
const agent = new Agent({ keepAlive: true });
/** @type {ChildProcess[]} */
const children = [];

/**
 * Starts a node, and returns a function that times one call to it.
 *
 * @param {Record<string, string>} store
 */
async function launch(store) {
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  const url = `http://127.0.0.1:${port}/mcp`;
  const env = { ...store, PORT: String(port), RESOURCE: url, OIDC_ISSUER: issuer, DOWNSTREAM_URL: issuer };
  const child = spawn(process.execPath, ["server.js"], {
    env: { ...env, CLIENT_ID: "payments", CLIENT_SECRET: randomUUID(), STATE_DIR: stateDir },
    stdio: ["ignore", "ignore", "inherit"],
  });
  children.push(child);
  while (!(await fetch(url).catch(() => undefined))) {
    assert(child.exitCode === null && child.signalCode === null, "The server exited");
    await setTimeout(50);
  }

  const claims = { iss: issuer, aud: url, sub: "user", client_id: "bench", tenant: "a", scope: "invoices:read" };
  const token = await new SignJWT({ ...claims, jti: randomUUID(), cnf: { jkt: await calculateJwkThumbprint(jwk) } })
    .setProtectedHeader({ alg: "RS256", typ: "at+jwt" })
    .setIssuedAt()
    .setExpirationTime("1h")
    .sign(issuerKey.privateKey);
  const ath = createHash("sha256").update(token).digest("base64url");

  return async () => {
    const proof = await new SignJWT({ jti: randomUUID(), htm: "POST", htu: url, ath })
      .setProtectedHeader({ alg: "ES256", typ: "dpop+jwt", jwk })
      .setIssuedAt()
      .sign(clientKey.privateKey);
    const headers = { ...HEADERS, Authorization: `DPoP ${token}`, DPoP: proof };
    const started = performance.now();
    const [response] = await once(request(url, { method: "POST", headers, agent }).end(BODY), "response");
    const reply = await text(response);
    const elapsed = performance.now() - started;
    assert.match(reply, /Widgets for A/);
    return elapsed;
  };
}

try {
  const nodes = { local: await launch({}), shared: await launch({ REDIS_URL }) };
  /** @type {Record<keyof typeof nodes, number[]>} */
  const times = { local: [], shared: [] };
  const names = /** @type {const} */ (["local", "shared"]);
  for (let pair = -WARM_UP_CALLS; pair < calls; pair++) {
    // A random order, so that neither node always runs while the other is still tidying up.
    for (const name of Math.random() < 0.5 ? names : names.toReversed()) {
      const elapsed = await nodes[name]();
      if (pair >= 0) times[name].push(elapsed);
    }
  }
  console.log(JSON.stringify(times));
} finally {
  for (const child of children) child.kill();
  agent.destroy();
  issuerServer.close();
  await rm(stateDir, { recursive: true });
}
