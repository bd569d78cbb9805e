"""Ending in good order, however the end is asked for."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stoppable() -> Iterator[None]:
    """Meanwhile SIGTERM and SIGHUP cancel this task, as Ctrl-C does."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    # Under nohup, SIGHUP is ignored, and must stay so.
    ours = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        ours = []
    for each in ours:
        loop.add_signal_handler(each, task.cancel)
    try:
        yield
    finally:
        for each in ours:
            loop.remove_signal_handler(each)
