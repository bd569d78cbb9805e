"""A connection to someone's production Redis that can send only the commands it is given."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tools.base import Context

Command = Sequence[str | bytes | int | float]


class RedisReader:
    def __init__(self, url: str, allowed: Collection[str], context: Context) -> None:
        self._allowed = allowed
        seconds = min(context.seconds_left * 0.8, 5)
        self._redis = Redis.from_url(
            url,
            protocol=2,
            driver_info=None,
            socket_timeout=seconds,
            socket_connect_timeout=seconds,
            retry=Retry(NoBackoff(), 0),
        )
        self._redis.response_callbacks.clear()  # replies as Redis sends them

    def close(self) -> None:
        self._redis.close()

    def read(self, *command: str | bytes | int | float) -> Any:
        return self.read_all([command])[0]

    def read_all(self, commands: Sequence[Command]) -> list[Any]:
        """One round trip. No MULTI: a read-only ACL refuses it."""
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            if command[0] not in self._allowed:
                raise PermissionError(f"{command[0]!r} is not on the read-only list")
            pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
        return list(pipeline.execute())

    def now(self) -> datetime:
        seconds, microseconds = self.read("TIME")
        return datetime.fromtimestamp(int(seconds) + int(microseconds) / 1e6, UTC)
