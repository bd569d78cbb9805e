"""What a thread remembers: its latest traces."""

from contextlib import suppress

from redis.asyncio import Redis

from bot.store.formats import UnreadableValue, decode
from bot.trace import Trace

REMEMBERED = 10


def thread_key(thread: str, part: str) -> str:
    return f"opslens:v1:{part}:{thread}"


class Threads:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def history(self, thread: str) -> list[Trace]:
        """Oldest first. One unreadable trace must not silence its thread, so it is passed over."""
        traces = []
        for stored in await self._redis.lrange(thread_key(thread, "history"), 0, -1):
            with suppress(UnreadableValue):
                traces.append(decode(Trace, str(stored)))
        return [trace for trace in traces if not trace.question.refusal]
