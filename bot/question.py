"""What was asked, by whom and where. Stored: see docs/state.md before changing a type."""

from datetime import UTC, datetime

from pydantic import Field
from ulid import ULID

from tools.observation import Value


def now() -> datetime:
    return datetime.now(UTC)


class SlackMessage(Value):
    channel: str
    ts: str
    thread_ts: str


class Question(Value):
    id: str = Field(default_factory=lambda: str(ULID()))
    """Also the trace's id, so that a rerun is recognised."""
    text: str
    thread: str
    user: str = ""
    asked_at: datetime = Field(default_factory=now)
    slack: SlackMessage | None = None
    context: str = ""
    """The alert or discussion that it was asked under, redacted. Hearsay, never evidence."""
