"""Which Slack events are questions, and what they ask."""

import re
from collections.abc import Mapping
from typing import Any

from bot.trace import SlackMessage

_QUESTION_SUBTYPES = {None, "file_share", "thread_broadcast"}
_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def mention(event: Mapping[str, Any], bot_user: str) -> SlackMessage | None:
    """Where to reply, if a person has mentioned us. One mention can come as two events."""
    if event.get("bot_id") or event.get("user") in {None, bot_user}:
        return None
    if event.get("subtype") not in _QUESTION_SUBTYPES:
        return None
    named = any(target == f"@{bot_user}" for target, _ in _MARKUP.findall(event.get("text") or ""))
    if not (named or event.get("type") == "app_mention"):
        return None
    ts = event["ts"]
    return SlackMessage(channel=event["channel"], ts=ts, thread_ts=event.get("thread_ts") or ts)


def plain_text(text: str, bot_user: str) -> str:
    """What the person typed, without our name and without Slack's wrapping."""

    def unwrap(match: re.Match[str]) -> str:
        target, label = match[1], match[2]
        if target == f"@{bot_user}":
            return ""
        if target.startswith(("@", "#", "!")):
            return target[0].replace("!", "@") + (label or target[1:]).lstrip("@")
        return label or target.removeprefix("mailto:")

    text = _MARKUP.sub(unwrap, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").lstrip(" :,")
