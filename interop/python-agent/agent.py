"""An echo agent on the Python SDK, behind an external OAuth issuer.

It serves JSON-RPC, HTTP+JSON and gRPC, each for A2A 1.0 and 0.3. Stores and webhooks keep the SDK's defaults.
"""

import asyncio
import os

import grpc
import httpx
import uvicorn
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler, RequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    AgentSkill,
    HTTPAuthSecurityScheme,
    SecurityRequirement,
    SecurityScheme,
    StringList,
    a2a_pb2_grpc,
)
from auth import RESOURCE, BearerBackend, BearerInterceptor, GrpcContextBuilder, challenge
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.routing import Mount

PORT = int(os.environ["PORT"])
GRPC_ADDRESS = f"127.0.0.1:{os.environ['GRPC_PORT']}"
URLS = {"JSONRPC": f"{RESOURCE}/jsonrpc", "HTTP+JSON": f"{RESOURCE}/rest", "GRPC": GRPC_ADDRESS}
WAIT_SECONDS = 60

ECHO = AgentSkill(id="echo", name="Echo", description="Repeats the text of a message.", tags=["text"])
WAIT = AgentSkill(id="wait", name="Wait", description="Works for a minute on the text `wait`.", tags=["text"])


def card(*skills: AgentSkill) -> AgentCard:
    bearer = HTTPAuthSecurityScheme(scheme="Bearer", bearer_format="JWT")
    return AgentCard(
        name="Echo",
        description="Repeats what it is told.",
        version="1.0.0",
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding=binding, protocol_version=version)
            for version in ("1.0", "0.3")
            for binding, url in URLS.items()
        ],
        capabilities=AgentCapabilities(streaming=True, push_notifications=True, extended_agent_card=True),
        security_schemes={"bearer": SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[SecurityRequirement(schemes={"bearer": StringList()})],
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=skills,
    )


class Echo(AgentExecutor):
    """Makes a task of every message, and completes it with the message's text."""

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = context.current_task
        if task is None:
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        text = context.get_user_input()
        if text == "wait":
            # The SDK interrupts this when the task is cancelled.
            await asyncio.sleep(WAIT_SECONDS)
        await updater.add_artifact([new_text_part(text)])
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def http_app(handler: RequestHandler) -> Starlette:
    protected = [
        *create_jsonrpc_routes(handler, "/jsonrpc", enable_v0_3_compat=True),
        Mount("/rest", routes=create_rest_routes(handler, enable_v0_3_compat=True)),
    ]
    require_token = Middleware(AuthenticationMiddleware, backend=BearerBackend(), on_error=challenge)
    public = create_agent_card_routes(card(ECHO))
    return Starlette(routes=[*public, Mount("/a2a", routes=protected, middleware=[require_token])])


def grpc_server(handler: RequestHandler) -> grpc.aio.Server:
    server = grpc.aio.server(interceptors=[BearerInterceptor()])
    current, compat = GrpcHandler(handler, GrpcContextBuilder()), CompatGrpcHandler(handler, GrpcContextBuilder())
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(current, server)  # type: ignore[no-untyped-call]
    a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(compat, server)  # type: ignore[no-untyped-call]
    server.add_insecure_port(GRPC_ADDRESS)
    return server


async def main() -> None:
    webhooks = InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        agent_executor=Echo(),
        task_store=InMemoryTaskStore(),
        agent_card=card(ECHO),
        extended_agent_card=card(ECHO, WAIT),
        push_config_store=webhooks,
        push_sender=BasePushNotificationSender(httpx.AsyncClient(), webhooks),
    )
    server = grpc_server(handler)
    await server.start()
    try:
        await uvicorn.Server(uvicorn.Config(http_app(handler), host="127.0.0.1", port=PORT)).serve()
    finally:
        await server.stop(grace=None)


if __name__ == "__main__":
    asyncio.run(main())
