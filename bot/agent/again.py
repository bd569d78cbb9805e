"""Checking again: the same calls, and what has changed in their results."""

import re
from datetime import tzinfo
from math import remainder

from bot.trace import Call, Step, Trace
from tools.base import Context
from tools.observation import Fact, Observation
from tools.phrases import clip, size

SHOWN = 6
JITTER_MS = 250
DAY_MINUTES = 24 * 60
ROUNDING_MINUTES = 1.5

_PARTS = re.compile(r'(?:"[^"]*"|.)+?(?:[.;](?= )|$)')
_ALWAYS_MOVING = re.compile(r"\b\d[\d,.]* (?:ms|s|min|h|days|lines? read)\b")
_TIME = re.compile(r"\b(\d\d):(\d\d) \S+?(?: on \d{4}-\d\d-\d\d)?(?=[\s,.;:)]|$)")


def calls(earlier: Trace) -> list[Call]:
    made = [step.call for step in earlier.steps if step.observation.status != "refused"]
    return [call.model_copy(update={"decision": "Read it again."}) for call in made]


def changes(earlier: Trace, trace: Trace, zone: tzinfo) -> str:
    since = Context(0, zone).clock(earlier.steps[0].observed_at)
    pairs = [
        (before, after)
        for after in trace.steps
        for before in earlier.steps
        if before.call.is_same(after.call)
    ]
    pairs.sort(key=lambda pair: _is_same_kind(pair[0].observation, pair[1].observation))
    found = list(dict.fromkeys(change for pair in pairs for change in _changes(*pair)))
    if not found:
        read = [after for _, after in pairs if not after.observation.failed]
        if not read:
            return f"I cannot tell what has changed since {since}."
        where = "" if len(read) == len(calls(earlier)) else " in what I could read"
        return f"Nothing has changed{where} since {since}."
    if len(found) > SHOWN:
        found[SHOWN:] = [f"and {len(found) - SHOWN:,} more"]
    return f"Changed since {since}:" + "".join(f"\n• {change}" for change in found)


def _changes(before: Step, after: Step) -> list[str]:
    was, now = before.observation, after.observation
    if was.failed and now.failed:
        return []
    if now.failed:
        return [f"{after.call} could be read then, and cannot now"]
    if was.failed:
        return [f"{after.call} could not be read then, and can now"]
    old, new = ({(f.subject, f.name): _shown(f) for f in seen.facts} for seen in (was, now))
    # Ages and lines read move by themselves, and a figure that no finding gives is only noise.
    moved = [
        f"{fact.subject} {_name(fact)}: {old[key]} → {new[key]}"
        for key, fact in {(f.subject, f.name): f for f in now.facts}.items()
        if key in old and old[key] != new[key] and fact.unit != "s"
        if not _is_jitter(fact, was) and fact.name != "lines"
        if _is_told(old[key], was.finding) or _is_told(new[key], now.finding)
    ]
    minutes = (after.observed_at - before.observed_at).total_seconds() / 60
    then, present = (_PARTS.findall(seen.finding) for seen in (was, now))
    gone = [a for a in then if not any(_says_the_same(a, b, minutes) for b in present)]
    come = [b for b in present if not any(_says_the_same(a, b, minutes) for a in then)]
    if _is_same_kind(was, now) and (moved or not (gone or come)):
        return moved
    # The present goes first, so that a tired reader cannot take the past for it.
    return [f"Now: {_told(present, come)} Before: {_told(then, gone)}", *moved]


def _says_the_same(then: str, now: str, minutes: float) -> bool:
    """But for what moves with the clock: ages, and the start of "the last hour"."""
    bare = {_TIME.sub("", _ALWAYS_MOVING.sub("", part)).strip() for part in (then, now)}
    times = ([int(h) * 60 + int(m) for h, m in _TIME.findall(part)] for part in (then, now))
    strays = (new - old - minutes for old, new in zip(*times, strict=False) if old != new)
    return len(bare) == 1 and all(
        abs(remainder(s, DAY_MINUTES)) <= ROUNDING_MINUTES for s in strays
    )


def _told(parts: list[str], changed: list[str]) -> str:
    """The first part names the subject, so it stays."""
    kept = dict.fromkeys(part.strip() for part in (*parts[:1], *changed))
    return clip(" ".join(kept).rstrip(".;") + ".", 240)


def _is_same_kind(was: Observation, now: Observation) -> bool:
    return (was.status, was.notable) == (now.status, now.notable)


def _is_jitter(fact: Fact, was: Observation) -> bool:
    """A probe never takes the same time twice."""
    if not fact.name.endswith(("_ms", "milliseconds")):
        return False
    times = [
        f.value for f in (fact, *was.facts) if (f.subject, f.name) == (fact.subject, fact.name)
    ]
    numbers = [each for each in times if isinstance(each, int | float)]
    return max(numbers, default=0) - min(numbers, default=0) < JITTER_MS


def _is_told(value: str, finding: str) -> bool:
    return value in finding or not value[:1].isdigit()


def _name(fact: Fact) -> str:
    """Without the unit at its end, which the values show."""
    name = re.sub(r"_(?:bytes|percent)$", "", fact.name) if fact.unit else fact.name
    return name.replace("_", " ")


def _shown(fact: Fact) -> str:
    value = fact.value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return clip(str(value), 80)
    if fact.unit == "bytes":
        return size(value)
    figure = f"{round(value, 2):,}".removesuffix(".0")
    return f"{figure}{fact.unit if fact.unit == '%' else ' ' + fact.unit}".strip()
