"""Slack's side of Socket Mode: each event goes to one connection, and again if not acknowledged."""

import asyncio
import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from bot.sandbox.limits import Json

CONNECTIONS = 10
ACK_SECONDS = 3.0
RETRY_DELAYS = (0.0, 60.0, 300.0)


@dataclass
class Delivery:
    payload: Json
    attempts: int = 0
    acknowledged: asyncio.Event = field(default_factory=asyncio.Event)


class SocketMode:
    def __init__(self, ack_seconds: float, retry_delays: Sequence[float]) -> None:
        self.connections: list[web.WebSocketResponse] = []
        self.deliveries: list[Delivery] = []
        self._ack_seconds = ack_seconds
        self._retry_delays = retry_delays
        self._awaited: dict[str, Delivery] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._sent = 0

    async def connect(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        if len(self.connections) >= CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        self.connections.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.connections)})
            async for frame in socket:
                envelope = json.loads(frame.data) if frame.type == WSMsgType.TEXT else {}
                if delivery := self._awaited.get(envelope.get("envelope_id", "")):
                    delivery.acknowledged.set()
        finally:
            self.connections.remove(socket)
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

    async def close(self) -> None:
        for task in list(self._tasks):
            task.cancel()
        for socket in list(self.connections):
            await socket.close()

    async def _deliver(self, delivery: Delivery, first_attempt: int) -> None:
        for attempt, delay in enumerate((0, *self._retry_delays[first_attempt:]), first_attempt):
            await asyncio.sleep(delay)
            envelope_id = str(uuid.uuid4())
            self._awaited[envelope_id] = delivery
            delivery.attempts += 1
            self._sent += 1
            with suppress(ConnectionError, TimeoutError):
                if self.connections:
                    await self.connections[self._sent % len(self.connections)].send_json(
                        {
                            "envelope_id": envelope_id,
                            "type": "events_api",
                            "payload": delivery.payload,
                            "accepts_response_payload": False,
                            "retry_attempt": attempt,
                            "retry_reason": "timeout" if attempt else "",
                        }
                    )
                await asyncio.wait_for(delivery.acknowledged.wait(), self._ack_seconds)
            del self._awaited[envelope_id]  # a late acknowledgement does not count
            if delivery.acknowledged.is_set():
                return
