"""`opslens serve` and `opslens worker`."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import typer

from bot.cli import common

logger = logging.getLogger(__name__)


def serve(context: typer.Context, config: common.ConfigOption = None) -> None:
    """Run the Slack bot and a worker. Run several on one Redis for scale."""
    common.run(_run(context, config, listen=True))


def worker(context: typer.Context, config: common.ConfigOption = None) -> None:
    """Run a worker alone: it answers what `serve` has stored."""
    common.run(_run(context, config, listen=False))


async def _run(context: typer.Context, config: Path | None, *, listen: bool) -> None:
    settings, env = common.load(context, config)

    from bot.slack import client as slack
    from bot.slack.listener import listening
    from bot.slack.replies import Replies
    from bot.store.connect import open_store
    from bot.worker import open_desk

    _log_to_stderr(common.redactor(settings).text)
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(slack.open_client(env))
        app_token = slack.require("SLACK_APP_TOKEN", env.slack_app_token) if listen else None
        store = await stack.enter_async_context(open_store(env, common.tell, settings))
        identity = await slack.checked("SLACK_BOT_TOKEN", client.auth_test())
        agent = await stack.enter_async_context(
            common.open_agent(settings, env, model=env.has_model)
        )
        replies = Replies(client, identity.get("bot_id"), settings.zone)
        desk = await stack.enter_async_context(open_desk(agent, store, replies))
        if app_token:
            await stack.enter_async_context(listening(client, identity, app_token, desk.accept))

        working = asyncio.create_task(desk.work())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, working.cancel)
        reasoner = "a model" if env.has_model else "the rules"
        logger.info("Ready as @%s, answering with %s.", identity.get("user"), reasoner)
        with suppress(asyncio.CancelledError):
            await working


def _log_to_stderr(redact: Callable[[str], str]) -> None:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return redact(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("bot").setLevel(logging.INFO)
