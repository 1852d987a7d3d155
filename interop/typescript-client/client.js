// A hopcheck driver on the TypeScript SDK: it connects, lists the tools and calls each one.
// Given a URL it runs one trial, and given none it is resident. See docs/client-drivers.md.

import { createInterface } from "node:readline";
import {
  Client,
  InMemoryResponseCacheStore,
  ProtocolError,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { providerFor, UserProvider } from "./provider.js";
import { agrees, report } from "./user.js";

/** @import { ResponseCacheStore } from "@modelcontextprotocol/client" */

// The SDK leaves it to its host to bound how often one operation sends the user to the browser.
const MOST_SIGN_INS = 3;
// How a server that has only the HTTP+SSE transport answers a POST to its URL.
const SSE_ONLY_STATUSES = [400, 404, 405];
const USER_REJECTED = -1;

/** @param {{ properties?: Record<string, any> }} schema */
function defaults({ properties = {} }) {
  const pairs = Object.entries(properties).map(([name, property]) => [name, property?.default]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}

/** One user's connection to one server. */
class Connection {
  /** @type {StreamableHTTPClientTransport | SSEClientTransport | undefined} */
  #transport;
  #server;
  #provider;
  #client;

  /**
   * @param {URL} server
   * @param {NodeJS.ProcessEnv} env
   * @param {string} user
   * @param {ResponseCacheStore} cache
   */
  constructor(server, env, user, cache) {
    this.#server = server;
    this.#provider = providerFor(server, env, user);
    this.#client = new Client(
      { name: "typescript-client", version: "1.0.0" },
      {
        capabilities: { sampling: {}, elicitation: { form: {}, url: {} } },
        versionNegotiation: { mode: "auto" },
        responseCacheStore: cache,
        cachePartition: user,
      },
    );

    const asker = () => `${this.#client.getServerVersion()?.name ?? "The server"} (${server}) asks`;
    this.#client.setRequestHandler("elicitation/create", async ({ params }) => {
      if (params.mode === "url") {
        // The SDK leaves this check to its host.
        if (!["http:", "https:"].includes(new URL(params.url).protocol)) return { action: "decline" };
        if (!agrees(env, "url", `${asker()} you to open ${params.url}: ${params.message}`)) {
          return { action: "decline" };
        }
        report({ event: "open", url: params.url });
        return { action: "accept" };
      }
      const form = `${asker()}: ${params.message}\n${JSON.stringify(params.requestedSchema.properties)}`;
      if (!agrees(env, "form", form)) return { action: "decline" };
      return { action: "accept", content: defaults(params.requestedSchema) };
    });
    this.#client.setRequestHandler("sampling/createMessage", async ({ params }) => {
      if (!agrees(env, "sampling", `${asker()} to use your model: ${JSON.stringify(params)}`)) {
        throw new ProtocolError(USER_REJECTED, "The user declined");
      }
      return { model: "stand-in", role: "assistant", content: { type: "text", text: "Done." } };
    });
  }

  /**
   * Runs the operation, and runs it again whenever the SDK stopped it to send the user to the browser.
   * @template T
   * @param {() => Promise<T>} operation
   */
  async #authorized(operation) {
    for (let signIns = 1; ; signIns++) {
      try {
        return await operation();
      } catch (error) {
        if (!(error instanceof UnauthorizedError && this.#provider instanceof UserProvider)) throw error;
        if (signIns === MOST_SIGN_INS) throw error;
        await this.#transport?.finishAuth(this.#provider.callback());
      }
    }
  }

  /** @param {typeof StreamableHTTPClientTransport | typeof SSEClientTransport} Transport */
  #connectOver(Transport) {
    return this.#authorized(async () => {
      await this.#transport?.close();
      this.#transport = new Transport(this.#server, { authProvider: this.#provider });
      await this.#client.connect(this.#transport);
    });
  }

  async connect() {
    try {
      await this.#connectOver(StreamableHTTPClientTransport);
    } catch (error) {
      if (!(error instanceof SdkHttpError && SSE_ONLY_STATUSES.includes(error.status))) throw error;
      await this.#connectOver(SSEClientTransport);
    }
  }

  async listTools() {
    const { tools } = await this.#authorized(() => this.#client.listTools());
    report({ event: "tools", tools });
    return tools;
  }

  async callEachTool() {
    for (const { name, inputSchema } of await this.listTools()) {
      await this.#authorized(() => this.#client.callTool({ name, arguments: defaults(inputSchema) }));
    }
  }

  /** @param {(connection: Connection) => Promise<unknown>} work */
  async run(work) {
    try {
      await this.connect();
      await work(this);
      if (this.#transport instanceof StreamableHTTPClientTransport) await this.#transport.terminateSession();
    } finally {
      await this.#client.close();
      await this.#transport?.close();
    }
  }
}

/**
 * @param {string} url
 * @param {NodeJS.ProcessEnv} env
 */
async function trial(url, env) {
  report({ event: "reports", events: ["open", "prompt", "error", "tools"] });
  try {
    const server = new URL(url);
    const cache = new InMemoryResponseCacheStore();
    await new Connection(server, env, "first", cache).run((connection) => connection.callEachTool());
    if (env.SECOND_USER !== undefined) {
      await new Connection(server, env, "second", cache).run((connection) => connection.listTools());
    }
    return { ok: true };
  } catch (error) {
    report({ event: "error", text: String(error) });
    return { ok: false, error: String(error) };
  }
}

const url = process.argv.slice(2).at(-1);
if (url) {
  process.exitCode = (await trial(url, process.env)).ok ? 0 : 1;
} else {
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, url, env } = JSON.parse(line);
    report({ id, ...(await trial(url, env)) });
  }
}
