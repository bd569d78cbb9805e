"""Finding the state Redis: REDIS_URL, or else the embedded server."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff

from bot.store import embedded
from bot.store.budgets import Budgets
from bot.store.inbox import Inbox
from bot.store.log import AuditLog
from bot.store.readings import Readings
from bot.store.threads import Threads
from config.environment import Environment
from config.errors import SetupError, Unavailable
from config.settings import Settings
from tools.phrases import cause

TIMEOUT = 2.0


class Store:
    def __init__(self, redis: Redis, url: str, env: Environment, settings: Settings) -> None:
        self.redis = redis
        self.url = url
        self.threads = Threads(redis)
        self.budgets = Budgets(redis, settings.state.thread_seconds)
        self.readings = Readings(redis)
        self.inbox = Inbox(redis, settings.state.thread_seconds)
        self.log = AuditLog(redis, settings, env)
        self._env = env

    def explain(self, error: exceptions.RedisError) -> str:
        """One line, with the cause and the remedy."""
        if self._env.redis_url is None:
            return embedded.explain(self._env.data_dir, cause(error))
        parts = urlsplit(self.url)
        where = parts.netloc.rpartition("@")[2] or parts.path
        if isinstance(error, exceptions.AuthenticationError | exceptions.NoPermissionError):
            return f"Redis at {where} refused us: {cause(error)}. Check the login in REDIS_URL."
        if isinstance(error, exceptions.ResponseError):
            return f"Redis at {where} answered: {cause(error)}. Check its disk, memory and role."
        return (
            f"Cannot reach Redis at {where}: {cause(error)}. "
            "Start it, correct REDIS_URL, or unset it to use the embedded server."
        )


@asynccontextmanager
async def open_store(
    env: Environment, tell: Callable[[str], None], settings: Settings | None = None
) -> AsyncIterator[Store]:
    """Raises Unavailable, also for a Redis error that leaves the block."""
    async with AsyncExitStack() as stack:
        url = env.redis_url or await stack.enter_async_context(embedded.server(env, tell))
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                protocol=2,
                decode_responses=True,
                max_connections=50,
                socket_timeout=TIMEOUT,
                socket_connect_timeout=TIMEOUT,
                # Once, for a connection that a restart left stale. The default takes a minute.
                retry=Retry(ConstantBackoff(0.05), 1, (exceptions.ConnectionError,)),
            )
            pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError) as error:
            raise SetupError(f"REDIS_URL is not valid: {cause(error)}.") from None
        redis = await stack.enter_async_context(Redis.from_pool(pool))
        store = Store(redis, url, env, settings or Settings())
        try:
            await store.redis.ping()
            yield store
        except exceptions.RedisError as error:
            raise Unavailable(store.explain(error)) from None
