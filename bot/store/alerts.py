"""Which alerts a channel has had looked at, and what was found."""

from contextlib import suppress
from typing import Any, Literal

from redis.asyncio import Redis

from bot.question import Alert, Precedent, SlackMessage
from bot.store.formats import UnreadableValue, decode, encode
from config.slack import Triage

Verdict = Literal["go", "cooldown", "cap"]

# By the messages' own times, so that a late delivery is judged as a prompt one would be.
_ADMIT = """
local verdict = redis.call('GET', KEYS[1])
if verdict then return verdict end
local at, cooldown = tonumber(ARGV[1]), tonumber(ARGV[2])
local last = tonumber(redis.call('GET', KEYS[2]))
redis.call('ZREMRANGEBYSCORE', KEYS[3], '-inf', at - 3600)
if last and math.abs(at - last) < cooldown then
    verdict = 'cooldown'
elseif redis.call('ZCARD', KEYS[3]) >= tonumber(ARGV[3]) then
    verdict = 'cap'
else
    verdict = 'go'
    redis.call('SET', KEYS[2], ARGV[1], 'PX', math.ceil(cooldown * 1000) + 1)
    redis.call('ZADD', KEYS[3], ARGV[1], ARGV[1])
    redis.call('EXPIRE', KEYS[3], 3600)
end
redis.call('SET', KEYS[1], verdict, 'EX', 3600)
return verdict
"""


class Alerts:
    def __init__(self, redis: Redis, triage: Triage, thread_seconds: int) -> None:
        self._redis = redis
        self._triage = triage
        self._thread_seconds = thread_seconds
        self._admit = redis.register_script(_ADMIT)

    async def admit(self, alert: Alert, where: SlackMessage) -> Verdict:
        """Whether to investigate. Every copy of one message gets the same verdict."""
        keys = [
            f"opslens:v1:verdict:{where.channel}:{where.ts}",
            f"opslens:v1:cooldown:{where.channel}:{alert.incident}",
            f"opslens:v1:triaged:{where.channel}",
        ]
        limits = self._triage.cooldown_minutes * 60, self._triage.per_hour
        verdict: Verdict = await self._admit(keys, [where.ts, *limits])
        return verdict

    async def precedent(self, alert: Alert, channel: str) -> Precedent | None:
        stored: Any = await self._redis.get(_finding_key(alert, channel))
        with suppress(UnreadableValue):
            return decode(Precedent, stored) if stored else None
        return None

    async def remember(self, alert: Alert, channel: str, finding: Precedent) -> None:
        key = _finding_key(alert, channel)
        await self._redis.set(key, encode(finding), ex=self._thread_seconds)


def _finding_key(alert: Alert, channel: str) -> str:
    return f"opslens:v1:finding:{channel}:{alert.kind}"
