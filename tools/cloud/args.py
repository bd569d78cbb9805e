"""The tool's arguments."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from tools.base import Arg, Args
from tools.cloud.kinds import DATABASE, KINDS

LONGEST = timedelta(days=90)  # all that CloudTrail's event history keeps
_SPAN = re.compile(r"(\d{1,5}) ?(m|min|minute|h|hr|hour|d|day|w|week)s?", re.IGNORECASE)
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def start_of(since: str, now: datetime, zone: tzinfo | None) -> datetime:
    if span := _SPAN.fullmatch(since):
        return now - min(timedelta(**{_UNITS[span[2][0].lower()]: int(span[1])}), LONGEST)
    if clock := _CLOCK.fullmatch(since):
        hour, minute = map(int, clock.groups())
        start = now.astimezone(zone).replace(hour=hour, minute=minute, second=0, microsecond=0)
        return start if start <= now else start - timedelta(days=1)
    raise ValueError("use a span such as 30m, 2h or 3d, or a time such as 14:05")


def _since(since: str) -> str:
    start_of(since, datetime.now().astimezone(), None)
    return since


def _kind(kind: str) -> str:
    if kind.lower() not in (*KINDS, DATABASE):
        raise ValueError(f"use one of {', '.join([*KINDS, DATABASE])}")
    return kind.lower()


class CloudArgs(Args):
    check: Literal["inventory", "health", "alarms", "changes"] = "inventory"
    kind: Annotated[str, AfterValidator(_kind)] | None = Field(
        None, json_schema_extra={"enum": [*KINDS, DATABASE]}
    )
    region: Arg | None = None
    id: Arg | None = Field(None, description="Id, name or IP")
    match: Arg | None = Field(None, description="Environment or name word")
    since: Annotated[Arg, AfterValidator(_since)] | None = Field(
        None, description="changes: 30m, 2d, 14:05"
    )

    @property
    def scope(self) -> dict[str, JsonValue]:
        """What the call is about, for a lead to repeat."""
        return self.model_dump(include={"kind", "region", "id", "match"}, exclude_none=True)
