"""A window of time, as people give it."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated

from pydantic import AfterValidator

from tools.base import Arg

AROUND = timedelta(minutes=15)

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SPAN = re.compile(
    r"(?:last |past )?(\d{1,5}(?:\.\d+)?|an?)? ?"
    r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?: ago)?"
)
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d))?(?::\d\d)? ?([ap]m)?( ?(?:utc|z))?")
# Hours from today's midnight.
_NAMED = {
    "today": 0,
    "midnight": 0,
    "this morning": 0,
    "yesterday": -24,
    "last night": -6,
    "overnight": -6,
}


def window(
    since: str | None, until: str | None, zone: tzinfo, default: timedelta
) -> tuple[datetime, datetime | None]:
    """Its start, and its end unless that is now. Without `since`, it is `default` long."""
    end = moment(until, zone) if until else None
    if since is None:
        return (end or datetime.now(UTC)) - default, end
    start, said = moment(since, zone), since.lower()
    if said.startswith(("at ", "around ")):
        return start - AROUND, end or start + AROUND
    if said == "yesterday":
        return start, end or moment("today", zone)
    # From 10:00 to 14:00, asked at noon, the end is read as yesterday's.
    return start, end if end is None or end > start else end + timedelta(days=1)


def moment(text: str, zone: tzinfo = UTC, now: datetime | None = None) -> datetime:
    """`30m` ago, the latest `14:05`, the start of `yesterday`, or an ISO time."""
    said = re.sub(r"^(?:since|at|around) ", "", " ".join(text.lower().split()))
    now = (now or datetime.now(UTC)).astimezone(zone)
    if span := _SPAN.fullmatch(said):
        amount = float(span[1]) if span[1] and span[1][0].isdigit() else 1
        return now.astimezone(UTC) - timedelta(seconds=min(amount * _UNITS[span[2][0]], 10**9))
    if said in _NAMED:
        return now.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(
            hours=_NAMED[said]
        )
    try:
        if (clock := _CLOCK.fullmatch(said)) and (clock[2] or clock[3]):
            hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
            now = now.astimezone(UTC) if clock[4] else now
            start = now.replace(hour=hour, minute=int(clock[2] or 0), second=0, microsecond=0)
            return start if start <= now else start - timedelta(days=1)
        start = datetime.fromisoformat(said.upper())
        return (start if start.tzinfo else start.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("use a span such as 30m, 2h or 3d, or a time such as 14:05") from None


def _readable(text: str) -> str:
    moment(text)
    return text


When = Annotated[Arg, AfterValidator(_readable)]
