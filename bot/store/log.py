"""The audit log: one append-only stream of finished traces."""

from collections.abc import AsyncIterator
from typing import Any

from pydantic import JsonValue
from redis.asyncio import Redis

from bot.store.formats import decode, encode
from bot.store.threads import REMEMBERED, thread_key
from bot.trace import Question, Trace, Watcher
from config.environment import Environment
from config.settings import Settings
from tools.observation import Value

STREAM = "opslens:audit"
INDEX = "opslens:v1:trace-index"
PAGE = 200

_APPEND = """
if redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then return 0 end
redis.call('HSET', KEYS[2], ARGV[1], redis.call('XADD', KEYS[1], '*', 'entry', ARGV[2]))
redis.call('RPUSH', KEYS[3], ARGV[3])
redis.call('LTRIM', KEYS[3], -tonumber(ARGV[4]), -1)
redis.call('EXPIRE', KEYS[3], ARGV[5])
return 1
"""


class Delivery(Value):
    """What became of the reply in Slack: its `ts`, or why it could not be posted."""

    ts: str | None = None
    error: str | None = None
    text: str = ""
    blocks: list[JsonValue] = []
    """With `text`, exactly what was sent."""


class Entry(Value):
    trace: Trace
    delivery: Delivery | None = None


class AuditLog:
    def __init__(self, redis: Redis, settings: Settings, env: Environment) -> None:
        self._thread_seconds = settings.state.thread_seconds
        self._redis = redis
        self._append = redis.register_script(_APPEND)

    def journal(self, question: Question) -> list[Watcher]:
        """What must watch the question's investigation."""
        return []

    async def append(self, trace: Trace, delivery: Delivery | None = None) -> None:
        """Log the trace and add it to its thread's history: both, and only once."""
        entry = encode(Entry(trace=trace, delivery=delivery))
        await self._append(
            [STREAM, INDEX, thread_key(trace.question.thread, "history")],
            [trace.id, entry, encode(trace), REMEMBERED, self._thread_seconds],
        )

    async def get(self, trace_id: str) -> Entry | None:
        position = await self._redis.hget(INDEX, trace_id)
        found: Any = position and await self._redis.xrange(STREAM, position, position)
        return decode(Entry, found[0][1].get("entry", "")) if found else None

    async def newest_first(self) -> AsyncIterator[Entry]:
        end = "+"
        while True:
            page: Any = await self._redis.xrevrange(STREAM, end, "-", count=PAGE)
            for _, fields in page:
                yield decode(Entry, fields.get("entry", ""))
            if len(page) < PAGE:
                return
            end = f"({page[-1][0]}"
