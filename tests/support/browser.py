"""Chromium, reaching only loopback."""

import shutil
from contextlib import asynccontextmanager

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not installed; see .ci/packages"
    async with async_playwright() as driver:
        launched = await driver.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        await launched.close()
