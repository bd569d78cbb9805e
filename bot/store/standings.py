"""What Slack lately said of each asker, shared so that every process need not ask again."""

from typing import Any

from redis.asyncio import Redis

from bot.question import Standing

FRESH_SECONDS = 300


class Standings:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def get(self, user: str) -> Standing | None:
        stored: Any = await self._redis.get(f"opslens:v1:standing:{user}")
        return stored or None

    async def set(self, user: str, standing: Standing) -> None:
        await self._redis.set(f"opslens:v1:standing:{user}", standing, ex=FRESH_SECONDS)
