"""Reading the audit log back."""

from bot.store.log import entry_in
from bot.store.stream import PAGE


async def logged(log, size=PAGE):
    """Every trace's entry, oldest first."""
    found = [stored async for page in log.stream.pages(size=size) for stored in page.entries]
    return [entry for stored in found if (entry := entry_in(stored))]
