"""Which models are down, so that no question in any process waits on one."""

from datetime import datetime, timedelta
from typing import Any

from redis.asyncio import Redis

from bot.trace import now

FIRST_PAUSE = 30
LONGEST_PAUSE = 600
FORGOTTEN_AFTER = 3600

# When a pause ends, one question tries the model, and the pause starts again for the others.
_ASK = """
local why, pause = unpack(redis.call('HMGET', KEYS[1], 'why', 'pause'))
if not why or redis.call('SET', KEYS[2], 1, 'NX', 'EX', pause) then return false end
return {why, redis.call('PTTL', KEYS[2])}
"""
# Questions that fail together double the pause once, not once each.
_FAIL = """
local pause = tonumber(redis.call('HGET', KEYS[1], 'pause'))
if not pause then pause = ARGV[2]
elseif redis.call('GET', KEYS[2]) ~= '0' then pause = math.min(2 * pause, ARGV[3]) end
redis.call('HSET', KEYS[1], 'why', ARGV[1], 'pause', pause)
redis.call('EXPIRE', KEYS[1], ARGV[4])
redis.call('SET', KEYS[2], 0, 'EX', pause)
"""


class Outages:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._ask = redis.register_script(_ASK)
        self._fail = redis.register_script(_FAIL)

    async def outage(self, model: str) -> tuple[str, datetime] | None:
        found: Any = await self._ask(_keys(model))
        return (found[0], now() + timedelta(milliseconds=found[1])) if found else None

    async def note_outage(self, model: str, why: str | None) -> None:
        if why is None:
            await self._redis.delete(*_keys(model))
        else:
            await self._fail(_keys(model), [why, FIRST_PAUSE, LONGEST_PAUSE, FORGOTTEN_AFTER])


def _keys(model: str) -> list[str]:
    return [f"opslens:v1:outage:{model}", f"opslens:v1:pause:{model}"]
