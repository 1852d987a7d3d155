// Bearer tokens on HTTP and gRPC. The SDK verifies none: it takes a user, by whose name it keeps tasks apart.

import assert from "node:assert";
import { UnauthenticatedUser } from "@a2a-js/sdk/server";
import { ServerInterceptingCall, status } from "@grpc/grpc-js";
import { createRemoteJWKSet, jwtVerify } from "jose";

/** @import { User } from "@a2a-js/sdk/server" */
/** @import { Metadata, ServerInterceptor } from "@grpc/grpc-js" */
/** @import { NextFunction, Request, Response } from "express" */

const { RESOURCE, ISSUER, JWKS_URL, PASS_USER } = process.env;
assert(RESOURCE && ISSUER && JWKS_URL, "Set RESOURCE, ISSUER and JWKS_URL");

const keys = createRemoteJWKSet(new URL(JWKS_URL));
const rules = { issuer: ISSUER, audience: RESOURCE, algorithms: ["RS256"], requiredClaims: ["exp", "sub"] };

/** @type {WeakMap<Request | Metadata, User>} */
const callers = new WeakMap();

/** @param {string | undefined} authorization */
function bearerToken(authorization) {
  return authorization?.match(/^Bearer +(.+)$/i)?.[1];
}

/**
 * The token's user, if the issuer signed it for this agent.
 * @param {string | undefined} token
 * @returns {Promise<User | undefined>}
 */
async function authenticate(token) {
  const verified = token ? await jwtVerify(token, keys, rules).catch(() => undefined) : undefined;
  const subject = verified?.payload.sub;
  return subject ? { isAuthenticated: true, userName: subject } : undefined;
}

/**
 * Lets an HTTP request through only with a valid token.
 * @param {Request} request
 * @param {Response} response
 * @param {NextFunction} next
 */
export async function requireToken(request, response, next) {
  const token = bearerToken(request.headers.authorization);
  const user = await authenticate(token);
  if (user) {
    callers.set(request, user);
    next();
  } else {
    response.set("WWW-Authenticate", token ? 'Bearer error="invalid_token"' : "Bearer").sendStatus(401);
  }
}

/**
 * Lets a gRPC call through only with a valid token. An error thrown by a `userBuilder` would be sent as UNKNOWN.
 * @type {ServerInterceptor}
 */
export function requireGrpcToken(_method, call) {
  return new ServerInterceptingCall(call, {
    start: (listen) =>
      listen({
        async onReceiveMetadata(metadata, next) {
          const user = await authenticate(bearerToken(metadata.get("authorization")[0]?.toString()));
          if (user) {
            callers.set(metadata, user);
            next(metadata);
          } else {
            call.sendStatus({ code: status.UNAUTHENTICATED, details: "A valid bearer token is required" });
          }
        },
      }),
  });
}

/**
 * The user to tell the SDK about.
 * @param {Request | Metadata} request
 * @returns {Promise<User>}
 */
export async function callerOf(request) {
  const user = callers.get(request);
  assert(user, "The request's token was not verified");
  // PASS_USER=0 shows a mistake: tokens are still verified, but to the SDK all callers are one anonymous user.
  return PASS_USER === "0" ? new UnauthenticatedUser() : user;
}
