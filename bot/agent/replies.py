"""What OpsLens says in its own words, when no finding is the answer."""

import re
from collections.abc import Sequence

from bot.trace import QUESTION_LIMIT
from config.settings import Settings
from tools.base import Spec
from tools.phrases import count

TOO_LONG = (
    f"That is over {QUESTION_LIMIT:,} characters, so I did not read it. Ask again in a few lines."
)
CHANNEL_NOT_LISTED = (
    "I am not permitted to answer in this channel. "
    "Whoever runs OpsLens can add it under [slack.channels]."
)
APOLOGY = (
    "Sorry: I failed each time I tried this question, so nothing was checked. Please ask again."
)
READ_ONLY = "I am read-only, so I cannot change anything, and nothing was changed."


def too_many(limit: int) -> str:
    return (
        f"You have asked {count(limit, 'question')} within a minute, which is the limit "
        "(slack.questions_per_minute), so I did not read this one. Ask again shortly."
    )


def wants_help(question: str, *, has_context: bool = False) -> bool:
    """A bare mention under an alert asks about the alert."""
    asked = " ".join(re.findall(r"\w+", question.lower()))
    if has_context and not asked:
        return False
    return asked in {"", "help", "hi", "hello", "what can you do", "what can you check"}


def is_thanks(question: str) -> bool:
    thanks = r"\W*(?:(?:ok|okay|great|cool|nice)\W+)?(?:thanks|thank you|thx|ty|cheers)\W*"
    return re.fullmatch(thanks, question, re.IGNORECASE) is not None


def abilities(tools: Sequence[Spec]) -> str:
    if not tools:
        return "No tool is available here."
    return f"I can check: {'; '.join(spec.summary for spec in tools)}."


def help_text(tools: Sequence[Spec], settings: Settings) -> str:
    text = f"Ask me a question about your systems; I only read. {abilities(tools)}"
    lines = [f"\n• {example}" for spec in tools for example in examples(spec.name, settings)]
    return f"{text}\nFor example:{''.join(lines)}" if lines else text


def examples(tool: str, settings: Settings) -> list[str]:
    """Questions for the tool, about things that the settings name."""
    host = next((f" on {name}" for name in settings.hosts), "")
    # A node_exporter lists no processes.
    cpu = "What is using the CPU?" if settings.local_host else f"How high is the load{host}?"
    lookups = {
        "id": "Look up {} 1234",
        "nothing": "Show {}",
        "text": "Search {} for timeout",
    }
    up = [f"Is {name} up?" for name in settings.services]
    regions = settings.cloud.regions if settings.cloud else ()
    return {
        "disk": [f"Is any disk above {settings.disk.warn_percent:g}%{host}?"],
        "service": [*up[:1], cpu],
        "cloud": [f"Which alarms are firing{next((f' in {r}' for r in regions), '')}?"],
        "queue": [f"Is the {name} queue backed up?" for name in settings.queues][:1],
        "lookup": [lookups[each.takes].format(n) for n, each in settings.lookups.items()][:3],
        "docs": ["Is there a runbook for a full disk?"],
        "calculate": ["What is 15% of 2 TiB?"],
    }.get(tool, [])


def no_tool(tools: Sequence[Spec]) -> str:
    return f"I have no tool that can find that out. {abilities(tools)}"
