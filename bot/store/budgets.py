"""Budgets that every process shares."""

from redis.asyncio import Redis

from bot.store.threads import thread_key
from bot.trace import Question, now

# A set of charges rather than a counter, so that a rerun of the same step costs nothing.
_CHARGE = """
local limit = tonumber(ARGV[2])
if redis.call('SISMEMBER', KEYS[1], ARGV[1]) == 0 then
    if redis.call('SCARD', KEYS[1]) >= limit then return -1 end
    redis.call('SADD', KEYS[1], ARGV[1])
end
redis.call('EXPIRE', KEYS[1], ARGV[3])
return math.max(limit - redis.call('SCARD', KEYS[1]), 0)
"""


class Budgets:
    def __init__(self, redis: Redis, thread_seconds: int) -> None:
        self._thread_seconds = thread_seconds
        self._redis = redis
        self._charge = redis.register_script(_CHARGE)

    async def charge(self, question: Question, step: str, limit: int) -> int | None:
        """Charge one call to the thread. Returns the calls left, or None if there was none."""
        key = thread_key(question.thread, "charges")
        charge = f"{question.id}:{step}"
        left = int(await self._charge([key], [charge, limit, self._thread_seconds]))
        return None if left < 0 else left

    async def tokens_today(self) -> int:
        return int(await self._redis.get(_tokens_key()) or 0)

    async def spend_tokens(self, tokens: int) -> None:
        key = _tokens_key()
        await self._redis.incrby(key, tokens)
        await self._redis.expire(key, 2 * 86400)


def _tokens_key() -> str:
    return f"opslens:v1:tokens:{now():%Y-%m-%d}"
