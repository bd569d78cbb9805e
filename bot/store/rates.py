"""Sliding windows that every process shares."""

import time

from redis.asyncio import Redis

# Members rather than a counter, so that asking again for the same thing gets the same answer.
_TAKE = """
local member, at, seconds = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
if redis.call('ZSCORE', KEYS[1], member) then return 1 end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', at - 10 * seconds)
if redis.call('ZCOUNT', KEYS[1], at - seconds, at + seconds) >= tonumber(ARGV[4]) then return 0 end
redis.call('ZADD', KEYS[1], ARGV[2], member)
redis.call('EXPIRE', KEYS[1], 10 * seconds)
return 1
"""


class Rates:
    def __init__(self, redis: Redis) -> None:
        self._take = redis.register_script(_TAKE)

    async def take(self, name: str, member: str, limit: int, at: float | None = None) -> bool:
        """Whether `member` is among the first `limit` of the minute around `at`."""
        arguments = [member, time.time() if at is None else at, 60, limit]
        return bool(await self._take([f"opslens:v1:rate:{name}"], arguments))  # type: ignore[arg-type]
