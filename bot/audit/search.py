"""Finding entries: by filter, by id, or by a Slack permalink."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import get_args
from urllib.parse import parse_qs, urlsplit

from bot.agent.redaction import printable
from bot.store.entries import Entry
from bot.store.formats import UnreadableValue
from bot.store.log import AuditLog, entry_in
from bot.store.seals import Stored
from bot.store.stream import PAGE
from bot.store.summaries import Filter, encoded, place, position_of, summary
from bot.trace import Outcome
from config.errors import SetupError
from tools.phrases import clip, series

SKEW = 86400  # how far the clock that logs a question may lag the one that took it
WORDS = 50

_TRACE = re.compile(rb"[0-9a-f]{32}\d{11}\ti=")
_PERMALINK = re.compile(r"/archives/([A-Z0-9]+)/p(\d{1,12})(\d{6})/?")


@dataclass(frozen=True)
class Found:
    stored: Stored
    entry: Entry


def parse_filter(zone: tzinfo, **given: str | None) -> Filter:
    """From what a person typed."""
    said = {name: printable(value or "").strip() for name, value in given.items()}
    if said.get("outcome", "") not in ("", *get_args(Outcome)):
        raise SetupError(f"The outcome must be {series(get_args(Outcome), last='or')}.")
    if len(said.get("text", "").split()) > WORDS:
        raise SetupError(f"Search for at most {WORDS} words.")
    since, until = (_moment(name, said.pop(name, ""), zone) for name in ("since", "until"))
    if since and until and since > until:
        raise SetupError("The time given as `since` is after the one given as `until`.")
    for name in ("user", "channel"):  # as Slack copies them: <@U1>, <#C1|ops>
        said[name] = re.sub(r"^<?[@#]|(\|.*)?>$", "", said.get(name, ""))
    said["channel"], said["tool"] = said["channel"].upper(), said.get("tool", "").lower()
    return Filter(since, until, 0, **said)


def _moment(name: str, text: str, zone: tzinfo) -> datetime | None:
    if not text:
        return None
    from tools.windows import moment

    if name == "until" and re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        text += "T23:59:59"
    try:
        return moment(text, zone)
    except ValueError as error:
        raise SetupError(f"For `{name}`, {error}, or a date such as 2026-03-01.") from None


def line_of(stored: Stored) -> bytes | None:
    with suppress(UnreadableValue):
        if entry := entry_in(stored):
            return encoded(place(stored.position) + summary(entry))
    return None


async def stored_entries(
    log: AuditLog,
    wanted: Filter,
    *,
    newest_first: bool = True,
    before: str = "",
    size: int = PAGE,
) -> AsyncIterator[Stored]:
    """With no filter, everything: notes and damaged entries too."""
    if wanted and await log.stream.is_summarised():
        async for batch in heads(log, wanted, newest_first=newest_first, before=before):
            positions = [position_of(head) for head in batch]
            for start in range(0, len(positions), size):
                for stored in await log.stream.at(positions[start : start + size]):
                    yield stored
        return
    terms, end = wanted.terms(), f"({before}" if before else "+"
    async for page in log.stream.pages(_start(wanted), end, newest_first=newest_first, size=size):
        for stored in page.entries:
            if not wanted or terms.match(line_of(stored) or b""):
                yield stored


async def heads(
    log: AuditLog, wanted: Filter, *, newest_first: bool = True, before: str = ""
) -> AsyncIterator[list[bytes]]:
    """The summaries of the matching traces, without their words."""
    if not await log.stream.is_summarised():
        terms = wanted.terms()
        async for page in log.stream.pages(_start(wanted), newest_first=newest_first):
            lines = filter(None, map(line_of, page.entries))
            yield [line.partition(b"\n")[0] for line in lines if terms.match(line)]
        return
    low = f"[{place(_start(wanted))}".encode()
    high = f"({place(before)}".encode() if before else b"+"
    async for batch in log.stream.search(wanted.terms(), low, high, newest_first=newest_first):
        yield [head for head in batch if _TRACE.match(head)]


def _start(wanted: Filter) -> str:
    asked = int(wanted.since.timestamp()) - SKEW if wanted.since else 0
    return f"{max(asked, wanted.logged_since) * 1000}-0"


async def traces(
    found: AsyncIterator[Stored], unreadable: Callable[[str], None]
) -> AsyncIterator[Found]:
    """One damaged entry must not hide the rest."""
    async for stored in found:
        try:
            entry = entry_in(stored)
        except UnreadableValue as error:
            name = stored.claimed_id() or stored.position
            unreadable(f"Left out {name}. {error} Run `opslens audit verify`.")
            continue
        if entry:
            yield Found(stored, entry)


async def find(log: AuditLog, reference: str) -> Found:
    """The trace with that id, or of that message: the question, the reply, or their thread's."""
    reference = printable(reference).strip().strip("<>")
    if "/" not in reference:
        name = reference.upper()
        stored = await log.stored(name) or (name and await _first(log, Filter(id=name)))
        if stored and (entry := entry_in(stored)):
            return Found(stored, entry)
        raise SetupError(f"There is no trace {clip(name, 60)}. `opslens audit list` shows the ids.")
    channel, ts, thread_ts = permalink(reference)
    soon = max(int(float(ts)) - 10, 0)
    for wanted in (
        Filter(channel=channel, message=ts, logged_since=soon),
        Filter(channel=channel, message=ts),
        Filter(thread=f"slack:{channel}:{ts}"),
    ):
        if (stored := await _first(log, wanted)) and (entry := entry_in(stored)):
            return Found(stored, entry)
    hint = f" For its thread: opslens audit list --thread slack:{channel}:{thread_ts}"
    raise SetupError(f"No trace has that message as its question or its reply.{hint}")


def permalink(link: str) -> tuple[str, str, str]:
    """Its channel, its message's `ts`, and its thread's."""
    with suppress(ValueError):
        parts = urlsplit(link)
        if match := _PERMALINK.fullmatch(parts.path):
            ts = f"{match[2]}.{match[3]}"
            return match[1], ts, parse_qs(parts.query).get("thread_ts", [ts])[0]
    raise SetupError("That is not a Slack permalink. Use the message's Copy link.")


async def thread_of(log: AuditLog, reference: str) -> str:
    """From a thread's full name, the NAME of `ask --thread`, a permalink, or a trace in it."""
    reference = printable(reference).strip()
    if reference.lstrip("<").startswith(("https://", "http://")):
        channel, _, thread_ts = permalink(reference.strip("<>"))
        with suppress(SetupError):
            return (await find(log, reference)).entry.trace.question.thread
        return f"slack:{channel}:{thread_ts}"
    if entry := await log.get(reference.upper()):
        return entry.trace.question.thread
    named = f"terminal:name:{reference}"
    if reference.startswith(("slack:", "terminal:")) or not await _first(log, Filter(thread=named)):
        return reference
    return named


async def _first(log: AuditLog, wanted: Filter) -> Stored | None:
    async for stored in stored_entries(log, wanted, newest_first=False, size=20):
        return stored
    return None
