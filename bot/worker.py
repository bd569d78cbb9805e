"""Drains each thread's inbox: investigate, post, log.

The job engine keeps no order and may run a job twice. So a job only names a thread; the inbox
gives the order, and each step here can be repeated.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from docket import ConcurrencyLimit, Docket, ExponentialRetry, Retry, Worker
from redis.exceptions import RedisError

from bot.agent.loop import Agent, unasked
from bot.agent.replies import APOLOGY
from bot.slack.client import SlackUnavailable
from bot.slack.replies import Replies
from bot.store.connect import Store
from bot.store.inbox import Work
from bot.trace import Question, SlackMessage, Trace

ATTEMPTS = 3
# The engine's pool fails, rather than waits, at 100 connections. A job may use two.
CONCURRENCY = 35
ADDING = 10
REDELIVERY = timedelta(seconds=15)  # how long a dead worker's job waits; live ones renew

_ONE_AT_A_TIME = ConcurrencyLimit("thread", max_concurrent=1)
_UNTIL_DONE = ExponentialRetry(None, timedelta(seconds=0.5), timedelta(seconds=30))

logger = logging.getLogger(__name__)


class Desk:
    """Takes questions in, and sees each through to its reply."""

    def __init__(self, agent: Agent, store: Store, replies: Replies, docket: Docket) -> None:
        self._agent = agent
        self._store = store
        self._replies = replies
        self._docket = docket
        self._adding = asyncio.Semaphore(ADDING)

        async def drain(
            thread: str, limit: ConcurrencyLimit = _ONE_AT_A_TIME, retry: Retry = _UNTIL_DONE
        ) -> None:
            try:
                while work := await store.inbox.head(thread):
                    await self._see_through(work)
            except (SlackUnavailable, RedisError) as error:
                why = store.explain(error) if isinstance(error, RedisError) else error
                logger.warning("%s Thread %s will be tried again.", why, thread)
                retry.after(timedelta(seconds=min(0.5 * retry.attempt, 30)))

        docket.register(drain)

    async def accept(self, where: SlackMessage, user: str, text: str) -> None:
        thread = f"slack:{where.channel}:{where.thread_ts}"
        question = Question(text=self._agent.clean(text), thread=thread, user=user, slack=where)
        await self._store.inbox.accept(question, f"{where.channel}:{where.ts}")
        # For a duplicate too: its first copy may have been stored by a process that then died.
        async with self._adding:
            await self._docket.add("drain")(thread=thread)

    async def work(self) -> None:
        """Until cancelled; then it finishes the questions in hand."""
        async with Worker(
            self._docket,
            concurrency=CONCURRENCY,
            redelivery_timeout=REDELIVERY,
            reconnection_delay=timedelta(seconds=1),
        ) as worker:
            await worker.run_forever()

    async def _see_through(self, work: Work) -> None:
        where = work.question.slack
        assert where
        if trace := work.trace:
            delivery = await self._replies.find(trace, where)
        else:
            trace, delivery = await self._investigate(work.question), None
            await self._store.inbox.intend_to_post(trace)
        delivery = delivery or await self._replies.post(trace, where)
        await self._store.log.append(trace, delivery)
        await self._store.inbox.finish(work)
        logger.info("Trace %s in %s: %s", trace.id, where.channel, trace.outcome)

    async def _investigate(self, question: Question) -> Trace:
        if await self._store.inbox.count_attempt(question) > ATTEMPTS:
            trace = unasked(question, "partial", APOLOGY)
            trace.not_checked.append(f"the whole question: {ATTEMPTS} attempts failed")
            return trace
        history = await self._store.threads.history(question.thread)
        return await self._agent.answer(
            question,
            history,
            self._store.budgets,
            self._store.readings,
            self._store.log.journal(question),
        )


@asynccontextmanager
async def open_desk(agent: Agent, store: Store, replies: Replies) -> AsyncIterator[Desk]:
    async with Docket("opslens-jobs", url=store.url, execution_ttl=timedelta(0)) as docket:
        yield Desk(agent, store, replies, docket)
