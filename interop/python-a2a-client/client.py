"""An A2A client on the official Python SDK, as a driver for hopcheck. With --verify it checks the card's signature."""

import asyncio
import json
import os
import ssl
import sys
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

import grpc
import httpx
from a2a.client import (
    A2ACardResolver,
    AuthInterceptor,
    Client,
    ClientCallContext,
    ClientConfig,
    ClientFactory,
    InMemoryContextCredentialStore,
)
from a2a.types import a2a_pb2 as a2a
from a2a.utils.constants import TransportProtocol
from a2a.utils.signing import create_signature_verifier
from jwt import InvalidKeyError, PyJWK

VERIFY = "--verify"
SESSION = "driver"
# The SDK files credentials under the names that a card gives its schemes.
VARIABLES = {"bearer": "ACCESS_TOKEN", "key": "API_KEY"}


@cache
def tls_context() -> ssl.SSLContext:
    return ssl.create_default_context(cafile=os.environ["SSL_CERT_FILE"])


def verifier(key_set: str) -> Callable[[a2a.AgentCard], None]:
    keys = {key["kid"]: PyJWK(key) for key in json.loads(key_set)["keys"]}

    def trusted_key(kid: str | None, _jku: str | None) -> PyJWK:
        if kid not in keys:
            raise InvalidKeyError(f"no trusted key has the id {kid}")
        return keys[kid]

    return create_signature_verifier(trusted_key, ["ES256"])


def channel(address: str, *, has_tls: bool) -> grpc.aio.Channel:
    if not has_tls:
        return grpc.aio.insecure_channel(address)
    roots = Path(os.environ["SSL_CERT_FILE"]).read_bytes()
    return grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(roots))


def context() -> ClientCallContext:
    return ClientCallContext(state={"sessionId": SESSION})


async def send(client: Client) -> str:
    """Send a message, and return the id of its task."""
    part = a2a.Part(text="Note that the plants need water.")
    message = a2a.Message(message_id=str(uuid.uuid4()), role=a2a.ROLE_USER, parts=[part])
    events = [event async for event in client.send_message(a2a.SendMessageRequest(message=message), context=context())]
    return events[0].task.id


async def work_on(client: Client, task: str, card: a2a.AgentCard) -> None:
    """Call each operation that does not send a message."""
    await client.get_task(a2a.GetTaskRequest(id=task), context=context())
    if card.supported_interfaces[0].protocol_version >= "1":
        await client.list_tasks(a2a.ListTasksRequest(), context=context())
    async for _ in client.subscribe(a2a.SubscribeToTaskRequest(id=task), context=context()):
        pass
    webhook = a2a.TaskPushNotificationConfig(task_id=task, id="first", url="https://client.test/notifications")
    await client.create_task_push_notification_config(webhook, context=context())
    get = a2a.GetTaskPushNotificationConfigRequest(task_id=task, id=webhook.id)
    await client.get_task_push_notification_config(get, context=context())
    listing = a2a.ListTaskPushNotificationConfigsRequest(task_id=task)
    await client.list_task_push_notification_configs(listing, context=context())
    delete = a2a.DeleteTaskPushNotificationConfigRequest(task_id=task, id=webhook.id)
    await client.delete_task_push_notification_config(delete, context=context())
    await client.cancel_task(a2a.CancelTaskRequest(id=task), context=context())
    if card.capabilities.extended_agent_card:
        await client.get_extended_agent_card(a2a.GetExtendedAgentCardRequest(), context=context())


async def run_errand(url: str, env: Mapping[str, str]) -> None:
    credentials = InMemoryContextCredentialStore()
    for scheme, variable in VARIABLES.items():
        await credentials.set_credentials(SESSION, scheme, env[variable])

    async with httpx.AsyncClient(verify=tls_context()) as http:
        verify = verifier(env["CARD_JWKS"]) if VERIFY in sys.argv else None
        card = await A2ACardResolver(http, url).get_agent_card(signature_verifier=verify)
        config = ClientConfig(
            httpx_client=http,
            grpc_channel_factory=lambda address: channel(address, has_tls=url.startswith("https:")),
            supported_protocol_bindings=[
                TransportProtocol.JSONRPC,
                TransportProtocol.HTTP_JSON,
                TransportProtocol.GRPC,
            ],
        )
        # Whether a message is streamed is a setting of the client, so there are two.
        plain, streaming = (
            ClientFactory(replace(config, streaming=streams)).create(card, [AuthInterceptor(credentials)])
            for streams in (False, True)
        )
        async with plain, streaming:
            await send(plain)
            await work_on(streaming, await send(streaming), card)


def run(url: str, env: Mapping[str, str]) -> dict[str, object]:
    try:
        asyncio.run(run_errand(url, env))
    except Exception as error:
        return {"ok": False, "error": f"{type(error).__name__}: {error}"}
    return {"ok": True}


def main() -> None:
    if urls := [argument for argument in sys.argv[1:] if argument != VERIFY]:
        asyncio.run(run_errand(urls[-1], os.environ))
        return
    for request in map(json.loads, sys.stdin):
        print(json.dumps({"id": request["id"], **run(request["url"], request["env"])}), flush=True)


if __name__ == "__main__":
    main()
