// An echo agent on the TypeScript SDK, behind an external OAuth issuer.
// It serves JSON-RPC, HTTP+JSON and gRPC, each for A2A 1.0 and 0.3. Stores and webhooks keep the SDK's defaults.

import assert from "node:assert";
import { promisify } from "node:util";
import { AGENT_CARD_PATH, AgentCard } from "@a2a-js/sdk";
import { createLegacyAwarePushNotificationSender } from "@a2a-js/sdk/compat/v0_3/server";
import { LegacyA2AService, legacyGrpcService } from "@a2a-js/sdk/compat/v0_3/server/grpc";
import {
  DefaultExecutionEventBusManager,
  DefaultRequestHandler,
  InMemoryPushNotificationStore,
  InMemoryTaskStore,
} from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import { A2AService, grpcService } from "@a2a-js/sdk/server/grpc";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import express from "express";
import { callerOf, requireGrpcToken, requireToken } from "./auth.js";
import { echo } from "./echo.js";

/** @import { GrpcServiceOptions } from "@a2a-js/sdk/server/grpc" */

const { PORT, GRPC_PORT, RESOURCE } = process.env;
assert(PORT && GRPC_PORT && RESOURCE, "Set PORT, GRPC_PORT and RESOURCE");

const URLS = { JSONRPC: `${RESOURCE}/jsonrpc`, "HTTP+JSON": `${RESOURCE}/rest`, GRPC: `127.0.0.1:${GRPC_PORT}` };
const ECHO = { id: "echo", name: "Echo", description: "Repeats the text of a message.", tags: ["text"] };
const WAIT = { id: "wait", name: "Wait", description: "Works for a minute on the text `wait`.", tags: ["text"] };

/** @param {object[]} skills */
function card(...skills) {
  return AgentCard.fromJSON({
    name: "Echo",
    description: "Repeats what it is told.",
    version: "1.0.0",
    supportedInterfaces: ["1.0", "0.3"].flatMap((protocolVersion) =>
      Object.entries(URLS).map(([protocolBinding, url]) => ({ url, protocolBinding, protocolVersion })),
    ),
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer", bearerFormat: "JWT" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills,
  });
}

const webhooks = new InMemoryPushNotificationStore();
const requestHandler = new DefaultRequestHandler(
  card(ECHO),
  new InMemoryTaskStore(),
  echo,
  new DefaultExecutionEventBusManager(),
  webhooks,
  createLegacyAwarePushNotificationSender(webhooks),
  card(ECHO, WAIT),
);

/** @type {GrpcServiceOptions} */
const grpcOptions = { requestHandler, userBuilder: (call) => callerOf(call.metadata) };
const grpc = new Server({ interceptors: [requireGrpcToken] });
grpc.addService(A2AService, grpcService(grpcOptions));
grpc.addService(LegacyA2AService, legacyGrpcService(grpcOptions));
await promisify(grpc.bindAsync.bind(grpc))(URLS.GRPC, ServerCredentials.createInsecure());

const legacyCompat = { enabled: true };
const httpOptions = { requestHandler, userBuilder: callerOf, legacyCompat };
const app = express();
app.use(`/${AGENT_CARD_PATH}`, agentCardHandler({ agentCardProvider: requestHandler, legacyCompat }));
app.use("/a2a/jsonrpc", requireToken, jsonRpcHandler(httpOptions));
app.use("/a2a/rest", requireToken, restHandler(httpOptions));
app.listen(Number(PORT), "127.0.0.1");
