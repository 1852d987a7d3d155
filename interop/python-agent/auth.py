"""Bearer tokens on HTTP and gRPC. The SDK verifies none: it takes a user, by whose name it keeps tasks apart."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import NoReturn, TypeVar

import grpc
import jwt
from a2a.auth.user import User
from a2a.server.request_handlers import DefaultGrpcServerCallContextBuilder
from a2a.server.routes.common import StarletteUser
from starlette.authentication import (
    AuthCredentials,
    AuthenticationBackend,
    AuthenticationError,
    BaseUser,
    SimpleUser,
    UnauthenticatedUser,
)
from starlette.requests import HTTPConnection
from starlette.responses import Response

ISSUER = os.environ["ISSUER"]
RESOURCE = os.environ["RESOURCE"]
# PASS_USER=0 shows a mistake: tokens are still verified, but to the SDK all callers are one anonymous user.
PASS_USER = os.environ.get("PASS_USER") != "0"

RequestT = TypeVar("RequestT")
ResponseT = TypeVar("ResponseT")

keys = jwt.PyJWKClient(os.environ["JWKS_URL"])
grpc_caller: ContextVar[BaseUser] = ContextVar("grpc_caller")


class NoTokenError(AuthenticationError):
    """The request has no bearer token."""


async def authenticate(authorization: str) -> BaseUser:
    """Return the user to tell the SDK about, if the issuer signed the token for this agent."""
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise NoTokenError("A bearer token is required")
    try:
        # PyJWT blocks while it fetches keys.
        key = await asyncio.to_thread(keys.get_signing_key_from_jwt, token)
        claims = jwt.decode(
            token, key, algorithms=["RS256"], issuer=ISSUER, audience=RESOURCE, options={"require": ["exp", "sub"]}
        )
    except jwt.PyJWTError as error:
        raise AuthenticationError("The access token is not valid") from error
    return SimpleUser(claims["sub"]) if PASS_USER else UnauthenticatedUser()


class BearerBackend(AuthenticationBackend):
    """Sets `request.user`, which the SDK's HTTP routes read by default."""

    async def authenticate(self, conn: HTTPConnection) -> tuple[AuthCredentials, BaseUser]:
        return AuthCredentials(), await authenticate(conn.headers.get("Authorization", ""))


def challenge(_: HTTPConnection, error: AuthenticationError) -> Response:
    """Answer a request that the backend refused (RFC 6750, section 3)."""
    header = "Bearer" if isinstance(error, NoTokenError) else 'Bearer error="invalid_token"'
    return Response(status_code=401, headers={"WWW-Authenticate": header})


class BearerInterceptor(grpc.aio.ServerInterceptor):
    """Lets a gRPC call through only with a valid token."""

    async def intercept_service(
        self,
        continuation: Callable[
            [grpc.HandlerCallDetails], Awaitable["grpc.RpcMethodHandler[RequestT, ResponseT] | None"]
        ],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> "grpc.RpcMethodHandler[RequestT, ResponseT] | None":
        metadata = dict(handler_call_details.invocation_metadata)
        try:
            grpc_caller.set(await authenticate(str(metadata.get("authorization", ""))))
        except AuthenticationError:
            return grpc.unary_unary_rpc_method_handler(refuse)
        return await continuation(handler_call_details)


async def refuse(_: RequestT, context: "grpc.aio.ServicerContext[RequestT, ResponseT]") -> NoReturn:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, "A valid bearer token is required")


class GrpcContextBuilder(DefaultGrpcServerCallContextBuilder):
    """Passes on the interceptor's user. On gRPC the SDK's default is always the anonymous one."""

    def build_user(self, context: "grpc.aio.ServicerContext[RequestT, ResponseT]") -> User:
        return StarletteUser(grpc_caller.get())
