"""The `[slack]`, `[serve]` and `[state]` tables: the running bot."""

import re
from typing import Literal

from pydantic import Field, field_validator

from config.table import Table

ToolName = Literal["disk", "service", "cloud", "queue", "lookup", "docs", "calculate"]


class Channel(Table):
    tools: tuple[ToolName, ...] | None = None
    triage_alerts: bool = False


class Slack(Table):
    channels: dict[str, Channel] = {}

    @field_validator("channels")
    @classmethod
    def _by_id(cls, channels: dict[str, Channel]) -> dict[str, Channel]:
        for key in channels:
            if not re.fullmatch(r"[CGD][A-Z0-9]+", key):
                raise ValueError(f"{key!r} is not a channel id; copy it from the channel's details")
        return channels


class Serve(Table):
    pass


class State(Table):
    thread_days: float = Field(30, gt=0, le=3650)

    @property
    def thread_seconds(self) -> int:
        return max(round(self.thread_days * 86400), 1)
