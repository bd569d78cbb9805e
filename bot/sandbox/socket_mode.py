"""How Slack sends an event: to one socket, or over HTTP, and again if it is not acknowledged."""

import asyncio
import hmac
import json
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlencode

from aiohttp import ClientError, WSMsgType, request, web

from bot.sandbox.limits import Json

SIGNING_SECRET = "sandbox-signing-secret"
CONNECTIONS = 10
ACK_SECONDS = 3.0
RETRY_DELAYS = (0.0, 60.0, 300.0)


@dataclass
class Delivery:
    payload: Json
    attempts: int = 0
    acknowledged: asyncio.Event = field(default_factory=asyncio.Event)
    seconds: float = 0
    """From the last attempt to its acknowledgement."""


class SocketMode:
    def __init__(self, ack_seconds: float, retry_delays: Sequence[float]) -> None:
        self.connections: list[web.WebSocketResponse] = []
        self.deliveries: list[Delivery] = []
        self.elsewhere = 0
        """Connections of the same app that some other installation holds."""
        self.request_url = ""
        """When set, events go there over HTTP, signed, and not to a socket."""
        self._deaf: list[web.WebSocketResponse] = []
        self._transports: dict[int, asyncio.Transport | None] = {}
        self._ack_seconds = ack_seconds
        self._retry_delays = retry_delays
        self._awaited: dict[str, Delivery] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._sent = 0

    async def connect(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        if len(self.connections) >= CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        self.connections.append(socket)
        self._transports[id(socket)] = request.transport
        try:
            count = len(self.connections) + self.elsewhere
            await socket.send_json({"type": "hello", "num_connections": count})
            async for frame in socket:
                if frame.type == WSMsgType.PING and socket not in self._deaf:
                    await socket.pong(frame.data)
                envelope = json.loads(frame.data) if frame.type == WSMsgType.TEXT else {}
                if delivery := self._awaited.get(envelope.get("envelope_id", "")):
                    delivery.acknowledged.set()
        except ConnectionError:
            pass
        finally:
            del self._transports[id(socket)]
            (self._deaf if socket in self._deaf else self.connections).remove(socket)
        return socket

    def deliver(self, payload: Json, first_attempt: int = 0) -> Delivery:
        """With `first_attempt` above 0, the earlier copies are lost on the way."""
        delivery = Delivery(payload)
        self.deliveries.append(delivery)
        task = asyncio.create_task(self._deliver(delivery, first_attempt))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return delivery

    async def refresh(self) -> None:
        """Ask every client to reconnect, as Slack does every few hours."""
        for socket in list(self.connections):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    def drop(self) -> None:
        """Cut every connection, without a word."""
        for transport in filter(None, self._transports.values()):
            transport.abort()

    def fall_silent(self) -> None:
        """Leave every connection open, but send nothing more on it: no event, and no pong."""
        self._deaf += self.connections
        self.connections.clear()

    async def close(self) -> None:
        for task in list(self._tasks):
            task.cancel()
        for socket in [*self.connections, *self._deaf]:
            await socket.close()

    async def _deliver(self, delivery: Delivery, first_attempt: int) -> None:
        is_event = delivery.payload["type"] == "event_callback"  # a press is sent only once
        delays = (0, *self._retry_delays[first_attempt:]) if is_event else (0,)
        for attempt, delay in enumerate(delays, first_attempt):
            await asyncio.sleep(delay)
            envelope_id = str(uuid.uuid4())
            self._awaited[envelope_id] = delivery
            delivery.attempts += 1
            self._sent += 1
            sent_at = time.monotonic()
            with suppress(ConnectionError, TimeoutError, ClientError):
                async with asyncio.timeout(self._ack_seconds):
                    if self.request_url:
                        await self._request(delivery, attempt, is_event=is_event)
                    else:
                        await self._send(delivery, attempt, envelope_id, is_event=is_event)
            del self._awaited[envelope_id]  # a late acknowledgement does not count
            if delivery.acknowledged.is_set():
                delivery.seconds = time.monotonic() - sent_at
                return

    async def _send(
        self, delivery: Delivery, attempt: int, envelope_id: str, *, is_event: bool
    ) -> None:
        if self.connections:
            await self.connections[self._sent % len(self.connections)].send_json(
                {
                    "envelope_id": envelope_id,
                    "type": "events_api" if is_event else "interactive",
                    "payload": delivery.payload,
                    "accepts_response_payload": False,
                    "retry_attempt": attempt,
                    "retry_reason": "timeout" if attempt else "",
                }
            )
        await delivery.acknowledged.wait()

    async def _request(self, delivery: Delivery, attempt: int, *, is_event: bool) -> None:
        body = json.dumps(delivery.payload)
        body = body if is_event else urlencode({"payload": body})
        headers = signed(body) | ({"X-Slack-Retry-Num": str(attempt)} if attempt else {})
        form = "json" if is_event else "x-www-form-urlencoded"
        headers["Content-Type"] = f"application/{form}"
        async with request("POST", self.request_url, data=body, headers=headers) as response:
            if response.ok:
                delivery.acknowledged.set()


def signed(body: str, secret: str = SIGNING_SECRET, at: float | None = None) -> dict[str, str]:
    stamp = str(int(at or time.time()))
    mac = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), "sha256").hexdigest()
    return {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={mac}"}
