"""The two things that an operator can do to the log. Each is itself logged, as a note."""

from collections.abc import Sequence

from bot.agent.redaction import printable
from bot.audit.report import Report
from bot.audit.search import line_of
from bot.audit.verify import Reader, verify_log
from bot.store.entries import Note
from bot.store.log import AuditLog
from bot.store.seals import order
from config.errors import SetupError
from tools.phrases import count, series

VOUCHES = 200  # in one note


async def seal(log: AuditLog, readers: Sequence[Reader], *, late: bool) -> int | Report:
    """Vouch for the entries that our keys did not seal. Returns how many, or else why not."""
    await _require_the_key(log)
    chain = await verify_log(log, readers)
    if any(finding.kind != "unsealed" for finding in chain.report.findings):
        return chain.report
    unproven = chain.trust.open
    if not late and (names := [each.id for each in unproven.values() if each.late]):
        raise SetupError(
            f"{count(len(names), 'entry', 'entries')} without your seal came after entries with "
            f"one, as a forgery would: {printable(series(names, 10))}. Read them with "
            "`opslens audit show`. If they are your own workers', add --late."
        )
    positions = list(unproven)
    for start in range(0, len(positions), VOUCHES):
        batch = positions[start : start + VOUCHES]
        # Those were written without a summary, and searches are slow until each entry has one.
        for stored in await log.stream.at([at for at in batch if unproven[at].key is None]):
            if line := line_of(stored):
                await log.stream.add_line(stored.position, line)
        await log.note(Note(vouches={at: unproven[at].vouch() for at in batch}))
    return len(positions)


async def trim(log: AuditLog) -> int:
    """Apply the retention now, rather than with the next entry. Returns how many entries went."""
    if not (expiry := log.chain.expiry()):
        raise SetupError("Nothing expires: audit.retention_days is not set.")
    await _require_the_key(log)
    removed = 0
    async for page in log.stream.pages(end=f"({expiry}"):
        removed += len(page.entries)
    while (oldest := await _oldest(log)) and order(oldest) < order(expiry):
        await log.note(Note())
    return removed


async def _oldest(log: AuditLog) -> str | None:
    page = await anext(log.stream.pages(size=1))
    return page.entries[0].position if page.entries else None


async def _require_the_key(log: AuditLog) -> None:
    page = await anext(log.stream.pages(newest_first=True, size=20))
    if not log.keys.current and any(s.key for e in page.entries if (s := e.seal())):
        raise SetupError("This log is keyed. Set OPSLENS_AUDIT_KEY, as its workers do.")
