"""Questions from Slack that wait for their reply, in order within each thread."""

from dataclasses import dataclass
from typing import Any

from redis.asyncio import Redis

from bot.store.formats import decode, encode
from bot.store.threads import thread_key
from bot.trace import Question, Trace

_ACCEPT = """
if not redis.call('SET', KEYS[1], 1, 'NX', 'EX', ARGV[2]) then return 0 end
redis.call('RPUSH', KEYS[2], ARGV[1])
return 1
"""
_POP = """
if redis.call('LINDEX', KEYS[1], 0) == ARGV[1] then redis.call('LPOP', KEYS[1]) end
redis.call('DEL', KEYS[2])
"""


@dataclass(frozen=True)
class Work:
    """The question at the head of an inbox, and how far earlier attempts got with it."""

    question: Question
    stored: str
    trace: Trace | None
    """Set once a reply may have been posted."""


class Inbox:
    def __init__(self, redis: Redis, thread_seconds: int) -> None:
        self._thread_seconds = thread_seconds
        self._redis = redis
        self._accept = redis.register_script(_ACCEPT)
        self._pop = redis.register_script(_POP)

    async def accept(self, question: Question, message: str) -> bool:
        """Queue the question, unless `message` (its channel and ts) has been seen before."""
        keys = [f"opslens:v1:seen:{message}", thread_key(question.thread, "inbox")]
        return bool(await self._accept(keys, [encode(question), self._thread_seconds]))

    async def head(self, thread: str) -> Work | None:
        stored: Any = await self._redis.lindex(thread_key(thread, "inbox"), 0)
        if stored is None:
            return None
        question = decode(Question, stored)
        trace: Any = await self._redis.hget(_work_key(question), "trace")
        return Work(question, stored, decode(Trace, trace) if trace else None)

    async def count_attempt(self, question: Question) -> int:
        """Counted here because a job that kills its worker never reaches the engine's retries."""
        return int(await self._redis.hincrby(_work_key(question), "attempts", 1))

    async def intend_to_post(self, trace: Trace) -> None:
        await self._redis.hset(_work_key(trace.question), "trace", encode(trace))

    async def finish(self, work: Work) -> None:
        keys = [thread_key(work.question.thread, "inbox"), _work_key(work.question)]
        await self._pop(keys, [work.stored])


def _work_key(question: Question) -> str:
    return f"opslens:v1:work:{question.id}"
