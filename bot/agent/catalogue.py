"""The names that really exist, such as mounts and processes, cached for all questions."""

import asyncio
import logging
import time
from collections.abc import Iterable, Sequence
from functools import partial

from tools.base import Context, Tool
from tools.cues import Name
from tools.threads import in_background

FRESH_SECONDS = 60
WAIT_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Catalogue:
    def __init__(self) -> None:
        self._cached: dict[str, tuple[float, asyncio.Task[Sequence[Name]]]] = {}

    async def names(self, permitted: Iterable[Tool], seconds: float) -> list[Name]:
        """What can be had within `seconds`. The rules manage without the rest."""
        tasks = [self._task(tool) for tool in permitted if tool.discover]
        if not all(task.done() for task in tasks):
            await asyncio.wait(tasks, timeout=min(seconds, WAIT_SECONDS))
        return [name for task in tasks if task.done() for name in task.result()]

    def _task(self, tool: Tool) -> asyncio.Task[Sequence[Name]]:
        since, task = self._cached.get(tool.spec.name, (0, None))
        if task is None or (task.done() and time.monotonic() - since > FRESH_SECONDS):
            task = asyncio.create_task(_discover(tool))
            self._cached[tool.spec.name] = time.monotonic(), task
        return task


async def _discover(tool: Tool) -> Sequence[Name]:
    assert tool.discover
    context = Context(time.monotonic() + WAIT_SECONDS)
    try:
        return await asyncio.wrap_future(in_background(partial(tool.discover, context)))
    except Exception:
        logger.debug("Could not list the names of %s", tool.spec.name, exc_info=True)
        return ()
