// An A2A client on the official TypeScript SDK, as a driver for hopcheck. With --verify it checks the card's signature.

import { Console } from "node:console";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import * as a2a from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import { credentials } from "@grpc/grpc-js";

/** @typedef {Record<string, string | undefined>} Variables */

const { values: flags, positionals } = parseArgs({ options: { verify: { type: "boolean" } }, allowPositionals: true });
const roots = readFileSync(process.env.SSL_CERT_FILE ?? "");
const legacyCompat = { enabled: true };
// The SDK logs each signature that fails, and a resident's standard output is for its replies.
globalThis.console = new Console(process.stderr);

/** @param {Variables} env */
function verifier(env) {
  /** @type {{ keys: import("node:crypto").JsonWebKey[] }} */
  const { keys } = JSON.parse(env.CARD_JWKS ?? "");
  return a2a.verifyAgentCardSignature(async (kid) => {
    const key = keys.find((trusted) => trusted.kid === kid);
    if (!key) throw new Error(`no trusted key has the id ${kid}`);
    return key;
  });
}

/**
 * The SDK leaves authentication to the application. This one has a fixed header for each scheme that it knows.
 * @param {a2a.AgentCard} card
 * @param {Variables} env
 * @returns {Record<string, string>}
 */
function headersFor(card, env) {
  const { bearer, key } = card.securitySchemes ?? {};
  return {
    ...(bearer && { Authorization: `Bearer ${env.ACCESS_TOKEN}` }),
    ...(key && { "X-API-Key": `${env.API_KEY}` }),
  };
}

function message() {
  const parts = [{ text: "Note that the plants need water." }];
  return a2a.SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts } });
}

/** @param {AsyncIterable<unknown>} stream */
async function drain(stream) {
  for await (const _ of stream);
}

/**
 * @param {string} url
 * @param {Variables} env
 */
async function runErrand(url, env) {
  const cardResolver = new DefaultAgentCardResolver({ legacyCompat });
  const card = await cardResolver.resolve(url);
  if (flags.verify) await verifier(env)(card);

  const grpcChannelCredentials = url.startsWith("https:") ? credentials.createSsl(roots) : credentials.createInsecure();
  const transports = [
    new JsonRpcTransportFactory({ legacyCompat }),
    new RestTransportFactory(),
    new GrpcTransportFactory({ grpcChannelCredentials }),
  ];
  const client = await new ClientFactory({ transports, cardResolver }).createFromAgentCard(card);
  const options = { serviceParameters: headersFor(card, env) };

  const task = await client.sendMessage(message(), options);
  if (!("id" in task)) return;
  const { id } = task;
  const webhook = { taskId: id, id: "first", url: "https://client.test/notifications" };
  await drain(client.sendMessageStream(message(), options));
  await client.getTask(a2a.GetTaskRequest.fromJSON({ id }), options);
  if (client.protocolVersion === "1.0") await client.listTasks(a2a.ListTasksRequest.fromJSON({}), options);
  await drain(client.resubscribeTask(a2a.SubscribeToTaskRequest.fromJSON({ id }), options));
  await client.createTaskPushNotificationConfig(a2a.TaskPushNotificationConfig.fromJSON(webhook), options);
  await client.getTaskPushNotificationConfig(a2a.GetTaskPushNotificationConfigRequest.fromJSON(webhook), options);
  await client.listTaskPushNotificationConfig(a2a.ListTaskPushNotificationConfigsRequest.fromJSON(webhook), options);
  await client.deleteTaskPushNotificationConfig(a2a.DeleteTaskPushNotificationConfigRequest.fromJSON(webhook), options);
  await client.cancelTask(a2a.CancelTaskRequest.fromJSON({ id }), options);
  await client.getAgentCard(options);
}

const url = positionals.at(-1);
if (url) {
  await runErrand(url, process.env);
} else {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const outcome = await runErrand(request.url, request.env).then(
      () => ({ ok: true }),
      (error) => ({ ok: false, error: String(error) }),
    );
    process.stdout.write(`${JSON.stringify({ id: request.id, ...outcome })}\n`);
  }
}
