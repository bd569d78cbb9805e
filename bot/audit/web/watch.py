"""The chain's state, checked in the background since a long log takes a while."""

import asyncio
import logging
from datetime import datetime, timedelta

from redis.exceptions import RedisError

from bot.audit.report import Report
from bot.audit.verify import verify_log
from bot.store.connect import Store
from bot.trace import now

WAIT = 1.0  # for a check, before a page is sent with the last one's result
REST = 10  # times as long as a check took, before the next

logger = logging.getLogger(__name__)


class Watch:
    def __init__(self, store: Store) -> None:
        self.report: Report | None = None
        self.checked_at: datetime | None = None
        self._store = store
        self._due = now()
        self._slow = False
        self._running: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._running and not self._running.done())

    def start(self) -> None:
        if not self.is_running and (not self._slow or now() >= self._due):
            self._running = asyncio.create_task(self._check())

    async def refresh(self) -> None:
        """A short log is checked for every page, so that its state is never stale."""
        self.start()
        if self._running and not self._slow:
            await asyncio.wait([self._running], timeout=WAIT)
            self._slow = self._slow or self.is_running

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _check(self) -> None:
        started = now()
        try:
            self.report = (await verify_log(self._store.log)).report
        except RedisError as error:
            self.report = Report(unchecked=[f"The log. {self._store.explain(error)}"])
        except Exception:  # or every page would go on showing the last verdict
            logger.exception("Could not check the chain.")
            self.report = Report(unchecked=["The log. Run `opslens audit verify` to see why."])
        self.checked_at = now()
        took = self.checked_at - started
        self._due, self._slow = self.checked_at + REST * took, took > timedelta(seconds=WAIT)
