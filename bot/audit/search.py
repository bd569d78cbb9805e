"""Finding the entries that match a filter."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import get_args

from bot.agent.redaction import printable
from bot.store.entries import Entry
from bot.store.formats import UnreadableValue
from bot.store.log import AuditLog, entry_in
from bot.store.seals import Stored
from bot.store.stream import PAGE
from bot.store.summaries import Filter, encoded, place, position_of, summary
from bot.trace import Outcome
from config.errors import SetupError
from tools.phrases import series

SKEW = 86400  # how far the clock that logs a question may lag the one that took it
WORDS = 50

_TRACE = re.compile(rb"[0-9a-f]{32}\d{11}\ti=")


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
    return Filter(since, until, logged_since=0, **said)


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
        async for batch in _search(log, wanted, newest_first, before):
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


async def heads(log: AuditLog, wanted: Filter) -> AsyncIterator[list[bytes]]:
    """The summaries of the matching traces, without their words."""
    if await log.stream.is_summarised():
        async for batch in _search(log, wanted):
            yield batch
        return
    terms = wanted.terms()
    async for page in log.stream.pages(_start(wanted)):
        lines = filter(None, map(line_of, page.entries))
        yield [line.partition(b"\n")[0] for line in lines if terms.match(line)]


async def _search(
    log: AuditLog, wanted: Filter, newest_first: bool = False, before: str = ""
) -> AsyncIterator[list[bytes]]:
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


async def in_order_asked(
    found: AsyncIterator[Stored], unreadable: Callable[[str], None]
) -> list[Entry]:
    entries = [each.entry async for each in traces(found, unreadable)]
    return sorted(entries, key=lambda entry: entry.trace.question.asked_at.timestamp())
