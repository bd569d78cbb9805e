"""The demo, run as a user runs it, and a browser that reaches only loopback."""

import os
import shutil
import subprocess
from contextlib import asynccontextmanager, contextmanager

from tests.audit.test_browser import QUIET
from tests.support.command import OPSLENS

K42 = "Why is order K42 not showing?"
DISK = "Is any disk above 80%?"
DATABASE = "What is the current status of the database server in the us-west-2 region?"


@contextmanager
def command(*args, env=None):
    """Yields the process, which leads a group of its own, and the page's address."""
    with subprocess.Popen(
        [OPSLENS, "demo", "--port", "0", *args],
        env={**os.environ, **(env or {})},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            said = ""
            while not (line := process.stderr.readline()).startswith("Ready: "):
                assert line, said
                said += line
            yield process, line.split()[1]
        finally:
            process.terminate()


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not installed; see .ci/packages"
    async with async_playwright() as driver:
        launched = await driver.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        await launched.close()
