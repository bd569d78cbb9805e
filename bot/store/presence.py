"""The processes on this Redis that hold a socket to Slack."""

from redis.asyncio import Redis

KEY = "opslens:v1:listeners"
LIFE = 30

_RENEW = """
local now = tonumber(redis.call('TIME')[1])
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[2])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return redis.call('ZCARD', KEYS[1])
"""


class Presence:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._renew = redis.register_script(_RENEW)

    async def renew(self, name: str) -> int:
        """Returns how many there are, this one included."""
        return int(await self._renew([KEY], [name, LIFE]))

    async def leave(self, name: str) -> None:
        await self._redis.zrem(KEY, name)
