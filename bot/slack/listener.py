"""Socket Mode, through Bolt. An event is acknowledged only after its question is stored."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.slack import events
from bot.slack.client import SlackUnavailable, checked
from bot.trace import SlackMessage
from tools.phrases import cause

CONNECT_SECONDS = 30

Accept = Callable[[SlackMessage, str, str], Awaitable[None]]
"""Takes the message, its author and its text, and returns once they are safely stored."""

logger = logging.getLogger(__name__)


@asynccontextmanager
async def listening(
    client: AsyncWebClient, identity: AsyncSlackResponse, app_token: str, accept: Accept
) -> AsyncIterator[None]:
    """`identity` is the reply to auth.test."""
    opened = await checked("SLACK_APP_TOKEN", client.apps_connections_open(app_token=app_token))
    handler = AsyncSocketModeHandler(_app(client, identity, accept), app_token, web_client=client)
    handler.client.wss_uri = opened["url"]
    try:
        try:
            await asyncio.wait_for(handler.client.connect(), CONNECT_SECONDS)  # type: ignore[no-untyped-call]
        except TimeoutError:
            remedy = "Check that the network allows WebSockets."
            raise SlackUnavailable(f"Could not open the socket to Slack. {remedy}") from None
        yield
    finally:
        await handler.client.close()  # type: ignore[no-untyped-call]


def _app(client: AsyncWebClient, identity: AsyncSlackResponse, accept: Accept) -> AsyncApp:
    bot_user = str(identity["user_id"])
    authorized = AuthorizeResult.from_auth_test_response(
        auth_test_response=identity, bot_token=client.token
    )

    async def authorize() -> AuthorizeResult:
        return authorized

    # Bolt warns that it will ignore the client's token, which `authorize` gives it anyway.
    bolt_logger = logging.getLogger("slack_bolt")
    bolt_logger.setLevel(logging.ERROR)
    # With process_before_response, the acknowledgement waits for the listener, and an exception
    # withholds it, so that Slack sends the event again.
    app = AsyncApp(
        client=client,
        authorize=authorize,
        logger=bolt_logger,
        process_before_response=True,
        request_verification_enabled=False,  # the socket is authenticated by its token
    )

    # Every kind of event, since one that matches no listener is never acknowledged.
    @app.event(re.compile(".*"))
    async def on_event(event: dict[str, Any]) -> None:
        if event["type"] in {"app_mention", "message"} and (
            where := events.mention(event, bot_user)
        ):
            await accept(where, event["user"], events.plain_text(event.get("text") or "", bot_user))

    @app.error
    async def on_error(error: Exception) -> None:
        logger.error("An event was not stored, so Slack will send it again: %s", cause(error))

    return app
