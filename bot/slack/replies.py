"""Posting one reply, and only one."""

import asyncio
import logging
from datetime import tzinfo

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.render import blocks
from bot.slack.client import NETWORK_ERRORS, SlackUnavailable, code, is_passing
from bot.store.log import Delivery
from bot.trace import SlackMessage, Trace
from tools.phrases import cause

EVENT_TYPE = "opslens_reply"

_BAD_BLOCKS = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}
# An operator can put these right, and the reply should still be there when they have.
_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "missing_scope"}

logger = logging.getLogger(__name__)


class Replies:
    def __init__(self, client: AsyncWebClient, bot_id: str | None, zone: tzinfo) -> None:
        self._client = client
        self._bot_id = bot_id
        self._zone = zone

    async def post(self, trace: Trace, where: SlackMessage) -> Delivery:
        """Raises SlackUnavailable if the reply may or may not be there: then `find` it first."""
        message = blocks.message(trace, self._zone)
        content = message.blocks or None
        while True:
            try:
                posted = await self._client.chat_postMessage(
                    channel=where.channel,
                    thread_ts=where.thread_ts,
                    text=message.text,
                    blocks=content,
                    metadata={"event_type": EVENT_TYPE, "event_payload": {"trace_id": trace.id}},
                    mrkdwn=False,
                    parse="none",
                    unfurl_links=False,
                    unfurl_media=False,
                )
                return Delivery(ts=posted["ts"])
            except SlackApiError as error:
                if (wait := _retry_after(error)) is not None:
                    await asyncio.sleep(wait)
                elif code(error) in _BAD_BLOCKS and content:
                    content = None
                elif is_passing(error) or code(error) in _BAD_TOKEN:
                    raise SlackUnavailable(f"Slack answered {code(error)} to a post.") from None
                else:
                    logger.error("Slack refused the reply for trace %s: %s", trace.id, code(error))
                    return Delivery(error=code(error))
            except NETWORK_ERRORS as error:
                raise SlackUnavailable(f"A post got no response: {cause(error)}.") from None

    async def find(self, trace: Trace, where: SlackMessage) -> Delivery | None:
        """Our reply, if it is in the thread. If we may not look, a double is better than a loss."""
        try:
            pages = await self._client.conversations_replies(
                channel=where.channel,
                ts=where.thread_ts,
                oldest=where.ts,
                include_all_metadata=True,
                limit=200,
            )
            async for page in pages:
                for message in page["messages"]:
                    payload = (message.get("metadata") or {}).get("event_payload") or {}
                    ours = message.get("bot_id") in {self._bot_id, None}
                    if ours and payload.get("trace_id") == trace.id:
                        return Delivery(ts=message["ts"])
        except SlackApiError as error:
            if (wait := _retry_after(error)) is not None:
                await asyncio.sleep(wait)
                return await self.find(trace, where)
            logger.warning("Could not read the thread of trace %s: %s", trace.id, code(error))
        except NETWORK_ERRORS as error:
            raise SlackUnavailable(f"Could not read a thread back: {cause(error)}.") from None
        return None


def _retry_after(error: SlackApiError) -> float | None:
    if getattr(error.response, "status_code", None) != 429:
        return None
    headers = {key.lower(): value for key, value in error.response.headers.items()}
    return float(headers.get("retry-after", 1))
