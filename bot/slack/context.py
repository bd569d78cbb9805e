"""What was said in a thread before a question."""

from collections.abc import Callable, Sequence

from bot.question import CONTEXT_LIMIT, SlackMessage
from bot.slack import alerts, events, texts
from bot.slack.api import Api, Json
from tools.phrases import clip

PAGES = 5
HEAD = 1_200
EACH = 400


async def read_context(
    api: Api, where: SlackMessage, redact: Callable[[str], str], patience: float
) -> str:
    """The thread's first message, then as many of its latest as fit."""
    messages = await api.thread(where.channel, where.thread_ts, PAGES, patience, latest=where.ts)
    before = [m for m in messages if float(m["ts"]) < float(where.ts) and _is_news(m, api)]

    def said(message: Json, limit: int) -> str:
        # Masked before it is cut, or half a secret could stay.
        lines = texts.lines(message)
        alert = alerts.firing(message, lines) if message.get("bot_id") else None
        return bounded(alert[1] if alert else lines, redact, limit)

    first = [said(m, HEAD) for m in before[:1] if m["ts"] == where.thread_ts]
    room = CONTEXT_LIMIT - sum(len(text) + 1 for text in first)
    latest: list[str] = []
    for message in reversed([m for m in before if m["ts"] != where.thread_ts]):
        text = said(message, EACH)
        if (room := room - len(text) - 1) < 0:
            break
        latest.insert(0, text)
    return "\n".join(filter(None, [*first, *latest]))


def bounded(lines: Sequence[str], redact: Callable[[str], str], limit: int = CONTEXT_LIMIT) -> str:
    return clip(redact("\n".join(lines)), limit)


def _is_news(message: Json, api: Api) -> bool:
    """Questions to us, and our answers, are in the thread's memory already, or were refused."""
    return not api.is_ours(message) and not (
        not message.get("bot_id") and events.mentions(message, api.user)
    )
