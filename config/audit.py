"""The `[audit]` table."""

from pydantic import Field

from config.table import Table


class Audit(Table):
    retention_days: float | None = Field(None, gt=0, le=36500)
    """Unset, entries are kept for ever."""
